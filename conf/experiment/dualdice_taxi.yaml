# @package _global_
# Error against the number and length of episodes, beside importance sampling.
gamma: 0.995
tracking:
  experiment: dualdice_taxi
study:
  grids:
    - dataset=taxi dataset.store=false interval.enabled=false seed=range(20) dataset.episodes=200 dataset.horizon=400 algorithm=dualdice,state_ratio,importance_sampling
    - dataset=taxi dataset.store=false interval.enabled=false seed=range(5) dataset.episodes=50,100,400 dataset.horizon=400 algorithm=dualdice,state_ratio,importance_sampling
    - dataset=taxi dataset.store=false interval.enabled=false seed=range(5) dataset.episodes=200 dataset.horizon=50,100,200 algorithm=dualdice,state_ratio,importance_sampling
  tables:
    - title: Taxi, episodes of 400 steps
      where: {dataset.horizon: 400}
      rows: [algorithm, dataset.episodes]
      statistics: [rmse_per_step, log_average_rmse_per_step, warned]
      x: dataset.episodes
    - title: Taxi, 200 episodes
      where: {dataset.episodes: 200}
      rows: [algorithm, dataset.horizon]
      statistics: [rmse_per_step, log_average_rmse_per_step, warned]
      x: dataset.horizon
