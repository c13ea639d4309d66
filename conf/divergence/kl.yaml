name: kl
path: offline_rl.objectives.divergences.KullbackLeibler
