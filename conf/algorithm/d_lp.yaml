# @package _global_
# The linear program in the occupancy d.
algorithm:
  name: d_lp
  _target_: offline_rl.estimators.programs.DLp
