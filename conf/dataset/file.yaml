name: file
path: null
ignore: null # columns that play no role, whatever their names suggest
categories: null # observed columns whose values are names, and may be stored
trusted: null # observed columns that were known before the decision, whatever they look like
wide: false # true: a row for each episode, with numbered columns for its stages
endings: null # terminated or truncated: what a last row without a flag means
gaps: null # missing or none: whether rows are missing where the steps skip
events: null # true: a row without an action holds a reward for the decision before it
blanks: null # missing or zero: what a blank reward means
gamma_per: null # decision or day: what γ discounts, where the steps are dates
extremes: null # true: a reward or an action a million times beyond the others is real
sheet: null # of a workbook that has several
names: null # the columns of a file that has no header
columns: # the file's own names
  episode: null
  step: null
  state: null
  next_state: null
  obs: null # a list
  next_obs: null # a list
  action: null # a list means continuous
  reward: null
  terminated: null
  truncated: null
  start: null
  propensity: null
  weight: null # how many identical episodes a row's episode stands for
  outcomes: null # further columns to value beside the reward
  cluster: null # the unit that was sampled or randomised
  duration: null # how long a step lasted, in the unit that γ is for
  time: null # when the decision was made
