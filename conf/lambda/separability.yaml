# Without J_mse and J_norm.
defaults: [full, _self_]
mse: 0
norm: 0
