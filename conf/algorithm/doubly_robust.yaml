# @package _global_
# Importance sampling around a fitted Q. Needs propensities, unless model=trees learns them.
algorithm:
  name: doubly_robust
  _target_: offline_rl.estimators.importance.DoublyRobust
  weighted: true # normalise the weights
