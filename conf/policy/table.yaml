kind: table
path: null # a list is ranked
