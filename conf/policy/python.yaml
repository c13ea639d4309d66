kind: python
path: null
name: policy # the function or object in the file; a list is ranked
actions: null # labels of the probability columns
output: null # probabilities takes a classifier's own, and scores the highest of each row
