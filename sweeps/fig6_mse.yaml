# The paper's Fig. 6: Energy over λ_mse, at λ_norm = 0.1 and λ_sep = 0.
#   python train.py -cd sweeps -cn fig6_mse
defaults:
  - train
  - _self_
  - override recipe: paper
  - override lambda: fidelity

report: false

hydra:
  mode: MULTIRUN
  sweep:
    dir: outputs/${now:%Y-%m-%d}/${now:%H-%M-%S-%f}-fig6_mse
  sweeper:
    params:
      lambda.mse: 0,0.01,0.1,1,10
