# @package _global_
# For algorithm=cql on Minari's mujoco/* sets: the authors' published settings.
# Their weight of 5 multiplies an unhalved TD loss, so it is 2.5 here.
defaults:
  - override /dataset: minari
  - override /scheduler: constant
algorithm:
  alpha: 2.5
  temperature: 1
  target_rate: 0.005
  cloning_steps: 40_000
optimizer:
  eps: 1e-8
model:
  hidden: [256, 256, 256]
solver:
  steps: 1_000_000
  learning_rate: 3e-4
  actor_learning_rate: 1e-4
truth:
  episodes: 20
  curve_points: 20
