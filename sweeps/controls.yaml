# Learned concepts beside four kinds of fixed directions.
#   python train.py -cd sweeps -cn controls
defaults:
  - base_sweep
  - _self_

hydra:
  sweeper:
    params:
      concepts.source: learned,random,pca,kmeans,nmf
