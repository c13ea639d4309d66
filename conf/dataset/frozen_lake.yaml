name: frozen_lake
episodes: 2000
horizon: 100
behavior: 0.6 # quality of the logging policy
seed: ${seed}
store: true # false collects in memory and writes no Minari dataset
