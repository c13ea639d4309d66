# @package _global_
# For algorithm=cql on Minari's mujoco/* sets: the authors' networks, rates and weight.
# Their weight of 5 multiplies an unhalved TD loss, so it is 2.5 here.
defaults:
  - override /dataset: minari
algorithm:
  alpha: 2.5
  temperature: 1
model:
  hidden: [256, 256, 256]
solver:
  steps: 1_000_000
  learning_rate: 3e-4
  actor_learning_rate: 1e-4
truth:
  episodes: 20
  curve_points: 20
