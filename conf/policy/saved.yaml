kind: saved
path: null # a list, or a folder of saved policies, is ranked
greedy: false # true takes the most likely or the mean action
