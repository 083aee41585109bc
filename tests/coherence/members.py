"""The kinds of chain and the families that the suite runs over. Each joins by a line of a table."""

from collections.abc import Callable
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
from scipy import stats
from scipy.special import softmax

from vbhmm.dynamics.entries import ONE, Entries, Parameter
from vbhmm.dynamics.form import STRUCTURES, register
from vbhmm.dynamics.rows import Rows

_GUIDE = Path(__file__).parents[2] / "CONTRIBUTING.md"


class Kind(NamedTuple):
    """A chain as its definition has it, with no word of how the library lays it out."""

    # From a (K, K) table of priors, of fixed values or of true ones, to one for each parameter.
    tables: Callable
    # From (state, memory, next state) to the (parameter, outcome) of each factor, and the memory.
    move: Callable
    memories: int = 1  # a sequence starts with the memory 0
    not_over_states: tuple = ()  # the parameters whose outcomes are no states


def _settling_move(state, has_stayed, to):
    return [("later_move" if has_stayed else "first_move", to)], int(to == state)


def _leaving_tables(table):
    away = np.where(np.eye(len(table)), 0.0, table)
    return {"leave": np.column_stack([table.diagonal(), away.sum(axis=1)]), "destination": away}


def _leaving_move(state, _, to):
    return [("leave", 0)] if to == state else [("leave", 1), ("destination", to)], 0


KINDS = {
    "plain": Kind(lambda table: {"transition": table}, lambda _, __, to: ([("transition", to)], 0)),
    "settling": Kind(lambda table: {"first_move": table, "later_move": table}, _settling_move, 2),
    "leaving": Kind(_leaving_tables, _leaving_move, not_over_states=("leave",)),
}


def leaving(prior):
    """A state stays or leaves, and a second row says where to. So a move has two factors."""
    priors, fixed = (_leaving_tables(each[1:]) for each in (prior.table, prior.fixed))
    away = fixed["destination"]
    entries, (start, leave, destination) = Entries.of(
        prior.start,
        Parameter("leave", priors["leave"], fixed["leave"], is_over_states=False),
        Parameter("destination", priors["destination"], away / (away.sum(1)[:, None] + 1e-300)),
    )
    stays = np.eye(len(start), dtype=bool)
    first = np.vstack([start, np.where(stays, leave[:, :1], destination)])
    second = np.vstack([np.full(len(start), ONE), np.where(stays, ONE, leave[:, 1:])])
    return Rows(entries, np.array([first, second]), np.arange(len(start)))


@contextmanager
def registered():
    """Let the library know `leaving` and the guide's kind for a while."""
    with patch.dict(STRUCTURES):
        register("leaving")(leaving)
        guide = _GUIDE.read_text(encoding="utf-8").split("## A new kind of chain")[1]
        exec(guide.split("```python")[1].split("```")[0], {})
        yield


class Family(NamedTuple):
    truth: Callable  # from the number of a state, up to 5, to its row of `emission_table`
    law: Callable  # from the values of that row to a distribution, as those of scipy.stats
    linked: Callable  # from offsets on its link, (·, levels), and those values, to such values


class _GammaWithZeros:
    def __init__(self, mean, sd, zero_mass):
        self.above, self.zero_mass = stats.gamma((mean / sd) ** 2, scale=sd**2 / mean), zero_mass

    def logpdf(self, x):
        above = np.log1p(-self.zero_mass) + self.above.logpdf(np.where(x == 0, 1.0, x))
        return np.where(x == 0, np.log(self.zero_mass), above)

    def rvs(self, size, random_state):
        return self.above.rvs(size, random_state) * (random_state.random(size) > self.zero_mass)


class _Symbols:
    def __init__(self, *probabilities):
        self.logs = np.log(probabilities)  # (symbols, steps)

    def logpdf(self, x):
        return self.logs[x.astype(int), np.arange(len(x))]

    def rvs(self, size, random_state):
        return (self.logs + random_state.gumbel(size=(len(self.logs), size))).argmax(axis=0)


def _tilted(offsets, *probabilities):
    return softmax(np.log(probabilities) + np.pad(offsets, ((0, 0), (1, 0))), axis=1).T


def _shifted(offsets, mean, *others):
    return mean + offsets[:, 0], *others


def _scaled(offsets, *values):
    """The first two are a mean, and an sd or a shape that grows with it."""
    return *(each * np.exp(offsets[:, 0]) for each in values[:2]), *values[2:]


ALPHABET = "abcdef"
FAMILIES = {
    "categorical": Family(
        lambda k: {each: 0.03 + 0.82 * (each == ALPHABET[k]) for each in ALPHABET},
        _Symbols,
        _tilted,
    ),
    "poisson": Family(lambda k: {"rate": (1.3 + 1.7 * k) ** 2}, stats.poisson, _scaled),
    "negative-binomial": Family(
        lambda k: {"mean": 1.5 * 5.0**k, "shape": 12.0},
        lambda mean, shape: stats.nbinom(shape, shape / (shape + mean)),
        _scaled,
    ),
    "gaussian": Family(lambda k: {"mean": 4.0 * k + 1, "sd": 0.8 + 0.1 * k}, stats.norm, _shifted),
    "student": Family(
        lambda k: {"mean": 5.0 * k - 3, "scale": 1.2 - 0.1 * k, "degrees of freedom": 2.5},
        lambda mean, scale, freedom: stats.t(freedom, mean, scale),
        _shifted,
    ),
    "gamma": Family(
        lambda k: {"mean": 3.0**k, "sd": 0.3 * 3.0**k, "zero mass": 0.05}, _GammaWithZeros, _scaled
    ),
    "von-mises": Family(
        lambda k: {"mean": k - 2.5, "concentration": 15.0 + k},
        lambda mean, concentration: stats.vonmises(concentration, mean),
        _shifted,
    ),
}
