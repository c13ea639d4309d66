name: random_mdp
episodes: 200
horizon: 50
behavior: 0.5 # quality of the logging policy
seed: ${seed}
store: true # false collects in memory and writes no Minari dataset
states: 50
actions: 4
