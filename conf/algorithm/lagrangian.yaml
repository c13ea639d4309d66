# @package _global_
# The unregularised saddle point in Q and the ratio.
defaults:
  - override /divergence: chi2
algorithm:
  name: lagrangian
  objective: lagrangian
  use_reward: true
  positive: true
  normalize: false
