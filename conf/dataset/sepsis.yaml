name: sepsis
episodes: 20000
horizon: 500
behavior: 0 # quality of the logging policy
seed: ${seed}
store: true # false collects in memory and writes no Minari dataset
