# @package _global_
# Minimax weight learning.
algorithm:
  name: mwl
  objective: mwl
  discriminator: kernel
