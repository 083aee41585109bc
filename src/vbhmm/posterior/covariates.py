"""The effects of emission covariates that act through a link, in the data's units."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.special import ndtri

from vbhmm.common.arrays import Floats
from vbhmm.data.coding import inputs_of
from vbhmm.data.columns import GAUSSIAN
from vbhmm.dynamics.base import Tails
from vbhmm.emissions.family import Family
from vbhmm.emissions.links import link_of
from vbhmm.posterior.parameters import Inflation, Parameters, covariance_of
from vbhmm.structures.covariates import EXPOSURE, OWN, SHARED, have_mode
from vbhmm.structures.shared import SYMBOLS
from vbhmm.structures.terms import key_of

if TYPE_CHECKING:
    from pandas import DataFrame


class Effect(NamedTuple):
    key: str
    channel: Family
    state: int | None  # None if all share it
    label: str
    estimate: Floats  # the mean and the two bounds


def _rows(parameters: Parameters, mode: str) -> np.ndarray:
    coding = parameters.emissions.regressors.covariates
    return np.flatnonzero(have_mode(coding, parameters.structure.covariates, mode))


def effects(parameters: Parameters, tails: Tails, inflation: Inflation | None) -> Iterator[Effect]:
    """Each is that of one unit of a number, or of a level over the first."""
    labels = [label for _, label in inputs_of(parameters.emissions.regressors.covariates)]
    for channel in parameters.emissions.marginals:
        scale = link.scales[0] if (link := link_of(channel)) else 1.0
        names = [f" on {each!r}" for each in channel.symbols[1:]] or [""]
        for mode in (SHARED, OWN):
            if (key := key_of(mode, channel.name or SYMBOLS)) not in parameters.effects:
                continue
            rows, sds = (
                _rows(parameters, mode),
                np.sqrt(covariance_of(parameters, inflation, key).diagonal()),
            )
            means = parameters.effects[key][0].reshape(len(rows), -1, len(names))
            for (row, state, level), sd in zip(np.ndindex(means.shape), sds, strict=True):
                found = means[row, state, level] + sd * ndtri([0.5, *tails])
                found *= scale / parameters.structure.inputs.scales[rows[row]]
                label = f"effect of {labels[rows[row]]}{names[level]}"
                yield Effect(key, channel, state if mode == OWN else None, label, found)


def to_zero(parameters: Parameters) -> Floats:
    """Return the standard inputs of the shared effects, where the covariates are zero."""
    inputs = parameters.structure.inputs
    return -np.divide(inputs.centres, inputs.scales)[_rows(parameters, SHARED)]


def shared_gaussians(parameters: Parameters) -> list[str]:
    normal = (name for name, kind in parameters.emissions.channels.items() if kind == GAUSSIAN)
    return [name for name in normal if key_of(SHARED, name) in parameters.effects]


def as_reported(
    parameters: Parameters,
    family: Family,
    estimates: Floats,
    tails: tuple[float, ...] = (),
    inflation: Inflation | None = None,
) -> tuple[Floats, list[object]]:
    """Return a family's estimates and any bounds, (1 + tails, K, P), with their labels.

    A Gaussian has an intercept, as it has with effects of its own. Counts have an exposure of 1.
    """
    labels, names = list(family.parameters), [each.name for each in family.marginals]
    if not parameters.structure.covariates or not (link := link_of(family)):
        return estimates, labels
    if family.support.is_whole and len(rows := _rows(parameters, EXPOSURE)):
        usual = parameters.structure.inputs.centres[rows[0]]
        estimates = link.displaced(estimates, -np.log(np.full(1, usual)), 0.0)
    estimates, quantiles = estimates.copy(), ndtri([0.5, *tails])[:, None]
    for number, name in enumerate(shared_gaussians(parameters)):
        if name in names:
            key, first = key_of(SHARED, name), family.slice_of(name).start or 0
            weights = to_zero(parameters) * link.scales[names.index(name)]
            level, labels[first] = estimates[:, :, first], "intercept"
            one = level - level[0]
            other = quantiles * np.sqrt(
                weights @ covariance_of(parameters, inflation, key) @ weights
            )
            r = inflation.intercepts[number] if inflation and inflation.intercepts.size else 0.0
            apart = np.sign(quantiles) * np.sqrt(one**2 + other**2 + 2 * r * one * other)
            level[:] = level[0] + weights @ parameters.effects[key][0, :, 0] + apart
    return estimates, labels


def with_effects(rows: "DataFrame", parameters: Parameters, channel: Family) -> "DataFrame":
    """Add a column for each effect to a channel's table, which has a row for each state."""
    found: dict[str, Floats] = {}
    for each in effects(parameters, (0.5, 0.5), None):
        if each.channel is channel:
            states = slice(None) if each.state is None else each.state
            found.setdefault(each.label, np.empty(len(rows)))[states] = each.estimate[0]
    if not found:
        return rows
    is_seen, own = parameters.has_seen(channel), list(rows)
    rows = rows.assign(**{name: np.where(is_seen, each, np.nan) for name, each in found.items()})
    labels = [each for each in parameters.emissions.regressors.labels if each in rows]
    others = [each for each in own if each not in labels]
    return rows[[others[0], *labels, *others[1:]]]
