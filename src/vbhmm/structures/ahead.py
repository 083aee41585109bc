"""Shared effects on steps that have not been seen: the moments of a forecast, and draws."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from vbhmm.common.arrays import Flags, Floats, Ints, draw_from_rows
from vbhmm.data.coded import step_positions
from vbhmm.structures.autocorrelation import Noise
from vbhmm.structures.by_state import ByState
from vbhmm.structures.shared import Shared
from vbhmm.structures.targets import Levels
from vbhmm.structures.terms import Effects


class LastNoise(NamedTuple):
    """That of one channel, at the end of some sequences."""

    noise: Noise
    values: Floats  # (sequences, S·H, p): latest first, in the data's units, for each sub-state
    is_fresh: Floats  # whether the next step of each sequence is

    def of_paths(self, sub_states: Ints) -> "LastNoise":
        """Return it for paths that leave the first sequence from these sub-states."""
        is_fresh = np.full(len(sub_states), self.is_fresh[0])
        return self._replace(values=self.values[0, sub_states, None], is_fresh=is_fresh)


def noise_at_the_end(shared: Shared, effects: Effects, natural: Floats) -> dict[str, LastNoise]:
    found, lasts, histories = {}, shared.data.lengths.cumsum() - 1, shared.histories
    for target, at in zip(shared.targets, shared.emissions.slices, strict=True):
        if not isinstance(target, Levels) or not target.lags:
            continue
        backs = np.arange(order := histories.states.shape[1])
        earlier = np.tile(histories.states, (len(shared.state_of) // histories.size, 1))
        states = np.column_stack([shared.state_of, earlier])[:, :order]
        is_whole = target.is_seen.all(axis=0)[lasts]
        is_known = is_whole[:, None] & (backs <= target.lags.n_known[lasts, None])
        for level, centres in enumerate(target.linear.centres(natural[:, at])[0].T):
            departures = target.departures(effects, level)[np.maximum(lasts[:, None] - backs, 0)]
            values = (departures[:, None] - centres[states]) * is_known[:, None]
            scaled = values * target.link.scales[level]
            found[target.channels[level]] = LastNoise(
                target.noise(effects, level), scaled, ~is_whole
            )
    return found


def moments_ahead(
    before: LastNoise,
    last: Floats,
    moves: list[Floats],
    state_of: Ints,
    moments: Floats,
    spreads: Floats,
    is_recorded: Flags,
) -> Floats:
    """Return the exact mean and sd at each step ahead, as (sequences, horizon, 2).

    For each sub-state it carries the mean of s sᵀ · [that sub-state], where s is 1 and the last
    noise. `moments` are the states' without noise, (2, K, sequences, horizon), and `spreads` the
    variances of their innovations. Only the sub-states that `is_recorded` marks have values.
    """
    order = len(before.noise.phi)
    known = np.concatenate([np.ones((*last.shape, 1)), before.values], axis=-1)
    carried = last[..., None, None] * known[..., :, None] * known[..., None, :]
    carried = carried.reshape(len(last), len(state_of), -1, 1 + order, 1 + order).sum(axis=2)
    step = np.eye(1 + order, k=-1)
    step[0, 0], step[1] = 1.0, np.append(0.0, before.noise.phi)
    factors = np.where(before.is_fresh, before.noise.root**-2, 1.0)[:, None]
    found = []
    for transition, (means, variances) in zip(
        moves, moments[:, state_of].transpose(3, 0, 2, 1), strict=True
    ):
        carried = step @ np.einsum("...ij,...iab->...jab", transition, carried) @ step.T
        carried[..., 1, 1] += carried[..., 0, 0] * spreads[state_of] * factors
        with np.errstate(all="ignore"):
            weights = is_recorded / (carried[..., 0, 0] @ is_recorded)[:, None]
        chances, noise, of_noise = (
            weights * carried[..., i, j] for i, j in ((0, 0), (1, 0), (1, 1))
        )
        mean, factors = (chances * means + noise).sum(axis=1), np.ones((1, 1))
        apart = means - mean[:, None]
        squares = chances * (apart**2 + variances - spreads[state_of]) + 2 * apart * noise
        found.append([mean, np.sqrt(np.maximum((squares + of_noise).sum(axis=1), 0.0))])
    return np.transpose(found, (2, 0, 1))


def with_effects(
    shared: Shared,
    effects: Effects,
    natural: Floats,
    tables: list[Floats],
    states: Ints,
    drawn: Mapping[str, np.ndarray],
    rng: np.random.Generator,
    before: Mapping[str, LastNoise] | None = None,
) -> dict[str, np.ndarray]:
    """Turn each channel's draws from these states, which had no effects, into draws with them."""
    found, steps = dict(drawn), np.arange(len(states))
    for target, at, table in zip(shared.targets, shared.emissions.slices, tables, strict=True):
        if not (isinstance(target, Levels) and target.link.is_linear):
            for name, each in target.parameters(effects, natural[:, at], table).items():
                rows, family = each[states, 0, steps], target.family
                column = family.column(found[name])
                found[name] = (
                    draw_from_rows(rows, rng)
                    if family.symbols
                    else family.sample(rows.T, column, rng)
                )
            continue
        for level, name in enumerate(target.channels):
            if target.lags:
                centres = target.linear.in_units(target.linear.centres(natural[:, at])[0])[
                    states, level
                ]
                noise, earlier = target.noise(effects, level), before[name] if before else None
                found[name] = centres + _noise(
                    found[name] - centres, shared.data.lengths, noise, earlier
                )
            offsets = target.shared(effects, level)[0]
            if isinstance(target, ByState):
                offsets = target.offsets(effects, natural, level)[states, 0, steps]
            found[name] = found[name] + target.link.scales[level] * offsets
    return found


def _noise(innovations: Floats, lengths: Ints, noise: Noise, before: LastNoise | None) -> Floats:
    from vbhmm.inference.compiled import autoregress  # numba is slow to import

    order, is_first = len(noise.phi), step_positions(lengths) == 0
    innovations[is_first] /= np.where(before.is_fresh if before else True, noise.root, 1.0)
    position = step_positions(lengths + order)
    values, kept = np.zeros((len(position), 1)), np.full((len(position), 1), np.nan)
    values[position >= order, 0] = innovations
    kept[position < order, 0] = before.values[:, 0, ::-1].ravel() if before else 0.0
    states = np.zeros(len(position), np.intp)
    autoregress(noise.phi.reshape(1, 1, -1).copy(), states, position.astype(np.intp), kept, values)
    return values[position >= order, 0]
