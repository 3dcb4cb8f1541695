defaults:
  - base_run
  - _self_

data:
  ood: [] # by default the run's own test sets
  root: null
cache_dir: null

hydra:
  help:
    header: "oodlens evaluate run=RUN 'data.ood=[DIR]': saved concepts on other OOD sets."
