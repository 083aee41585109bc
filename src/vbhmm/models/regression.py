"""All the channels of a model that have a linear-Gaussian family, as one switching regression."""

from collections.abc import Iterator

import numpy as np

from vbhmm.common import checks
from vbhmm.common.arrays import Flags, Floats, Ints, diagonal, lower_root
from vbhmm.common.errors import InputError
from vbhmm.data.coded import step_positions
from vbhmm.data.regressors import Regressors
from vbhmm.data.sequences import Sequences
from vbhmm.emissions.linear_gaussian import LinearGaussian
from vbhmm.models.outlook import Outlook
from vbhmm.models.records import Records


class Regression:
    """It works with each channel's distance from its centre, so that no square loses digits."""

    def __init__(
        self, parts: list[tuple[LinearGaussian, Floats]], regressors: Regressors, records: Records
    ) -> None:
        own = [channel for family, _ in parts for channel in family.marginals]
        self.names, self._regressors = [each.name for each in own], regressors
        self._centres = np.array([each.centre for each in own])
        blocks = [family.regression(table) for family, table in parts]
        taken = [0, *(1 + each for each in regressors.columns_of(parts[0][0].inputs))]
        self._coefficients = np.zeros((len(parts[0][1]), len(own), 1 + len(regressors.labels)))
        self._coefficients[..., taken] = np.concatenate([each for each, _ in blocks], axis=1)
        self.covariance, first = np.zeros((len(self._coefficients), len(own), len(own))), 0
        for _, each in blocks:
            place = slice(first, first := first + each.shape[1])
            self.covariance[:, place, place] = each
        states = np.arange(len(self._coefficients))
        self._is_recorded = np.array([records.at(name, states) for name in self.names]).T
        self._on_earlier = self._coefficients[..., 1 : 1 + regressors.n_earlier]
        self._on_covariates = self._coefficients[..., 1 + regressors.n_earlier :]
        at_centres = self._on_earlier @ np.tile(self._centres, regressors.lags)
        self._offsets = self._coefficients[..., 0] + at_centres - self._centres

    def given(self, inputs: Floats, channel: str) -> Floats:
        """(K, steps, 2): a channel's mean and sd. Both are NaN where an input is."""
        place = self.names.index(channel)
        own = self._coefficients[:, place]
        mean = own[:, :1] + own[:, 1:] @ inputs.T
        return np.stack([mean, np.sqrt(self.covariance[:, place, place, None]) + 0 * mean], axis=-1)

    def drawn(
        self,
        states: Ints,
        lengths: Ints,
        covariates: Floats,
        kept: Floats,
        rng: np.random.Generator,
    ) -> Floats:
        """(steps, D). What `kept` has is not drawn. Before a sequence, all lie at the centres."""
        values = rng.normal(size=kept.shape)
        for state, root in enumerate(lower_root(self.covariance)):
            here = states == state
            mean = self._offsets[state] + covariates[here] @ self._on_covariates[state].T
            values[here] = mean + values[here] @ root.T
        if self._regressors.lags:
            from vbhmm.inference.compiled import autoregress

            on_earlier, steps = np.ascontiguousarray(self._on_earlier), states.astype(np.intp)
            position, given = step_positions(lengths), kept - self._centres
            if self._regressors.codes:  # as in a fit, no step depends on one
                autoregress(
                    on_earlier, steps, position.astype(np.intp), given, trial := values.copy()
                )
                is_fresh = (position == 0) | np.roll(self._are_like_codes(trial), 1)
                position = step_positions(np.diff(np.flatnonzero(is_fresh), append=len(steps)))
            autoregress(on_earlier, steps, position.astype(np.intp), given, values)
        return values + self._centres

    def _are_like_codes(self, distances: Floats) -> Flags:
        """Return whether each step lies at least halfway from the centre to a code."""
        places = [(self.names.index(name), code) for name, code in self._regressors.codes]
        return np.any([distances[:, d] / (x - self._centres[d]) > 0.5 for d, x in places], axis=0)

    def last_values(self, data: Sequences) -> Floats:
        """(sequences, lags · D): the inputs that the step after each takes from the past."""
        if not (lags := self._regressors.lags):
            return np.empty((len(data), 0))
        steps = np.maximum(data.lengths.cumsum()[:, None] - 1 - np.arange(lags), 0)
        values = self._regressors.values(data)[steps]
        values[self._regressors.has_code(values)] = np.nan
        values = values.reshape(len(data), -1)
        if (is_short := np.isnan(values).any(axis=1) | (data.lengths < lags)).any():
            raise InputError(
                f"{data.name_of(int(is_short.argmax()))} must end in {lags} "
                f"{'steps' if lags > 1 else 'step'} with a value in each Gaussian channel, as the "
                "forecast starts from there"
            )
        return values

    def ahead(self, outlook: Outlook, data: Sequences) -> Iterator[dict[str, Floats]]:
        """Yield each channel's exact mean and sd, as (2, sequences), at each step ahead.

        For each state it carries the mean of s sᵀ · [that state], where s is 1 and the last values.
        """
        (n_sequences, n_states), size = outlook.states.shape, len(self.names)
        earlier = self.last_values(data)
        width, new = 1 + earlier.shape[1], slice(1, 1 + size)
        floats = 4 * n_sequences * n_states * (width + size) ** 2
        checks.memory(8 * floats, "the forecast", "Forecast fewer sequences at a time")
        earlier = earlier - np.tile(self._centres, self._regressors.lags)
        known = np.column_stack([np.ones(n_sequences), earlier])
        moments = outlook.states[..., None, None] * (known[:, :, None] * known[:, None])[:, None]
        step = np.zeros((n_sequences, n_states, width + size, width))
        step[..., 0, 0], step[..., new, 1:] = 1, self._on_earlier
        step[..., 1 + size :, 1:] = np.eye(width - 1)
        for own, transition in zip(outlook.inputs.swapaxes(0, 1), outlook.moves(), strict=True):
            step[..., new, 0] = self._offsets + np.einsum("kdc,sc->skd", self._on_covariates, own)
            with np.errstate(all="ignore"):  # an explosive state makes a far forecast infinite
                moments = step @ np.einsum("...ij,...iab->...jab", transition, moments) @ step.mT
                moments[..., new, new] += moments[..., :1, :1] * self.covariance
                chance, mean, square = (
                    np.where(self._is_recorded, each, 0.0).sum(axis=1)
                    for each in (
                        moments[..., :1, 0],
                        moments[..., new, 0],
                        diagonal(moments)[..., new],
                    )
                )
                mean, square = mean / chance, square / chance
                both = np.array([self._centres + mean, np.sqrt(np.maximum(square - mean**2, 0.0))])
            yield dict(zip(self.names, both.transpose(2, 0, 1), strict=True))
            moments = moments[..., :width, :width]
