# @package _global_
# Regularised against plain planning, with α = 1/episodes.
gamma: 0.95
tracking:
  experiment: optidice_random_mdp
valuation:
  enabled: false # The tables do not show it.
study:
  grids:
    - dataset=random_mdp dataset.episodes=50 dataset.store=false truth.episodes=2 dataset.behavior=0.9,0.5 seed=range(200) algorithm=optidice divergence=chi2 algorithm.alpha=0.02
    - dataset=random_mdp dataset.episodes=50 dataset.store=false truth.episodes=2 dataset.behavior=0.9,0.5 seed=range(200) algorithm=control_lp
  tables:
    - title: Random MDPs, 50 episodes
      rows: [dataset.behavior, algorithm]
      statistics: [worst_5_percent, true_value, estimate, behavior_value]
