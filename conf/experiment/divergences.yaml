# @package _global_
# The effect of f when the Fenchel form is solved by gradient. Exactly solved, it has none.
tracking:
  experiment: divergences
study:
  grids:
    - algorithm=fenchel dataset=gridworld seed=range(3) solver=gradient solver.steps=2000 divergence=chi2,kl,soft_chi2,hellinger,reverse_kl dataset.behavior=0.3 policy.quality=0.5
    - algorithm=fenchel dataset=gridworld seed=range(3) solver=gradient solver.steps=2000 divergence=power divergence.p=1.5,3,5 dataset.behavior=0.3 policy.quality=0.5
  tables:
    - title: GridWorld, 2,000 updates
      rows: [divergence, divergence.p]
      statistics: [rmse, estimate, exact_estimate, true_value, warned]
