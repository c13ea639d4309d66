kind: onnx
path: null # a list is ranked
actions: null # labels of the columns
output: null # probabilities, scores (the highest is taken) or actions
