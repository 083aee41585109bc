"""A posterior's parameters with their intervals, as tables."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from vbhmm.common import checks
from vbhmm.common.arrays import Floats, normalise
from vbhmm.common.errors import InputError
from vbhmm.common.intervals import difference_quantile, dirichlet_quantile
from vbhmm.emissions.family import LEAST_SEEN
from vbhmm.emissions.fixed import left_over
from vbhmm.posterior.parameters import Component, Division, Inflation, Parameters

if TYPE_CHECKING:
    from pandas import DataFrame, Index

Tails = tuple[float, float]
_ENTRY = ["parameter", "state", "outcome"]
_ESTIMATE = ["mean", "lower", "upper"]


def table(values: Any, **labels: Any) -> "DataFrame":
    import pandas  # it takes longer to import than a small fit takes to run

    return pandas.DataFrame(values, **labels)


def labels(values: Any, name: str) -> "Index":
    import pandas

    return pandas.Index(
        list(values) if isinstance(values, tuple) else values, name=name, tupleize_cols=False
    )


def tails(level: float) -> Tails:
    if not 0 < checks.number("level", level, -np.inf) < 1:
        raise InputError(f"level must lie between 0 and 1, not {level!r}")
    return (1 - level) / 2, (1 + level) / 2


def _of_dirichlet(rows: Floats, tails: Tails, inflation: Floats | float) -> Floats:
    """The mean and the bounds. A corrected interval contains VB's own."""
    own, wider = ([dirichlet_quantile(rows, p, by) for p in tails] for by in (1.0, inflation))
    return np.array([normalise(rows), np.minimum(own[0], wider[0]), np.maximum(own[1], wider[1])])


def _of_numbers(component: Component, tails: Tails, inflation: Floats) -> Floats:
    family, given = component.family, (component.statistics, component.prior)
    estimate = family.estimate(*given)
    bounds = np.array([family.quantile(*given, p) for p in tails])
    return np.array([estimate, *family.widened(estimate, bounds, np.sqrt(inflation))])


def _entries(
    parameter: str, estimates: Floats, fixed: Floats | None, outcomes: Sequence[Any]
) -> Iterator[tuple[Any, ...]]:
    """From means and bounds, (3, rows, outcomes), those that are learned and not all zero."""
    is_shown = (estimates != 0).any(axis=0)
    if fixed is not None:
        estimates, is_shown = estimates * left_over(fixed), is_shown & np.isnan(fixed)
    for i, j in np.argwhere(is_shown).tolist():
        state = None if parameter in ("start", "share") else i
        yield parameter, state, outcomes[j], *estimates[:, i, j]


def credible_intervals(
    parameters: Parameters, tails: Tails, inflation: Inflation | None
) -> "DataFrame":
    (start, transition, _), cluster = parameters.posterior, parameters.cluster_of_state
    wider = inflation or parameters.no_inflation()
    states, fixed = range(len(start)), parameters.held
    starts = start * (cluster == np.arange(cluster.max() + 1)[:, None])
    rows = [
        *_entries("start", _of_dirichlet(starts, tails, wider.start[-1]), fixed[0], states),
        *_entries(
            "transition", _of_dirichlet(transition, tails, wider.transition[-1]), fixed[1], states
        ),
    ]
    if parameters.division and len(starts) > 1:
        shares = _of_dirichlet(parameters.division.pooled_shares()[None], tails, wider.shares[-1])
        rows = [*_entries("share", shares, None, states), *rows]
    names: list[str | None] = [None] * len(rows)
    is_learned = ~parameters.endings.unused_exceptions(parameters.posterior)
    statistics = parameters.posterior.emission - parameters.prior.emission
    is_used = parameters.emissions.n_observed(statistics) >= LEAST_SEEN
    parts = parameters.components, wider.emission, parameters.emissions.places
    for each, by, place in zip(*parts, strict=True):
        if each.family.symbols:
            estimates = _of_dirichlet(each.posterior, tails, by) * is_learned[:, place]
        else:
            # An empty state lists its prior. Beside real estimates, a prior would pass for one.
            is_unknown = np.isnan(each.shown()) & is_used[:, None]
            estimates = np.where(is_unknown, 0.0, _of_numbers(each, tails, by))
        outcomes = list(zip(each.family.owners, each.family.parameters, strict=True))
        for parameter, state, (name, outcome), *values in _entries(
            "emission", estimates, each.fixed, outcomes
        ):
            rows.append((parameter, state, outcome, *values))
            names.append(name)
    found = table(rows, columns=_ENTRY + _ESTIMATE).astype({"state": "Int64"})
    if found["outcome"].dtype.kind == "f":  # symbols such as 0.5 must not make floats of states
        found["outcome"] = np.fromiter((row[2] for row in rows), object)
    if parameters.emissions.channels:
        found.insert(1, "channel", names)
    return found


def group_differences(
    parameters: Parameters, division: Division, tails: Tails, inflation: Inflation | None
) -> "DataFrame":
    wider, fixed, rows = inflation or parameters.no_inflation(), parameters.held, []
    wanted = [("share", 0)] * (len(division.sizes) > 1) + division.differing
    for parameter, index in wanted:
        held = np.array([np.nan])
        if parameter == "share":
            posterior, by = division.shares, wider.shares
        elif parameter == "start":
            posterior, by = division.start * (parameters.cluster_of_state == index), wider.start
            held = fixed.start
        else:
            posterior, by = division.transition[:, index], wider.transition[:, index]
            held = fixed.transition[index]
        own = _of_dirichlet(posterior, tails, by[:-1])
        bounds = (difference_quantile(posterior, tail, by[:-1]) for tail in tails)
        differences = np.array([own[0] - own[0, 0], *bounds])
        differences[:, 0] = np.nan
        values = np.concatenate([own, differences]) * left_over(held)
        state = index if parameter == "transition" else None
        for outcome in np.flatnonzero((posterior[0] > 0) & np.isnan(held)).tolist():
            for group, label in enumerate(division.groups):
                rows.append((parameter, state, outcome, label, *values[:, group, outcome]))
    against_first = ["difference", "difference_lower", "difference_upper"]
    columns = [*_ENTRY, "group", *_ESTIMATE, *against_first]
    return table(rows, columns=columns).astype({"state": "Int64"})
