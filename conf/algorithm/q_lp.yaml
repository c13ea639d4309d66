# @package _global_
# The linear program in Q.
algorithm:
  name: q_lp
  _target_: offline_rl.estimators.programs.QLp
