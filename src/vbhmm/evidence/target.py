"""An HMM's posterior in free coordinates: each row's log-odds against its last entry."""

from dataclasses import dataclass

import numpy as np
from scipy.special import entr, zeta

from vbhmm.common.arrays import Floats, normalise
from vbhmm.common.batch import Batch
from vbhmm.data.sequences import Sequences
from vbhmm.emissions.emissions import Emissions
from vbhmm.emissions.outcome_table import OutcomeTable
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
    gradient: Floats  # (B, d), of the log-likelihood
    fisher: Floats  # (B, d, d): Σ count · score scoreᵀ, or zero if there are too few sequences
    complete_fisher: Floats  # (B, d, d): the information if the hidden paths were seen
    rarest_share: Floats  # (B,): of all visits, to the least visited state


class Target:
    def __init__(self, data: Sequences, prior: Counts) -> None:
        self._layout, emissions = prior.layout, Emissions.for_data(data)
        size = self._layout.n_states
        lengths = [size] * (1 + size) + emissions.widths * size  # a row for each state and channel
        self._flat_prior, row = prior.flat(), np.repeat(np.arange(len(lengths)), lengths)
        self._first, self._row = np.flatnonzero(np.diff(row, prepend=-1)), row
        allowed = np.flatnonzero(self._flat_prior)
        is_last = np.diff(row[allowed], append=-1) != 0
        self._free, last = allowed[~is_last], allowed[is_last]
        self._reference = last[row[self._free]]
        self._same_row = row[self._free, None] == row[self._free]
        self.dimension, self.smallest_prior = len(self._free), self._flat_prior[allowed].min()
        # The log of a gamma variate has variance ψ′(shape).
        own, shared = (
            zeta(2, self._flat_prior[entries]) for entries in (self._free, self._reference)
        )
        self.prior_precision = np.linalg.inv(np.diag(own) + self._same_row * shared)

        self.trellis = Trellis(_distinct(data), share=False)
        self._outcomes = OutcomeTable(emissions, self.trellis.outcomes)
        self._by_outcome = Layout(size, self.trellis.n_outcomes)
        self.total_steps = float(self.trellis.counted_steps(self.trellis.counts))
        # Scores estimate the Fisher information only if the weight is spread over many sequences.
        n_effective = np.exp(entr(normalise(self.trellis.counts)).sum())
        self.has_scores = not self.trellis.has_long and n_effective > 1 + self.dimension / 2
        self._counts = self.trellis.counts
        self.has_scores &= self._by_outcome.size * len(self._counts) <= _MOST_COUNTS
        if self.has_scores:
            lanes = np.concatenate([block.sequences for block in self.trellis.all_in_lanes])
            self._counts = self._counts[lanes]

    def draw_prior(self, size: int, rng: np.random.Generator) -> Floats:
        shape = np.where(self._flat_prior > 0, self._flat_prior, 1.0)
        # Gamma(a) is Gamma(a + 1) · U^(1/a), whose logarithm does not underflow for a tiny a.
        logs = np.log(rng.gamma(shape + 1, size=(size, len(shape))))
        logs -= rng.exponential(size=logs.shape) / shape
        return logs[:, self._free] - logs[:, self._reference]

    def log_parameters(self, position: Floats) -> Floats:
        logits = np.tile(np.where(self._flat_prior > 0, 0.0, -np.inf), (len(position), 1))
        logits[:, self._free] = position
        return logits - np.logaddexp.reduceat(logits, self._first, axis=1)[:, self._row]

    def weights(self, position: Floats) -> Weights:
        return self._weights_of(self.log_parameters(position))

    def _weights_of(self, logs: Floats) -> Weights:
        start, transition, emission = self._layout.split(logs)
        return Weights(start, transition, self._outcomes.log_weights(emission))

    def evaluate(self, position: Floats) -> Particles:
        logs = self.log_parameters(position)
        theta = np.exp(logs[:, self._free])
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
            np.eye(self.dimension) - self._same_row * theta[:, None, :]
        )
        visits = self._layout.split(counts).visits()
        return Particles(
            position,
            np.where(self._flat_prior > 0, logs, 0.0) @ self._flat_prior,
            log_likelihood,
            self._flat_prior[self._free] - self._row_totals(self._flat_prior[None]) * theta,
            counts[:, self._free] - totals * theta,
            fisher,
            totals[:, :, None] * covariance,
            visits.min(axis=1) / self.total_steps,
        )

    def _row_totals(self, counts: Floats) -> Floats:
        """For each free entry, the total of its row. The entries lie along axis 1."""
        return np.add.reduceat(counts, self._first, axis=1)[:, self._row[self._free]]

    def _likelihood(self, logs: Floats, theta: Floats) -> tuple[Floats, Floats, Floats]:
        weights = self._weights_of(logs)
        if not self.has_scores:
            seen, counting = self.trellis.counts, self._outcomes.sufficient_statistics
            total, counts = expected_counts(self.trellis, weights, seen, counting)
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


def _distinct(data: Sequences) -> Sequences:
    """Each sequence that counts, once."""
    trellis = Trellis(data)
    first = np.unique(trellis.distinct_of, return_index=True)[1][trellis.counts > 0]
    return data.subset(first).replace(counts=trellis.counts[trellis.counts > 0])
