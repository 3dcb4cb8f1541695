# The paper's Table 1, for `wandb agent`:
#   wandb sweep sweeps/wandb/grid.yaml
name: table1
project: oodlens
program: train.py
method: grid
metric:
  name: validation/verdict_agreement
  goal: maximize
parameters:
  recipe:
    value: paper
  detector:
    values: [msp, odin, godin, energy, mahalanobis]
  lambda:
    values: [baseline, fidelity, separability, full]
command:
  - ${env}
  - ${interpreter}
  - ${program}
  - logger=wandb
  - report=false
  # Add fixed overrides here, such as data=folders and its paths.
  - ${args_no_hyphens}
