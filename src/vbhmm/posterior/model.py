"""The one fitted model. All that predicts, plots, checks or exports takes this."""

from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from vbhmm.common import checks
from vbhmm.common.arrays import Floats, Ints, Seed, normalise, sum_by
from vbhmm.common.errors import InputError, warn
from vbhmm.common.labels import listed
from vbhmm.data.coded import Alphabet, split
from vbhmm.data.columns import GAUSSIAN
from vbhmm.data.covariates import CovariatesLike
from vbhmm.data.labels import state_names
from vbhmm.data.sequences import GroupsLike, Sequences, SequencesLike
from vbhmm.data.side import SideData
from vbhmm.dynamics.groups import differing_rows
from vbhmm.models.hmm import HMM
from vbhmm.models.long_run import long_run_shares, mean_stays
from vbhmm.models.stepwise import FILTERED, SMOOTHED
from vbhmm.posterior import effects, frames, tables
from vbhmm.posterior.averaging import log_gains
from vbhmm.posterior.correction import MOST_SAVED, Correction
from vbhmm.posterior.filter import Filter
from vbhmm.posterior.linear_response import TooLarge
from vbhmm.posterior.parameters import Inflation, Parameters
from vbhmm.posterior.predictor import VITERBI, Predictor, require_method
from vbhmm.posterior.residuals import residuals
from vbhmm.posterior.settings import SearchReport, Settings
from vbhmm.posterior.tables import labels, table

if TYPE_CHECKING:
    from pandas import DataFrame, Index, Series

CORRECTED, VB = "corrected", "vb"


@dataclass(frozen=True, eq=False, repr=False)
class Posterior:
    """A fitted hidden Markov model, which never changes. `VBHMM.fit` makes one.

    Its predictions are those of the posterior mean. Where a method takes `groups`, each sequence
    gets the probabilities of its own group. Without them it gets those of all groups together.

    Attributes
    ----------
    parameters : Parameters
        The variational parameters, their priors and the free energy.
    state_labels : tuple
        The labels of the first states, if the known states of the fit were not numbers.
    settings : Settings
        The arguments of the estimator, as they were at the fit.
    search : SearchReport
        The free energies that the search met, and whether it converged.
    correction : Correction
        What widens the intervals to allow for the hidden paths.
    predictor : Predictor
        The predictions as arrays, a batch at a time, for data that are too large for one table.

    Examples
    --------
    >>> from vbhmm import VBHMM
    >>> posterior = VBHMM(2).fit([list("aaaaaabbbbbb")] * 20).posterior_
    >>> posterior.n_states, posterior.alphabet, posterior.search.converged
    (2, ('a', 'b'), True)
    """

    parameters: Parameters
    state_labels: Alphabet
    settings: Settings
    search: SearchReport
    correction: Correction
    predictor: Predictor = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "predictor", Predictor(self.parameters, self.state_labels))

    def __repr__(self) -> str:
        return f"<Posterior: {self.n_states} states, free energy {self.free_energy:,.1f}>"

    @property
    def hmm(self) -> HMM:
        """The posterior mean, of all groups together."""
        return self.predictor.hmm

    @property
    def free_energy(self) -> float:
        """The negative of the evidence lower bound (ELBO), in nats. Lower is better."""
        return self.parameters.free_energy

    @property
    def n_states(self) -> int:
        """The number of states, of all clusters together."""
        return self.hmm.n_states

    @property
    def state_names(self) -> Alphabet:
        """Each state's label, or else its number."""
        parameters = self.parameters
        names = state_names(self.state_labels, self.n_states)
        if parameters.numbers_on or self.n_clusters == 1 or not self.state_labels:
            return names
        pairs = zip(parameters.known_as, parameters.cluster_of_state, strict=True)
        return tuple(f"{names[state]} (cluster {cluster})" for state, cluster in pairs)

    @property
    def alphabet(self) -> Alphabet:
        """The symbols. A model of channels has none."""
        return getattr(self.hmm, "alphabet", ())

    @property
    def channels(self) -> dict[str, str]:
        """The kind of each channel, by name. A model of plain symbols has none."""
        return dict(getattr(self.hmm, "channels", {}))

    @property
    def covariance(self) -> str:
        """It is "full" if Gaussian channels are correlated within a state, or else "diagonal"."""
        return self.parameters.emissions.covariance

    @property
    def cluster_of_state(self) -> Ints:
        """The cluster to which each state belongs."""
        return self.parameters.cluster_of_state

    @property
    def n_clusters(self) -> int:
        """The number of HMMs in the mixture, which is 1 for a plain HMM."""
        return len(self.parameters.dynamics.sizes)

    @property
    def free_energy_by_clusters(self) -> dict[int, float]:
        """The lowest free energy for each number of clusters that was tried."""
        return dict(self.search.free_energy_by_clusters)

    @property
    def groups(self) -> Alphabet:
        """The labels of the groups, if the fit had any."""
        return self.parameters.form.groups

    @property
    def differing_rows(self) -> list[tuple[str, int]]:
        """The rows in which groups differ: "start" and a cluster, or "transition" and a state."""
        return differing_rows(self.parameters.dynamics)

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
        """The log-probability of each sequence, whatever its count.

        Parameters
        ----------
        data : Sequences, or anything that it accepts
            The sequences, with symbols or channels that the model knows.
        lengths : array-like of int, optional
            Cuts flat `data` into sequences, as in hmmlearn.
        average : bool, default False
            Average the probability over the posterior, in place of taking the posterior mean.
            This is estimated from 128 hidden paths, with a warning if its error exceeds 0.1 nats.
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
        own = self.parameters
        if average and (self.channels or self.groups or not own.form.is_markov or own.fixed):
            raise InputError(
                "average=True cannot be combined with channels, groups, covariates or `fixed`"
            )
        gains = log_gains(sequences, own.posterior, self.hmm.log_weights) if average else 0.0
        return self.predictor.log_prob(sequences) + gains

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
        """The log-probability of all the data.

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
        >>> model = VBHMM(2).fit([list("aaaaaabbbbbb")] * 20)
        >>> round(model.score([list("aaaaaabbbbbb")]))
        -3
        """
        sequences = self.predictor.encode(
            data, lengths, groups, None, emission_covariates, transition_covariates
        )
        counted = sequences.counts > 0
        return float(sequences.counts[counted] @ self.predictor.log_prob(sequences)[counted])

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
        """The hidden states behind each sequence.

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
        """The probability of each state at each step.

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
        >>> model = VBHMM(2).fit([list("aaaaaabbbbbb")] * 20)
        >>> model.state_probabilities([list("aab")])[1].round(1).tolist()
        [0.0, 0.0, 1.0]
        """
        sequences = self.predictor.encode(
            data, lengths, groups, states, emission_covariates, transition_covariates
        )
        windows = self.predictor.state_windows(sequences, FILTERED if filtered else SMOOTHED)
        return frames.by_step(sequences, [rows for _, rows in windows], self._states("state"))

    def filter(self, *, groups: GroupsLike = None) -> Filter:
        """A filter for sequences that arrive piece by piece, which goes on from where it stopped.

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
        >>> running = VBHMM(2).fit([list("aaaaaabbbbbb")] * 20).filter()
        >>> _ = running.update("aab")
        >>> running.update([None])[1].round(1).to_dict()
        {(0, 3): 1.0}
        """
        return Filter(self.predictor, self._states("state"), groups)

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
        """Each number's place in its forecast from the steps before it, as a normal quantile.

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
        >>> model = VBHMM(1).fit([0.5, 1.5, 2.5] * 40)
        >>> model.residuals([1.5, 3.1])["x"].round().abs().tolist()
        [0.0, 2.0]
        """
        sequences = self.predictor.encode(
            data, lengths, groups, None, emission_covariates, transition_covariates
        )
        found = residuals(self.predictor, sequences, checks.generator(random_state))
        rows = np.column_stack(list(found.values()))
        return frames.by_step(sequences, [rows], labels(list(found), "channel"))

    def predict_next(
        self,
        data: SequencesLike,
        lengths: ArrayLike | None = None,
        *,
        groups: GroupsLike = None,
        emission_covariates: CovariatesLike = None,
        transition_covariates: CovariatesLike = None,
    ) -> "DataFrame":
        """What the model expects at each step, given the steps before it.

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
        >>> model = VBHMM(2).fit([list("aaaaaabbbbbb")] * 20)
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
        groups: GroupsLike = None,
        emission_covariates: CovariatesLike = None,
        transition_covariates: CovariatesLike = None,
    ) -> "DataFrame":
        """What the model expects at each of the steps that follow.

        Parameters
        ----------
        prefix : Sequences, or anything that it accepts
            The steps so far, of one sequence or of several.
        horizon : int, default 1
            The number of steps ahead.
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
        >>> model = VBHMM(2).fit([list("aaaaaabbbbbb")] * 20)
        >>> model.forecast("aaa", horizon=2)["b"].round(1).tolist()
        [0.2, 0.3]
        """
        sequences, future = self.predictor.with_future(
            prefix, horizon, groups, emission_covariates, transition_covariates
        )
        ahead = self.predictor.forecast(sequences, horizon, future)
        return frames.by_step_ahead(sequences, ahead, self._outcomes())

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
        """The probability that each sequence belongs to each cluster.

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

    def transition_table(
        self, group: Hashable = None, *, transition_covariates: CovariatesLike = None
    ) -> "DataFrame":
        """The mean probability of each move from one state to another.

        Parameters
        ----------
        group : label, optional
            One group of the fit. By default all groups are taken together.
        transition_covariates : dict, optional
            One value for each of them. By default the probabilities are their means in the fit.

        Returns
        -------
        DataFrame
            The rows are the states that are left, and the columns those that are entered.

        Examples
        --------
        >>> from vbhmm import VBHMM
        >>> model = VBHMM(2).fit([list("aaaaaabbbbbb")] * 20)
        >>> model.transition_table().round(1).values.tolist()
        [[0.8, 0.2], [0.0, 1.0]]
        """
        transition = self.predictor.table(group, transition_covariates)[1:]
        return table(transition, index=self._states("from"), columns=self._states("to"))

    def stationary_distribution(
        self, group: Hashable = None, *, transition_covariates: CovariatesLike = None
    ) -> "Series":
        """The share of the steps that each state has in the long run.

        Where not every state leads to every other, as with clusters, it depends on the start.

        Parameters
        ----------
        group : label, optional
            One group of the fit. By default all groups are taken together.
        transition_covariates : dict, optional
            One value for each of them. By default the probabilities are their means in the fit.

        Returns
        -------
        Series
            A share for each state, under the mean probabilities.

        Examples
        --------
        >>> from vbhmm import VBHMM
        >>> model = VBHMM(2).fit(list("aaaaaabb" * 50))
        >>> model.stationary_distribution().round(2).tolist()
        [0.75, 0.25]
        """
        chain = self.predictor.long_run_table(group, transition_covariates)
        shares = {"share": long_run_shares(chain[0], chain[1:])}
        return table(shares, index=self._states("state"))["share"]

    def mean_stays(
        self, group: Hashable = None, *, transition_covariates: CovariatesLike = None
    ) -> "Series":
        """The mean number of steps for which each state lasts, once it is entered.

        Parameters
        ----------
        group : label, optional
            One group of the fit. By default all groups are taken together.
        transition_covariates : dict, optional
            One value for each of them. By default the probabilities are their means in the fit.

        Returns
        -------
        Series
            Steps for each state, under the mean probabilities; inf if it is never left.

        Examples
        --------
        >>> from vbhmm import VBHMM
        >>> model = VBHMM(2).fit(list("aaaaaabb" * 50))
        >>> model.mean_stays().round().tolist()
        [6.0, 2.0]
        """
        stays = {
            "steps": mean_stays(self.predictor.long_run_table(group, transition_covariates)[1:])
        }
        return table(stays, index=self._states("state"))["steps"]

    def emission_table(self, channel: str | None = None) -> "DataFrame":
        """What each state emits, at the posterior mean.

        Parameters
        ----------
        channel : str, optional
            The name of a channel. It is needed only if there are several.

        Returns
        -------
        DataFrame
            A row for each state. The columns are the symbols, or the parameters of the channel's
            kind. With lags or covariates, an intercept and coefficients take the mean's place.
            A number is NaN if the state has no data for it, as for the amounts of a dry state.

        Examples
        --------
        >>> from vbhmm import VBHMM
        >>> model = VBHMM(2).fit([list("aaaaaabbbbbb")] * 20)
        >>> model.emission_table().idxmax(axis=1).tolist()
        ['a', 'b']
        """
        channels = {each.name: each for each in self.parameters.emissions.marginals}
        name = next(iter(channels)) if channel is None and len(channels) == 1 else channel
        if name not in channels:
            have = (
                f"name one of {listed(list(channels))}" if self.channels else "it has no channels"
            )
            raise InputError(f"the model has no channel {name!r}: {have}")
        family = self.parameters.emissions.family_of(name)
        (component,) = (each for each in self.parameters.components if each.family is family)
        own = family.places_of(name)
        columns = labels(family.parameters[own], "symbol" if family.symbols else "parameter")
        return table(component.shown()[:, own], index=self._states("state"), columns=columns)

    def correlation_table(self) -> "DataFrame":
        """The correlations of the Gaussian channels within each state.

        With lags or covariates, they are those of what these leave unexplained.

        Returns
        -------
        DataFrame
            A row for each state and channel, and a column for each channel.

        Examples
        --------
        >>> import numpy as np
        >>> from vbhmm import VBHMM
        >>> x = np.random.default_rng(0).multivariate_normal([0, 0], [[1, 0.8], [0.8, 1]], 500)
        >>> VBHMM(1).fit(x).correlation_table().round(1).values.tolist()
        [[1.0, 0.8], [0.8, 1.0]]
        """
        if not (names := [name for name, kind in self.channels.items() if kind == GAUSSIAN]):
            raise InputError("the model has no Gaussian channel")
        found = np.tile(np.eye(len(names)), (self.n_states, 1, 1))
        if regression := getattr(self.hmm, "regression", None):
            deviations = np.sqrt(regression.covariance.diagonal(axis1=1, axis2=2))
            found = regression.covariance / deviations[:, None] / deviations[..., None]
        states, channels = self._states("state"), labels(names * self.n_states, "channel")
        rows = table(found.reshape(-1, len(names)), columns=labels(names, "channel"))
        return rows.set_index([states.repeat(len(names)), channels])

    def cluster_table(self) -> "DataFrame":
        """The share of the sequences that each cluster holds.

        Returns
        -------
        DataFrame
            A column for each cluster, and a row for each group or one row named "all".

        Examples
        --------
        >>> from vbhmm import VBHMM
        >>> model = VBHMM(1, n_clusters=2).fit([list("aaaaaa")] * 40 + [list("bbbbbb")] * 10)
        >>> model.cluster_table().round(1).values.tolist()
        [[0.8, 0.2]]
        """
        starts = np.array([self.predictor.table(each)[0] for each in self.groups or [None]])
        return table(
            normalise(sum_by(starts, self.cluster_of_state, self.n_clusters)),
            index=labels(self.groups or ("all",), "group"),
            columns=labels(range(self.n_clusters), "cluster"),
        )

    def credible_intervals(
        self,
        level: float = 0.95,
        data: SequencesLike | None = None,
        *,
        groups: GroupsLike = None,
        states: SequencesLike | None = None,
        emission_covariates: CovariatesLike = None,
        transition_covariates: CovariatesLike = None,
        method: str = CORRECTED,
    ) -> "DataFrame":
        """The mean and central interval of every parameter that is not forbidden or fixed.

        Parameters
        ----------
        level : float, default 0.95
            The probability that each interval holds.
        data, groups, states, emission_covariates, transition_covariates : optional
            Those of the fit. Only a model that was saved without its correction needs them.
        method : {"corrected", "vb"}, default "corrected"
            Corrected intervals allow for the paths being hidden. On the first call, that takes a
            pass over the data for each parameter. "vb" gives VB's own, which are too narrow.

        Returns
        -------
        DataFrame
            A row for each parameter, with its "mean", "lower" and "upper".

        Examples
        --------
        >>> from vbhmm import VBHMM
        >>> model = VBHMM(2).fit([list("aaaaaabbbbbb")] * 20)
        >>> rows = model.credible_intervals().set_index(["parameter", "state", "outcome"])
        >>> rows.loc[("transition", 0, 1)].round(1).tolist()
        [0.2, 0.1, 0.2]
        """
        tails = tables.tails(level)
        side = SideData(groups, states, emission_covariates, transition_covariates)
        inflation = self._inflation(method, data, side)
        return tables.credible_intervals(self.parameters, tails, inflation)

    def group_differences(
        self,
        level: float = 0.95,
        data: SequencesLike | None = None,
        *,
        groups: GroupsLike = None,
        states: SequencesLike | None = None,
        emission_covariates: CovariatesLike = None,
        transition_covariates: CovariatesLike = None,
        method: str = CORRECTED,
    ) -> "DataFrame":
        """Each group's probabilities in the rows that differ, and its shares of the clusters.

        Parameters
        ----------
        level, data, groups, states, emission_covariates, transition_covariates, method
            As in `credible_intervals`.

        Returns
        -------
        DataFrame
            A row for each such parameter and group. It gives the mean and the difference from the
            first group, each with its interval.

        Examples
        --------
        >>> from vbhmm import VBHMM
        >>> data = [list("aabbbbbbbbbb")] * 30 + [list("aaaaaaaaaabb")] * 30
        >>> model = VBHMM(2).fit(data, groups=["early"] * 30 + ["late"] * 30)
        >>> rows = model.group_differences().query("outcome == 1")
        >>> dict(zip(rows["group"], rows["mean"].round(1).tolist()))
        {'early': 0.5, 'late': 0.1}
        """
        self.predictor.grouped()
        tails = tables.tails(level)
        side = SideData(groups, states, emission_covariates, transition_covariates)
        inflation = self._inflation(method, data, side)
        return tables.group_differences(self.parameters, tails, inflation)

    def transition_effects(
        self,
        level: float = 0.95,
        data: SequencesLike | None = None,
        *,
        groups: GroupsLike = None,
        states: SequencesLike | None = None,
        emission_covariates: CovariatesLike = None,
        transition_covariates: CovariatesLike = None,
        method: str = CORRECTED,
    ) -> "DataFrame":
        """What each transition covariate does to the log-odds of each move and each first state.

        Parameters
        ----------
        level, data, groups, states, emission_covariates, transition_covariates, method
            As in `credible_intervals`.

        Returns
        -------
        DataFrame
            A row for each move from a "state" to an "outcome", and each "term". Its odds are taken
            "against" staying, or else against the first state. An effect is that of one unit of a
            number, or of a level over the first. It "is_clear" if its interval would exclude 0
            even when widened for the number of that covariate's effects. With groups, a row that
            differs is listed for each "group", and a shared one once, with None.

        Examples
        --------
        >>> from vbhmm import VBHMM
        >>> light = [0, 0, 1, 1, 1, 0, 1, 0] * 20
        >>> model = VBHMM(2).fit(["wr"[on] for on in light], transition_covariates={"light": light})
        >>> model.transition_effects().query("is_clear")["parameter"].tolist()
        ['transition', 'transition']
        """
        self.predictor.require_logits()
        tails = tables.tails(level)
        side = SideData(groups, states, emission_covariates, transition_covariates)
        inflation = self._inflation(method, data, side)
        return effects.table_of(self.parameters, tails, inflation)

    def with_data(
        self,
        data: SequencesLike,
        *,
        groups: GroupsLike = None,
        states: SequencesLike | None = None,
        emission_covariates: CovariatesLike = None,
        transition_covariates: CovariatesLike = None,
    ) -> "Posterior":
        """The same model, which corrects its intervals from these data.

        Parameters
        ----------
        data, groups, states, emission_covariates, transition_covariates
            Those of the fit.

        Returns
        -------
        Posterior

        Examples
        --------
        >>> from vbhmm import VBHMM
        >>> model = VBHMM(2).fit([list("aaaaaabbbbbb")] * 20)
        >>> model.posterior_.with_data([list("aaaaaabbbbbb")] * 20).correction.is_available
        True
        """
        training = self.predictor.encode(
            data, None, groups, states, emission_covariates, transition_covariates
        )
        if self.groups and not training.groups:
            raise InputError("the model has groups, so pass them too")
        return replace(self, correction=Correction(self.parameters, training))

    def _inflation(
        self, method: str, data: SequencesLike | None, side: SideData
    ) -> Inflation | None:
        return inflation_of(
            self if data is None else self.with_data(data, **side._asdict()), method
        )

    def _states(self, name: str) -> "Index":
        return labels(self.state_names if self.state_labels else range(self.n_states), name)

    def _outcomes(self) -> "Index":
        return frames.outcome_index(self.hmm.outcomes, bool(self.channels))

    def __getstate__(self) -> dict[str, object]:
        correct_if_quick(self)
        return vars(self)


def inflation_of(posterior: Posterior, method: str) -> Inflation | None:
    if not isinstance(method, str) or method.lower() not in (CORRECTED, VB):
        raise InputError(f"method must be {CORRECTED!r} or {VB!r}, not {method!r}")
    if method.lower() == VB:
        return None
    if not posterior.correction.is_available:
        warn(
            "this model was saved without the correction of its intervals, so these are VB's "
            "own, which are too narrow; pass the data of the fit to correct them"
        )
    try:
        return posterior.correction.compute()
    except TooLarge as error:
        raise InputError(f"{error}; method={VB!r} gives VB's own, narrower intervals") from None


def correct_if_quick(posterior: Posterior) -> None:
    """Before a model is stored, as its data are not. An interrupted fit is stored at once."""
    if not posterior.search.was_cut_short:
        with suppress(TooLarge):
            posterior.correction.compute(MOST_SAVED)
