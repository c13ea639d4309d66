# @package _global_
# Rollouts in an ensemble of dynamics models learned from the log.
algorithm:
  name: model_based
  _target_: offline_rl.estimators.model_based.ModelBased
  members: 4 # each holds out its own share of the episodes
  corrected: true # where steps are random, add the error measured on held-out ones
