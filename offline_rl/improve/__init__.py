"""``algorithm=improve``: a learner that chooses among others."""
