# @package _global_
# Lee et al., 2021.
defaults:
  - override /divergence: chi2
algorithm:
  name: optidice
  objective: optidice
