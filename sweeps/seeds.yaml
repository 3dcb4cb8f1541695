# One setting over three seeds, for its mean and spread.
#   python train.py -cd sweeps -cn seeds
defaults:
  - base_sweep
  - _self_

hydra:
  sweeper:
    params:
      seed: 0,1,2
