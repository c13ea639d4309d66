# @package _global_
# Fitted Q iteration, on a table, on boosted trees or on splines. Continuous actions take splines.
algorithm:
  name: fqi
  _target_: offline_rl.learners.fqi.Fqi
  support: null # the least chance that the logging policy must give an action; if continuous, the share of logged ones beyond it
  depth: null # distil the policy into a rule of so many conditions in a row, such as 2 or 3
