# @package _global_
# Importance sampling around a fitted Q. Needs propensities.
algorithm:
  name: doubly_robust
  objective: doubly_robust
  weighted: true
