# How many concepts the detector needs.
#   python train.py -cd sweeps -cn concepts
defaults:
  - train
  - _self_

report: false

hydra:
  mode: MULTIRUN
  sweep:
    dir: outputs/${now:%Y-%m-%d}/${now:%H-%M-%S-%f}-concepts
  sweeper:
    params:
      concepts.count: 5,10,25,50,100
