# @package _global_
# Behaviour cloning.
algorithm:
  name: bc
  _target_: offline_rl.learners.bc.Bc
