# @package _global_
# Planning in the empirical MDP, as a linear program.
algorithm:
  name: control_lp
  _target_: offline_rl.learners.control_lp.ControlLp
  criterion: discounted # discounted or average
