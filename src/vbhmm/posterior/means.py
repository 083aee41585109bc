"""The parameters of a fitted model at their posterior means, as tables."""

from collections.abc import Hashable
from typing import TYPE_CHECKING

import numpy as np

from vbhmm.common.arrays import normalise, sum_by
from vbhmm.common.errors import InputError
from vbhmm.common.labels import listed
from vbhmm.data.columns import GAUSSIAN
from vbhmm.data.covariates import CovariatesLike
from vbhmm.models.long_run import long_run_shares, mean_stays
from vbhmm.posterior.covariates import as_reported, with_effects
from vbhmm.posterior.fitted import Fitted
from vbhmm.posterior.rates import rate_matrix
from vbhmm.posterior.tables import labels, table

if TYPE_CHECKING:
    from pandas import DataFrame, Series


class Means(Fitted):
    """These methods of `Posterior` need no data."""

    def transition_table(
        self,
        group: Hashable = None,
        *,
        transition_covariates: CovariatesLike = None,
        time: float | None = None,
    ) -> "DataFrame":
        """Return the mean probability of each move from one state to another.

        Parameters
        ----------
        group : label, optional
            One group of the fit. By default all groups are taken together.
        transition_covariates : dict, optional
            One value for each of them. By default the probabilities are their means in the fit.
        time : float, optional
            In continuous time, the time that passes: in days, or in the unit of the data's numbers.
            By default it is a usual step of the fit.

        Returns
        -------
        DataFrame
            The rows are the states that are left, and the columns those that are entered.

        Examples
        --------
        >>> from vbhmm import VBHMM
        >>> model = VBHMM(2, structure="plain").fit([list("aaaaaabbbbbb")] * 20)
        >>> model.transition_table().round(1).values.tolist()
        [[0.8, 0.2], [0.0, 1.0]]
        """
        transition = self.predictor.table(group, transition_covariates, time)[1:]
        return table(transition, index=self._states("from"), columns=self._states("to"))

    def rate_table(
        self, group: Hashable = None, *, transition_covariates: CovariatesLike = None
    ) -> "DataFrame":
        """Return the mean rate of each move, for a model in continuous time.

        `credible_intervals` has their intervals.

        Parameters
        ----------
        group, transition_covariates
            As in `transition_table`.

        Returns
        -------
        DataFrame
            Moves in a day, or in a unit of the data's numbers, from the state of the row to that of
            the column. The diagonal makes each row sum to zero.

        Examples
        --------
        >>> import numpy as np, pandas as pd
        >>> from vbhmm import VBHMM
        >>> hours = np.random.default_rng(0).uniform(0, 500, 800)
        >>> seen = pd.DataFrame({"time": np.sort(hours), "state": np.sort(hours) % 20 < 10})
        >>> VBHMM(2, structure="continuous-time").fit(seen).rate_table().round(1).values.tolist()
        [[-0.1, 0.1], [0.1, -0.1]]
        """
        timing = self.predictor.require_timing()
        rates = rate_matrix(self.predictor.long_run_table(group, transition_covariates)[1:], timing)
        return table(rates, index=self._states("from"), columns=self._states("to"))

    def stationary_distribution(
        self, group: Hashable = None, *, transition_covariates: CovariatesLike = None
    ) -> "Series":
        """Return the share of the steps that each state has in the long run.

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
        >>> model = VBHMM(2, structure="plain").fit(list("aaaaaabb" * 50))
        >>> model.stationary_distribution().round(2).tolist()
        [0.75, 0.25]
        """
        chain = self.predictor.long_run_table(group, transition_covariates)
        shares = {"share": long_run_shares(chain[0], chain[1:])}
        return table(shares, index=self._states("state"))["share"]

    def mean_stays(
        self, group: Hashable = None, *, transition_covariates: CovariatesLike = None
    ) -> "Series":
        """Return for how long each state lasts on average, once it is entered.

        Parameters
        ----------
        group : label, optional
            One group of the fit. By default all groups are taken together.
        transition_covariates : dict, optional
            One value for each of them. By default the probabilities are their means in the fit.

        Returns
        -------
        Series
            Steps for each state, under the mean probabilities; inf if it is never left. In
            continuous time they are days, or in the unit of the data's numbers.

        Examples
        --------
        >>> from vbhmm import VBHMM
        >>> model = VBHMM(2).fit(list("aaaaaabb" * 50))
        >>> model.mean_stays().round().tolist()
        [6.0, 2.0]
        """
        stays = mean_stays(self.predictor.long_run_table(group, transition_covariates)[1:])
        unit = "steps"
        if timing := self.predictor.timing:
            stays, unit = stays / timing.ticks_in_a_unit, timing.clock.time_unit
        return table({unit: stays}, index=self._states("state"))[unit]

    def emission_table(self, channel: str | None = None) -> "DataFrame":
        """Return what each state emits, at the posterior mean.

        Parameters
        ----------
        channel : str, optional
            The name of a channel. It is needed only if there are several.

        Returns
        -------
        DataFrame
            A row for each state. The columns are the symbols, or the parameters of the channel's
            kind. With lags or covariates, an intercept and coefficients take a Gaussian mean's
            place. Other kinds are taken at the covariates' means, and numbers list their effects.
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
        own = np.arange(len(family.parameters))[family.slice_of(name)]
        own = own[family.is_summary[own]]
        (values,), titles = as_reported(self.parameters, family, component.shown()[None])
        columns = labels(
            tuple(titles[each] for each in own), "symbol" if family.symbols else "parameter"
        )
        found = table(values[:, own], index=self._states("state"), columns=columns)
        return found if family.symbols else with_effects(found, self.parameters, channels[name])

    def correlation_table(self) -> "DataFrame":
        """Return the correlations of the Gaussian channels within each state.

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
        if regression := self.hmm.regression:
            deviations = np.sqrt(regression.covariance.diagonal(axis1=1, axis2=2))
            found = regression.covariance / deviations[:, None] / deviations[..., None]
        states, channels = self._states("state"), labels(names * self.n_states, "channel")
        rows = table(found.reshape(-1, len(names)), columns=labels(names, "channel"))
        return rows.set_index([states.repeat(len(names)), channels])

    def cluster_table(self) -> "DataFrame":
        """Return the share of the sequences that each cluster holds.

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
