# @package _global_
# The best policy that the log supports, from a few learners that suit it, with a decision on adopting it.
algorithm:
  name: improve
  _target_: offline_rl.improve.method.Improve
  candidates: null # learners with their settings, the favourite first, as [iql,"fqi model=trees",my_lab.awr.Awr]
  seconds: null # about the most CPU time to spend; a candidate that would exceed it is left out
