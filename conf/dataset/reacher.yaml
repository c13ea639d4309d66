name: reacher
episodes: 500
horizon: 50
behavior: 0.4 # quality of the logging policy
seed: ${seed}
store: true # false collects in memory and writes no Minari dataset
