# @package _global_
# Zhang, Liu and Whiteson, 2020.
defaults:
  - override /divergence: chi2
  - override /regularizer: primal
algorithm:
  name: gradientdice
  objective: lagrangian
  use_reward: false
  positive: false
  normalize: true
