name: pendulum
episodes: 500
horizon: 200
behavior: 0.6 # quality of the logging policy
seed: ${seed}
store: true # false collects in memory and writes no Minari dataset
