"""The learning coefficient λ: how fast the free energy of exact Bayes grows with log n."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from vbhmm.common import checks
from vbhmm.common.arrays import Seed
from vbhmm.common.errors import InputError
from vbhmm.evidence.evidence import pool_runs, stages
from vbhmm.fitting.known_truth import allows, priors_for
from vbhmm.models.hmm import HMM, MAX_COUNT
from vbhmm.search import limits

_RUNGS = 4
_LARGEST_BEND = 0.25  # half a parameter, between the slopes at the two ends of the range


@dataclass(frozen=True)
class LearningCoefficient:
    """`standard_error` is that of the sampler. It does not cover the effects of finite n."""

    value: float
    standard_error: float
    doubts: tuple[str, ...]  # what the diagnostics found

    @property
    def reliable(self) -> bool:
        return not self.doubts


def learning_coefficient(
    truth: HMM,
    length: int,
    n_states: int,
    transition_prior: ArrayLike = 1,
    emission_prior: ArrayLike = 1,
    *,
    start: str | None = None,
    topology: str | None = None,
    n: tuple[float, float] = (1e6, 1e9),
    n_particles: int = 128,
    n_runs: int = 8,
    random_state: Seed = 0,
) -> LearningCoefficient:
    """Estimate λ, the slope of the free energy of exact Bayes against log n.

    It is measured on expected counts, with the sampler of `log_evidence`. A multiplicity m lowers
    the estimate by about (m − 1) / log n.

    Parameters
    ----------
    truth : HMM
        The model that makes the data. Any channels must be categorical, because expected counts
        list every pattern, and numbers make infinitely many.
    length : int
        The steps of each sequence.
    n_states : int
        The learner's, which is at least the truth's.
    transition_prior, emission_prior : float or array-like, default 1
        Dirichlet parameters.
    start, topology : str, optional
        The learner's, as in `VBHMM`. By default they are the narrowest that allow the truth.
    n : (float, float), default (1e6, 1e9)
        The numbers of sequences between which the slope is taken.
    n_particles : int, default 128
        Of each run. If the result is not `reliable`, try more.
    n_runs : int, default 8
        Independent runs, whose spread gives the error.
    random_state : int or numpy.random.Generator, default 0
        Seeds the sampler.

    Returns
    -------
    LearningCoefficient
        Its `value`, its `standard_error`, any `doubts`, and whether it is `reliable`.

    Examples
    --------
    >>> from vbhmm import HMM, learning_coefficient
    >>> coin = HMM([1], [[1]], [[0.3, 0.7]])
    >>> round(learning_coefficient(coin, 2, 1).value, 1)  # half of one parameter
    0.5
    """
    priors = priors_for(truth, transition_prior, emission_prior, start, topology)
    size = checks.whole_number("n_states", n_states, truth.n_states, limits.MAX_STATES)
    if np.shape(n) != (2,):
        raise InputError(f"n must be a smallest and a largest number of sequences, not {n!r}")
    low, high = (checks.number("n", each, 1, MAX_COUNT) for each in n)
    if high < 10 * low:
        raise InputError("the second value of n must be at least ten times the first")
    data, ladder = truth.expected_counts(high, length), np.geomspace(low, high, _RUNGS)
    if not allows(priors, size, truth):
        raise InputError("that start, topology or prior forbids something that the truth does")
    found = stages(data, priors, size, list(ladder / high), n_particles, n_runs, random_state)
    seen = data.counts > 0
    true = ladder / high * (data.counts[seen] @ truth.log_prob(data)[seen])
    excess = true[:, None] - [each.log_evidence for each in found]
    slopes = np.polyfit(np.log(ladder), excess, 1)[0]
    first, *_, last = np.diff(excess.mean(axis=1)) / np.diff(np.log(ladder))
    bend = f"the slope moves from {first:.2f} to {last:.2f}, so this n may be too small for a limit"
    doubts = found[-1].doubts + (bend,) * int(abs(last - first) > _LARGEST_BEND)
    return LearningCoefficient(float(slopes.mean()), pool_runs(slopes)[1], doubts)
