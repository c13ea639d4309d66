# @package _global_
# CQL's priors, divergences and tuned α on CartPole, and its two gradients on Pendulum.
tracking:
  experiment: cql_variants
valuation:
  enabled: false # The tables do not show it.
study:
  grids:
    - algorithm=cql dataset=cartpole dataset.behavior=0.3 solver.steps=null truth.episodes=200 truth.curve_points=0 seed=range(3) regularizer=uniform_prior,policy_prior divergence=kl,chi2
    - algorithm=cql dataset=cartpole dataset.behavior=0.3 solver.steps=null truth.episodes=200 truth.curve_points=0 seed=range(3) regularizer=none
    - algorithm=cql dataset=cartpole dataset.behavior=0.3 solver.steps=null truth.episodes=200 truth.curve_points=0 seed=range(3) algorithm.threshold=0.5
    - algorithm=cql dataset=pendulum dataset.episodes=200 solver.steps=null truth.episodes=500 truth.curve_points=0 seed=range(3) algorithm.gradient=one_sample,all_samples
  tables:
    - title: CartPole (500-step limit), 10,000 updates
      where: {dataset: cartpole}
      rows: [regularizer, divergence, algorithm.threshold]
      statistics: [return, log_return, predicted_value, true_value]
    - title: Pendulum, 10,000 updates
      where: {dataset: pendulum}
      rows: [algorithm.gradient]
      statistics: [return, log_return, cpu_seconds]
