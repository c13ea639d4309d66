kind: columns
columns: null # by default, every column called target_<action>
actions: null # labels of the columns
