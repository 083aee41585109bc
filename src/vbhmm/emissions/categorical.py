"""Symbols, with a Dirichlet prior on each state's row b. T(x) marks the symbol, and η = log b."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from vbhmm.common.arrays import Flags, Floats, Ints, cumulative, log, normalise, sum_by
from vbhmm.common.intervals import dirichlet_quantile
from vbhmm.common.labels import as_json, from_json
from vbhmm.data.coded import Alphabet
from vbhmm.data.columns import CATEGORICAL, Column, Support
from vbhmm.emissions.family import Choices, Family, register
from vbhmm.emissions.shares import random_shares
from vbhmm.priors import hyperpriors
from vbhmm.priors.dirichlet import DirichletRows, best_log_likelihood


@register
@dataclass
class Categorical(Family):
    """An alphabet can be long, so symbols are looked up and counted without a table of T(x)."""

    alphabet: Alphabet

    kind, support = CATEGORICAL, Support("a symbol", np.isfinite, is_whole=True)

    def __post_init__(self) -> None:
        self.alphabet = tuple(map(from_json, self.alphabet))

    @classmethod
    def for_data(cls, column: Column, weights: Floats) -> Self:
        return cls(column.name, column.alphabet)

    def describe(self) -> dict[str, object]:
        return {"name": self.name, "alphabet": list(map(as_json, self.alphabet))}

    @property
    def symbols(self) -> Alphabet:
        return self.alphabet

    @property
    def usual_prior(self) -> Floats:
        return np.ones(len(self.alphabet))

    def statistics(self, column: Column) -> tuple[Floats, Floats]:
        marks = column.values[:, None] == np.arange(self.width)
        return marks.astype(float), np.zeros(len(marks))

    def expected_natural(self, statistics: Floats, prior: Floats) -> tuple[Floats, Floats]:
        return DirichletRows(prior, np.zeros(self.width, int)).mean_natural_and_kl(statistics)

    def conjugate(self, prior: Floats) -> DirichletRows:
        return DirichletRows(prior[prior > 0], np.nonzero(prior)[0])

    def tuned(
        self, statistics: Floats, prior: Floats, is_free: Flags, choices: Choices
    ) -> tuple[Floats, Floats | float]:
        if is_free.sum(axis=-1).max() < 2:
            return prior, 0.0
        tail = dict(choices.tails).get(self.name)
        values, price = hyperpriors.for_each_row(statistics, is_free, choices.floor, tail)
        return np.where(is_free, values, prior), price

    def estimate(self, statistics: Floats, prior: Floats) -> Floats:
        return normalise(statistics + prior)

    def quantile(self, statistics: Floats, prior: Floats, probability: float) -> Floats:
        return dirichlet_quantile(statistics + prior, probability)

    def log_density(self, parameters: Floats, column: Column) -> Floats:
        """The parameters are (K, 1, M)."""
        return with_blank(log(parameters[:, 0])).take(column.values, axis=-1)

    def sample(self, parameters: Floats, column: Column, rng: np.random.Generator) -> Ints:
        return draw_symbols(log(parameters), len(column.values), rng)

    def moments(self, parameters: Floats) -> tuple[Floats, Floats]:
        """Those of each symbol's mark, (K, M)."""
        return parameters, parameters * (1 - parameters)

    def forecast(self, parameters: Floats, states: Floats) -> dict[object, Floats]:
        return dict(zip(self.alphabet, np.moveaxis(states @ parameters, -1, 0), strict=True))

    def n_observed(self, statistics: Floats) -> Floats:
        return statistics.sum(axis=-1)

    def best_log_likelihood(self, statistics: Floats) -> Floats:
        return best_log_likelihood(statistics)

    def split(self, statistics: Floats, contrast: float, rng: np.random.Generator) -> Floats:
        return statistics * random_shares(self.width, contrast, rng, statistics)

    def random_states(self, statistics: Floats, n_states: int, rng: np.random.Generator) -> Floats:
        # Squared, so that each state has a few symbols that it clearly prefers.
        return normalise(statistics * rng.exponential(size=(n_states, self.width)) ** 2)


def with_blank(log_weights: Floats) -> Floats:
    """(..., M) → (..., M + 1): a step at which nothing was observed has the weight 1."""
    return np.concatenate([log_weights, np.zeros((*log_weights.shape[:-1], 1))], axis=-1)


def count_symbols(n_symbols: int, visits: Floats, codes: Ints) -> Floats:
    """(..., S) → (..., M), from the visits to steps with these symbols or gaps."""
    return sum_by(visits, codes, n_symbols + 1)[..., :-1]


def draw_symbols(log_weights: Floats, size: int, rng: np.random.Generator) -> Ints:
    """As positions in the alphabet."""
    return cumulative(log_weights).searchsorted(rng.random(size), "right")
