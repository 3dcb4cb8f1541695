defaults:
  - common
  - _self_

cache_dir: null
clear: null # an entry's key, or all

hydra:
  help:
    header: "oodlens cache [clear=KEY|all]: list or clear the feature cache."
