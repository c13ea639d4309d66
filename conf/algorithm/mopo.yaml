# @package _global_
# MOPO (Yu et al., 2020): soft actor-critic in learned dynamics.
algorithm:
  name: mopo
  _target_: offline_rl.learners.mopo.Mopo
  penalty: 1.0 # λ: so many of the reward's standard deviations come off for each unit of disagreement
  rollout: 5 # steps simulated from a logged state
  logged_share: 0.05 # of each batch
  members: 4 # of the ensemble
  target_rate: null # how far the target critic moves at each update; by solver.steps
