# What the presets in sweeps/ share: many jobs, no report for each, and one summary at the end.
defaults:
  - train
  - _self_

report: false

hydra:
  mode: MULTIRUN
  sweep:
    dir: outputs/${now:%Y-%m-%d}/${now:%H-%M-%S-%f}-${hydra.job.config_name}
  callbacks:
    summary:
      _target_: oodlens.cli.multirun.Summarize
