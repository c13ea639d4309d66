"""Studies of ``improve``, of budgets and of learning in a model."""
