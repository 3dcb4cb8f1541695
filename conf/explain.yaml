defaults:
  - base_run
  - _self_

images: null # a file, a folder, a CSV, or a list of those
against: null # a class to compare with, in place of the predicted one
names: null # a names.csv from `oodlens align`

hydra:
  help:
    header: "oodlens explain run=RUN images=FILE_OR_DIR: why each image is accepted or rejected."
