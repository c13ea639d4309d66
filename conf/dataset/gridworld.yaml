name: gridworld
episodes: 200
horizon: 100
behavior: 0.3 # quality of the logging policy
seed: ${seed}
store: true # false collects in memory and writes no Minari dataset
