# The paper's Table 1: five detectors by four rows of λ.
#   python train.py -cd sweeps -cn table1
defaults:
  - base_sweep
  - _self_
  - override recipe: paper

hydra:
  sweeper:
    params:
      detector: msp,odin,godin,energy,mahalanobis
      lambda: baseline,fidelity,separability,full
