# @package _global_
# The duality gap of the average-reward control program, beside plain descent-ascent.
tracking:
  experiment: mirror_prox
valuation:
  enabled: false # The tables do not show it.
study:
  grids:
    - algorithm=control_lp algorithm.criterion=average solver=mirror_prox solver.steps=20000 truth.enabled=false dataset=random_mdp dataset.store=false seed=range(3) solver.extragradient=true,false
    - algorithm=control_lp algorithm.criterion=average solver=exact truth.enabled=false dataset=random_mdp dataset.store=false seed=range(3)
  tables:
    - title: Duality gap on random MDPs
      where: {solver: mirror_prox}
      rows: [solver, solver.extragradient]
      statistics: [duality_gap, objective]
      curve: duality_gap
    - title: The linear program's optimum
      where: {solver: exact}
      rows: [solver]
      statistics: [objective]
      figure: false
