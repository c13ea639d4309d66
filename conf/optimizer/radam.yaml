_target_: torch.optim.RAdam
