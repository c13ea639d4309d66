# @package _global_
# Needs propensities.
algorithm:
  name: importance_sampling
  objective: importance_sampling
  per_decision: true
  weighted: true
