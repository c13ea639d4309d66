# Needs the package tensorboard.
tensorboard:
  _target_: pytorch_lightning.loggers.TensorBoardLogger
