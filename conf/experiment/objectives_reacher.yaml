# @package _global_
# Each objective's own networks on reacher: its usual target on three logs, and two more targets on the first.
tracking:
  experiment: objectives_reacher
study:
  grids:
    - dataset=reacher truth.episodes=200 model=mlp solver.last_layer=false solver.steps=null seed=range(3) policy.quality=0.8 algorithm=dualdice,bestdice,gendice,gradientdice,lagrangian,fenchel,mwl,mql,fqe
    - dataset=reacher truth.episodes=200 model=mlp solver.last_layer=false solver.steps=null seed=0 policy.quality=0.3,0.6 algorithm=dualdice,bestdice,gendice,gradientdice,lagrangian,fenchel,mwl,mql,fqe
  tables:
    - title: The usual target, on three logs
      where: {policy.quality: 0.8}
      rows: [algorithm]
      statistics: [median_relative_error, largest_relative_error, cpu_seconds, seconds_to_10_percent, warned]
    - title: Three targets on one log
      where: {seed: 0}
      rows: [algorithm]
      statistics: [ranking_within_logs, largest_relative_error, warned]
      figure: false
