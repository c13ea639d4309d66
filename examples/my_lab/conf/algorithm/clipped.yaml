_target_: my_lab.clipped.ClippedImportance
cap: 10
