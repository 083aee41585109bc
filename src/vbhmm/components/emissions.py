"""What a state emits: one family for each channel, independent given the state.

A state's statistics are those of each channel in turn. Plain symbols are one categorical channel.
"""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np

import vbhmm.components.gamma_with_zeros  # each registers its kind
import vbhmm.components.gaussian
import vbhmm.components.poisson
import vbhmm.components.von_mises  # noqa: F401
from vbhmm.common.arrays import Flags, Floats
from vbhmm.components.categorical import Categorical
from vbhmm.components.conjugate import Conjugate, Independent
from vbhmm.components.family import FAMILIES, SCALES, SYMBOLS, Choices, Family
from vbhmm.data.channels import in_channel
from vbhmm.data.sequences import Alphabet, Sequences


class Emissions:
    """The methods that share a name with one of `Family` apply it to all channels."""

    def __init__(self, families: Sequence[Family]) -> None:
        self.families = list(families)
        self.edges: list[int] = np.cumsum([0, *(each.width for each in families)]).tolist()
        self.places, self.width = list(map(slice, self.edges, self.edges[1:])), self.edges[-1]
        # With probabilities in place of densities, no model beats the observed frequencies.
        self.is_discrete = all(each.support.is_whole for each in families)
        self.is_symbol = np.repeat([bool(each.symbols) for each in families], np.diff(self.edges))
        self.channels = {each.name: each.kind for each in families if each.name}
        self.alphabet: Alphabet = () if self.channels else families[0].symbols
        self._usual_prior = np.hstack([each.usual_prior for each in families])

    @classmethod
    def of_symbols(cls, alphabet: Iterable[Hashable]) -> Self:
        return cls([Categorical("", tuple(alphabet))])

    @classmethod
    def for_data(cls, data: Sequences) -> Self:
        if not data.channels:
            return cls.of_symbols(data.alphabet)
        size, families = len(data.alphabet), []
        weights = np.repeat(data.counts, data.lengths)
        seen = np.bincount(data.codes, weights, size + 1)[:size].astype(float)
        for column in data.alphabet.columns:
            used = np.flatnonzero((seen > 0) & ~column.is_gap)
            with in_channel(column.name):
                families.append(FAMILIES[column.kind].for_data(column.take(used), seen[used]))
        return cls(families)

    @classmethod
    def from_description(cls, document: Mapping[str, Any]) -> Self:
        if "channels" not in document:
            return cls.of_symbols(document["alphabet"])
        described = [dict(each) for each in document["channels"]]
        return cls([FAMILIES[each.pop("kind")](**each) for each in described])

    def describe(self) -> dict[str, object]:
        """The keys of a saved model that `from_description` needs."""
        if not self.channels:
            return {"alphabet": self.families[0].describe()["alphabet"]}
        return {"channels": [{"kind": each.kind} | each.describe() for each in self.families]}

    def each(self, statistics: Floats) -> Iterator[tuple[Family, Floats]]:
        return zip(self.families, (statistics[..., own] for own in self.places), strict=True)

    def prior(self, concentration: Floats) -> Floats:
        """(K, W), from the user's `emission_prior` in that shape. It concerns only symbols."""
        return np.where(self.is_symbol, concentration, self._usual_prior)

    def allowed(self, prior: Floats) -> Flags:
        """Which statistics can be other than zero. For the rest, η is −inf."""
        return (prior > 0) | ~self.is_symbol

    def tuned(
        self, statistics: Floats, prior: Floats, is_free: Flags, choices: Choices
    ) -> tuple[Floats, Floats]:
        chosen, total = np.empty(statistics.shape), np.zeros(statistics.shape[:-2])
        for family, own in zip(self.families, self.places, strict=True):
            if (SYMBOLS if family.symbols else SCALES) in choices.parts and is_free[:, own].any():
                chosen[..., own], price = family.tuned(
                    statistics[..., own], prior[:, own], is_free[:, own], choices
                )
                total += price
            else:
                chosen[..., own] = prior[:, own]
        return chosen, total

    def conjugate(self, prior: Floats) -> Conjugate:
        """Over the allowed statistics, state after state."""
        allowed = self.allowed(prior)
        entry = (allowed.cumsum() - 1).reshape(prior.shape)
        return Independent.of(
            (family.conjugate(prior[:, own]), entry[:, own][allowed[:, own]])
            for family, own in zip(self.families, self.places, strict=True)
        )

    def n_observed(self, statistics: Floats) -> Floats:
        return np.max([family.n_observed(own) for family, own in self.each(statistics)], axis=0)

    def best_log_likelihood(self, statistics: Floats) -> Floats:
        return np.sum([f.best_log_likelihood(own) for f, own in self.each(statistics)], axis=0)

    def split(self, statistics: Floats, contrast: float, rng: np.random.Generator) -> Floats:
        return np.hstack([f.split(own, contrast, rng) for f, own in self.each(statistics)])

    def random_states(self, statistics: Floats, n_states: int, rng: np.random.Generator) -> Floats:
        return np.hstack([f.random_states(own, n_states, rng) for f, own in self.each(statistics)])
