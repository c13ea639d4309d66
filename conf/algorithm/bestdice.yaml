# @package _global_
# Yang et al., 2020.
defaults:
  - override /divergence: chi2
  - override /regularizer: dual
algorithm:
  name: bestdice
  _target_: offline_rl.estimators.lagrangian.Lagrangian
  alpha: null # weight of the regularizer
  use_reward: true # α_R is 1
  positive: true # η ≥ 0
  normalize: true # the multiplier λ
