# The rates are solver.learning_rate and solver.actor_learning_rate.
_target_: offline_rl.training.adam.Adam
betas: null # [0.9, 0.999]; the first is 0 in a min-max game, and the second 0.99 on a table
eps: null # 1e-12
weight_decay: null
