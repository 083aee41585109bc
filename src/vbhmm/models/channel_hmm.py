"""An HMM whose states emit several channels, as a fit of such data predicts with."""

from collections.abc import Hashable

import numpy as np
from numpy.typing import ArrayLike

from vbhmm.common import checks
from vbhmm.common.arrays import Floats, Ints, log
from vbhmm.data.coded import OF_EMISSIONS
from vbhmm.data.covariates import Covariates, among, no_future, with_covariates
from vbhmm.data.forms import familiar
from vbhmm.data.matching import in_terms_of
from vbhmm.data.outcomes import Labelled, Outcomes
from vbhmm.data.sequences import Sequences, SequencesLike, only_gaps
from vbhmm.emissions.emissions import Emissions
from vbhmm.emissions.family import Family
from vbhmm.emissions.linear_gaussian import LinearGaussian
from vbhmm.emissions.outcome_table import forbid_other_states
from vbhmm.inference.weights import Weights
from vbhmm.models.base import read_only
from vbhmm.models.channel_draws import emitted
from vbhmm.models.hmm import NormalisedModel, Outlook
from vbhmm.models.regression import Regression


class ChannelHMM(NormalisedModel):
    """`emission[name]` has a row for each state: probabilities, a rate, or a mean and an sd."""

    def __init__(
        self, start: Floats, transition: Floats, tables: list[Floats], emissions: Emissions
    ) -> None:
        self.start, self.transition = read_only(start), read_only(transition)
        self.n_states, self.channels = len(start), emissions.channels
        self.emissions, self.tables = emissions, list(map(read_only, tables))
        self._parts = list(zip(emissions.families, self.tables, strict=True))
        own = {m.name: t[:, f.places_of(m.name)] for f, t in self._parts for m in f.marginals}
        self.emission = {name: own[name] for name in self.channels}
        linear = [(f, table) for f, table in self._parts if isinstance(f, LinearGaussian)]
        self.regression = Regression(linear, emissions.regressors) if linear else None
        self.log_weights = Weights(
            log(start)[None], log(transition)[None], np.zeros((1, len(start), 1))
        )

    def encode(self, data: SequencesLike, lengths: ArrayLike | None = None) -> Sequences:
        regressors, data = self.emissions.regressors, familiar(data)
        own = Covariates(among(data, dict(regressors.covariates)))
        return regressors.attached(with_covariates(self.matched(data, lengths), own))

    def matched(self, data: SequencesLike, lengths: ArrayLike | None = None) -> Sequences:
        return in_terms_of(
            data, [each.column(np.empty(0)) for each in self.emissions.marginals], lengths
        )

    def _emissions(self, data: Sequences) -> Floats:
        size = len(data.alphabet) + 1
        checks.memory(24 * self.n_states * size, "these data", "Pass fewer sequences at a time")
        total = np.zeros((self.n_states, size))
        for (family, table), column in zip(self._parts, self.emissions.columns(data), strict=True):
            total += family.log_likelihoods(table, column)
        return total[None]

    def weights_for(
        self, plain: Sequences, data: Sequences, known_as: Ints | None = None
    ) -> Weights:
        """Those outcomes may have more lags or covariates than this model."""
        own, step_of = self.encode(plain), np.zeros(len(data.alphabet) + 1, np.intp)
        step_of[data.codes] = np.arange(len(data.codes))
        emission = self._emissions(own)[..., own.codes[step_of]]
        emission[..., -1] = 0.0
        if isinstance(pairs := data.alphabet, Labelled):
            forbid_other_states(emission, pairs, known_as)
        return self.log_weights._replace(emission=emission)

    def of_channel(self, channel: Family, inputs: Floats) -> Floats:
        """The parameters of one of the `marginals` given these inputs, (K, steps or 1, P)."""
        if self.regression and channel.name in self.regression.names:
            return self.regression.given(inputs, channel.name)
        return self.emission[channel.name][:, None]

    def emit(self, states: Ints, rng: np.random.Generator) -> tuple[Ints, Outcomes]:
        drawn = emitted(self, states, only_gaps(np.full(states.shape[1], len(states))), rng)
        return drawn.codes, drawn.alphabet

    def emitted_at(self, like: Sequences, states: Ints, rng: np.random.Generator) -> Sequences:
        return emitted(self, states[:, None], like, rng)

    def _expected(self, states: Floats, regressed: dict[str, Floats]) -> Floats:
        """`regressed` has the mean and the sd of each channel of the regression, as (2, ...)."""
        found: list[Floats] = []
        for each in self.emissions.marginals:
            if each.name in regressed:
                found += list(regressed[each.name])
            else:
                found += each.forecast(self.emission[each.name], states).values()
        return np.stack(found, axis=-1)

    @property
    def outcomes(self) -> list[Hashable]:
        """Pairs of a channel and a symbol, or "mean" or "sd"."""
        return [
            (f.name, what) for f in self.emissions.marginals for what in f.symbols or ("mean", "sd")
        ]

    def expected_outcomes(self, states: Floats, inputs: Floats | None = None) -> Floats:
        if not self.regression:
            return self._expected(states, {})
        regressed, inputs = {}, np.empty((len(states), 0)) if inputs is None else inputs
        for name in self.regression.names:
            means, deviations = self.regression.given(inputs, name).T
            mean = np.vecdot(states, means)
            variance = np.vecdot(states, deviations**2 + (means - mean[:, None]) ** 2)
            regressed[name] = np.array([mean, np.sqrt(variance)])
        return self._expected(states, regressed)

    def ahead(self, data: Sequences, outlook: Outlook) -> Floats:
        if not self.regression:
            return super().ahead(data, outlook)
        if self.emissions.regressors.covariates and not outlook.inputs.size:
            raise no_future(OF_EMISSIONS)
        moments, found = self.regression.ahead(outlook, self.regression.last_values(data)), []
        for own, states in zip(moments, outlook.states_ahead(), strict=True):
            by_channel = zip(self.regression.names, np.transpose(own, (2, 0, 1)), strict=True)
            found.append(self._expected(states, dict(by_channel)))
        return np.stack(found, axis=1)

    def forecast(self, data: SequencesLike, horizon: int = 1) -> dict[Hashable, Floats]:
        """An array (sequences, horizon) for each of the `outcomes`."""
        ahead = self.ahead(coded := self.encode(data), self.outlook(coded, horizon))
        return dict(zip(self.outcomes, np.moveaxis(ahead, -1, 0), strict=True))

    def __repr__(self) -> str:
        return f"<HMM: {self.n_states} states, channels {', '.join(self.channels)}>"
