"""The posterior of each subject's own effects, with all else held."""

from collections.abc import Mapping

import numpy as np

from vbhmm.common.arrays import Flags, Floats
from vbhmm.structures.shared import Given, Shared
from vbhmm.structures.targets import Levels
from vbhmm.structures.terms import Effects, Rule, damping, kl_given

_SEATS = 0.0, -1.5, 1.5  # the starts of a subject's levels, in spreads
_ROUGH_ROUNDS, _MOST_ROUNDS, _SETTLED = 6, 100, 1e-4
_NUDGE = 1e-3  # of a coefficient's sd, for a difference


def seated(
    shared: Shared, effects: Effects, given: Given, precisions: Mapping[str, float]
) -> dict[str, Floats]:
    """Return the effects with each subject at its best optimum.

    Other states can make up for a level that is off, so each subject has a few starts.
    """
    rule, keys = Rule(precisions), shared.of_subjects
    shifted = [
        key for t in shared.targets if isinstance(t, Levels) for key in t.terms if key in keys
    ]
    best, highest = dict(effects), np.full(len(shared.data), -np.inf)
    for seat in _SEATS if shifted else _SEATS[:1]:
        start = dict(effects)
        for key in shifted if seat else ():
            start[key] = np.array(
                [0 * start[key][0] + seat / precisions[key] ** 0.5, start[key][1]]
            )
        found = _settled(shared, start, given, rule, _ROUGH_ROUNDS)
        bounds = shared.log_weights(found, given)
        bounds -= sum(kl_given(found[key], precisions[key]) for key in keys)
        is_better: Flags = bounds > highest
        best |= {key: np.where(is_better[:, None], found[key], best[key]) for key in keys}
        highest = np.maximum(highest, bounds)
    return _settled(shared, best, given, rule, _MOST_ROUNDS)


def _settled(
    shared: Shared, effects: dict[str, Floats], given: Given, rule: Rule, most: int
) -> dict[str, Floats]:
    """Each subject stops by itself, so that its result does not depend on the others."""
    keys, is_running = shared.of_subjects, np.ones(len(shared.counts), bool)
    for _ in range(most):
        found = shared.step(effects, given, rule).effects
        steps = np.hstack([(found[k][0] - effects[k][0]) ** 2 / np.exp(found[k][1]) for k in keys])
        effects = effects | {k: np.where(is_running[:, None], found[k], effects[k]) for k in keys}
        if not (is_running := is_running & (steps.sum(axis=1) > _SETTLED)).any():
            break
    return effects


def response(
    shared: Shared, effects: Effects, given: Given, precisions: Mapping[str, float]
) -> Floats:
    """Return (I − J)⁻¹ for each subject, where J is the derivative of a step by its means.

    Subjects do not feel each other, so one pass moves a level of them all.
    """
    rule, keys = Rule(precisions, responding=1.0), shared.of_subjects

    def stepped(moved: Effects) -> Floats:
        found = shared.step(moved, given, rule).effects
        return np.hstack([found[key][0] for key in keys])

    here, columns = stepped(effects), []
    for key in keys:
        for level in range(effects[key].shape[2]):
            q, nudges = effects[key].copy(), _NUDGE * np.exp(effects[key][1, :, level] / 2)
            q[0, :, level] += nudges
            columns.append((stepped({**effects, key: q}) - here) / nudges[:, None])
    values, vectors = np.linalg.eig(np.stack(columns, axis=-1))
    # Off an optimum, the data decide next to nothing.
    factors = 1 / np.maximum(1 - values.real, 0.01)
    return ((vectors * factors[:, None]) @ np.linalg.pinv(vectors)).real


def covariance(
    shared: Shared, effects: Effects, given: Given, precisions: Mapping[str, float]
) -> Floats:
    """Return that of each subject's levels, which allows for the paths being hidden."""
    own = np.hstack([np.exp(effects[key][1]) * damping(effects[key]) for key in shared.of_subjects])
    return response(shared, effects, given, precisions) * own[:, None]
