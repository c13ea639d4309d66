gamma: 0.9
seed: 0
device: auto
algorithm:
  name: optidice
  objective: optidice
  alpha: null
  use_reward: null
  positive: null
  normalize: null
  discriminator: null
  per_decision: null
  weighted: null
  bound: null
  mu: null
  confidence: null
  backup: null
  threshold: null
  temperature: null
  gradient: null
  samples: null
  form: null
  criterion: null
divergence:
  name: chi2
  path: offline_rl.objectives.divergences.ChiSquared
  signed: true
regularizer:
  name: none
dataset:
  name: loaded
  holdout: 0.0
  starts: null
  episodes: null
  horizon: null
  behavior: null
  seed: null
  store: true
  endless: null
  states: null
  actions: null
  id: The DataFrame
  path: null
  columns:
    episode: null
    step: null
    state: null
    next_state: null
    obs: null
    next_obs: null
    action: null
    reward: null
    terminated: null
    truncated: null
    start: null
    propensity: null
  decimal: null
  encoding: utf-8
  env: null
  time_limit: null
policy: null
model:
  name: table
  k: null
  features: null
  ridge: null
  hidden: null
solver:
  name: exact
  steps: null
  batch_size: 256
  learning_rate: null
  actor_learning_rate: null
  last_layer: true
  extragradient: true
  cuda_graph: false
  checkpoint_seconds: 60.0
interval:
  enabled: null
  refits: null
truth:
  enabled: true
  episodes: null
  curve_points: 5
tracking:
  experiment: offline_rl
