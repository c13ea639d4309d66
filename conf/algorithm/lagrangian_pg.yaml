# @package _global_
# The game in policy, Q and ratio.
algorithm:
  name: lagrangian_pg
  objective: lagrangian_pg
