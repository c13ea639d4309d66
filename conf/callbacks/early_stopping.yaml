early_stopping:
  _target_: pytorch_lightning.callbacks.EarlyStopping
  monitor: loss
  mode: min
  patience: 10 # epochs, of which a run has up to 50
