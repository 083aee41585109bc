"""Conjugate priors as the learner sees them, for the chain and the emissions alike."""
