name: soft_chi2
path: offline_rl.objectives.divergences.SoftChiSquared
