# @package _global_
# The effect of f under gradient training. On a table that is solved exactly, it has none.
tracking:
  experiment: divergences
study:
  grids:
    - algorithm=fenchel dataset=gridworld seed=range(3) solver=gradient solver.steps=2000 divergence=chi2,kl,soft_chi2,hellinger,reverse_kl dataset.behavior=0.3 policy.quality=0.5
    - algorithm=fenchel dataset=gridworld seed=range(3) solver=gradient solver.steps=2000 divergence=power divergence.p=1.5,3,5 dataset.behavior=0.3 policy.quality=0.5
    - algorithm=dualdice dataset=cartpole seed=range(3) model=mlp solver.steps=null solver.last_layer=false solver.plain=false,true divergence=chi2,kl,soft_chi2,hellinger,power
  tables:
    - title: GridWorld, 2,000 updates
      where: {dataset: gridworld}
      rows: [divergence, divergence.p]
      statistics: [rmse, estimate, exact_estimate, true_value, warned]
    - title: DualDICE's own networks on CartPole, beside plain descent-ascent
      where: {dataset: cartpole}
      rows: [divergence, solver.plain]
      statistics: [median_relative_error, largest_relative_error, seconds_to_10_percent, cpu_seconds, warned]
