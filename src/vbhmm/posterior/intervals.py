"""The parameters of a fitted model with their intervals, which allow for the hidden paths."""

from dataclasses import replace
from typing import TYPE_CHECKING, Self

from numpy.typing import ArrayLike

from vbhmm.common.errors import InputError, warn
from vbhmm.data.covariates import CovariatesLike
from vbhmm.data.sequences import GroupsLike, SequencesLike
from vbhmm.data.side import SideData
from vbhmm.posterior import effects, structure_tables, tables
from vbhmm.posterior.correction import Correction
from vbhmm.posterior.fitted import Fitted
from vbhmm.posterior.linear_response import TooLarge
from vbhmm.posterior.parameters import Inflation
from vbhmm.posterior.structured import StructuredPredictor

if TYPE_CHECKING:
    from pandas import DataFrame

CORRECTED, VB = "corrected", "vb"


class Intervals(Fitted):
    """These methods of `Posterior` need its correction, or else the data of the fit."""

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
        """Return the mean and the central interval of every parameter that is learned.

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
        >>> model = VBHMM(2, structure="plain").fit([list("aaaaaabbbbbb")] * 20)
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
        """Return each group's probabilities in the rows that differ, and its shares of clusters.

        Parameters
        ----------
        level, data, groups, states, emission_covariates, transition_covariates, method
            As in `credible_intervals`.

        Returns
        -------
        DataFrame
            A row for each such parameter and group. It gives the mean and the difference from the
            first group, each with its interval. Rates also get their "hazard_ratio" to that group.

        Examples
        --------
        >>> from vbhmm import VBHMM
        >>> data = [list("aabbbbbbbbbb")] * 30 + [list("aaaaaaaaaabb")] * 30
        >>> model = VBHMM(2, structure="plain").fit(data, groups=["early"] * 30 + ["late"] * 30)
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
        """Return what each transition covariate does to the log-odds of the start and the moves.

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
            differs is listed for each "group", and a shared one once, with None. In continuous
            time an effect is on the logarithm of a "rate", and has its "hazard_ratio" beside it.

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

    def structure_table(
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
        """Return what each structure amounts to, with intervals.

        Parameters
        ----------
        level, data, groups, states, emission_covariates, transition_covariates, method
            As in `credible_intervals`.

        Returns
        -------
        DataFrame
            A row for each "term" of each "structure", with its "mean", "lower", "upper" and "unit".
            It names any "channel" and "state" that the term concerns. A plain model has no rows.

        Examples
        --------
        >>> import numpy as np
        >>> from vbhmm import VBHMM
        >>> hour = np.arange(480)
        >>> values = np.random.default_rng(0).normal(2 * np.sin(2 * np.pi * hour / 24), 0.3)
        >>> rows = VBHMM().fit(values).structure_table()
        >>> dict(zip(rows["term"], rows["mean"].round().tolist()))
        {'period': 24.0, 'amplitude': 2.0, 'peak': 6.0}
        """
        tails = tables.tails(level)
        side = SideData(groups, states, emission_covariates, transition_covariates)
        inflation = self._inflation(method, data, side) if self.structure else None
        return structure_tables.of_structures(self.parameters, tails, inflation)

    def subject_table(
        self,
        data: SequencesLike,
        lengths: ArrayLike | None = None,
        *,
        level: float = 0.95,
        groups: GroupsLike = None,
        states: SequencesLike | None = None,
        emission_covariates: CovariatesLike = None,
        transition_covariates: CovariatesLike = None,
    ) -> "DataFrame":
        """Return how far each sequence lies from the population, in its levels and its pace.

        Parameters
        ----------
        data, lengths, groups, states, emission_covariates, transition_covariates
            As in `decode`. The sequences may be those of the fit, or new ones.
        level : float, default 0.95
            The probability that each interval holds, if the population is as it was estimated.

        Returns
        -------
        DataFrame
            A row for each "sequence" and "term", with its "mean", "lower", "upper" and "unit".

        Examples
        --------
        >>> import numpy as np
        >>> from vbhmm import VBHMM
        >>> rng = np.random.default_rng(0)
        >>> data = list(rng.normal(rng.normal(size=(40, 1)), 0.5, (40, 30)))
        >>> VBHMM().fit(data).subject_table([[2.1, 1.8, 2.3, 2.0]])["mean"].round().tolist()
        [2.0]
        """
        if not isinstance(self.predictor, StructuredPredictor) or not self.parameters.spreads:
            raise InputError("the model has no subjects: pass structure='subjects' to VBHMM")
        sequences = self.predictor.encode(
            data, lengths, groups, states, emission_covariates, transition_covariates
        )
        found = self.predictor.subjects_with_variances(sequences)
        return structure_tables.of_subjects(self.parameters, sequences, found, tables.tails(level))

    def with_data(
        self,
        data: SequencesLike,
        *,
        groups: GroupsLike = None,
        states: SequencesLike | None = None,
        emission_covariates: CovariatesLike = None,
        transition_covariates: CovariatesLike = None,
    ) -> Self:
        """Return the same model, which corrects its intervals from these data.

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
        self.parameters.require_groups(training)
        return replace(self, correction=Correction(self.parameters, training))

    def _inflation(
        self, method: str, data: SequencesLike | None, side: SideData
    ) -> Inflation | None:
        return inflation_of(
            self if data is None else self.with_data(data, **side._asdict()), method
        )


def inflation_of(posterior: Fitted, method: str) -> Inflation | None:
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
