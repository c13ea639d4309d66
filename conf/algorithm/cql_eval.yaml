# @package _global_
# A lower bound on a given policy's value.
algorithm:
  name: cql_eval
  objective: cql_eval
  bound: value
  mu: target
  confidence: 0.95
