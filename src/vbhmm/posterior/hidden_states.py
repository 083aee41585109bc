"""What a fitted model infers of the states and the clusters behind some data."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from vbhmm.common.arrays import Ints
from vbhmm.data.coded import split
from vbhmm.data.covariates import CovariatesLike
from vbhmm.data.sequences import GroupsLike, SequencesLike
from vbhmm.models.stepwise import FILTERED, SMOOTHED
from vbhmm.posterior import frames
from vbhmm.posterior.filter import Filter
from vbhmm.posterior.fitted import Fitted
from vbhmm.posterior.predictor import VITERBI, require_method
from vbhmm.posterior.tables import labels, table

if TYPE_CHECKING:
    from pandas import DataFrame


class HiddenStates(Fitted):
    """These methods of `Posterior` look behind the observations."""

    def decode(
        self,
        data: SequencesLike,
        lengths: ArrayLike | None = None,
        *,
        method: str = VITERBI,
        groups: GroupsLike = None,
        emission_covariates: CovariatesLike = None,
        transition_covariates: CovariatesLike = None,
        states: SequencesLike | None = None,
    ) -> list[Ints]:
        """Return the hidden states behind each sequence.

        Parameters
        ----------
        data : Sequences, or anything that it accepts
            The sequences, with symbols or channels that the model knows.
        lengths : array-like of int, optional
            Cuts flat `data` into sequences, as in hmmlearn.
        method : {"viterbi", "posterior"}, default "viterbi"
            "viterbi" gives the most probable path. "posterior" takes the most probable state at
            each step, which gets more steps right but need not be a path that the model can take.
            If the chain has sub-states, "viterbi" gives the states of their most probable path.
        groups : list or Series, optional
            The group of each sequence.
        emission_covariates, transition_covariates : dict or DataFrame, optional
            As in `fit`, if the model has any.
        states : shaped like the data, optional
            The states that are known, with None for the others.

        Returns
        -------
        list of ndarray
            For each sequence, the number of the state at each step.

        Examples
        --------
        >>> from vbhmm import VBHMM
        >>> model = VBHMM(2).fit([list("aaaaaabbbbbb")] * 20)
        >>> model.decode([list("aabbb")])[0].tolist()
        [0, 0, 1, 1, 1]
        """
        require_method(method)
        sequences = self.predictor.encode(
            data, lengths, groups, states, emission_covariates, transition_covariates
        )
        if method == VITERBI:
            return self.predictor.viterbi(sequences)
        windows = self.predictor.state_windows(sequences)
        return split(np.concatenate([rows.argmax(axis=1) for _, rows in windows]), sequences)

    def state_probabilities(
        self,
        data: SequencesLike,
        lengths: ArrayLike | None = None,
        *,
        filtered: bool = False,
        groups: GroupsLike = None,
        emission_covariates: CovariatesLike = None,
        transition_covariates: CovariatesLike = None,
        states: SequencesLike | None = None,
    ) -> "DataFrame":
        """Return the probability of each state at each step.

        Parameters
        ----------
        data : Sequences, or anything that it accepts
            The sequences, with symbols or channels that the model knows.
        lengths : array-like of int, optional
            Cuts flat `data` into sequences, as in hmmlearn.
        filtered : bool, default False
            Use only the steps up to each one, in place of the whole sequence.
        groups : list or Series, optional
            The group of each sequence.
        emission_covariates, transition_covariates : dict or DataFrame, optional
            As in `fit`, if the model has any.
        states : shaped like the data, optional
            The states that are known, with None for the others.

        Returns
        -------
        DataFrame
            A column for each state, and a row for each sequence and position. The index also
            holds the time, if the data have one.

        Examples
        --------
        >>> from vbhmm import VBHMM
        >>> model = VBHMM(2, structure="plain").fit([list("aaaaaabbbbbb")] * 20)
        >>> model.state_probabilities([list("aab")])[1].round(1).tolist()
        [0.0, 0.0, 1.0]
        """
        sequences = self.predictor.encode(
            data, lengths, groups, states, emission_covariates, transition_covariates
        )
        windows = self.predictor.state_windows(sequences, FILTERED if filtered else SMOOTHED)
        return frames.by_step(sequences, [rows for _, rows in windows], self._states("state"))

    def filter(self, *, groups: GroupsLike = None) -> Filter:
        """Return a filter, which follows sequences that arrive piece by piece.

        Parameters
        ----------
        groups : list or Series, optional
            The group of each sequence.

        Returns
        -------
        Filter
            Its `update(data)` takes the next steps of each sequence, and returns the states'
            probabilities there, given all the steps so far.

        Examples
        --------
        >>> from vbhmm import VBHMM
        >>> running = VBHMM(2, structure="plain").fit([list("aaaaaabbbbbb")] * 20).filter()
        >>> _ = running.update("aab")
        >>> running.update([None])[1].round(1).to_dict()
        {(0, 3): 1.0}
        """
        return Filter(self.predictor, self._states("state"), groups)

    def cluster_probabilities(
        self,
        data: SequencesLike,
        lengths: ArrayLike | None = None,
        *,
        groups: GroupsLike = None,
        emission_covariates: CovariatesLike = None,
        transition_covariates: CovariatesLike = None,
        states: SequencesLike | None = None,
    ) -> "DataFrame":
        """Return the probability that each sequence belongs to each cluster.

        Parameters
        ----------
        data : Sequences, or anything that it accepts
            The sequences, with symbols or channels that the model knows.
        lengths : array-like of int, optional
            Cuts flat `data` into sequences, as in hmmlearn.
        groups : list or Series, optional
            The group of each sequence.
        emission_covariates, transition_covariates : dict or DataFrame, optional
            As in `fit`, if the model has any.
        states : shaped like the data, optional
            The states that are known, with None for the others.

        Returns
        -------
        DataFrame
            A row for each sequence, and a column for each cluster. The largest cluster is first.

        Examples
        --------
        >>> from vbhmm import VBHMM
        >>> model = VBHMM(1, n_clusters=2).fit([list("aaaaaa")] * 40 + [list("bbbbbb")] * 10)
        >>> model.cluster_probabilities([list("aaaa"), list("bbbb")]).idxmax(axis=1).tolist()
        [0, 1]
        """
        sequences = self.predictor.encode(
            data, lengths, groups, states, emission_covariates, transition_covariates
        )
        return table(
            self.predictor.memberships(sequences),
            index=frames.sequence_index(sequences),
            columns=labels(range(self.n_clusters), "cluster"),
        )
