name: hellinger
path: offline_rl.objectives.divergences.Hellinger
