# @package _global_
# The D4RL-style score table. It downloads its datasets, and takes weeks on one CPU.
tracking:
  experiment: cql_minari
valuation:
  enabled: false # The tables do not show it.
study:
  grids:
    - preset=mujoco dataset.id=mujoco/halfcheetah/medium-v0,mujoco/hopper/medium-v0,mujoco/walker2d/medium-v0 algorithm=cql,bc solver.steps=1000000 truth.episodes=20 seed=range(3)
    - algorithm=iql preset=iql dataset=minari dataset.id=mujoco/halfcheetah/medium-v0,mujoco/hopper/medium-v0,mujoco/walker2d/medium-v0 solver.steps=1000000 truth.episodes=20 seed=range(3)
    - algorithm=xql preset=xql dataset=minari dataset.id=mujoco/halfcheetah/medium-v0,mujoco/hopper/medium-v0,mujoco/walker2d/medium-v0 solver.steps=1000000 truth.episodes=20 seed=range(3)
    - algorithm=sql preset=sql dataset=minari dataset.id=mujoco/halfcheetah/medium-v0,mujoco/hopper/medium-v0,mujoco/walker2d/medium-v0 solver.steps=1000000 truth.episodes=20 seed=range(3)
    - algorithm=td3_bc preset=td3_bc dataset=minari dataset.id=mujoco/halfcheetah/medium-v0,mujoco/hopper/medium-v0,mujoco/walker2d/medium-v0 solver.steps=1000000 truth.episodes=20 seed=range(3)
    - algorithm=rebrac preset=rebrac dataset=minari dataset.id=mujoco/halfcheetah/medium-v0,mujoco/hopper/medium-v0,mujoco/walker2d/medium-v0 solver.steps=1000000 truth.episodes=20 seed=range(3)
    - preset=d4rl dataset.id=D4RL/door/human-v2,D4RL/pen/human-v2,D4RL/hammer/human-v2 algorithm=cql,bc solver.steps=1000000 truth.episodes=50 seed=range(3)
  tables:
    - title: Scores on Minari's datasets
      rows: [dataset.id, algorithm]
      statistics: [return_greedy, normalized_score, log_return, predicted_value, true_value]
