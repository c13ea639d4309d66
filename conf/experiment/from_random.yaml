# @package _global_
# Every learner at its defaults on uniformly random logs: `python -m experiments.collect_logs from_random`.
# The first run on a log also fits the model that values the policies, so the slowest learner goes first.
tracking:
  experiment: from_random
study:
  grids:
    - dataset=minari dataset.id=offline_rl/pendulum/random-v0,offline_rl/reacher/random-v0 solver.steps=null truth.episodes=200 truth.curve_points=0 seed=range(3) algorithm=cql,iql,td3_bc,xql,sql,rebrac,bc
  tables:
    - title: From uniformly random logs of 100,000 steps
      rows: [dataset.id, algorithm]
      statistics: [return_greedy, return, log_return, policy_value, true_value, cpu_seconds]
