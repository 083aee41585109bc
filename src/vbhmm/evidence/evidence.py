"""log Z, with an error bar and a verdict on whether to trust it."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri, stdtrit

from vbhmm.common import checks
from vbhmm.common.arrays import Floats, Seed, log_sum
from vbhmm.common.errors import InputError, warn
from vbhmm.data.matching import without_empty_channels
from vbhmm.data.sequences import Sequences, SequencesLike, as_sequences
from vbhmm.emissions.emissions import DIAGONAL
from vbhmm.estimator import VBHMM, settings_of
from vbhmm.evidence.target import Target
from vbhmm.evidence.tempering import Stage, temper
from vbhmm.fitting.problem import pose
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


def log_evidence(
    data: SequencesLike,
    n_states: int,
    *,
    transition_prior: ArrayLike = 1.0,
    emission_prior: ArrayLike = 1.0,
    start_prior: ArrayLike = 1.0,
    channel_priors: Mapping[str, Mapping[str, float]] | None = None,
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
        Sequences of symbols, or of categorical, Poisson and Gaussian channels.
    n_states : int
        The size of the model.
    transition_prior, emission_prior, start_prior, start, topology
        As in `VBHMM`, but each prior is 1 by default, and none can be "auto".
    channel_priors : dict, optional
        As in `VBHMM`. Every Poisson or Gaussian channel needs one.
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
    size = checks.whole_number("n_states", n_states, 1, limits.MAX_STATES)
    model = VBHMM(
        size,
        transition_prior=transition_prior,
        emission_prior=emission_prior,
        start_prior=start_prior,
        channel_priors=channel_priors,
        start=start,
        topology=topology,
        structure="plain",
        covariance=DIAGONAL,
    )
    sequences = _for_one_chain(without_empty_channels(as_sequences(data)))
    (problem,) = pose(settings_of(model), sequences, None)
    _require_fixed(problem.priors)
    (stage,) = stages(problem.data, problem.priors, size, [1.0], n_particles, n_runs, random_state)
    value, error = pool_runs(stage.log_evidence)
    bound = -model.fit(sequences).free_energy_
    missed = value + 4 * error < bound - 1e-6
    doubt = (
        f"it is {bound - value:.1f} nats below the variational lower bound, so a mode was missed"
    )
    return Evidence(value, error, stage.doubts + (doubt,) * missed)


def _for_one_chain(data: Sequences) -> Sequences:
    if data.emission_covariates:
        raise InputError(
            "exact Bayes cannot take emission_covariates: the prior of their effects would take "
            "its scale from the data"
        )
    for name in ("groups", "transition_covariates"):
        if getattr(data, name):
            warn(f"the data's {name} are left out: this is the evidence of one plain HMM")
    return data.replace(groups=None, transition_covariates=())


def _require_fixed(priors: Priors) -> None:
    """Refuse a prior that depends on the data, as it defines no evidence."""
    for each in priors.emissions.families:
        if not each.symbols and each.name not in priors.emissions.given_priors:
            raise InputError(
                f"channel {each.name!r} is {each.kind}, and its prior would take its scale from "
                "the data. Exact Bayes needs one that is fixed beforehand, which channel_priors "
                "can give to Poisson and Gaussian channels"
            )
    if priors.tuning.parts:
        raise InputError("exact Bayes cannot choose priors: pass a fitted model's `priors_`")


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
    # A row has one parameter less than it has entries, and so have the statistics of numbers.
    allowed = np.append(prior.chain(), priors.emissions.allowed(prior.emission))
    n_parameters = int(np.count_nonzero(allowed)) - 1 - size * (1 + len(sequences.columns))
    if n_parameters > MAX_PARAMETERS:
        raise InputError(
            f"the model has {n_parameters:,} parameters; the limit for exact Bayes is "
            f"{MAX_PARAMETERS}"
        )
    target = Target(sequences, prior, priors.emissions)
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
        far = ". So can channel_priors far from the data" if priors.emissions.given_priors else ""
        raise InputError(
            "the sampler's particles are stuck, and it ran out of stages. A prior as small as "
            f"{target.smallest_prior:g} can do that; try a larger one, or more particles{far}"
        )
    return found
