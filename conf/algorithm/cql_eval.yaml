# @package _global_
# A lower bound on a given policy's value.
algorithm:
  name: cql_eval
  _target_: offline_rl.estimators.lower_bound.CqlEval
  alpha: null # weight of the conservative term, or auto
  bound: value # pointwise or value
  mu: target # target, uniform, or the path of a policy table or saved policy
  confidence: 0.95 # with alpha=auto
