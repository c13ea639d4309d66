# @package _global_
# Needs propensities.
algorithm:
  name: importance_sampling
  _target_: offline_rl.estimators.importance.ImportanceSampling
  per_decision: true # false weights whole trajectories
  weighted: true # normalise the weights
