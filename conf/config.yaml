# null means: chosen from the log. Each file in algorithm/ lists its own keys.
defaults:
  - _self_
  - divergence: null
  - regularizer: none
  - dataset: gridworld
  - policy: reference
  - model: auto
  - solver: auto
  - network: perceptron
  - optimizer: auto
  - scheduler: cosine
  - trainer: default
  - callbacks: none
  - logger: none
  - algorithm: auto
  - preset: null
  - experiment: null
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

gamma: 0.99
horizon: null # the number of decisions that count; null: all of them
seed: 0
device: auto # auto, cpu, cuda or cuda:N
force: false # true starts a new run even if this one has finished before
optimized_metric: null # what a job returns to a sweeper, such as policy_value

dataset:
  holdout: 0 # share of episodes set aside to evaluate a learned policy
  starts: null # a table of start states, in place of each episode's first
  encoding: utf-8 # of every text table that the run reads, unless it has a byte-order mark
  decimal: null # "." or ",", where numbers such as 1,234 could be read both ways
  day_first: null # true or false, where dates such as 03/04/2024 could be read both ways
  env: null # a registered Gymnasium id for true values, in place of any that the dataset has
  env_kwargs: null # its arguments, as '{g:9.81}'
  time_limit: null # episode length for undiscounted returns
  reference_scores: null # the returns that score 0 and 100, as [-280,12135]
  stationary: null # with a horizon: whether a step logged at one stage speaks for the others
  history: null # how many earlier rows join the state; by default, what the log calls for

model:
  k: null # neighbors: how many
  features: null # features: kernels in each member of the ensemble
  ridge: null # features
  hidden: null # mlp: layer widths, such as [256,256]
  actor_hidden: null # mlp: the actor's own widths
  actor_dropout: 0
  scale_states: true # learners on mlp: standardise the observations
  scale_values: true # learners on mlp: a critic's output is in a unit chosen from the rewards
  unseen: rarest # evaluation on a table: an unlogged pair acts like the rarest logged ones, or is worth zero
  regressor: null # trees: another scikit-learn regressor, as '{_target_:sklearn.linear_model.Ridge}'
  rounds: null # trees: how often Q is fitted

solver:
  steps: null # updates of every player
  batch_size: 256
  learning_rate: null
  actor_learning_rate: null
  last_layer: true # evaluation on mlp: finish by one solve that all objectives share; false gives each its own
  plain: false # games on mlp: plain descent-ascent, as in papers' baselines
  extragradient: true # mirror_prox: false gives plain descent-ascent
  cuda_graph: false # true insists on a graph, which a GPU otherwise uses where the code keeps no state
  checkpoint_seconds: 60
  snapshot_every: null # learners: keep the policy after every so many updates
  continue_from: null # learners: a finished run's folder, to train on until solver.steps
  start_from: null # learners: the same for its weights only
  bfloat16: true # continuous CQL scores its candidates in it, where the processor has it
  stop_diverging: true # learners: end training when a critic's values run away

scheduler:
  _target_: null # a constant rate, unless the group says otherwise

reward: # a learner trains on scale × r + shift. Results stay in the log's units
  scale: 1
  shift: 0
  return_range: null # first scale so that the best episode's return is this much above the worst's
  spread: null # instead, first scale so that the rewards have this standard deviation

budget: {} # learners: the most that the policy may spend of an outcome, in expectation, as +budget.cost=5

interval:
  enabled: null # on for exact routes, off for iterative ones
  refits: null

valuation: # a learned policy's value, where dataset.holdout is 0
  enabled: true
  folds: 2 # on a log with random outcomes, the learner runs so many more times

sensitivity: # to hidden confounding
  enabled: null # on where there is a verdict
  strength: null # also bound the value where the odds of an action may be off by this factor

report:
  by: null # columns that define subgroups, by their values at an episode's start

truth:
  enabled: true # measure the true value where an environment exists
  episodes: null # rollouts, where it is not exact
  curve_points: 5 # learners: true values measured during training
  every: null # learners: instead measure them in full after every so many updates, and record the best
  own_starts: false # true: each seed's rollouts have starts of their own, as in papers
  logs: null # estimators on a task: also the mean error over so many fresh logs

tracking:
  uri: null # MLFLOW_TRACKING_URI, else mlflow.db in the working directory
  experiment: offline_rl
  tags: {} # your own, as +tracking.tags.paper=draft

study: # filled by conf/experiment/NAME.yaml
  tiny: false # true shrinks a study to a smoke test
  cell: null # a published table: run only TASK/METHOD, or one task's or one method's cells
  files: null # a published table: the folder of the authors' own files, to use in place of rebuilt logs
  cost: false # a published table: only print what it would cost
  published: null
  grids: null
  tables: null
  sweep: null # set by the command
  jobs: null # set by the command
  command: null # set by the command
  filed_as: null # set by the command
  changed: null # set by the command

hydra:
  output_subdir: null # A run's config.yaml holds the same, without passwords.
  run:
    dir: outputs/${now:%Y-%m-%d}/${now:%H-%M-%S-%f}
  job:
    name: offline-rl
    chdir: false
  callbacks:
    summary:
      _target_: offline_rl.cli.sweep.Outcomes
  help:
    app_name: offline-rl
    header: |
      offline-rl estimates what a policy is worth from a log, or learns a better one.

        offline-rl algorithm=auto dataset=file dataset.path=log.csv policy=table policy.path=target.csv
        offline-rl algorithm=cql dataset=minari dataset.id=D4RL/door/human-v2
        offline-rl -m algorithm=dualdice,mwl,fqe seed='range(10)' hydra/launcher=joblib
