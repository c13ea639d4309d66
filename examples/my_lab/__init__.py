"""An outside package that adds a learner, an estimator, a network and a task."""
