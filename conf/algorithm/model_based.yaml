# @package _global_
# Rollouts in an ensemble of dynamics models learned from the log.
algorithm:
  name: model_based
  _target_: offline_rl.estimators.model_based.ModelBased
  members: 4 # each holds out its own share of the episodes
  corrected: true # add the error measured on held-out steps, weighted by where the target goes
