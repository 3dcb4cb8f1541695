# Learned concepts beside four kinds of fixed directions.
#   python train.py -cd sweeps -cn controls
defaults:
  - train
  - _self_

report: false

hydra:
  mode: MULTIRUN
  sweep:
    dir: outputs/${now:%Y-%m-%d}/${now:%H-%M-%S-%f}-controls
  sweeper:
    params:
      concepts.source: learned,random,pca,kmeans,nmf
