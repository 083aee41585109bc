"""Variational-Bayes hidden Markov models."""

from vbhmm.common.signals import reliable_ctrl_c
from vbhmm.common.version import __version__ as __version__

with reliable_ctrl_c():
    from vbhmm.data.sequences import Sequences
    from vbhmm.diagnostics import check
    from vbhmm.estimator import VBHMM, load
    from vbhmm.evidence.coefficient import learning_coefficient
    from vbhmm.evidence.evidence import log_evidence
    from vbhmm.io.readers import read
    from vbhmm.models.boltzmann import BoltzmannChain
    from vbhmm.models.hmm import HMM
    from vbhmm.posterior.model import Posterior

__all__ = [
    "HMM",
    "VBHMM",
    "BoltzmannChain",
    "Posterior",
    "Sequences",
    "check",
    "learning_coefficient",
    "load",
    "log_evidence",
    "read",
]
