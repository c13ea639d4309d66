# @package _global_
# The Lagrangian's switches against its three read-outs, at the exact solution.
gamma: 0.95
tracking:
  experiment: regularized_lagrangian
study:
  grids:
    - algorithm=lagrangian dataset=random_mdp dataset.states=10 dataset.episodes=2000 dataset.store=false interval.enabled=false seed=range(3) regularizer=none,dual,primal algorithm.use_reward=true,false algorithm.positive=true,false algorithm.normalize=true,false
  tables:
    - title: RMSE of each read-out on random MDPs
      rows: [regularizer, algorithm.use_reward, algorithm.positive, algorithm.normalize]
      statistics: [rmse_of_dual, rmse_of_primal, rmse_of_combined, warned]
