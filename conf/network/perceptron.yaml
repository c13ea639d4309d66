# The quick default, with the widths of model.hidden.
_target_: null # any nn.Module, built as Net(inputs, outputs, **keys)
