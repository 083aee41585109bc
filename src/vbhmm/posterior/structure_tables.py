"""What a model's structures amount to, in the data's units and with intervals."""

from collections.abc import Hashable, Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.special import gammaincinv, ndtri

from vbhmm.common.arrays import TINY, Floats, lower_root
from vbhmm.data.sequences import Sequences
from vbhmm.dynamics.base import Tails
from vbhmm.dynamics.entries import TRANSITION
from vbhmm.emissions.links import link_of
from vbhmm.posterior import frames
from vbhmm.posterior.covariates import effects
from vbhmm.posterior.parameters import Inflation, Parameters, covariance_of
from vbhmm.posterior.stays import as_states, stays
from vbhmm.posterior.tables import table
from vbhmm.structures import structure as names
from vbhmm.structures.cycle import of_cycle
from vbhmm.structures.shared import MOVES, SYMBOLS
from vbhmm.structures.terms import parts_of_key
from vbhmm.structures.trend import of_trend

if TYPE_CHECKING:
    from pandas import DataFrame

_N_DRAWS, _N_PLACES = 2000, 192
IN_UNITS, LOG_RATIO, LOG_ODDS, STEPS = "data's units", "log ratio", "log-odds", "steps"


RATE_TO = "rate to state"


class Row(NamedTuple):
    structure: str
    channel: str | None  # None for the chain, and for plain symbols
    state: int | None
    term: str
    mean: float
    lower: float
    upper: float
    unit: str


class Target(NamedTuple):
    """What the effect under one key acts on."""

    channel: str | None
    scale: float
    unit: str
    levels: tuple[Hashable, ...] = ()  # the symbols, if there is a level for each
    is_chain: bool = False

    @classmethod
    def of(cls, parameters: Parameters, key: str) -> "Target":
        emissions, name = parameters.emissions, parts_of_key(key)[1]
        if name == MOVES:
            return cls(None, 1.0, LOG_ODDS, is_chain=True)
        channel = next(m for m in emissions.marginals if (m.name or SYMBOLS) == name)
        if not (link := link_of(channel)):
            return cls(channel.name or None, 1.0, LOG_ODDS, channel.symbols)
        return cls(name, float(link.scales[0]), LOG_RATIO if link.is_logarithmic else IN_UNITS)

    def named(self, term: str, level: int) -> str:
        return f"{term} of {self.levels[level]!r}" if self.levels else term


def keys_of(parameters: Parameters, name: str) -> list[str]:
    return [key for key in parameters.effects if parts_of_key(key)[0] == name]


def curves(parameters: Parameters, inflation: Inflation | None, key: str) -> tuple[Floats, Floats]:
    """Return readings along a trend or a cycle, and the effect there as (1 + draws, ·, levels).

    The posterior mean comes first. The levels of a softmax average to zero.
    """
    structure, means = parameters.structure, parameters.effects[key][0]
    if parts_of_key(key)[0] == names.TREND:
        readings = np.linspace(0, structure.clock.span, _N_PLACES + 1)
        term = of_trend(readings, structure.clock.span, structure.trend)
    else:
        readings = np.linspace(0, structure.cycle, _N_PLACES + 1)
        term = of_cycle(readings, structure.cycle, len(means) // 2)
    noise = np.random.default_rng(0).normal(size=(1 + _N_DRAWS, means.size))
    noise[0] = 0.0
    draws = means + (noise @ lower_root(covariance_of(parameters, inflation, key)).T).reshape(
        -1, *means.shape
    )
    if means.shape[1] > 1:
        draws -= draws.mean(axis=2, keepdims=True)
    return readings, term.values @ draws * Target.of(parameters, key).scale


def _interval(draws: Floats, tails: Tails) -> tuple[float, float, float]:
    lower, upper = np.quantile(draws[1:], tails)
    return float(draws[0]), float(lower), float(upper)


def _rates(parameters: Parameters, tails: Tails, inflation: Inflation | None) -> Iterator[Row]:
    timing, (chain, counts, ratios) = parameters.form.timing, as_states(parameters, inflation)
    assert timing
    where, unit = (names.CONTINUOUS_TIME, None), timing.clock.time_unit
    for name, state, outcome, *values in chain.estimates(counts, tails, ratios):
        if name == TRANSITION and outcome != state:
            mean, lower, upper = np.multiply(values, timing.ticks_in_a_unit)
            per = f"1 / {unit}"
            yield Row(*where, state, f"{RATE_TO} {outcome}", mean, lower, upper, per)
        elif name == TRANSITION and values[0] < 1 and not parameters.form.n_stages:
            mean, lower, upper = 1 / (1 - np.array(values) + TINY) / timing.ticks_in_a_unit
            yield Row(*where, state, "mean stay", mean, lower, upper, unit)


def _covariates(parameters: Parameters, tails: Tails, inflation: Inflation | None) -> Iterator[Row]:
    for key, channel, state, label, (mean, lower, upper) in effects(parameters, tails, inflation):
        if state is None or parameters.has_seen(channel)[state]:
            target = Target.of(parameters, key)
            yield Row(
                names.COVARIATES, target.channel, state, label, mean, lower, upper, target.unit
            )


def _subjects(parameters: Parameters, tails: Tails, inflation: Inflation | None) -> Iterator[Row]:
    """A subject counts towards the spread by how much its own steps say of it."""
    for key, (shape, rate) in parameters.spreads.items():
        target, shrunk = (
            Target.of(parameters, key),
            shape / rate * np.exp(parameters.effects[key][1]),
        )
        informed = 0.5 + (shape - 0.5) * np.mean((1 - shrunk.clip(max=1)) ** 2)
        ratios = np.append(1.0, gammaincinv(informed, tails[::-1]) / informed)
        term = "sd of the pace" if target.is_chain else "sd of the levels"
        sds = target.scale * np.sqrt(rate / shape / ratios)
        yield Row(names.SUBJECTS, target.channel, None, term, *sds.tolist(), target.unit)  # type: ignore[call-arg]


def _trend(parameters: Parameters, tails: Tails, inflation: Inflation | None) -> Iterator[Row]:
    middle = _N_PLACES // 2
    spans = {
        "change in all": (0, -1),
        "change in the first half": (0, middle),
        "change in the second half": (middle, -1),
    }
    for key in keys_of(parameters, names.TREND):
        target, draws = Target.of(parameters, key), curves(parameters, inflation, key)[1]
        for level, (term, (begin, end)) in (
            (level, each) for level in range(draws.shape[2]) for each in spans.items()
        ):
            change = _interval(draws[:, end, level] - draws[:, begin, level], tails)
            yield Row(
                names.TREND, target.channel, None, target.named(term, level), *change, target.unit
            )


def _cycle(parameters: Parameters, tails: Tails, inflation: Inflation | None) -> Iterator[Row]:
    period = parameters.structure.cycle
    yield Row(names.CYCLE, None, None, "period", period, np.nan, np.nan, STEPS)
    for key in keys_of(parameters, names.CYCLE):
        target, (readings, draws) = Target.of(parameters, key), curves(parameters, inflation, key)
        for level, own in enumerate(np.moveaxis(draws, 2, 0)):
            where = names.CYCLE, target.channel, level if target.is_chain else None
            amplitude = (own[:, own[0].argmax()] - own[:, own[0].argmin()]) / 2
            peaks = _peaks(readings, own[:, :-1])
            peaks = peaks[0] + (peaks - peaks[0] + period / 2) % period - period / 2
            yield Row(
                *where, target.named("amplitude", level), *_interval(amplitude, tails), target.unit
            )
            yield Row(*where, target.named("peak", level), *_interval(peaks, tails), STEPS)


def _peaks(readings: Floats, curves: Floats) -> Floats:
    """Return the top of the parabola through each curve's highest point and its neighbours."""
    top, rows = curves.argmax(axis=1), np.arange(len(curves))
    before, here, after = (curves[rows, (top + step) % curves.shape[1]] for step in (-1, 0, 1))
    return readings[top] + readings[1] * (after - before) / (2 * (2 * here - before - after) + TINY)


def _autocorrelation(
    parameters: Parameters, tails: Tails, inflation: Inflation | None
) -> Iterator[Row]:
    for key in keys_of(parameters, names.AUTOCORRELATION):
        errors = np.sqrt(covariance_of(parameters, inflation, key).diagonal())
        for lag, (mean, error) in enumerate(
            zip(parameters.effects[key][0, :, 0], errors, strict=True), 1
        ):
            lower, upper = mean + error * ndtri(tails)
            yield Row(
                names.AUTOCORRELATION,
                parts_of_key(key)[1],
                None,
                f"lag {lag}",
                mean,
                lower,
                upper,
                "",
            )


def _durations(parameters: Parameters, tails: Tails, inflation: Inflation | None) -> Iterator[Row]:
    (moments, variances), unit = stays(parameters, inflation), STEPS
    if timing := parameters.form.timing:
        moments, unit = moments / timing.ticks_in_a_unit, timing.clock.time_unit
    for state in np.flatnonzero(np.isfinite(moments[0])).tolist():
        for term, mean, variance in zip(
            ("mean stay", "sd of the stays"), moments[:, state], variances[:, state], strict=True
        ):
            lower, upper = mean * np.exp(np.sqrt(min(variance, 100.0)) * ndtri(tails))
            yield Row(names.DURATIONS, None, state, term, mean, lower, upper, unit)


def _shapes(parameters: Parameters, tails: Tails, inflation: Inflation | None) -> Iterator[Row]:
    for each, by in zip(
        parameters.components, (inflation or parameters.no_inflation()).emission, strict=True
    ):
        if (is_part := ~each.family.is_summary).any():
            found = each.interval(tails, by)
            for state, column in np.argwhere(is_part & ~np.isnan(each.shown())).tolist():
                mean, lower, upper = found[:, state, column]
                term = str(each.family.parameters[column])
                yield Row(names.SHAPES, each.family.name, state, term, mean, lower, upper, "")


_ROWS = dict(
    zip(
        names.NAMES,
        (_rates, _covariates, _subjects, _trend, _cycle, _autocorrelation, _durations, _shapes),
        strict=True,
    )
)


def of_structures(parameters: Parameters, tails: Tails, inflation: Inflation | None) -> "DataFrame":
    rows = [
        row
        for name in parameters.structure.held
        for row in _ROWS[name](parameters, tails, inflation)
    ]
    return table(rows, columns=list(Row._fields)).astype({"state": "Int64"})


def of_subjects(
    parameters: Parameters, data: Sequences, found: dict[str, Floats], tails: Tails
) -> "DataFrame":
    """`found` has the means and the variances of each key's levels."""
    import pandas

    parts = []
    for key, (means, variances) in found.items():
        target = Target.of(parameters, key)
        for level in range(means.shape[1]):
            ends = means[:, level] + np.sqrt(variances[:, level]) * ndtri([0.5, *tails])[:, None]
            term = "pace" if target.is_chain else target.named("level", level)
            columns = dict(zip(("mean", "lower", "upper"), target.scale * ends, strict=True))
            columns = {"channel": target.channel, "term": term, **columns, "unit": target.unit}
            parts.append(table(columns, index=frames.sequence_index(data)))
    return pandas.concat(parts).reset_index()
