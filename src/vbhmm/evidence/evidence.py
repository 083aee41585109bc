"""log Z, with an error bar and a verdict on whether to trust it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri, stdtrit

from vbhmm.common import checks
from vbhmm.common.arrays import Floats, Seed, log_sum
from vbhmm.common.errors import InputError
from vbhmm.data.columns import CATEGORICAL
from vbhmm.data.matching import without_empty_channels
from vbhmm.data.sequences import Sequences, SequencesLike, as_sequences
from vbhmm.emissions.emissions import Emissions
from vbhmm.emissions.family import SCALES
from vbhmm.estimator import VBHMM
from vbhmm.evidence.target import Target
from vbhmm.evidence.tempering import Stage, temper
from vbhmm.optimize.priors import Priors
from vbhmm.search import limits
from vbhmm.search.limits import MAX_DISTINCT_STEPS, MAX_PARAMETERS

_MAX_FLOATS = 2 * 10**7  # particles × parameters², or 160 MB for each of a move's matrices


@dataclass(frozen=True)
class Evidence:
    """`value` is log Z, and value ± 1.96 · `standard_error` a 95% interval for it."""

    value: float
    standard_error: float
    doubts: tuple[str, ...]  # what the diagnostics found

    @property
    def reliable(self) -> bool:
        return not self.doubts


def pool_runs(log_evidence: Floats) -> tuple[float, float]:
    """Each run is unbiased for Z, so they are averaged as Z. Few runs widen the error, as by t."""
    n_runs = len(log_evidence)
    widening = stdtrit(n_runs - 1, 0.975) / ndtri(0.975)
    error = widening * log_evidence.std(ddof=1) / np.sqrt(n_runs)
    return float(log_sum(log_evidence) - np.log(n_runs)), float(error)


def require_dirichlets(channels: dict[str, str]) -> None:
    if numeric := [name for name, kind in channels.items() if kind != CATEGORICAL]:
        raise InputError(
            f"channel {numeric[0]!r} is {channels[numeric[0]]}, but the sampler of exact Bayes "
            "moves only among probabilities with Dirichlet priors, as those of symbols"
        )


def log_evidence(
    data: SequencesLike,
    n_states: int,
    *,
    transition_prior: ArrayLike = 1.0,
    emission_prior: ArrayLike = 1.0,
    start_prior: ArrayLike = 1.0,
    start: str = "learn",
    topology: str = "full",
    n_particles: int = 128,
    n_runs: int = 8,
    random_state: Seed = 0,
) -> Evidence:
    """The log marginal likelihood, which −`VBHMM.free_energy_` bounds from below.

    Parameters
    ----------
    data : Sequences, or anything that it accepts
        Sequences of symbols, or of categorical channels.
    n_states : int
        The size of the model.
    transition_prior, emission_prior, start_prior, start, topology
        As in `VBHMM`, but each prior is 1 by default, and none can be "auto".
    n_particles : int, default 128
        Of each run. If the result is not `reliable`, try more.
    n_runs : int, default 8
        Independent runs, whose spread gives the error.
    random_state : int or numpy.random.Generator, default 0
        Seeds the sampler.

    Returns
    -------
    Evidence
        Its `value`, its `standard_error`, any `doubts`, and whether it is `reliable`.

    Examples
    --------
    >>> from vbhmm import log_evidence
    >>> round(log_evidence(list("aab"), 1).value, 1)  # log(1/12)
    -2.5
    """
    given = without_empty_channels(as_sequences(data))
    sequences = given.replace(groups=None, emission_covariates=(), transition_covariates=())
    structure: dict[str, Any] = {
        "transition_prior": transition_prior,
        "emission_prior": emission_prior,
        "start_prior": start_prior,
        "start": start,
        "topology": topology,
    }
    size = checks.whole_number("n_states", n_states, 1, limits.MAX_STATES)
    require_dirichlets(sequences.channels)
    priors = Priors.parse(Emissions.for_data(sequences), **structure)
    if set(priors.tuning.parts) - {SCALES}:
        raise InputError("exact Bayes cannot choose priors: pass a fitted model's `priors_`")
    (stage,) = stages(sequences, priors, size, [1.0], n_particles, n_runs, random_state)
    value, error = pool_runs(stage.log_evidence)
    bound = -VBHMM(size, **structure).fit(sequences).free_energy_
    missed = value + 4 * error < bound - 1e-6
    doubt = (
        f"it is {bound - value:.1f} nats below the variational lower bound, so a mode was missed"
    )
    return Evidence(value, error, stage.doubts + (doubt,) * missed)


def stages(
    sequences: Sequences,
    priors: Priors,
    size: int,
    powers: list[float],
    n_particles: int,
    n_runs: int,
    random_state: Seed,
) -> list[Stage]:
    """Temper to each of these powers of the likelihood, or refuse what is beyond the sampler."""
    limits.check_data(sequences)
    limits.check(sequences, priors, (size,))
    prior = priors.of_size(size)
    n_parameters = int(np.count_nonzero(prior.flat())) - 1 - size * (1 + len(sequences.columns))
    if n_parameters > MAX_PARAMETERS:
        raise InputError(
            f"the model has {n_parameters:,} parameters; the limit for exact Bayes is "
            f"{MAX_PARAMETERS}"
        )
    target = Target(sequences, prior)
    if target.trellis.n_steps > MAX_DISTINCT_STEPS:
        raise InputError(
            f"the distinct sequences have {target.trellis.n_steps:,} steps; "
            f"the limit for exact Bayes is {MAX_DISTINCT_STEPS:,}"
        )
    n_runs = checks.whole_number("n_runs", n_runs, 2, 100)
    most = _MAX_FLOATS // (n_runs * max(n_parameters, 4) ** 2)
    n_particles = checks.whole_number("n_particles", n_particles, 4, most)
    found = list(temper(target, powers, n_particles, n_runs, checks.generator(random_state)))
    if found[-1].gave_up:
        raise InputError(
            "the sampler's particles are stuck, and it ran out of stages. A prior as small as "
            f"{target.smallest_prior:g} can do that; try a larger one, or more particles"
        )
    return found
