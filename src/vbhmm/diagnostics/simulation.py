"""Data simulated from the model, beside the real data."""

from collections.abc import Callable, Iterator
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import stdtrit

from vbhmm.common.arrays import Flags, Floats, Ints
from vbhmm.data.classes import Classes, classes_of
from vbhmm.data.coded import step_positions
from vbhmm.data.sequences import Sequences
from vbhmm.diagnostics.bounds import Bounds, Excess
from vbhmm.diagnostics.endings import last_states, paths_to_real_ends
from vbhmm.diagnostics.part import Part
from vbhmm.diagnostics.scoring import before_rounding
from vbhmm.emissions.counted import Counted
from vbhmm.emissions.family import Family
from vbhmm.emissions.gaussian import Gaussian
from vbhmm.emissions.rounding import Rounded
from vbhmm.inference.sampling import sample_steps
from vbhmm.models.hmm import HMM
from vbhmm.posterior.decoding import segment_edges
from vbhmm.posterior.model import Posterior
from vbhmm.posterior.predictor import Stratum
from vbhmm.posterior.tables import table

if TYPE_CHECKING:
    from pandas import DataFrame

PAIRS, RUNS, TIMES = "pair", "run", "time"
N_SIMULATIONS = 30
_MOST_CLASSES, _MOST_PERIODS = 30, 20
_FALSE_ALARMS = 0.01  # the chance that any count of a right model is called off
_LEAST_SPREAD = 0.25  # of the root of a count: half a Poisson's, as a rare one may never be drawn


def simulated(
    model: Posterior,
    whole: Sequences,
    part: Part,
    rng: np.random.Generator,
    tick: Callable[[], None],
) -> tuple["DataFrame", list[Excess]]:
    data, channels = part.data, [each.base for each in model.parameters.emissions.marginals]
    classes = classes_of(data, _MOST_CLASSES)
    counters = [_Counter(part, each, channels[each.place]) for each in classes]
    bounds = [Bounds(whole, *each) for each in enumerate(channels) if not each[1].symbols]
    hmm, drawn = _before_rounding(model.hmm), []
    ends = last_states(model, data)
    for _ in range(N_SIMULATIONS):
        steps = np.empty((len(counters), data.n_steps), np.uint8)
        numbers: list[list[Floats]] = [[] for _ in bounds]
        for stratum in model.predictor.strata_to_draw(data, rng, as_drawn=ends is None):
            states = _drawn_states(model, stratum, ends, rng)
            sample = stratum.changed(hmm.emitted_at(stratum.data, states, rng), states)
            steps[:, stratum.steps_in(data)] = [each.rounded.of(sample) for each in counters]
            for each, values in zip(bounds, numbers, strict=True):
                is_gap = stratum.data.columns[each.place].is_gap
                values.append(sample.columns[each.place].values[~is_gap])
        drawn.append(np.concatenate(list(map(_Counter.count, counters, steps))))
        for each, values in zip(bounds, numbers, strict=True):
            each.count(np.concatenate(values))
        tick()
    excesses = [excess for each in bounds for excess in each.excesses()]
    return _compared(part, counters, drawn), excesses


def _compared(part: Part, counters: list["_Counter"], drawn: list[Floats]) -> "DataFrame":
    observed = np.concatenate([each.count(each.real) for each in counters])
    # Roots of counts have about equal variances, and are nearer to normal.
    unit = (part.weights @ part.weights) / part.weights.sum()
    real, roots = np.sqrt(observed / unit), np.sqrt(np.array(drawn) / unit)
    spread = np.maximum(roots.std(axis=0, ddof=1), _LEAST_SPREAD) * np.sqrt(1 + 1 / len(roots))
    z = (real - roots.mean(axis=0)) / spread
    low, high = np.min(drawn, axis=0), np.max(drawn, axis=0)
    is_used = (observed > 0) | (high > 0)
    limit = -stdtrit(len(roots) - 1, _FALSE_ALARMS / 2 / max(1, is_used.sum()))
    rows = [row for each in counters for row in each.rows()]
    found = table(rows, columns=["channel", "statistic", "symbol", "other"], dtype=object).assign(
        observed=observed, mean=np.mean(drawn, axis=0), lowest=low, highest=high, z=z
    )
    # The root of a small count has a long lower tail. The power ⅔ makes a Poisson's symmetric.
    powers = np.array([observed, *drawn]) ** (2 / 3)
    is_far = np.abs(powers[0] - powers[1:].mean(axis=0)) > limit * powers[1:].std(axis=0, ddof=1)
    is_off = (np.abs(z) > limit) & is_far & ((observed < low) | (observed > high))
    return found.assign(is_off=is_off)[is_used].reset_index(drop=True)


def _drawn_states(
    model: Posterior, stratum: Stratum, ends: tuple[Flags, Flags] | None, rng: np.random.Generator
) -> Ints:
    if ends:
        paths = paths_to_real_ends(
            (ends[0], ends[1][stratum.sequences]), stratum.chain, stratum.data, rng
        )
    else:
        paths = sample_steps(stratum.chain, stratum.data.lengths, rng)
    return model.predictor.state_of[paths]


def _before_rounding(hmm: HMM) -> HMM:
    """A fitted sd includes that of a fine rounding, which the counts then add again."""
    channels, emission = hmm.emissions.families, list(hmm.tables)
    for place, channel in enumerate(channels):
        if isinstance(channel, Gaussian) and not channel.is_coarse:
            mean, deviation = emission[place].T
            emission[place] = np.column_stack(
                [mean, before_rounding(deviation, channel.resolution)]
            )
    return HMM.of(hmm.start, hmm.transition, emission, hmm.emissions) if hmm.channels else hmm


class _Counter:
    """For one channel. Simulations get the gaps and the rounding of the real data."""

    def __init__(self, part: Part, classes: Classes, channel: Family) -> None:
        self.rounded = classes
        if isinstance(channel, Rounded | Counted):  # the top of a range is a real value
            self.rounded = classes._replace(rule=classes.rule + channel.resolution / 2)
        self.classes, self._data, self._weights = classes, part.data, part.weights
        self.real, self._size = classes.of(part.data).astype(int), len(classes.labels)
        lengths = part.data.lengths
        position = step_positions(lengths)
        self._width = -(-int(lengths.max()) // _MOST_PERIODS)
        self._period, self._follows = position // self._width, position[1:] > 0
        self._n_periods, self._n_runs = self._period.max() + 1, _run_class(lengths.max()) + 1

    def count(self, steps: Ints) -> Floats:
        size, weights = self._size, self._weights
        steps = np.where(self.real == size, size, steps)
        edges = segment_edges(self._data, steps)
        tables = (
            (steps[:-1], steps[1:], weights[1:] * self._follows, size + 1, size),
            (
                steps[edges[:-1]],
                _run_class(np.diff(edges)),
                weights[edges[:-1]],
                self._n_runs,
                None,
            ),
            (steps, self._period, weights, self._n_periods, None),
        )
        return np.concatenate(
            [
                np.bincount(one * n + other, w, (size + 1) * n).reshape(-1, n)[:size, :kept].ravel()
                for one, other, w, n, kept in tables
            ]
        )

    def rows(self) -> Iterator[tuple[Any, ...]]:
        """`other` is the next symbol, the shortest run of its class, or a period's first step."""
        name, labels = self.classes.name, self.classes.labels
        shortest = [1, *(2**k + 1 for k in range(self._n_runs - 1))]
        firsts = range(0, self._n_periods * self._width, self._width)
        for statistic, others in ((PAIRS, labels), (RUNS, shortest), (TIMES, firsts)):
            yield from product([name], [statistic], labels, others)


def _run_class(lengths: Any) -> Any:
    """1, 2, 3 to 4, 5 to 8 and so on."""
    return np.ceil(np.log2(lengths)).astype(int)
