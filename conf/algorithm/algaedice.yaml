# @package _global_
# Nachum et al., 2019.
defaults:
  - override /divergence: chi2
algorithm:
  name: algaedice
  _target_: offline_rl.learners.algaedice.Algaedice
  alpha: null # weight of the divergence
  form: null # fenchel, the default, or saddle
  cloning_steps: null # mlp: updates that only imitate the log; a tenth of solver.steps
