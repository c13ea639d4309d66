# @package _global_
# Fitted Q-evaluation.
algorithm:
  name: fqe
  objective: fqe
