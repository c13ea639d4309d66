_target_: my_lab.residual.Residual
width: 64
