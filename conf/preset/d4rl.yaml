# @package _global_
# For algorithm=cql on Minari's D4RL/* sets: the settings behind CORL's published scores.
# Its weight of 10 multiplies an unhalved TD loss, so it is 5 here.
defaults:
  - override /dataset: minari
  - override /scheduler: constant
algorithm:
  alpha: 5
  temperature: 1
  target_rate: 0.005
  cloning_steps: 0
optimizer:
  eps: 1e-8
model:
  hidden: [256, 256, 256]
solver:
  steps: 1_000_000
  learning_rate: 3e-4
  actor_learning_rate: 3e-5
truth:
  episodes: 50
  curve_points: 10
