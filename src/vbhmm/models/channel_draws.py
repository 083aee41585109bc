"""Draws from an HMM of channels, of which some may depend on covariates and on earlier values."""

from typing import TYPE_CHECKING

import numpy as np

from vbhmm.common import checks
from vbhmm.common.arrays import Floats, Ints, draw_from_rows
from vbhmm.data.outcomes import GAUSSIAN, Column, joined
from vbhmm.data.sequences import Sequences
from vbhmm.emissions.linear_gaussian import LinearGaussian
from vbhmm.models.hmm import Outlook

if TYPE_CHECKING:
    from vbhmm.models.channel_hmm import ChannelHMM


def check_room(hmm: "ChannelHMM", n_steps: int) -> None:
    width = len(hmm.channels) * (2 if hmm.regression else 1)
    checks.memory(16 * n_steps * (3 + width), "the sample", "Draw it in parts")


def _unregressed(hmm: "ChannelHMM", states: Ints, rng: np.random.Generator) -> dict[str, Column]:
    parts = zip(hmm.emissions.families, hmm.tables, strict=True)
    return {
        f.name: f.emit(own, states, rng) for f, own in parts if not isinstance(f, LinearGaussian)
    }


def emitted(
    hmm: "ChannelHMM", states: Ints, like: Sequences, rng: np.random.Generator
) -> Sequences:
    """For states (length, sequences), or (steps, 1), at the steps of `like`.

    It keeps their covariates and, if they have values, those that the model takes as given.
    """
    check_room(hmm, states.size)
    columns, regressors = _unregressed(hmm, states, rng), hmm.emissions.regressors
    if regression := hmm.regression:
        kept = np.full((states.size, len(regression.names)), np.nan)
        if regressors.lags and like.channels:
            is_given = np.isnan(regressors.inputs(like)).any(axis=1)
            kept[is_given] = regressors.values(like)[is_given]
        covariates = np.nan_to_num(regressors.of_covariates(like, is_needed=not like.channels))
        values = regression.drawn(states.T.ravel(), like.lengths, covariates, kept, rng)
        for name, own in zip(regression.names, values.T, strict=True):
            columns[name] = Column(name, GAUSSIAN, (), own)
    return like.recoded(*joined([columns[name] for name in hmm.channels]))


def continuations(
    hmm: "ChannelHMM", data: Sequences, outlook: Outlook, n_paths: int, rng: np.random.Generator
) -> dict[str, Floats]:
    """(paths, horizon) for each channel: what follows one sequence."""
    horizon, rows = outlook.table_of.shape[1], outlook.states
    states = np.empty((horizon, n_paths), np.intp)
    for step, transition in enumerate(outlook.moves()):
        states[step] = draw_from_rows(
            np.broadcast_to(rows @ transition, (n_paths, hmm.n_states)), rng
        )
        rows = np.eye(hmm.n_states)[states[step]]
    drawn = _unregressed(hmm, states, rng)
    found = {name: each.values.reshape(n_paths, -1) for name, each in drawn.items()}
    if regression := hmm.regression:  # each path begins with the sequence's last values
        lags, size = hmm.emissions.regressors.lags, len(regression.names)
        kept, before = np.full((lags + horizon, size), np.nan), ((lags, 0), (0, 0))
        kept[:lags] = regression.last_values(data).reshape(lags, size)[::-1]
        covariates = np.pad(outlook.inputs[0], before)
        covariates, kept = (np.tile(each, (n_paths, 1)) for each in (covariates, kept))
        steps, lengths = np.pad(states, before).T.ravel(), np.full(n_paths, lags + horizon)
        values = regression.drawn(steps, lengths, covariates, kept, rng).T.reshape(
            size, n_paths, -1
        )
        found |= dict(zip(regression.names, values[..., lags:], strict=True))
    return found
