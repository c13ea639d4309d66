name: reverse_kl
path: offline_rl.objectives.divergences.ReverseKullbackLeibler
