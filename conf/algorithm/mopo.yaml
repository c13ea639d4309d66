# @package _global_
# MOPO (Yu et al., 2020): soft actor-critic in learned dynamics.
algorithm:
  name: mopo
  _target_: offline_rl.learners.mopo.Mopo
  penalty: null # λ: so many of the reward's standard deviations come off for each unit of disagreement; by gamma
  rollout: 50 # the most steps simulated from a logged state
  drift: 1.0 # a rollout stops once its disagreements add up to this, in spreads of a step; null for never
  backup_steps: 3 # simulated rewards in one backup
  logged_share: 0.05 # of each batch
  members: 4 # of the ensemble
  target_rate: null # how far the target critic moves at each update; by solver.steps
