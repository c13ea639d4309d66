# @package _global_
# The game in policy, Q and ratio.
algorithm:
  name: lagrangian_pg
  _target_: offline_rl.learners.algaedice.LagrangianPg
  cloning_steps: null # mlp: updates that only imitate the log; a tenth of solver.steps
