"""How well a fitted model explains some data."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from vbhmm.common import checks
from vbhmm.common.arrays import Floats, Seed
from vbhmm.data.covariates import CovariatesLike
from vbhmm.data.sequences import GroupsLike, SequencesLike
from vbhmm.posterior import frames
from vbhmm.posterior.averaging import averaged_log_prob
from vbhmm.posterior.fitted import Fitted
from vbhmm.posterior.predictor import counted_total
from vbhmm.posterior.residuals import residuals
from vbhmm.posterior.tables import labels

if TYPE_CHECKING:
    from pandas import DataFrame


class Scoring(Fitted):
    """These methods of `Posterior` score sequences and their steps."""

    def log_prob(
        self,
        data: SequencesLike,
        lengths: ArrayLike | None = None,
        *,
        average: bool = False,
        groups: GroupsLike = None,
        emission_covariates: CovariatesLike = None,
        transition_covariates: CovariatesLike = None,
    ) -> Floats:
        """Return the log-probability of each sequence, whatever its count.

        Parameters
        ----------
        data : Sequences, or anything that it accepts
            The sequences, with symbols or channels that the model knows.
        lengths : array-like of int, optional
            Cuts flat `data` into sequences, as in hmmlearn.
        average : bool, default False
            Average the probability over the posterior, in place of taking the posterior mean.
            This is estimated from 128 hidden paths, with a warning if its error exceeds 0.1 nats.
            It takes no channel that is student, negative-binomial or coarsely rounded, and no gap
            among correlated channels.
        groups : list or Series, optional
            The group of each sequence.
        emission_covariates, transition_covariates : dict or DataFrame, optional
            As in `fit`, if the model has any.

        Returns
        -------
        ndarray of shape (n_sequences,)
            It holds −inf for a sequence that the model forbids.

        Examples
        --------
        >>> from vbhmm import VBHMM
        >>> model = VBHMM(2).fit([list("aaaaaabbbbbb")] * 20)
        >>> usual, odd = model.log_prob([list("aaabbb"), list("ababab")])
        >>> bool(usual > odd)
        True
        """
        sequences = self.predictor.encode(
            data, lengths, groups, None, emission_covariates, transition_covariates
        )
        if average:
            return averaged_log_prob(self.predictor, self.parameters, sequences)
        return self.predictor.log_prob(sequences)

    def score(
        self,
        data: SequencesLike,
        lengths: ArrayLike | None = None,
        *,
        y: object = None,
        groups: GroupsLike = None,
        emission_covariates: CovariatesLike = None,
        transition_covariates: CovariatesLike = None,
    ) -> float:
        """Return the log-probability of all the data.

        Parameters
        ----------
        data : Sequences, or anything that it accepts
            The sequences, with symbols or channels that the model knows.
        lengths : array-like of int, optional
            Cuts flat `data` into sequences, as in hmmlearn.
        y : ignored
            scikit-learn passes it.
        groups : list or Series, optional
            The group of each sequence.
        emission_covariates, transition_covariates : dict or DataFrame, optional
            As in `fit`, if the model has any.

        Returns
        -------
        float
            The sum over the sequences, each weighted by its count.

        Examples
        --------
        >>> from vbhmm import VBHMM
        >>> model = VBHMM(2, structure="plain").fit([list("aaaaaabbbbbb")] * 20)
        >>> round(model.score([list("aaaaaabbbbbb")]))
        -3
        """
        sequences = self.predictor.encode(
            data, lengths, groups, None, emission_covariates, transition_covariates
        )
        return counted_total(self.predictor.log_prob(sequences), sequences)

    def residuals(
        self,
        data: SequencesLike,
        lengths: ArrayLike | None = None,
        *,
        groups: GroupsLike = None,
        emission_covariates: CovariatesLike = None,
        transition_covariates: CovariatesLike = None,
        random_state: Seed = 0,
    ) -> "DataFrame":
        """Return where each number lies in its forecast from earlier steps, as a normal quantile.

        If the model is right, these pseudo-residuals are standard normal, and those of one
        channel are independent.

        Parameters
        ----------
        data : Sequences, or anything that it accepts
            The sequences, with the model's channels.
        lengths : array-like of int, optional
            Cuts flat `data` into sequences, as in hmmlearn.
        groups : list or Series, optional
            The group of each sequence.
        emission_covariates, transition_covariates : dict or DataFrame, optional
            As in `fit`, if the model has any.
        random_state : int or numpy.random.Generator, default 0
            A count, an amount of zero or a rounded angle gets a random place within its own
            probability.

        Returns
        -------
        DataFrame
            A column for each channel of numbers, with NaN for a gap. The rows are those of
            `state_probabilities`.

        Examples
        --------
        >>> from vbhmm import VBHMM
        >>> model = VBHMM(1, structure="plain").fit([0.5, 1.5, 2.5] * 40)
        >>> model.residuals([1.5, 3.1])["x"].round().abs().tolist()
        [0.0, 2.0]
        """
        sequences = self.predictor.encode(
            data, lengths, groups, None, emission_covariates, transition_covariates
        )
        found = residuals(self.predictor, sequences, checks.generator(random_state))
        rows = np.column_stack(list(found.values()))
        return frames.by_step(sequences, [rows], labels(list(found), "channel"))
