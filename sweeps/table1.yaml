# The paper's Table 1: five detectors by four rows of λ.
#   python train.py -cd sweeps -cn table1
defaults:
  - train
  - _self_
  - override recipe: paper

report: false

hydra:
  mode: MULTIRUN
  sweep:
    dir: outputs/${now:%Y-%m-%d}/${now:%H-%M-%S-%f}-table1
  sweeper:
    params:
      detector: msp,odin,godin,energy,mahalanobis
      lambda: baseline,fidelity,separability,full
