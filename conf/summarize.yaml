defaults:
  - common
  - _self_

sweep: null # a folder, or a list of them; jobs may lie at any depth, or behind links

hydra:
  help:
    header: "oodlens summarize sweep=DIR: tables and plots of a sweep, also while it runs."
