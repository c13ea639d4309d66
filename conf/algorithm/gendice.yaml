# @package _global_
# Zhang et al., 2020.
defaults:
  - override /divergence: chi2
  - override /regularizer: primal
algorithm:
  name: gendice
  objective: lagrangian
  use_reward: false
  positive: true
  normalize: true
