"""Gamma distributions, by shape and rate, with the large terms cancelled as in `dirichlet.py`."""

import numpy as np
from scipy.special import digamma, gammaln, zeta

from vbhmm.common.arrays import Floats
from vbhmm.priors.dirichlet import PLAIN_UP_TO, digamma_remainder, log_gamma_remainder


def mean_log_and_kl(
    shape: Floats, rate: Floats, prior_shape: Floats | float, prior_rate: Floats
) -> tuple[Floats, Floats]:
    if np.max(shape) < PLAIN_UP_TO:
        psi, log_rate = digamma(shape), np.log(rate)
        kl = (shape - prior_shape) * psi - gammaln(shape) + gammaln(prior_shape)
        kl = kl + prior_shape * (log_rate - np.log(prior_rate)) + shape * (prior_rate / rate - 1)
        return psi - log_rate, kl
    remainder = digamma_remainder(shape)
    kl = (
        (0.5 - prior_shape) * np.log(shape / prior_shape)
        + (shape - prior_shape) * remainder
        - (log_gamma_remainder(shape) - log_gamma_remainder(np.array(prior_shape)))
        + prior_shape * (np.log(rate / prior_rate) - 1)
        + shape * prior_rate / rate
    )
    return np.log(shape / rate) + remainder, kl


def residual_variance(shape: Floats) -> Floats:
    """That of log x, beyond what is linear in x."""
    return np.maximum(zeta(2, shape) - 1 / shape, 0.0)
