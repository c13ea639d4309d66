# @package _global_
# Zhang et al., 2020.
defaults:
  - override /divergence: chi2
  - override /regularizer: primal
algorithm:
  name: gendice
  _target_: offline_rl.estimators.lagrangian.Lagrangian
  alpha: null # weight of the regularizer
  use_reward: false # α_R is 1
  positive: true # η ≥ 0
  normalize: true # the multiplier λ
