"""A posterior's parameters with their intervals, as tables."""

from typing import TYPE_CHECKING, Any

import numpy as np

from vbhmm.common import checks
from vbhmm.common.errors import InputError
from vbhmm.dynamics.base import Estimate, Tails
from vbhmm.dynamics.groups import Groups
from vbhmm.emissions.family import LEAST_SEEN
from vbhmm.posterior.covariates import as_reported, effects
from vbhmm.posterior.parameters import Inflation, Parameters
from vbhmm.posterior.rates import as_rates, with_hazard_ratios
from vbhmm.posterior.stays import as_states

if TYPE_CHECKING:
    from pandas import DataFrame, Index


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


def credible_intervals(
    parameters: Parameters, tails: Tails, inflation: Inflation | None
) -> "DataFrame":
    wider, emissions = inflation or parameters.no_inflation(), parameters.emissions
    chain, counts, ratios = as_states(parameters, inflation)
    rows = list(chain.estimates(counts, tails, ratios))
    names: list[str | None] = [None] * len(rows)
    is_learned = ~parameters.endings.unused_exceptions(parameters.posterior)
    is_used = emissions.n_observed(parameters.fit.emission) >= LEAST_SEEN
    for each, by, at in zip(parameters.components, wider.emission, emissions.slices, strict=True):
        family = each.family
        estimates, outcomes = as_reported(
            parameters, family, each.interval(tails, by), tails, inflation
        )
        is_shown = (estimates != 0).any(axis=0) & np.isnan(each.fixed) & family.is_summary
        # An empty state lists its prior. Beside real estimates, a prior would pass for one.
        is_shown &= (
            is_learned[:, at] if family.symbols else ~np.isnan(each.shown()) | ~is_used[:, None]
        )
        owners = family.owners
        for state, column in np.argwhere(is_shown).tolist():
            rows.append(Estimate("emission", state, outcomes[column], *estimates[:, state, column]))
            names.append(owners[column])
    for _, channel, owner, label, estimate in effects(parameters, tails, inflation):
        for state in range(chain.n_states) if owner is None else [owner]:
            if parameters.has_seen(channel)[state]:
                rows.append(Estimate("emission", state, label, *estimate))
                names.append(channel.name)
    found = table(rows, columns=list(Estimate._fields)).astype({"state": "Int64"})
    if found["outcome"].dtype.kind == "f":  # symbols such as 0.5 must not make floats of states
        found["outcome"] = np.fromiter((row.outcome for row in rows), object)
    if emissions.channels:
        found.insert(1, "channel", names)
    return as_rates(found, parameters.form.timing)


def group_differences(
    parameters: Parameters, tails: Tails, inflation: Inflation | None
) -> "DataFrame":
    groups, counts, ratios = as_states(parameters, inflation)
    assert isinstance(groups, Groups)
    rows = list(groups.differences(counts, tails, ratios))
    against_first = ["difference", "difference_lower", "difference_upper"]
    columns = [*Estimate._fields[:3], "group", *Estimate._fields[3:], *against_first]
    found = as_rates(table(rows, columns=columns).astype({"state": "Int64"}), groups.timing)
    return with_hazard_ratios(found, groups, counts, ratios, tails) if groups.timing else found
