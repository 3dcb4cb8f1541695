# The paper's Fig. 6: Energy over λ_mse, at λ_norm = 0.1 and λ_sep = 0.
#   python train.py -cd sweeps -cn fig6_mse
defaults:
  - base_sweep
  - _self_
  - override recipe: paper
  - override lambda: fidelity

hydra:
  sweeper:
    params:
      lambda.mse: 0,0.01,0.1,1,10
