name: thermostat
task:
  _target_: my_lab.thermostat.make_task
  draught: 0.1
episodes: 200
horizon: 50
seed: ${seed}
