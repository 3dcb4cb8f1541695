defaults:
  - common
  - _self_

run: null
names: null # a names.csv from `oodlens align`

hydra:
  help:
    header: "oodlens report run=RUN names=FILE: a run's report again, with names."
