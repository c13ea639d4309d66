# @package _global_
# Planning in the empirical MDP, as a linear program.
algorithm:
  name: control_lp
  objective: control_lp
  criterion: discounted
