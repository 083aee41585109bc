"""Variational-Bayes hidden Markov models over symbols."""

from vbhmm.learning.estimator import VBHMM, load
from vbhmm.learning.exact.evidence import log_evidence
from vbhmm.models.boltzmann import BoltzmannChain
from vbhmm.models.hmm import HMM
from vbhmm.readers import read
from vbhmm.sequences import Sequences

__all__ = ["HMM", "VBHMM", "BoltzmannChain", "Sequences", "load", "log_evidence", "read"]
