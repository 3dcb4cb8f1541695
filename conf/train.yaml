defaults:
  - common
  - base_data
  - base_backbone
  - _self_
  - data: demo
  - backbone: resnet18
  - detector: energy
  - recipe: balanced
  - lambda: full
  - logger: csv
  - trainer: default
  - experiment: null

detector:
  name: null
  _target_: null # your own subclass of oodlens.Detector
  threshold: null # by default, the one that accepts 95% of the ID validation images

recipe:
  separability: global # or per_class
  batch_size: null # ID images a step, and as many auxiliary ones: 64, or 256 on large data
  steps_per_epoch: null # one pass over the ID images, and at least 25

concepts:
  count: 100
  source: learned # or a control: random, pca, kmeans, nmf

seed: 0
cache_dir: null # by default the user's cache folder
report: true

hydra:
  help:
    header: "oodlens train: learn concepts that reproduce an OOD detector."
