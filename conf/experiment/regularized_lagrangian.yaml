# @package _global_
# The Lagrangian's switches against its three read-outs: at the exact solution, and with networks.
gamma: 0.95
tracking:
  experiment: regularized_lagrangian
study:
  grids:
    - algorithm=lagrangian dataset=random_mdp dataset.states=10 dataset.episodes=2000 dataset.store=false interval.enabled=false seed=range(3) regularizer=none,dual,primal algorithm.use_reward=true,false algorithm.positive=true,false algorithm.normalize=true,false
    - algorithm=lagrangian dataset=cartpole gamma=0.99 seed=range(3) model=mlp solver.steps=null solver.last_layer=false solver.plain=false,true regularizer=none,dual,primal algorithm.use_reward=true,false
  tables:
    - title: RMSE of each read-out on random MDPs
      where: {dataset: random_mdp}
      rows: [regularizer, algorithm.use_reward, algorithm.positive, algorithm.normalize]
      statistics: [rmse_of_dual, rmse_of_primal, rmse_of_combined, warned]
    - title: The Lagrangian's own networks on CartPole, beside plain descent-ascent
      where: {dataset: cartpole}
      rows: [regularizer, algorithm.use_reward, solver.plain]
      statistics: [median_relative_error, rmse_of_primal, seconds_to_10_percent, cpu_seconds, warned]
