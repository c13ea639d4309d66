_target_: offline_rl.training.soap.Soap
