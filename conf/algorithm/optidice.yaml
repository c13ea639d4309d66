# @package _global_
# Lee et al., 2021.
defaults:
  - override /divergence: soft_chi2
algorithm:
  name: optidice
  objective: optidice
