# @package _global_
# Behaviour cloning.
algorithm:
  name: bc
  objective: bc
