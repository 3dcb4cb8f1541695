# How many concepts the detector needs.
#   python train.py -cd sweeps -cn concepts
defaults:
  - base_sweep
  - _self_

hydra:
  sweeper:
    params:
      concepts.count: 5,10,25,50,100
