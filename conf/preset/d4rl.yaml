# @package _global_
# For algorithm=cql on Minari's D4RL/* sets. Their rewards range from sparse 0/1 to dense tens,
# so α and the temperature are left to follow the log's reward scale.
defaults:
  - override /dataset: minari
model:
  hidden: [256, 256, 256]
solver:
  steps: 500_000
  learning_rate: 3e-4
  actor_learning_rate: 3e-5
truth:
  episodes: 50
  curve_points: 10
