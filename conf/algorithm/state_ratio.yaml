# @package _global_
# A ratio over states, with propensities to correct the actions.
algorithm:
  name: state_ratio
  _target_: offline_rl.estimators.importance.StateRatio
