"""All the states of one family, when some of them have a part of their parameters fixed."""

from collections.abc import Callable

import numpy as np

from vbhmm.common.arrays import Floats, Ints
from vbhmm.common.errors import InputError
from vbhmm.data.building import in_channel
from vbhmm.emissions.conditional import Conditional, Known
from vbhmm.emissions.family import Family
from vbhmm.emissions.per_state import PerState
from vbhmm.priors.conjugate import Conjugate


class PartlyFixed(Conditional):
    """Each method hands a state to its own `Conditional`, so the axis before the last must have
    all K states. `fixed` is (K, P), with NaN for what is learned.

    States with the same fixed values go together, and share a tuned prior.
    """

    def __init__(self, family: Family, fixed: Floats) -> None:
        self._family, self._fixed = family, fixed
        rows, row_of = np.unique(np.nan_to_num(fixed, nan=np.inf), axis=0, return_inverse=True)
        alike = (np.flatnonzero(row_of.ravel() == row) for row in range(len(rows)))
        self._groups = [(_conditional(family, fixed[states[0]]), states) for states in alike]
        self._order: Ints = np.argsort(np.concatenate([states for _, states in self._groups]))

    def _apart(self, statistics: Floats, prior: Floats) -> list[tuple[Conditional, Floats, Floats]]:
        return [
            (posterior, statistics[..., states, :], prior[..., states, :])
            for posterior, states in self._groups
        ]

    def _joined(self, parts: list[Floats], axis: int) -> Floats:
        return np.concatenate(parts, axis).take(self._order, axis)

    def _parameters(self, find: Callable[..., Floats], statistics: Floats, prior: Floats) -> Floats:
        found = self._joined([find(*each) for each in self._apart(statistics, prior)], 0)
        return np.where(np.isnan(self._fixed), found, self._fixed)

    def expected_natural(self, statistics: Floats, prior: Floats) -> tuple[Floats, Floats]:
        parts = [each.expected_natural(s, p) for each, s, p in self._apart(statistics, prior)]
        return self._joined([p[0] for p in parts], -2), self._joined([p[1] for p in parts], -1)

    def fisher_root(self, statistics: Floats, prior: Floats) -> Floats:
        parts = [each.fisher_root(s, p) for each, s, p in self._apart(statistics, prior)]
        return self._joined(parts, -3)

    def best_prior(self, statistics: Floats, prior: Floats) -> tuple[Floats, Floats | float]:
        chosen, total = np.empty(statistics.shape), np.zeros(statistics.shape[:-2])
        for posterior, states in self._groups:
            chosen[..., states, :], price = posterior.best_prior(
                statistics[..., states, :], prior[..., states, :]
            )
            total += price
        return chosen, total

    def estimate(self, statistics: Floats, prior: Floats) -> Floats:
        return self._parameters(lambda each, *given: each.estimate(*given), statistics, prior)

    def quantile(self, statistics: Floats, prior: Floats, probability: float) -> Floats:
        return self._parameters(
            lambda each, *given: each.quantile(*given, probability), statistics, prior
        )

    def conjugate(self, prior: Floats) -> Conjugate:
        """The same statistics are valid as for the family."""
        plain = self._family.conjugate(prior)
        assert isinstance(plain, PerState)
        return plain.with_posterior(self)


def given(family: Family, fixed: Floats) -> Family | PartlyFixed:
    """Return the posterior of a family's states, given a (K, P) table with NaN for what is learned.

    It is the family itself if no number is fixed. `prior.py` holds fixed probabilities of symbols.
    """
    if family.symbols or np.isnan(fixed).all():
        return family
    with in_channel(family.name):
        return PartlyFixed(family, fixed)


def _conditional(family: Family, fixed: Floats) -> Conditional:
    if (is_free := np.isnan(fixed)).all():
        return family
    # `natural` refuses what a parameter cannot be, so typical values stand in for the free ones.
    typical = family.estimate(np.zeros((1, family.width)), family.usual_prior[None])
    with np.errstate(all="ignore"):
        (natural,) = family.natural(np.where(is_free, typical, fixed))
    if not np.isfinite(natural).all():
        raise InputError(f"the fixed values {fixed[~is_free].tolist()} are out of range")
    return family.conditional(fixed) if is_free.any() else Known(fixed, natural)
