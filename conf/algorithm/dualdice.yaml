# @package _global_
# Nachum et al., 2019.
defaults:
  - override /divergence: chi2
  - override /regularizer: dual
algorithm:
  name: dualdice
  objective: lagrangian
  use_reward: false
  positive: false
  normalize: false
