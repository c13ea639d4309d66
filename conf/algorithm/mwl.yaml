# @package _global_
# Minimax weight learning.
algorithm:
  name: mwl
  _target_: offline_rl.estimators.minimax.Mwl
  discriminator: kernel # on mlp: kernel or network
