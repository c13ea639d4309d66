# @package _global_
# The linear program in the occupancy d.
algorithm:
  name: d_lp
  objective: d_lp
