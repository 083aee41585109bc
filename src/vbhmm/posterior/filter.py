"""The states' probabilities for sequences that arrive piece by piece."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from vbhmm.common.arrays import Floats, Ints
from vbhmm.common.errors import InputError
from vbhmm.data.covariates import CovariatesLike
from vbhmm.data.regressors import Regressors
from vbhmm.data.sequences import GroupsLike, Sequences, SequencesLike
from vbhmm.inference.forward_backward import log_filtered, log_weights
from vbhmm.inference.levels import levelled
from vbhmm.inference.trellis import Trellis
from vbhmm.inference.weights import Weights
from vbhmm.models.base import impossible
from vbhmm.models.stepwise import after
from vbhmm.posterior import frames
from vbhmm.posterior.predictor import Predictor

if TYPE_CHECKING:
    from pandas import DataFrame, Index


class _End(NamedTuple):
    """Where one sequence stopped."""

    last: Floats | None  # (1, S): the log-probabilities of the sub-states at its last step
    values: Floats | None  # (lags, channels): the last ones
    length: int = 0
    log_prob: float = 0.0

    @classmethod
    def at_start(cls, regressors: Regressors) -> "_End":
        channels, lags, *_ = regressors
        unknown = np.full((lags, len(channels)), np.nan) if lags else None
        return cls(None, unknown)

    def after(
        self, piece: Sequences, chain: Weights, predictor: Predictor
    ) -> tuple["_End", Floats]:
        """Return the end after this piece, and the states' probabilities at its steps."""
        regressors, values = predictor.hmm.emissions.regressors, self.values
        piece = regressors.attached(piece, values)
        weights = after(predictor.weights(piece, chain), self.last)
        trellis = Trellis.under(weights, piece, share=False)
        if (log_prob := float(log_weights(trellis, weights)[0, 0])) == -np.inf:
            raise impossible(piece, 0, weights)
        rows = log_filtered(trellis, levelled(trellis, weights)[0])[0]
        if values is not None:
            values = np.vstack([values, regressors.values(piece)])[-len(values) :].copy()
        end = _End(rows[-1:].copy(), values, self.length + len(rows), self.log_prob + log_prob)
        return end, predictor.by_state(np.exp(rows))


class Filter:
    """It keeps where each sequence stopped, and none of the steps before. A model's `filter`
    makes one.

    Attributes
    ----------
    log_prob : ndarray
        The log-probability of each sequence so far.
    """

    def __init__(self, predictor: Predictor, states: "Index", groups: GroupsLike) -> None:
        self._predictor, self._states, self._groups = predictor, states, groups
        self._ends: list[_End] = []
        self._labels: tuple[object, ...] | None = None  # of each sequence's group
        self._names: tuple[object, ...] | None = None

    @property
    def log_prob(self) -> Floats:
        return np.array([each.log_prob for each in self._ends])

    def update(
        self,
        data: SequencesLike,
        lengths: ArrayLike | None = None,
        *,
        emission_covariates: CovariatesLike = None,
        transition_covariates: CovariatesLike = None,
    ) -> "DataFrame":
        """Take the next steps of each sequence. After an error, the filter is as it was.

        Parameters
        ----------
        data, lengths, emission_covariates, transition_covariates
            As in `state_probabilities`. The sequences must be the same each time, and in the same
            order. Their steps follow at once on those before, so give gaps for any in between.
            A transition covariate may have no gap here.

        Returns
        -------
        DataFrame
            The rows that `state_probabilities(filtered=True)` has for these steps of the whole
            sequences.
        """
        pieces = self._predictor.encode(
            data,
            lengths,
            None if self._ends else self._groups,
            None,
            emission_covariates,
            transition_covariates,
        )
        ends = self._ends or [_End.at_start(self._predictor.hmm.emissions.regressors)] * len(pieces)
        if len(pieces) != len(ends):
            raise InputError(f"the filter follows {len(ends):,} sequences, not {len(pieces):,}")
        if self._names and pieces.names and pieces.names != self._names:
            raise InputError("the filter follows other sequences, or these in another order")
        pieces = pieces.replace(groups=self._labels) if self._ends else pieces
        firsts: Ints = np.array([each.length for each in ends])
        ends, rows = list(ends), [np.empty(0)] * len(ends)
        for sequences, part, chain in self._predictor.strata(pieces, is_needed=True):
            for sequence, first in zip(sequences.tolist(), part.offsets.tolist(), strict=True):
                piece = pieces[[sequence]]
                at_piece = chain.on_steps(slice(first, first + piece.n_steps))
                ends[sequence], rows[sequence] = ends[sequence].after(
                    piece, at_piece, self._predictor
                )
        self._ends, self._labels, self._names = ends, pieces.groups, self._names or pieces.names
        return frames.by_step(pieces, rows, self._states, firsts)
