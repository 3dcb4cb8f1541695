# With recipe=paper, the method of Yeh et al.
defaults: [full, _self_]
mse: 0
norm: 0
sep: 0
