checkpoint:
  _target_: pytorch_lightning.callbacks.ModelCheckpoint
  every_n_train_steps: null
  save_top_k: -1 # keep them all
