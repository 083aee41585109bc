"""Should a fit be believed? Held-out predictions, simulations, residuals and plain remarks."""

from collections.abc import Callable
from dataclasses import dataclass
from textwrap import fill
from typing import TYPE_CHECKING

import numpy as np

from vbhmm.common import checks
from vbhmm.common.arrays import Seed
from vbhmm.common.errors import InputError
from vbhmm.data.coded import TimeLabels
from vbhmm.data.covariates import CovariatesLike
from vbhmm.data.sequences import GroupsLike, Sequences, SequencesLike
from vbhmm.diagnostics import alternatives, held_out, remarks, residuals, simulation
from vbhmm.diagnostics.criteria import criteria
from vbhmm.diagnostics.part import N_FOLDS, part_of
from vbhmm.estimator import Model, posterior_of
from vbhmm.posterior.decoding import Decoding, decoding
from vbhmm.posterior.model import Posterior
from vbhmm.search import limits

if TYPE_CHECKING:
    from pandas import DataFrame

N_TICKS = N_FOLDS + simulation.N_SIMULATIONS


@dataclass(frozen=True, repr=False, eq=False)
class Checks:
    """What `check` found. Print it for plain words; docs/checks.md describes each part.

    Attributes
    ----------
    remarks : list of str
        The findings, as sentences.
    comparison : DataFrame or None
        How the model and its rivals predict held-out data. None if there are too few to hold out,
        or if endings are exact.
    simulation : DataFrame
        Statistics of the data, beside those of data simulated from the model.
    criteria : dict
        The log-likelihood, the number of parameters, AIC and BIC.
    times
        The labels of the positions, if the data have any.
    order_and_shape : DataFrame or None
        On held-out data, what the order of its states gains, and what another shape would gain.
    residuals : DataFrame
        The tests of each channel's residuals. Symbols have none.

    Examples
    --------
    >>> from vbhmm import VBHMM, check
    >>> data = [list("aaaaaabbbbbb")] * 20
    >>> check(VBHMM(2, structure="plain").fit(data), data).criteria["parameters"]
    5
    """

    remarks: list[str]
    comparison: "DataFrame | None"
    simulation: "DataFrame"
    criteria: dict[str, float]
    times: TimeLabels
    order_and_shape: "DataFrame | None"
    residuals: "DataFrame"

    def __repr__(self) -> str:
        parts = [
            "\n".join(
                fill(each, 100, initial_indent="- ", subsequent_indent="  ")
                for each in self.remarks
            )
        ]
        if self.comparison is not None:
            parts.append(
                self.comparison.round(4)
                .round({"gain": 1, "gain_se": 1, "free_energy": 1})
                .to_string()
            )
        return "\n\n".join([*parts, criteria_line(self.criteria)])


def criteria_line(values: dict[str, float]) -> str:
    line = "Log-likelihood {log_likelihood:,.1f} with {parameters:,} parameters; AIC {AIC:,.1f}; "
    return (line + "BIC {BIC:,.1f}, for {steps:,.0f} steps.").format_map(values)


def check(
    model: Model,
    data: SequencesLike,
    *,
    groups: GroupsLike = None,
    states: SequencesLike | None = None,
    emission_covariates: CovariatesLike = None,
    transition_covariates: CovariatesLike = None,
    random_state: Seed = 0,
) -> Checks:
    """Check a model against simpler rivals, data simulated from it, and its own residuals.

    Parameters
    ----------
    model : VBHMM or Posterior
        A fitted model.
    data, groups, states, emission_covariates, transition_covariates
        Those of its fit.
    random_state : int or numpy.random.Generator, default 0
        Seeds the folds and the simulations.

    Returns
    -------
    Checks
        The remarks in plain words, and the tables behind them.

    Examples
    --------
    >>> from vbhmm import VBHMM, check
    >>> data = [list("aaaaaabbbbbb")] * 20
    >>> checks = check(VBHMM(2).fit(data), data)
    >>> bool(checks.comparison.gain["independent steps"] < 0)
    True
    """
    model = posterior_of(model)
    sequences = model.predictor.encode(
        data, None, groups, states, emission_covariates, transition_covariates
    )
    rng = checks.generator(random_state)
    limits.check_data(sequences)
    return run_checks(model, sequences, decoding(model, sequences), rng)


def run_checks(
    model: Posterior,
    data: Sequences,
    decoded: Decoding,
    rng: np.random.Generator,
    tick: Callable[[], None] = lambda: None,
) -> Checks:
    part, said = part_of(model, data, rng), list[str]()
    comparison = order_and_shape = None
    try:
        comparison, order_and_shape = held_out.compared(model, part, rng, tick)
        if (timing := model.predictor.timing) and timing.is_exact:
            comparison = None
            said.append("No rival is compared, as none has a density for the time of an ending.")
        else:
            said += remarks.on_comparison(model, comparison)
        said += remarks.on_order_and_shape(model, order_and_shape)
    except InputError as error:
        said.append(f"Nothing could be held out: {error}.")
    drawn, excesses = simulation.simulated(model, data, part, rng, tick)
    tests = residuals.tested(model, part, rng)
    said += remarks.on_misfits(drawn, excesses, tests, part.data)
    said += remarks.on_alternatives(alternatives.better(model, part))
    if not part.is_whole:
        said.append(f"Those checks saw only a part of the data, of {part.data.n_steps:,} steps.")
    said += remarks.on_states(model, data, decoded)
    said += [*remarks.on_decoding(model, decoded), *remarks.on_search(model)]
    found = criteria(model, data, decoded)
    said += remarks.on_criteria(found)
    return Checks(said, comparison, drawn, found.values, data.times, order_and_shape, tests)
