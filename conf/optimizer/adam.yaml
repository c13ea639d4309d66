_target_: offline_rl.training.adam.Adam
betas: null
eps: null
weight_decay: null
