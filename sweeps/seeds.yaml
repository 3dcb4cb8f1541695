# One setting over three seeds, for its mean and spread.
#   python train.py -cd sweeps -cn seeds
defaults:
  - train
  - _self_

report: false

hydra:
  mode: MULTIRUN
  sweep:
    dir: outputs/${now:%Y-%m-%d}/${now:%H-%M-%S-%f}-seeds
  sweeper:
    params:
      seed: 0,1,2
