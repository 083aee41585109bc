"""Variational Bayes: the objective, local descent, and the search over structures."""
