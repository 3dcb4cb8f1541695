# Without the separability term.
defaults: [full, _self_]
sep: 0
