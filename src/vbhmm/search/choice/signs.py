"""Proposals of structures, each with a quick guess at what it would gain.

A guess holds the paths and the states as they are, and takes no pass over the data. It decides
only what is tried. The free energy decides what is kept.
"""

from collections.abc import Callable, Iterator
from itertools import compress
from math import ceil, floor
from typing import Any, NamedTuple

import numpy as np
from scipy.special import xlogy

from vbhmm.common.arrays import TINY, Floats
from vbhmm.data.coding import inputs_of
from vbhmm.dynamics.durations import MOST_STAGES, stages_for
from vbhmm.emissions.mixed import MOST_PARTS
from vbhmm.priors.logit import EFFECT_SD
from vbhmm.search.choice.prices import of_period
from vbhmm.search.choice.view import Slopes, View
from vbhmm.structures import structure as names
from vbhmm.structures.coefficients import pooled
from vbhmm.structures.covariates import OWN, SHARED
from vbhmm.structures.cycle import of_cycle
from vbhmm.structures.structure import BOTH, LEVELS, PACE, Structure, as_period
from vbhmm.structures.subjects import of_subjects
from vbhmm.structures.terms import Term
from vbhmm.structures.trend import of_trend

_PRECISIONS = 10.0 ** np.arange(-1, 3.6, 0.5)
_OF_A_PARAMETER = 2.0  # nats; it is about the least that one costs
_FEWEST_TURNS, _PADDING, _SPARSEST = 2, 4, 20  # of a cycle; of its spectrum; and of the times
_MULTIPLES = 1, 2, 3  # the highest peak may be a harmonic
_MOST_OF_A_TREND = 0.4  # of the best guess
_UNSEEN = 25.0  # nats; a mixture can match the moments, and still miss a bound or a spike
_SURE = 1e9  # nats, for a proposal that needs no sign
_OVERSTATED = 3.0  # VB's own variances may be so many times too small
_REGULAR = 1.2  # stages; stays that need fewer are about geometric, or more varied


class Proposal(NamedTuple):
    structure: Structure
    gain: float
    stays: Floats | None = None  # (2, K): their typical lengths and variances


def _gains(term: Term, channels: list[Slopes]) -> Floats:
    """Return the log evidence for the first 1, 2, … coefficients; of subjects, only for all."""
    total = np.zeros(term.values.shape[1])
    for gradient, curvature in channels:
        pull, information = term.summed(gradient)[..., None], term.summed(curvature, 2)[..., None]
        each = pull**2 / (information + _PRECISIONS) - np.log1p(information / _PRECISIONS)
        each = each.sum(axis=1) / 2
        total += (each.cumsum(axis=0) if term.owner is None else term.counts[None] @ each).max(
            1
        ) - 1
    return total


def continuous_time(view: View, given: Any, rng: np.random.Generator) -> Iterator[Proposal]:
    """It is in scope only where the times are uneven, and is then always tried."""
    if not view.structure.continuous_time:
        yield Proposal(view.structure._replace(continuous_time=given or names.VISITS), _SURE)


def covariates(view: View, given: Any, rng: np.random.Generator) -> Iterator[Proposal]:
    """Each state first has its own effects. Those that differ little are then tried as shared."""
    held, coding = view.structure, view.objective.emissions.regressors.covariates
    if not held.covariates:
        held = held.with_modes({name: (given or {}).get(name, OWN) for name, _ in coding})
        if given is not None:
            yield Proposal(held, _SURE)
            return
    by_input = np.zeros(len(held.inputs.scales))
    for table in view.coefficients.values():
        means, spreads = pooled(table)
        misfits = ((table[0] - means[:, None]) ** 2 * np.exp(-table[1])).sum(axis=1) / 2
        costs = [np.maximum(np.log(EFFECT_SD) - each / 2, 0.0) for each in (table[1], spreads)]
        by_input += (costs[0].sum(axis=1) - costs[1] - misfits / _OVERSTATED).sum(axis=1)
    owners = np.array([name for name, _ in inputs_of(coding)])
    free = [name for name in held.covariates_that_are(OWN) if name not in (given or {})]
    gains = {name: by_input[owners == name].sum() + _OF_A_PARAMETER for name in free}
    if hopeful := [name for name in free if gains[name] > 0]:
        for some in dict.fromkeys([tuple(hopeful), *zip(hopeful)]):
            yield Proposal(
                held.with_modes(dict.fromkeys(some, SHARED)), sum(map(gains.__getitem__, some))
            )


def subjects(view: View, given: Any, rng: np.random.Generator) -> Iterator[Proposal]:
    held, term = view.structure, of_subjects(view.owner, view.data.counts)
    channels = {LEVELS: view.of_levels, PACE: [view.of_pace] * view.may_tilt_moves}
    gains = {part: float(_gains(term, each)[0]) for part, each in channels.items() if each}
    if given:
        yield Proposal(held._replace(subjects=given), sum(gains.values()))
    elif len(view.data) > 1 and held.subjects != BOTH:
        for part in (each for each in gains if each != held.subjects):
            yield Proposal(held._replace(subjects=BOTH if held.subjects else part), gains[part])


def trend(view: View, given: Any, rng: np.random.Generator) -> Iterator[Proposal]:
    if view.of_levels and (held := view.structure).trend < names.HIGHEST_DEGREE:
        term = of_trend(view.readings, held.clock.span, names.HIGHEST_DEGREE)
        gains = _gains(term, view.of_levels)
        # A stiff trend is less easily caught between states, and a later round may loosen it.
        best = gains[held.trend :].max()
        enough = min(best, best * (1.0 if held.trend else _MOST_OF_A_TREND))
        degree = given or held.trend + 1 + int((gains[held.trend :] >= enough).argmax())
        yield Proposal(held._replace(trend=degree), gains[degree - 1])


def cycle(view: View, given: Any, rng: np.random.Generator) -> Iterator[Proposal]:
    held, known = view.structure, given or view.structure.cycle
    for side, channels in enumerate([view.of_levels, [view.of_arrivals] * view.may_tilt_moves]):
        periods = ([known] if known else _periods(view, channels)) if channels else []
        found = [
            each for p in periods for each in _with_harmonics(view, p, side, channels, bool(known))
        ]
        if found:
            yield max(found, key=lambda p: p.gain - of_period(p.structure.cycle, held.clock))


def _with_harmonics(
    view: View, period: float, side: int, channels: list[Slopes], is_known: bool
) -> Iterator[Proposal]:
    """Yield the best number of them in the levels, or on `side` 1 in the moves, if more can be."""
    held, limits = view.structure, (names.MOST_HARMONICS, names.MOST_HARMONICS_OF_MOVES)
    if (most := min(limits[side], int(period // 2))) > (before := held.harmonics[side]):
        in_pairs = np.arange(2 * most).reshape(2, -1).T.ravel()
        waves = of_cycle(view.readings, period, most).values[:, in_pairs]
        gains = _gains(Term(waves), channels)[1::2]
        number = before + 1 + int(gains[before:].argmax())
        gain = gains[number - 1]
        if not (is_known or period in held.clock.calendar.values()):
            # What happens only once, as at the start of each sequence, fits these as well. It is
            # then tried only if the user asks for a cycle.
            flipped = waves * (1 - view.readings // period % 2 * 2)[:, None]
            gain -= _SURE * (_gains(Term(flipped), channels)[2 * number - 1] > gain / 2 > 0)
        harmonics = (held.harmonics[0], number) if side else (number, held.harmonics[1])
        yield Proposal(held._replace(cycle=period, harmonics=harmonics), gain)


def _periods(view: View, channels: list[Slopes]) -> list[float]:
    """Return that of the spectrum's highest peak, and the simple ones that it may stand for."""
    clock = view.structure.clock
    if not 2 * _FEWEST_TURNS <= clock.span + 1 <= _SPARSEST * len(view.path):
        return []
    bins, size = view.readings.round().astype(int).clip(0), _PADDING << int(clock.span).bit_length()
    power = np.zeros(size // 2 + 1)
    for gradient, curvature in channels:
        for each, total in zip(gradient.T, curvature.sum(axis=0), strict=True):
            power += np.abs(np.fft.rfft(np.bincount(bins, each), size)) ** 2 / (total + 1)
    lowest = int(np.ceil(size * _FEWEST_TURNS / (clock.span + 1)))
    peak = lowest + int(power[lowest:].argmax())
    before, here, after = power[[peak - 1, peak, min(peak + 1, size - peak - 1)]]
    shift = np.clip((after - before) / (2 * (2 * here - before - after) + TINY), -0.5, 0.5)
    frequency = min((peak + shift) / size, 0.5)
    found = [float(1 / frequency)]
    if here - sum(each.gradient.shape[1] for each in channels) > np.log(size):
        for times in _MULTIPLES:
            # Only the calendar can vouch for a period that the data do not repeat.
            whole = sorted({floor(times / frequency), ceil(times / frequency)})
            simple = [each for each in whole if _FEWEST_TURNS * each <= clock.span + 1]
            simple += clock.calendar.values()
            is_near = (abs(times / each - frequency) * clock.span < 0.5 for each in simple)
            found += [p for p in compress(simple, is_near) if 2 <= p <= clock.span]
    return list(map(as_period, found))


def autocorrelation(view: View, given: Any, rng: np.random.Generator) -> Iterator[Proposal]:
    held, gains = view.structure, np.zeros(names.HIGHEST_ORDER)
    for gradient, curvature in view.of_noise:
        noise = (gradient / np.sqrt(curvature + TINY))[:, 0].clip(
            -5 * view.weights**0.5, 5 * view.weights**0.5
        )
        lags = range(1, len(gains) + 1)
        pairs = np.array([(noise * np.roll(noise, n)) @ (view.position >= n) for n in lags])
        # Doubt about the state shrinks the noise. Neighbours share about half of that doubt, which
        # makes them seem to alternate, and by more than chance on long data.
        shrinkage = max(view.weights @ (curvature[:, 0] > 0) - noise @ noise, 0.0)
        pairs -= pairs.clip(-shrinkage / 2, 0.0)
        left, first = pairs / (noise @ noise + TINY), pairs[0] / (noise @ noise + TINY)
        left[1:] = (left[1:] - first * left[:-1]) / (
            1 - first**2 + TINY
        )  # roughly the partial ones
        gains -= view.weights.sum() / 2 * np.log1p(-(left.clip(-0.99, 0.99) ** 2)) + _OF_A_PARAMETER
    # What a further lag would explain can show at that lag, or at the first lags of what is left.
    further = gains[held.autocorrelation :]
    if view.of_noise and len(gains := np.maximum(further, gains[: len(further)]).cumsum()):
        order = given or held.autocorrelation + 1 + int(gains.argmax()) * bool(held.autocorrelation)
        yield Proposal(
            held._replace(autocorrelation=order), gains[order - held.autocorrelation - 1]
        )


def durations(view: View, given: Any, rng: np.random.Generator) -> Iterator[Proposal]:
    """The guess is what the chance of leaving gains by depending on the age of a stay."""
    states, lengths, begins, ends, weights = view.stays()
    edges = np.unique(
        np.append(0, np.sqrt(2) ** np.arange(2 * int(lengths.max()).bit_length() + 1)).round()
    )
    at_risk = np.clip(lengths[:, None] - ~ends[:, None] - edges[:-1], 0, np.diff(edges))
    exits = ends[:, None] & (edges[:-1] < lengths[:, None]) & (lengths[:, None] <= edges[1:])
    members = (states == np.arange(view.size)[:, None]) * weights
    at_risk, exits = members @ at_risk, members @ exits

    def log_likelihood(n: Floats, k: Floats) -> Floats:
        return xlogy(k, k / (n + TINY)) + xlogy(n - k, np.maximum(1 - k / (n + TINY), TINY))

    gains = log_likelihood(at_risk, exits).sum(axis=1) - log_likelihood(
        at_risk.sum(1), exits.sum(1)
    )
    gain = (gains - (at_risk > 0).sum(axis=1) / 2 - _OF_A_PARAMETER).sum()
    quartiles = np.ones((3, view.size))
    for state in range(view.size):
        if len(whole := lengths[(states == state) & begins & ends]) > 2:
            quartiles[:, state] = np.quantile(whole, [0.25, 0.5, 0.75])
    variances = ((quartiles[2] - quartiles[0]) / 1.35) ** 2  # a decoding makes some stays too short
    wanted = stages_for(quartiles[1], variances).max()
    n_stages = given or (min(int(np.ceil(wanted)) + 1, MOST_STAGES) if wanted > _REGULAR else 2)
    if not (before := view.structure.durations) or not 0.7 < n_stages / before < 1.25:
        yield Proposal(
            view.structure._replace(durations=n_stages), gain, np.array([quartiles[1], variances])
        )


def shapes(view: View, given: Any, rng: np.random.Generator) -> Iterator[Proposal]:
    """The guess is Jarque and Bera's statistic, with the spread too."""
    gains = []
    for z, visits in view.normal_scores(rng):
        squares = z * z
        hermite = (
            (squares - 1) / 2**0.5,
            z * (squares - 3) / 6**0.5,
            (squares * (squares - 6) + 3) / 24**0.5,
        )
        n = visits.sum(axis=1)
        sizes = sum((np.vecdot(visits, each) / n) ** 2 for each in hermite)
        # What a sample gains by chance is taken off before it stands for the whole.
        gains.append(view.thinning * (n / 2 * np.log1p(sizes) - 2 * _OF_A_PARAMETER).sum())
    before = view.structure.shapes
    if gains and (n_parts := given or max(before, 1) + 1) <= MOST_PARTS:
        yield Proposal(view.structure._replace(shapes=n_parts), sum(gains) + _UNSEEN * bool(before))


Signs = Callable[[View, Any, np.random.Generator], Iterator[Proposal]]
# Each takes any value that the user gave. For a structure that is held, it proposes a richer one.
SIGNS: dict[str, Signs] = dict(
    zip(
        names.NAMES,
        (continuous_time, covariates, subjects, trend, cycle, autocorrelation, durations, shapes),
        strict=True,
    )
)
