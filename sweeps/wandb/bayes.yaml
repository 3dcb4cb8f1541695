# Search for the λ with which the concepts follow one detector best, on validation images:
#   wandb sweep sweeps/wandb/bayes.yaml
name: lambdas
project: oodlens
program: train.py
method: bayes
run_cap: 30
metric:
  name: validation/score_correlation
  goal: maximize
parameters:
  recipe:
    value: balanced
  detector:
    value: mahalanobis
  lambda.mse:
    distribution: log_uniform_values
    min: 0.1
    max: 10
  lambda.norm:
    distribution: log_uniform_values
    min: 0.01
    max: 1
  lambda.sep:
    distribution: log_uniform_values
    min: 5
    max: 200
command:
  - ${env}
  - ${interpreter}
  - ${program}
  - logger=wandb
  - report=false
  # Add fixed overrides here, such as data=folders and its paths.
  - ${args_no_hyphens}
