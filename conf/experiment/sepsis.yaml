# @package _global_
# ICU-Sepsis with 20,000 episodes: evaluation, and learning with held-out episodes.
tracking:
  experiment: sepsis
study:
  grids:
    - dataset=sepsis dataset.episodes=20000 dataset.store=false seed=range(10) algorithm=dualdice,state_ratio,importance_sampling,doubly_robust interval.enabled=false
    - dataset=sepsis dataset.episodes=20000 dataset.store=false seed=range(10) algorithm=optidice divergence=chi2 algorithm.alpha=0.15 dataset.holdout=0,0.2
    - dataset=sepsis dataset.episodes=20000 dataset.store=false seed=range(5) algorithm=control_lp
  tables:
    - title: Evaluating the reference target
      where: {policy: reference}
      rows: [algorithm]
      statistics: [rmse, estimate, true_value, warned]
    - title: Learning; the clinicians' value is 0.7222
      where: {algorithm: [optidice, control_lp]}
      rows: [algorithm, dataset.holdout]
      statistics: [true_value, predicted_value, holdout_estimate, rmse, largest_error]
