# @package _global_
# The set-up of Choi et al., 2023. Needs data.root=DIR.
defaults:
  - override /data: awa2
  - override /backbone: inception_v3
  - override /recipe: paper
