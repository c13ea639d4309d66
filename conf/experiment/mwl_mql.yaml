# @package _global_
# Minimax weight and Q-function learning on CartPole, with both discriminators.
tracking:
  experiment: mwl_mql
study:
  grids:
    - dataset=cartpole interval.enabled=false seed=range(2) policy.quality=0.35,0.6 algorithm=mwl,mql,importance_sampling
    - dataset=cartpole model=mlp solver.steps=null seed=0 policy.quality=0.35,0.6 algorithm=mwl,mql algorithm.discriminator=kernel,network
  tables:
    - title: CartPole, 200 episodes
      rows: [algorithm, model, algorithm.discriminator, policy.quality]
      statistics: [median_relative_error, estimate, estimate_before_last_layer, true_value]
