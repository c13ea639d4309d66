# @package _global_
# algorithm=auto on ten policies of spread-out quality.
tracking:
  experiment: ranking
study:
  grids:
    - algorithm=auto dataset=taxi dataset.episodes=200 dataset.store=false seed=0 policy.quality=[0.1,0.2,0.3,0.4,0.5,0.6,0.7,0.8,0.9,1]
    - algorithm=auto dataset=sepsis dataset.episodes=20000 dataset.store=false seed=0 policy.quality=[-0.9,-0.7,-0.5,-0.3,-0.1,0.1,0.3,0.5,0.7,0.9]
    - algorithm=auto dataset=cartpole dataset.episodes=200 truth.episodes=null seed=0 policy.quality=[0.2,0.25,0.3,0.35,0.4,0.45,0.5,0.55,0.6,0.7]
    - algorithm=auto dataset=pendulum dataset.episodes=500 truth.episodes=null seed=0 policy.quality=[0.3,0.4,0.45,0.5,0.55,0.6,0.65,0.7,0.8,0.9]
  tables:
    - title: Ranking ten policies
      rows: [dataset]
      statistics: [rank_correlation, regret_at_1, regret_at_3, cpu_seconds]
      figure: false
