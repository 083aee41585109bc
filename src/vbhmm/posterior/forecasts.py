"""What a fitted model expects to see, and the sequences that it draws."""

from collections.abc import Hashable
from typing import TYPE_CHECKING

from numpy.typing import ArrayLike

from vbhmm.common import checks
from vbhmm.common.arrays import Seed
from vbhmm.data.covariates import CovariatesLike
from vbhmm.data.sequences import GroupsLike, Sequences, SequencesLike
from vbhmm.posterior import frames
from vbhmm.posterior.fitted import Fitted

if TYPE_CHECKING:
    from pandas import DataFrame, Index


class Forecasts(Fitted):
    """These methods of `Posterior` look ahead."""

    def predict_next(
        self,
        data: SequencesLike,
        lengths: ArrayLike | None = None,
        *,
        groups: GroupsLike = None,
        emission_covariates: CovariatesLike = None,
        transition_covariates: CovariatesLike = None,
    ) -> "DataFrame":
        """Return what the model expects at each step, given the steps before it.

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

        Returns
        -------
        DataFrame
            The rows of `state_probabilities`, with the columns of `forecast`.

        Examples
        --------
        >>> from vbhmm import VBHMM
        >>> model = VBHMM(2, structure="plain").fit([list("aaaaaabbbbbb")] * 20)
        >>> model.predict_next([list("aabb")])["b"].round(1).tolist()
        [0.0, 0.2, 0.2, 1.0]
        """
        sequences = self.predictor.encode(
            data, lengths, groups, None, emission_covariates, transition_covariates
        )
        columns = self._outcomes()
        checks.memory(16 * sequences.n_steps * len(columns), "the table", "Pass fewer steps")
        rows = [each for _, each in self.predictor.predicted(sequences)]
        return frames.by_step(sequences, rows, columns)

    def forecast(
        self,
        prefix: SequencesLike,
        horizon: int = 1,
        *,
        times: ArrayLike | None = None,
        groups: GroupsLike = None,
        emission_covariates: CovariatesLike = None,
        transition_covariates: CovariatesLike = None,
    ) -> "DataFrame":
        """Return what the model expects at each of the steps that follow.

        Parameters
        ----------
        prefix : Sequences, or anything that it accepts
            The steps so far, of one sequence or of several.
        horizon : int, default 1
            The number of steps ahead. In continuous time they are usual steps.
        times : list of numbers or dates, optional
            For a model in continuous time, in place of the horizon. They are on the scale of the
            prefix's times, and none may lie before its last one.
        groups : list or Series, optional
            The group of each sequence.
        emission_covariates, transition_covariates : dict or DataFrame, optional
            As in `fit`, with values for the prefix and then for the steps ahead.

        Returns
        -------
        DataFrame
            A row for each step ahead, and a column for the probability of each symbol. Several
            prefixes add a level to the index, and so do times on a grid. Channels add a level to
            the columns, and a channel of numbers has a mean and an sd there.

        Examples
        --------
        >>> from vbhmm import VBHMM
        >>> model = VBHMM(2, structure="plain").fit([list("aaaaaabbbbbb")] * 20)
        >>> model.forecast("aaa", horizon=2)["b"].round(1).tolist()
        [0.2, 0.3]
        """
        sequences, future = self.predictor.with_future(
            prefix, horizon, groups, emission_covariates, transition_covariates, times
        )
        horizon = horizon if future is None else int(future.lengths[0])
        ahead = self.predictor.forecast(sequences, horizon, future)
        coming = self.predictor.times_ahead(sequences, horizon, future)
        return frames.by_step_ahead(sequences, ahead, self._outcomes(), coming)

    def sample(
        self,
        n_sequences: int,
        length: int,
        random_state: Seed = None,
        *,
        group: Hashable = None,
        emission_covariates: CovariatesLike = None,
        transition_covariates: CovariatesLike = None,
    ) -> Sequences:
        """Draw new sequences from the posterior mean.

        Parameters
        ----------
        n_sequences, length : int
            How many sequences to draw, and the steps of each.
        random_state : int or numpy.random.Generator, optional
            By default, each call draws a fresh seed.
        group : label, optional
            One group of the fit. By default all groups are taken together.
        emission_covariates, transition_covariates : dict or DataFrame, optional
            As in `fit`, for the new sequences, if the model has any.

        Returns
        -------
        Sequences

        Examples
        --------
        >>> from vbhmm import VBHMM
        >>> model = VBHMM(2).fit([list("aaaaaabbbbbb")] * 20)
        >>> model.sample(3, 10, random_state=0)
        <Sequences: 3 sequences, 30 steps, 2 symbols>
        """
        return self.predictor.sample(
            n_sequences, length, random_state, group, emission_covariates, transition_covariates
        )[0]

    def _outcomes(self) -> "Index":
        return frames.outcome_index(self.hmm.outcomes, bool(self.channels))
