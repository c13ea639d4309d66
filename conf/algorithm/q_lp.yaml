# @package _global_
# The linear program in Q.
algorithm:
  name: q_lp
  objective: q_lp
