# @package _global_
# Nachum et al., 2019.
defaults:
  - override /divergence: chi2
  - override /regularizer: dual
algorithm:
  name: dualdice
  _target_: offline_rl.estimators.lagrangian.Lagrangian
  alpha: null # weight of the regularizer
  use_reward: false # α_R is 1
  positive: false # η ≥ 0
  normalize: false # the multiplier λ
