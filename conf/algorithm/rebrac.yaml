# @package _global_
# ReBRAC (Tarasov et al., 2023).
algorithm:
  name: rebrac
  _target_: offline_rl.learners.td3_bc.Td3Bc
  reach: null # the furthest that Q pulls an action from the log's, where its range is −1 to 1
  alpha: null # instead of reach: TD3+BC's weight of Q / mean |Q|
  actor_weight: null # instead of reach: ReBRAC's weight of the squared distance
  penalise_backup: true # for the next action's squared distance from the logged one
  critic_weight: null # of that penalty
  layer_norm: true # in the critics, unless a network is named
  norm_after_relu: false # true is ReBRAC's order
  climbs: first # the critic that the policy climbs; ReBRAC's authors take the lowest
  expectile: null # of a V by whose advantages the logged actions are weighted, as in td3_awr
  temperature: null # 1/η of those weights; by default it follows the spread of Q − V
  target_noise: 0.2
  noise_clip: 0.5
  actor_delay: 2 # updates of the critics to one of the policy and of the targets
  target_rate: null # how far the targets then move; by solver.steps
