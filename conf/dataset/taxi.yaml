name: taxi
episodes: 200
horizon: 400
behavior: 0.55 # quality of the logging policy
seed: ${seed}
store: true # false collects in memory and writes no Minari dataset
