# @package _global_
# DualDICE as a plain minimisation.
defaults:
  - override /divergence: chi2
algorithm:
  name: fenchel
  _target_: offline_rl.estimators.fenchel.Fenchel
