"""The states' probabilities for sequences that arrive piece by piece."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from vbhmm.common.arrays import Floats, Ints
from vbhmm.common.errors import InputError
from vbhmm.data.covariates import Covariates, CovariatesLike
from vbhmm.data.sequences import GroupsLike, Sequences, SequencesLike
from vbhmm.inference.forward_backward import log_filtered, log_weights
from vbhmm.inference.levels import levelled
from vbhmm.inference.trellis import Trellis
from vbhmm.models.base import impossible
from vbhmm.models.hmm import HMM
from vbhmm.models.stepwise import after
from vbhmm.posterior import frames
from vbhmm.posterior.predictor import Predictor

if TYPE_CHECKING:
    from pandas import DataFrame, Index


class _End(NamedTuple):
    """Where one sequence stopped."""

    hmm: HMM  # of its group
    last: Floats | None  # (1, K): the log-probabilities of the states at its last step
    values: Floats | None  # (lags, channels): the last ones
    length: int = 0
    log_prob: float = 0.0

    @classmethod
    def at_start(cls, hmm: HMM) -> "_End":
        channels, lags, *_ = hmm.emissions.regressors
        unknown = np.full((lags, len(channels)), np.nan) if lags else None
        return cls(hmm, None, unknown)

    def after(self, piece: Sequences, predictor: Predictor) -> tuple["_End", Floats]:
        """With the probabilities at the piece's steps."""
        regressors, values = self.hmm.emissions.regressors, self.values
        piece = regressors.attached(piece, values)
        weights = after(predictor.with_logits(self.hmm.weights_on(piece), piece, True), self.last)
        trellis = Trellis.under(weights, piece, share=False)
        if (log_prob := float(log_weights(trellis, weights)[0, 0])) == -np.inf:
            raise impossible(piece, 0, weights)
        rows = log_filtered(trellis, levelled(trellis, weights)[0])[0]
        if values is not None:
            values = np.vstack([values, regressors.values(piece)])[-len(values) :].copy()
        end = _End(
            self.hmm, rows[-1:].copy(), values, self.length + len(rows), self.log_prob + log_prob
        )
        return end, np.exp(rows)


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
            Covariates(emission_covariates, transition_covariates),
        )
        ends = self._ends or self._at_start(pieces)
        if len(pieces) != len(ends):
            raise InputError(f"the filter follows {len(ends):,} sequences, not {len(pieces):,}")
        if self._names and pieces.names and pieces.names != self._names:
            raise InputError("the filter follows other sequences, or these in another order")
        firsts: Ints = np.array([each.length for each in ends])
        found = [end.after(pieces[[place]], self._predictor) for place, end in enumerate(ends)]
        self._ends, self._names = [end for end, _ in found], self._names or pieces.names
        return frames.by_step(pieces, [rows for _, rows in found], self._states, firsts)

    def _at_start(self, pieces: Sequences) -> list[_End]:
        by_place = {
            place: _End.at_start(hmm)
            for hmm, _, places in self._predictor.by_group(pieces)
            for place in places.tolist()
        }
        return [by_place[place] for place in range(len(pieces))]
