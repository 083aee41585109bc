"""What an update does with values unlike the earlier ones, as it can add no state for them."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from vbhmm.common.arrays import Flags, Floats
from vbhmm.common.errors import InputError, warn
from vbhmm.data.columns import Column
from vbhmm.data.sequences import Sequences
from vbhmm.emissions.emissions import Emissions
from vbhmm.emissions.family import Family
from vbhmm.inference.outcomes import outcomes_of
from vbhmm.models.stepwise import SMOOTHED
from vbhmm.posterior.parameters import Parameters
from vbhmm.posterior.structured import predictor_of

_WILD = 1e-9  # the chance of a value as far out, which is 6 sds for a normal one


def unexplained(parameters: Parameters, data: Sequences) -> Flags:
    """Return whether each number lies far out in every state's tails, as (channels, steps)."""
    if parameters.structure.has_effects:
        return _unexplained_by_step(parameters, data)
    hmm, outcomes = parameters.hmm(), outcomes_of(data).with_blank()
    inputs = np.empty((1, 0)) if outcomes.inputs is None else outcomes.inputs
    found = np.zeros((len(data.columns), len(outcomes)), dtype=bool)
    for row, family, column in zip(found, hmm.emissions.marginals, outcomes.columns, strict=True):
        row[:] = _are_wild(family, hmm.of_channel(family, inputs), column)
    return found[:, outcomes.codes]


def _unexplained_by_step(parameters: Parameters, data: Sequences) -> Flags:
    found = np.zeros((len(data.columns), data.n_steps), dtype=bool)
    for steps, _, parameters_of, _ in predictor_of(parameters).expectations(data, SMOOTHED):
        for row, family, column in zip(
            found, parameters.emissions.marginals, data.columns, strict=True
        ):
            row[steps] = _are_wild(family, parameters_of(family), column.take(steps))
    return found


def _are_wild(family: Family, parameters: Floats, column: Column) -> Flags | bool:
    with suppress(InputError):  # symbols have no tails
        # The value's own probability counts on either side.
        return (1 - np.maximum(*family.tails(family.for_scoring(parameters), column))).max(
            axis=0
        ) < _WILD
    return False


def without(emissions: Emissions, data: Sequences, is_wild: Flags) -> Sequences:
    """Return the data with gaps for these values, in the lags of later steps too."""
    if not is_wild.any():
        return data
    columns = tuple(map(Column.with_gaps, data.columns, is_wild))
    return emissions.regressors.attached(data.replace(columns=columns))


def report(data: Sequences, is_wild: Flags) -> None:
    """Say which values were left out. If they are most of a channel's, refuse the update."""
    weights = data.step_counts
    for column, is_left_out in zip(data.columns, is_wild & (weights > 0), strict=True):
        if is_left_out.any():
            what = (
                f"no state explains {is_left_out.sum():,} of the new values of {column.name!r}, "
                f"such as {column.values[is_left_out.argmax()]:g}"
            )
            if weights @ is_left_out > weights @ ~column.is_gap / 2:
                raise InputError(f"{what}; an update adds no state, so fit all the data")
            warn(f"{what}, so they were taken as gaps; a fit of all the data gives them a state")


def refined(parameters: Parameters, data: Sequences) -> Parameters:
    """Return the same model at the resolution of these data, if they show it to be too coarse.

    The earlier values may have been all equal, or a few exact levels. The priors that were chosen
    for so coarse a resolution are chosen again.
    """
    emissions = parameters.emissions
    if not emissions.channels:
        return parameters
    columns, row_of = emissions.distinct_rows(data)
    seen = np.bincount(row_of, data.step_counts, len(columns[0].values))
    posterior, prior = parameters.posterior.emission.copy(), parameters.prior.emission.copy()
    families, gain, paid = list(emissions.families), 0.0, 0.0
    parts = zip(parameters.components, emissions.slices, columns, strict=True)
    for number, (old, at, column) in enumerate(parts):
        family, statistics = old.family.refined(old.statistics, column, seen.astype(float))
        if family is not old.family:
            new, price = old.retuned(family, statistics)
            families[number], posterior[:, at], prior[:, at] = family, new.posterior, new.prior
            gain, paid = gain + new.log_evidence() - old.log_evidence(), paid + price
    return replace(
        parameters,
        emissions=Emissions(families, list(emissions.channels), emissions.regressors),
        emission=posterior,
        prior=parameters.prior._replace(emission=prior),
        price=parameters.price + paid,
        free_energy=parameters.free_energy + paid - gain,
    )
