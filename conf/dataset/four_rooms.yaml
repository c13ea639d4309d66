name: four_rooms
episodes: 500
horizon: 20
behavior: 0 # quality of the logging policy
seed: ${seed}
store: true # false collects in memory and writes no Minari dataset
