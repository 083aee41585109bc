"""The learner that theory sets beside a known truth."""

import numpy as np
from numpy.typing import ArrayLike

from vbhmm.common import checks
from vbhmm.common.errors import InputError
from vbhmm.dynamics.topology import TOPOLOGIES
from vbhmm.models.hmm import HMM
from vbhmm.optimize.priors import Priors


def priors_for(
    truth: HMM,
    transition_prior: ArrayLike,
    emission_prior: ArrayLike,
    start: str | None,
    topology: str | None,
) -> Priors:
    """Unless given, its start and topology are the narrowest that allow the truth."""
    if not isinstance(truth, HMM):
        raise InputError(f"truth must be an HMM, not {type(truth).__name__}")
    size = truth.n_states
    is_onward = size > 1 and not truth.transition[~TOPOLOGIES["left-to-right"].allows(size)].any()
    return Priors.parse(
        truth.emissions,
        start_prior=1.0,
        transition_prior=checks.non_negative_array("transition_prior", transition_prior),
        emission_prior=checks.non_negative_array("emission_prior", emission_prior),
        start=start or ("first" if truth.start[0] == 1 else "learn"),
        topology=topology or ("left-to-right" if is_onward else "full"),
    )


def allows(priors: Priors, n_states: int, truth: HMM) -> bool:
    """Whether the learner's first states can be the truth's."""
    parts = zip(
        priors.of_size(n_states),
        (truth.start, truth.transition, np.hstack(truth.tables)),
        strict=True,
    )
    return all(np.all(prior[np.nonzero(true)]) for prior, true in parts)
