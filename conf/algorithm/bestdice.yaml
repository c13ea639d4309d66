# @package _global_
# Yang et al., 2020.
defaults:
  - override /divergence: chi2
  - override /regularizer: dual
algorithm:
  name: bestdice
  objective: lagrangian
  use_reward: true
  positive: true
  normalize: true
