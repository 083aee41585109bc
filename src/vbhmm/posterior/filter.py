"""The states' probabilities for sequences that arrive piece by piece."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from vbhmm.common.arrays import Floats, Ints
from vbhmm.common.errors import InputError
from vbhmm.data.covariates import CovariatesLike
from vbhmm.data.sequences import GroupsLike, Sequences, SequencesLike
from vbhmm.inference.forward_backward import log_filtered, log_weights
from vbhmm.inference.levels import levelled
from vbhmm.inference.trellis import Trellis
from vbhmm.models.base import impossible
from vbhmm.models.stepwise import after
from vbhmm.posterior import frames
from vbhmm.posterior.predictor import Predictor

if TYPE_CHECKING:
    from pandas import DataFrame, Index


class _End(NamedTuple):
    """Where one sequence stopped."""

    last: Floats | None = None  # (1, S): the log-probabilities of the sub-states at its last step
    kept: object = None  # what the predictor needs of its steps so far
    length: int = 0
    log_prob: float = 0.0

    def after(self, piece: Sequences, predictor: Predictor) -> tuple["_End", Floats]:
        """Return the end after this piece, and the states' probabilities at its steps."""
        piece, weights, kept = predictor.following(self.kept, piece)
        trellis = Trellis.under(weights := after(weights, self.last), piece, share=False)
        if (log_prob := float(log_weights(trellis, weights)[0, 0])) == -np.inf:
            raise impossible(piece, 0, weights)
        rows = log_filtered(trellis, levelled(trellis, weights)[0])[0]
        end = _End(rows[-1:].copy(), kept, self.length + len(rows), self.log_prob + log_prob)
        return end, predictor.by_state(np.exp(rows))


class Filter:
    """It keeps where each sequence stopped, and none of the steps before, unless the model has
    subjects. A model's `filter` makes one.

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
        ends = self._ends or [_End()] * len(pieces)
        if len(pieces) != len(ends):
            raise InputError(f"the filter follows {len(ends):,} sequences, not {len(pieces):,}")
        if self._names and pieces.names and pieces.names != self._names:
            raise InputError("the filter follows other sequences, or these in another order")
        pieces = pieces.replace(groups=self._labels) if self._ends else pieces
        firsts: Ints = np.array([each.length for each in ends])
        found = [end.after(pieces[[number]], self._predictor) for number, end in enumerate(ends)]
        ends, rows = [end for end, _ in found], [each for _, each in found]
        self._ends, self._labels, self._names = ends, pieces.groups, self._names or pieces.names
        return frames.by_step(pieces, rows, self._states, firsts)
