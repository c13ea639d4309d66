# @package _global_
# Nachum et al., 2019.
defaults:
  - override /divergence: chi2
algorithm:
  name: algaedice
  objective: algaedice
