# @package _global_
# Cross-checks the estimators that suit the log, and gives a verdict.
algorithm:
  name: auto
  _target_: offline_rl.estimators.auto.Auto
