"""Independent steps from a mixture, as a rival of an HMM.

An HMM's states can describe a skewed or heavy-tailed distribution, or channels that go together,
even if the steps come in no order. Only what it gains over a mixture is due to their order.
"""

from collections.abc import Iterator
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from vbhmm.common.arrays import TINY, Floats, Ints, log, log_normalise, normalise
from vbhmm.data.outcomes import compacted
from vbhmm.data.sequences import Sequences
from vbhmm.diagnostics.evidence import Evidence, dirichlet_evidence
from vbhmm.diagnostics.scoring import log_score
from vbhmm.emissions.emissions import Emissions

_MOST_GROWN, _PATIENCE = 12, 2  # components; and sizes in a row that gain nothing
_MOST_SEARCHED = 2_000  # steps; the components that more would show, the HMM's states bring along
_MOST_STEPS, _TOLERANCE = 30, 0.05  # of EM; and nats
_MOST_WORK = 1e7  # outcomes times components times steps of EM, in one descent
_WORST = 0.1  # of the steps, which a new component takes over


class Components(NamedTuple):
    shares: Floats
    emission: list[Floats]  # for each family, as an HMM's


class MixtureFit(NamedTuple):
    free_energy: float
    components: Components


class Mixture:
    """Its methods take the weight with which each step is trained on."""

    def __init__(self, data: Sequences, emissions: Emissions, prior: float | None) -> None:
        self._data, self._emissions, self._prior = data, emissions, prior
        columns = zip(emissions.families, emissions.columns(data), strict=True)
        self._parts = [Evidence(channel, column, prior) for channel, column in columns]

    def search(self, weights: Floats, states: Components, rng: np.random.Generator) -> MixtureFit:
        """The best of one component, the HMM's `states`, and a mixture that is grown."""
        seen = self._seen(weights)
        single = self._descend(np.ones((1, len(seen))), seen)
        if len(self._parts) == 1 and self._parts[0].family.symbols:  # no mixture could do more
            return single
        chosen = rng.permutation(len(weights))[:_MOST_SEARCHED]
        codes, alphabet = compacted(self._data.codes[chosen], self._data.alphabet)
        sample = Sequences.from_codes(codes, np.array([len(codes)]), None, alphabet)
        grown = Mixture(sample, self._emissions, self._prior).grown(weights[chosen], rng)
        fits = (self._descend(self._memberships(each)[0], seen, each) for each in (states, grown))
        return min(single, *fits, key=lambda fit: fit.free_energy)

    def refitted(self, start: Components, weights: Floats) -> Components:
        return self._descend(self._memberships(start)[0], self._seen(weights), start).components

    def _seen(self, weights: Floats) -> Floats:
        """How often each outcome is; the blank, never."""
        size = len(self._data.alphabet)
        return np.append(np.bincount(self._data.codes, weights, size + 1)[:size], 0.0)

    def _memberships(self, components: Components) -> tuple[Floats, Floats]:
        """(components, outcomes), and the log-probability of each outcome."""
        joint = log(components.shares)[:, None]
        for part, own in zip(self._parts, components.emission, strict=True):
            joint = joint + log_score(part.family, own[:, None], part.column)
        log_memberships, log_probs = log_normalise(np.maximum(joint, -1 / TINY), axis=0)
        return np.exp(log_memberships), log_probs

    def _descend(
        self, memberships: Floats, seen: Floats, start: Components | None = None
    ) -> MixtureFit:
        """By EM. Whatever the memberships, their free energy bounds the evidence."""
        priors: list[Floats] = []
        reached, emission = -np.inf, start.emission if start else []
        for step in range(int(np.clip(_MOST_WORK / memberships.size, 2, _MOST_STEPS))):
            sizes = memberships @ seen
            used = normalise(memberships[is_kept := sizes >= min(0.5, sizes.max())].T).T
            visits, before = used * seen, zip_longest(self._parts, [e[is_kept] for e in emission])
            statistics, log_bases = zip(*(p.counted(visits, own) for p, own in before), strict=True)
            counted = list(zip(self._parts, statistics, strict=True))
            if step % 10 == 0:  # choosing them costs more than a step
                priors = [part.best_prior(own) for part, own in counted]
            emission = [
                p.family.estimate(own, at) for (p, own), at in zip(counted, priors, strict=True)
            ]
            components = Components(normalise(1 + (sizes := visits.sum(axis=1))), emission)
            memberships, log_probs = self._memberships(components)
            if abs(reached - (reached := float(log_probs @ seen))) < _TOLERANCE:
                break
        log_evidence = dirichlet_evidence(sizes, sizes.sum(keepdims=True), len(sizes), 1.0)
        log_evidence += sum(map(Evidence.log_evidence, self._parts, statistics, log_bases))
        return MixtureFit(float((visits * np.log(used + TINY)).sum() - log_evidence), components)

    def grown(self, weights: Floats, rng: np.random.Generator) -> Components:
        seen = self._seen(weights)
        best = last = self._descend(np.ones((1, len(seen))), seen)
        n_failures = 0
        for _ in range(_MOST_GROWN - 1):
            fits = (self._descend(each, seen) for each in self._larger(last.components, seen, rng))
            last = min(fits, key=lambda fit: fit.free_energy)
            if last.free_energy < best.free_energy:
                best, n_failures = last, 0
            elif (n_failures := n_failures + 1) == _PATIENCE:
                break
        return best.components

    def _larger(self, old: Components, seen: Floats, rng: np.random.Generator) -> Iterator[Floats]:
        """A new component takes the least likely steps, the commonest value of a channel, or the
        values above a random step's from that step's component."""
        memberships, log_probs = self._memberships(old)
        order = np.argsort(log_probs)
        is_worst = np.empty(len(seen), dtype=bool)
        is_worst[order] = seen[order].cumsum() - seen[order] <= _WORST * seen.sum()
        values = self._parts[rng.integers(len(self._parts))].column.values
        values = values if values.ndim == 1 else values[:, rng.integers(values.shape[1])]
        which: Ints = np.unique(values, return_inverse=True)[1]
        drawn = rng.choice(len(seen), p=normalise(seen + TINY))
        is_its_own = np.arange(len(memberships))[:, None] == memberships[:, drawn].argmax()
        is_commonest = which == np.bincount(which, seen).argmax()
        for is_taken in (is_worst, is_commonest, is_its_own & (which >= max(which[drawn], 1))):
            taken = memberships * is_taken
            yield np.vstack([memberships - taken, taken.sum(axis=0)])
