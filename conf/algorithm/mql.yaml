# @package _global_
# Minimax Q-function learning.
algorithm:
  name: mql
  _target_: offline_rl.estimators.minimax.Mql
  discriminator: kernel # on mlp: kernel or network
