# @package _global_
# Fitted Q-evaluation.
algorithm:
  name: fqe
  _target_: offline_rl.estimators.fqe.Fqe
