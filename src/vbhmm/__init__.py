"""Variational-Bayes hidden Markov models over symbols."""

from vbhmm.learning.estimator import VBHMM
from vbhmm.models.boltzmann import BoltzmannChain
from vbhmm.models.hmm import HMM
from vbhmm.sequences import Sequences

__all__ = ["HMM", "VBHMM", "BoltzmannChain", "Sequences"]
