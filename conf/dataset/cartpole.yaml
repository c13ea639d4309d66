name: cartpole
episodes: 200
horizon: 250
behavior: 0.45 # quality of the logging policy
seed: ${seed}
store: true # false collects in memory and writes no Minari dataset
endless: false # true never terminates, and pays -1 outside the bounds
