# @package _global_
# The DualDICE paper's endless CartPole and its Reacher, with its noise levels.
tracking:
  experiment: dualdice_control
study:
  grids:
    - dataset=cartpole dataset.endless=true dataset.episodes=400 dataset.behavior=0.55 interval.enabled=false seed=range(2) policy.quality=0.5,0.7 algorithm=dualdice,importance_sampling
    - dataset=reacher dataset.episodes=500 dataset.behavior=0.2,0.6 interval.enabled=false truth.episodes=200 seed=range(2) policy.quality=0.8 algorithm=dualdice,importance_sampling
  tables:
    - title: Endless CartPole and Reacher
      rows: [dataset, dataset.behavior, policy.quality, algorithm]
      statistics: [median_relative_error, estimate, true_value, warned]
