# @package _global_
# Conservative Q-learning; by default CQL(H).
defaults:
  - override /divergence: kl
  - override /regularizer: uniform_prior
algorithm:
  name: cql
  objective: cql
  backup: policy
  gradient: one_sample
  samples: 10
