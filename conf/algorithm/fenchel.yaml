# @package _global_
# DualDICE as a plain minimisation.
defaults:
  - override /divergence: chi2
algorithm:
  name: fenchel
  objective: fenchel
