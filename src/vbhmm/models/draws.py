"""Draws of channels, of which some may depend on covariates and on earlier values."""

from typing import NamedTuple

import numpy as np

from vbhmm.common import checks
from vbhmm.common.arrays import Floats, Ints
from vbhmm.data.columns import GAUSSIAN, Column
from vbhmm.data.sequences import Sequences
from vbhmm.emissions.emissions import Emissions
from vbhmm.emissions.linear_gaussian import LinearGaussian
from vbhmm.models.outlook import Outlook
from vbhmm.models.regression import Regression


class Draws(NamedTuple):
    """It draws from the emissions of an `HMM`, whose attributes of these names it holds."""

    emissions: Emissions
    tables: list[Floats]
    regression: Regression | None

    def at(self, like: Sequences, states: Ints, rng: np.random.Generator) -> Sequences:
        """Draw from states (length, sequences), or (steps, 1), at the steps of `like`.

        The draw keeps their covariates and any values of theirs that the model takes as given.
        """
        channels, regressors = self.emissions.channels, self.emissions.regressors
        width = len(channels) * (2 if self.regression else 1)
        checks.memory(16 * states.size * (3 + width), "the sample", "Draw it in parts")
        columns = self._unregressed(states, rng)
        if regression := self.regression:
            kept = np.full((states.size, len(regression.names)), np.nan)
            if regressors.lags and like.channels:
                is_given = np.isnan(regressors.inputs(like)).any(axis=1)
                kept[is_given] = regressors.values(like)[is_given]
            covariates = np.nan_to_num(regressors.of_covariates(like, is_needed=not like.channels))
            values = regression.drawn(states.T.ravel(), like.lengths, covariates, kept, rng)
            for name, drawn in zip(regression.names, values.T, strict=True):
                columns[name] = Column(name, GAUSSIAN, (), drawn)
        return like.replace(columns=tuple(columns[n].narrowed() for n in channels), inputs=None)

    def after(
        self, data: Sequences, outlook: Outlook, states: Ints, rng: np.random.Generator
    ) -> dict[str, Floats]:
        """Draw each channel as (paths, horizon), from states (horizon, paths) after a sequence."""
        horizon, n_paths = states.shape
        drawn = self._unregressed(states, rng)
        found = {name: each.values.reshape(n_paths, -1) for name, each in drawn.items()}
        if regression := self.regression:  # each path begins with the sequence's last values
            lags, size = self.emissions.regressors.lags, len(regression.names)
            kept, before = np.full((lags + horizon, size), np.nan), ((lags, 0), (0, 0))
            kept[:lags] = regression.last_values(data).reshape(lags, size)[::-1]
            covariates = np.pad(outlook.inputs[0], before)
            covariates, kept = (np.tile(each, (n_paths, 1)) for each in (covariates, kept))
            steps, lengths = np.pad(states, before).T.ravel(), np.full(n_paths, lags + horizon)
            values = regression.drawn(steps, lengths, covariates, kept, rng)
            by_channel = values.T.reshape(size, n_paths, -1)[..., lags:]
            found |= dict(zip(regression.names, by_channel, strict=True))
        return found

    def _unregressed(self, states: Ints, rng: np.random.Generator) -> dict[str, Column]:
        return {
            family.name: family.emit(table, states, rng)
            for family, table in zip(self.emissions.families, self.tables, strict=True)
            if not isinstance(family, LinearGaussian)
        }
