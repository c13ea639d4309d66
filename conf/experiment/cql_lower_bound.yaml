# @package _global_
# Predicted minus true value, for both bounds, for no penalty, and for the α that the log chooses.
gamma: 0.9
tracking:
  experiment: cql_lower_bound
study:
  grids:
    - algorithm=cql_eval dataset=random_mdp dataset.states=10 dataset.actions=3 dataset.episodes=2000 dataset.store=false interval.enabled=false seed=range(5) algorithm.bound=pointwise,value algorithm.alpha=0,0.01,0.03
    - algorithm=cql valuation.enabled=false dataset=cartpole dataset.episodes=20 dataset.behavior=0.9 gamma=0.99 solver.steps=3000 truth.episodes=200 truth.curve_points=0 seed=range(3) algorithm.alpha=0,1,4
  tables:
    - title: Evaluation on random MDPs
      where: {algorithm: cql_eval}
      rows: [algorithm.bound, algorithm.alpha]
      statistics: [error, below_truth]
      x: algorithm.alpha
    - title: Learning from a narrow CartPole log
      where: {algorithm: cql}
      rows: [algorithm.alpha]
      statistics: [value_gap, predicted_value, true_value, warned]
