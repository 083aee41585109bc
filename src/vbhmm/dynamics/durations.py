"""Stays that are more regular, or more varied, than geometric ones.

A state is a line of R *stages*. A stay enters at any of them, moves on with one probability until
the last, and leaves from there by a row of its own. Many stages in series make a regular stay. A
quick last stage that is reached either at once or through a slow one makes varied stays. A stay
can enter at the last stage and can linger in each, so no length is impossible.
"""

import numpy as np

from vbhmm.common.arrays import TINY, Floats, Ints, normalise
from vbhmm.dynamics.entries import NEVER, ONE, Entries, Parameter
from vbhmm.dynamics.markov import ChainPrior
from vbhmm.dynamics.rows import Rows

FIRST_STAGE, STAGE, ADVANCE, LAST_MOVE = "first_stage", "stage", "advance", "last_move"
OF_STAGES = FIRST_STAGE, STAGE, ADVANCE, LAST_MOVE
MOST_STAGES = 48
_WEIGHT = 2.0  # of a row of stages, in all; so those that no stay enters cost little
_STRAYS = 0.05  # of the stays of a start enter at any stage, as EM cannot revive an unused one


def in_stages(prior: ChainPrior, n_stages: int) -> Rows:
    moves, size = prior.transition.prior, len(prior.start.prior)
    can_stay, is_away = moves.diagonal() > 0, (moves > 0) & ~np.eye(size, dtype=bool)
    is_last = np.arange(n_stages) == n_stages - 1
    stages = np.where(can_stay[:, None] | is_last, min(_WEIGHT / n_stages, 0.5), 0.0)
    entries, (start, first, stage, advance, last) = Entries.of(
        prior.start,
        Parameter(FIRST_STAGE, stages * (prior.start.prior > 0)[:, None], None, False),
        Parameter(STAGE, stages * np.any(is_away, axis=0)[..., None], None, False),
        Parameter(ADVANCE, np.full((size, 2), 0.5) * can_stay[:, None], None, False),
        prior.transition._replace(name=LAST_MOVE),
    )
    state_of = np.repeat(np.arange(size), n_stages)
    shape = 1 + len(state_of), len(state_of)
    leading, entering = np.full(shape, NEVER), np.full(shape, ONE)
    leading[0], entering[0] = start[state_of], first.ravel()
    for state, line in enumerate(np.arange(len(state_of)).reshape(size, -1)):
        earlier, end = line[:-1], line[-1]
        leading[1 + earlier, earlier], leading[1 + earlier, earlier + 1] = advance[state]
        leading[1 + end], entering[1 + end] = last[state, state_of], stage.ravel()
        leading[1 + end, earlier], entering[1 + end, end] = NEVER, ONE
    return Rows(entries, np.array([leading, entering]), state_of)


def stages_for(means: Floats, variances: Floats) -> Floats:
    """Return how many stages in series give stays with these moments."""
    return means**2 / (variances + means)


def staged(counts: Floats, n_stages: int, moments: Floats | None = None) -> Floats:
    """Turn counts between states, (1 + K, K), into some between their stages, (1 + S, S).

    Their stays have about these means and variances, (2, K). By default they are as regular as
    Poisson counts, or with only two stages more varied than geometric ones.
    """
    size, away = counts.shape[1], counts[1:] * (1 - np.eye(counts.shape[1]))
    n_stays, stays = counts[0] + away.sum(axis=0) + TINY, counts[1:].diagonal()
    if moments is None:
        means = 1 + stays / np.maximum(away.sum(axis=1), 0.5)
        wanted = stages_for(means, means) * (n_stages > 2)
    else:  # a plain fit cuts regular stays short
        wanted = stages_for(*moments)
        stays = np.where(wanted > 2, n_stays * (moments[0] - 1), stays)
    left = np.arange(n_stages, 0, -1)  # the stages that remain
    is_varied = wanted < 1
    wanted = np.where(is_varied, 1.4, np.minimum(wanted, n_stages))
    near = np.exp(-2 * (left - wanted[:, None]) ** 2)
    entering = (1 - _STRAYS) * normalise(near) + _STRAYS / n_stages
    passing = entering.cumsum(axis=1)  # the share of the stays that visit each stage
    waiting = passing * np.where(is_varied[:, None] & (left == 1), 0.15, 1.0)
    advances = np.minimum(n_stays[:, None] * passing[:, :-1], stays[:, None])
    waits = normalise(waiting) * np.maximum(stays - advances.sum(axis=1), 0.01 * stays)[:, None]
    table = np.zeros((1 + size * n_stages, size * n_stages))
    lines = np.arange(size * n_stages).reshape(size, -1)
    table[0] = (counts[0][:, None] * (entering + passing / n_stages) / 2).ravel()
    table[1 + lines[:, -1]] = (away[..., None] * entering).reshape(size, -1)
    table[1 + lines, lines], table[1 + lines[:, :-1], lines[:, 1:]] = waits, advances
    return table


def stay_of(table: Floats, state_of: Ints, state: int) -> tuple[Floats, Floats]:
    """Return where a stay enters the state's sub-states, and the moves among them."""
    own = state_of == state
    entering = table[1:][~own][:, own].sum(axis=0) + TINY * table[0, own]
    return normalise(entering), table[1:][own][:, own]


def stay_moments(table: Floats, state_of: Ints) -> Floats:
    """Return the mean and the sd of each state's stays as (2, K), with inf if they never end.

    `table` has the probabilities of the start and the moves between sub-states.
    """
    found = np.full((2, state_of[-1] + 1), np.inf)
    for state in range(found.shape[1]):
        entering, within = stay_of(table, state_of, state)
        if within.sum(axis=1).min() < 1 - 1e-14:
            visits = np.linalg.inv(np.eye(len(within)) - within)
            left = visits.sum(axis=1)
            mean, square = entering @ left, entering @ (2 * visits @ left - left)
            found[:, state] = mean, np.sqrt(max(square - mean**2, TINY))
    return found


def stay_probabilities(table: Floats, state_of: Ints, state: int, longest: int) -> Floats:
    """Return those of stays of 1 step, 2 steps and so on."""
    (here, within), found = stay_of(table, state_of, state), np.empty(longest)
    leaving = np.maximum(1 - within.sum(axis=1), 0.0)
    for length in range(longest):
        found[length], here = here @ leaving, here @ within
    return found
