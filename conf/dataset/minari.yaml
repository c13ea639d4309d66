name: minari
id: null # downloaded if it is not local
path: null
env: null # a registered Gymnasium id for true values, in place of the dataset's own
time_limit: null # episode length for undiscounted returns
