# @package _global_
# The unregularised saddle point in Q and the ratio.
defaults:
  - override /divergence: chi2
algorithm:
  name: lagrangian
  _target_: offline_rl.estimators.lagrangian.Lagrangian
  alpha: null # weight of the regularizer
  use_reward: true # α_R is 1
  positive: true # η ≥ 0
  normalize: false # the multiplier λ
