"""An HMM whose states emit symbols, counts and measurements. It shares no code with the learner.

Its data are `values`: an array over sequences, steps and channels, in the order of `kinds`.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache, reduce
from math import prod
from typing import Any, NamedTuple

import numpy as np
from scipy.special import gammaln, ndtri, pdtrc

from vbhmm.common.arrays import Floats, Ints
from vbhmm.data.columns import CATEGORICAL, GAUSSIAN, POISSON
from vbhmm.data.patterns import MAX_PATTERNS
from vbhmm.models.hmm import HMM
from vbhmm.replication.plan.cells import Matrix, as_matrix, seed_for

_NEGLIGIBLE = 1e-16  # of a count's distribution; it is lost in rounding the rest to 1
_LARGEST_COUNT = 1500  # far beyond the tail of any rate that the schema allows
_FOR_INFORMATION = 20_000  # sequences, which give it to about 2%
_AT_ONCE = 20_000  # sequences, as each has a score for every parameter


@dataclass(frozen=True)
class Normals:
    mean: tuple[float, ...]  # of each state
    sd: tuple[float, ...]


class Data(NamedTuple):
    values: Floats
    counts: Floats  # how often each sequence occurs


@dataclass(frozen=True)
class ChannelTruth:
    name: str
    transition: Matrix
    categorical: tuple[Matrix, ...]  # the probabilities in each channel of symbols
    poisson: Matrix  # the states' rates in each channel of counts
    gaussian: tuple[Normals, ...] | None = None

    @classmethod
    def from_spec(cls, spec: dict[str, Any]) -> "ChannelTruth":
        normals = (as_matrix([each["mean"], each["sd"]]) for each in spec.get("gaussian", []))
        return cls(
            spec["name"],
            as_matrix(spec["transition"]),
            tuple(map(as_matrix, spec.get("categorical", []))),
            as_matrix(spec.get("poisson", [])),
            tuple(Normals(*each) for each in normals) or None,
        )

    @property
    def K0(self) -> int:
        return len(self.transition)

    @property
    def kinds(self) -> list[str]:
        of_tables = [CATEGORICAL] * len(self.categorical) + [POISSON] * len(self.poisson)
        return of_tables + [GAUSSIAN] * len(self.gaussian or ())

    @property
    def family(self) -> str:
        """A mixed truth counts as Gaussian if it has such a channel, and otherwise as Poisson."""
        return self.kinds[-1]

    @property
    def P(self) -> int:
        """The free emission parameters of a state."""
        of_symbols = sum(len(each[0]) - 1 for each in self.categorical)
        return of_symbols + len(self.poisson) + 2 * len(self.gaussian or ())

    @cached_property
    def tables(self) -> list[Floats]:
        """Each discrete channel's probabilities, with a column for each symbol or count."""
        tables = list(map(np.array, self.categorical))
        for rates in np.array(self.poisson)[..., None]:
            counts = np.arange(_LARGEST_COUNT)
            counts = counts[: 1 + np.argmax(pdtrc(counts, rates.max()) < _NEGLIGIBLE)]
            tables.append(np.exp(counts * np.log(rates) - rates - gammaln(counts + 1)))
        return tables

    @property
    def widths(self) -> list[int]:
        return [table.shape[1] for table in self.tables]

    def lists_patterns(self, length: int) -> bool:
        return not self.gaussian and prod(self.widths) ** length <= MAX_PATTERNS

    def hmm(self) -> HMM:
        """With a plain symbol for each combination of values, if it lists its patterns."""
        joined = reduce(lambda a, b: (a[:, :, None] * b[:, None]).reshape(len(a), -1), self.tables)
        return HMM(np.eye(self.K0)[0], self.transition, joined)

    def values_of(self, patterns: Ints) -> Floats:
        """From the symbols of `hmm`."""
        return np.stack(np.unravel_index(patterns, self.widths), axis=-1).astype(float)

    def sample(self, n: int, length: int, seed: np.random.SeedSequence) -> Data:
        """A smaller sample from the same seed is the beginning of a larger one."""
        uniform = np.random.default_rng(seed).random((n, length, len(self.kinds) + 1))
        states, values = np.zeros((n, length), int), np.empty(uniform[..., 1:].shape)
        for step in range(1, length):
            states[:, step] = _drawn(self.transition, states[:, step - 1], uniform[:, step, -1])
        for place, table in enumerate(self.tables):
            values[..., place] = _drawn(table, states, uniform[..., place])
        for place, each in enumerate(self.gaussian or (), len(self.tables)):
            noise = np.take(each.sd, states) * ndtri(uniform[..., place])
            values[..., place] = np.take(each.mean, states) + noise
        return Data(values, np.ones(n))

    def log_probs(self, values: Floats) -> Floats:
        return self._forward(values)[2]

    def log_prob(self, data: Data) -> float:
        return float(sum(part.counts @ self.log_probs(part.values) for part in _parts(data)))

    def least_information(self, length: int) -> float:
        """The Fisher matrix's least eigenvalue, in the parameters of `scores`."""
        return float(np.linalg.eigvalsh(_information(self, length))[0])

    def half_score(self, data: Data) -> float:
        """Half the score statistic: about what a fit of the true size gains over the truth.

        Its mean is the same at every n, even though the information is only estimated.
        """
        total = np.sum([part.counts @ self.scores(part.values) for part in _parts(data)], axis=0)
        information = data.counts.sum() * _information(self, data.values.shape[1])
        return float(total @ np.linalg.solve(information, total) / 2)

    def scores(self, values: Floats) -> Floats:
        """Each sequence's gradient of log p, in probabilities, log-rates, log-sds and means / sd.

        The first probability of a row makes up for the others.
        """
        (forward, ratios, _), moves = self._forward(values), np.array(self.transition)
        backward = np.ones(forward.shape)
        for step in range(values.shape[1] - 1, 0, -1):
            backward[step - 1] = moves @ (ratios[step] * backward[step])
        by_move = np.einsum("tin,tjn->nij", forward[:-1], (ratios * backward)[1:])
        visits = forward * backward
        by_emission = [(visits * each).sum(axis=0).T for each in self._emission_scores(values)]
        return np.hstack(
            [(by_move[..., 1:] - by_move[..., :1]).reshape(len(values), -1), *by_emission]
        )

    def _forward(self, values: Floats) -> tuple[Floats, Floats, Floats]:
        """The filter and each density over the predictive one, as (T, K, n); and each log p."""
        logs = np.sum(list(self._log_densities(values)), axis=0)
        peaks = logs.max(axis=1, keepdims=True)
        # The floor keeps a first value possible that the first state fits far worse than another.
        ratios, forward = np.exp(np.maximum(logs - peaks, -700)), np.empty(logs.shape)
        predicted, log_prob = np.eye(self.K0)[:, :1], peaks.sum(axis=(0, 1))
        for step, own in enumerate(ratios):
            own /= (total := (predicted * own).sum(axis=0))
            forward[step], log_prob = predicted * own, log_prob + np.log(total)
            predicted = np.transpose(self.transition) @ forward[step]
        return forward, ratios, log_prob

    def _log_densities(self, values: Floats) -> Iterator[Floats]:
        channels = iter(values.T[:, :, None])
        for table, x in zip(self.categorical, channels, strict=False):
            yield np.log(table)[np.arange(self.K0)[:, None], x.astype(int)]
        for rates, x in zip(np.array(self.poisson)[..., None], channels, strict=False):
            yield x * np.log(rates) - rates - gammaln(x + 1)
        for each, x in zip(self.gaussian or (), channels, strict=False):
            yield (
                -(_standard(each, x) ** 2) / 2 - np.log(2 * np.pi * np.square(each.sd))[:, None] / 2
            )

    def _emission_scores(self, values: Floats) -> Iterator[Floats]:
        channels = iter(values.T[:, :, None])
        for table, x in zip(self.categorical, channels, strict=False):
            first, *others = ((x == m) / p[:, None] for m, p in enumerate(np.transpose(table)))
            yield from (each - first for each in others)
        for rates, x in zip(np.array(self.poisson)[..., None], channels, strict=False):
            yield x - rates
        for each, x in zip(self.gaussian or (), channels, strict=False):
            yield from (z := _standard(each, x), z**2 - 1)


def _standard(normals: Normals, x: Floats) -> Floats:
    return (x - np.array(normals.mean)[:, None]) / np.array(normals.sd)[:, None]


def _drawn(rows: Matrix | Floats, states: Ints, uniform: Floats) -> Ints:
    drawn = np.empty(states.shape, int)
    for state, bounds in enumerate(np.cumsum(rows, axis=1)[:, :-1]):
        drawn[states == state] = bounds.searchsorted(uniform[states == state], "right")
    return drawn


def _parts(data: Data) -> Iterator[Data]:
    for first in range(0, len(data.counts), _AT_ONCE):
        yield Data(*(each[first : first + _AT_ONCE] for each in data))


@lru_cache
def _information(truth: ChannelTruth, length: int) -> Floats:
    """Of one sequence. It is exact if there are few patterns."""
    shape = (prod(truth.widths),) * length
    if truth.gaussian or prod(shape) > _FOR_INFORMATION:
        values = truth.sample(_FOR_INFORMATION, length, seed_for(0, "information")).values
        weights = np.full(len(values), 1 / len(values))
    else:
        values = truth.values_of(np.indices(shape).reshape(length, -1).T)
        weights = np.exp(truth.log_probs(values))
    scores = truth.scores(values)
    return scores.T * weights @ scores
