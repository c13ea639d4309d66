name: chi2
path: offline_rl.objectives.divergences.ChiSquared
signed: true
