_target_: my_lab.awr.Awr
temperature: 0.5
