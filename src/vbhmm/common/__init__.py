"""Arithmetic, checks and file writing that know nothing of hidden Markov models."""
