# Weights & Biases, beside metrics.csv. docs/wandb.md lists what is sent.
name: wandb
project: null # WANDB_PROJECT, or else oodlens
entity: null # your default user or team
group: null # the sweep
run_name: null # the recipe, the data and what the sweep varies
tags: []
mode: null # online, offline or disabled; by default WANDB_MODE
media: true # the concepts' patches, histograms and explanations
artifact: true # the model
