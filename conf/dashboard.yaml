defaults:
  - common
  - _self_

entity: null # your default user or team
project: null # WANDB_PROJECT, or else oodlens
name: oodlens
ood: [] # the names of test OOD sets that get a section of their own

hydra:
  help:
    header: "oodlens dashboard [entity=TEAM project=NAME]: a ready workspace in Weights & Biases."
