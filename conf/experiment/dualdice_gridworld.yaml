# @package _global_
# Error as the logging policy moves away from the target (quality 0.9).
gamma: 0.995
tracking:
  experiment: dualdice_gridworld
study:
  grids:
    - dataset=gridworld dataset.store=false interval.enabled=false seed=range(10) dataset.behavior=0.3,0.5,0.7 algorithm=dualdice,state_ratio,importance_sampling
  tables:
    - title: GridWorld, 200 episodes of 100 steps
      rows: [algorithm, dataset.behavior]
      statistics: [rmse_per_step, log_average_rmse_per_step, warned]
      x: dataset.behavior
