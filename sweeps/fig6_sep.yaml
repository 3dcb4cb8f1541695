# The paper's Fig. 6: Energy over λ_sep, at λ_mse = λ_norm = 0.
#   python train.py -cd sweeps -cn fig6_sep
defaults:
  - base_sweep
  - _self_
  - override recipe: paper
  - override lambda: separability

hydra:
  sweeper:
    params:
      lambda.sep: 0,10,25,50,75
