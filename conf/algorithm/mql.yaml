# @package _global_
# Minimax Q-function learning.
algorithm:
  name: mql
  objective: mql
  discriminator: kernel
