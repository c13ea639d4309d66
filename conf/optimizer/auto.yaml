# The rates are solver.learning_rate and solver.actor_learning_rate.
_target_: null # Adam, and SOAP for model_based
betas: null # Adam's are [0.9, 0.999]; the first is 0 in a min-max game, and the second 0.99 on a table
eps: null # 1e-12
weight_decay: null
