name: power
path: offline_rl.objectives.divergences.Power
signed: true
p: 3
