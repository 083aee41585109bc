"""An HMM's posterior in free coordinates: each row's log-odds against its last entry.

The coordinates of any channels of numbers follow those, and `numbers.py` defines them.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import entr, zeta

from vbhmm.common.arrays import Floats, normalise
from vbhmm.common.batch import Batch
from vbhmm.data.sequences import Sequences
from vbhmm.emissions.emissions import Emissions
from vbhmm.emissions.gaussian import Gaussian
from vbhmm.emissions.outcome_table import OutcomeTable
from vbhmm.emissions.poisson import Poisson
from vbhmm.evidence.numbers import MeansAndSds, Rates
from vbhmm.inference.forward_backward import expected_counts
from vbhmm.inference.layout import Counts, Layout
from vbhmm.inference.scores import counts_by_sequence
from vbhmm.inference.trellis import Trellis
from vbhmm.inference.weights import Weights

_FLOATS_IN_CACHE = 2**17  # the counts of a batch, sequence by sequence, take 1 MB
_MOST_COUNTS = 2**22  # of one particle, sequence by sequence; only many channels make more


@dataclass
class Particles(Batch):
    """Positions with all that a move needs, none of which depends on the temperature."""

    position: Floats  # (B, d)
    log_prior: Floats
    log_likelihood: Floats
    prior_gradient: Floats  # (B, d)
    prior_precision: Floats  # (B, ·), of the coordinates of numbers
    gradient: Floats  # (B, d), of the log-likelihood
    fisher: Floats  # (B, d, d): Σ count · score scoreᵀ, or zero if there are too few sequences
    complete_fisher: Floats  # (B, d, d): the information if the hidden paths were seen
    rarest_share: Floats  # (B,): of all visits, to the least visited state


class Target:
    def __init__(self, data: Sequences, prior: Counts, emissions: Emissions | None = None) -> None:
        self._layout, emissions = prior.layout, emissions or Emissions.for_data(data)
        size = self._layout.n_states
        self._numbers = [
            (Rates(family) if isinstance(family, Poisson) else MeansAndSds(family), statistics)
            for family, statistics in zip(emissions.families, emissions.slices, strict=True)
            if isinstance(family, Poisson | Gaussian)
        ]
        # Among the rows, a channel of numbers stands as one that allows only its first entry.
        is_first = np.isin(np.arange(emissions.width), emissions.edges)
        prior = prior._replace(emission=prior.emission * (emissions.is_symbol | is_first))
        lengths = [size] * (1 + size) + emissions.widths * size  # a row for each state and channel
        self._flat_prior, row = prior.flat(), np.repeat(np.arange(len(lengths)), lengths)
        self._first, self._row = np.flatnonzero(np.diff(row, prepend=-1)), row
        allowed = np.flatnonzero(self._flat_prior)
        is_last = np.diff(row[allowed], append=-1) != 0
        self._free, last = allowed[~is_last], allowed[is_last]
        self._reference = last[row[self._free]]
        self._same_row = row[self._free, None] == row[self._free]
        self._edges = np.cumsum([len(self._free), *(size * each.size for each, _ in self._numbers)])
        self.dimension, self.smallest_prior = int(self._edges[-1]), self._flat_prior[allowed].min()
        # The log of a gamma variate has variance ψ′(shape).
        own, shared = (
            zeta(2, self._flat_prior[entries]) for entries in (self._free, self._reference)
        )
        self._row_precision = np.linalg.inv(np.diag(own) + self._same_row * shared)

        self.trellis = Trellis(_distinct(data), share=False)
        known_as = None if data.known is None else np.arange(size)
        self._outcomes = OutcomeTable(emissions, self.trellis.outcomes, known_as)
        self._by_outcome = Layout(size, self.trellis.n_outcomes)
        self.total_steps = float(self.trellis.counted_steps(self.trellis.counts))
        # Scores estimate the Fisher information only if the weight is spread over many sequences.
        n_effective = np.exp(entr(normalise(self.trellis.counts)).sum())
        self.has_scores = not self.trellis.has_long and n_effective > 1 + self.dimension / 2
        self._counts = self.trellis.counts
        self.has_scores &= self._by_outcome.size * len(self._counts) <= _MOST_COUNTS
        self.has_scores &= not self._numbers  # their counts by outcome would be too many
        if self.has_scores:
            lanes = np.concatenate([block.sequences for block in self.trellis.all_in_lanes])
            self._counts = self._counts[lanes]

    def draw_prior(self, size: int, rng: np.random.Generator) -> Floats:
        shape = np.where(self._flat_prior > 0, self._flat_prior, 1.0)
        # Gamma(a) is Gamma(a + 1) · U^(1/a), whose logarithm does not underflow for a tiny a.
        logs = np.log(rng.gamma(shape + 1, size=(size, len(shape))))
        logs -= rng.exponential(size=logs.shape) / shape
        drawn = (each.draw((size, self._layout.n_states), rng) for each, _ in self._numbers)
        return _joined(logs[:, self._free] - logs[:, self._reference], *drawn)

    def precision(self, particles: Particles) -> Floats:
        """Return the prior's part of the metric. Only that of numbers depends on the position."""
        return _with_diagonal(self._row_precision, particles.prior_precision)

    def log_parameters(self, position: Floats) -> Floats:
        logits = np.tile(np.where(self._flat_prior > 0, 0.0, -np.inf), (len(position), 1))
        logits[:, self._free] = position
        return logits - np.logaddexp.reduceat(logits, self._first, axis=1)[:, self._row]

    def weights(self, position: Floats) -> Weights:
        """Return those of a model that has no channel of numbers."""
        return self._weights_of(self.log_parameters(position))

    def _weights_of(self, logs: Floats) -> Weights:
        start, transition, emission = self._layout.split(logs)
        return Weights(start, transition, self._outcomes.log_weights(emission))

    def evaluate(self, position: Floats) -> Particles:
        log_odds, *others = np.split(position, self._edges[:-1], axis=1)
        others = [each.reshape(len(position), self._layout.n_states, -1) for each in others]
        logs = self.log_parameters(log_odds)
        theta = np.exp(logs[:, self._free])
        log_prior = np.where(self._flat_prior > 0, logs, 0.0) @ self._flat_prior
        for (channel, statistics), at in zip(self._numbers, others, strict=True):
            self._layout.split(logs).emission[..., statistics] = channel.natural(at)
        size = max(
            1,
            _FLOATS_IN_CACHE // (max(self._layout.size, self._by_outcome.size) * len(self._counts)),
        )
        parts = [
            self._likelihood(logs[i : i + size], theta[i : i + size])
            for i in range(0, len(logs), size)
        ]
        log_likelihood, counts, fisher = map(np.concatenate, zip(*parts, strict=True))
        totals = self._row_totals(counts)
        covariance = theta[:, :, None] * (
            np.eye(len(self._free)) - self._same_row * theta[:, None, :]
        )
        seen, precision, information = self._layout.split(counts), theta[:, :0], theta[:, :0]
        prior_gradient = (
            self._flat_prior[self._free] - self._row_totals(self._flat_prior[None]) * theta
        )
        gradient = counts[:, self._free] - totals * theta
        for (channel, statistics), at in zip(self._numbers, others, strict=True):
            log_density, slope, curvature = channel.prior(at)
            log_prior += log_density.sum(axis=1)
            prior_gradient = _joined(prior_gradient, slope)
            precision = _joined(precision, curvature)
            slope, curvature = channel.likelihood(at, seen.emission[..., statistics])
            gradient, information = _joined(gradient, slope), _joined(information, curvature)
        return Particles(
            position,
            log_prior,
            log_likelihood,
            prior_gradient,
            precision,
            gradient,
            fisher,
            _with_diagonal(totals[:, :, None] * covariance, information),
            seen.visits().min(axis=1) / self.total_steps,
        )

    def _row_totals(self, counts: Floats) -> Floats:
        """For each free entry, the total of its row. The entries lie along axis 1."""
        return np.add.reduceat(counts, self._first, axis=1)[:, self._row[self._free]]

    def _likelihood(self, logs: Floats, theta: Floats) -> tuple[Floats, Floats, Floats]:
        weights = self._weights_of(logs)
        if not self.has_scores:
            seen, counting = self.trellis.counts, self._outcomes.counting
            total, counts = expected_counts(self.trellis, weights, seen, counting)
            natural = self._layout.split(logs).emission
            counts = counts._replace(emission=self._outcomes.completed(counts.emission, natural))
            return total, counts.flat(), np.zeros((len(logs), self.dimension, self.dimension))
        each, by_sequence = counts_by_sequence(self.trellis, weights)
        if not self.trellis.outcomes.are_symbols:
            start, transition, visits = self._by_outcome.split(by_sequence.mT)
            symbols = self._outcomes.sufficient_statistics(visits, np.arange(visits.shape[-1]))
            by_sequence = Counts(start, transition, symbols).flat().mT
        # The score of entry i is its count less θᵢ times its row's: one linear map of the counts.
        to_scores = np.eye(len(self._row))[self._free] - theta[:, :, None] * (
            self._row[self._free, None] == self._row
        )
        scores = to_scores @ by_sequence
        scores *= np.sqrt(self._counts)
        return each @ self._counts, by_sequence @ self._counts, scores @ scores.swapaxes(1, 2)


def _joined(*parts: Floats) -> Floats:
    return np.hstack([each.reshape(len(each), -1) for each in parts])


def _with_diagonal(matrix: Floats, diagonal: Floats) -> Floats:
    """Extend each particle's matrix, or one for all, along its diagonal by these (B, ·)."""
    if not diagonal.size:
        return matrix
    size = matrix.shape[-1]
    result = np.pad(diagonal, ((0, 0), (size, 0)))[:, None] * np.eye(size + diagonal.shape[1])
    result[:, :size, :size] = matrix
    return result


def _distinct(data: Sequences) -> Sequences:
    """Each sequence that counts, once."""
    trellis = Trellis(data)
    first = np.unique(trellis.distinct_of, return_index=True)[1][trellis.counts > 0]
    return data.subset(first).replace(counts=trellis.counts[trellis.counts > 0])
