# @package _global_
# Learning from a random walk. The optimal value is 0.9246.
tracking:
  experiment: algaedice_four_rooms
valuation:
  enabled: false # The tables do not show it.
study:
  grids:
    - dataset=four_rooms dataset.store=false seed=range(5) algorithm=algaedice,optidice,control_lp,bc
    - dataset=four_rooms dataset.store=false seed=range(5) solver=gradient solver.steps=null algorithm=algaedice,optidice,lagrangian_pg
  tables:
    - title: Four Rooms, 500 episodes of 20 steps
      rows: [algorithm, solver]
      statistics: [true_value, estimate, behavior_value]
