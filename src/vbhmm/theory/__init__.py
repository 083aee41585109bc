"""The free energy, and its coefficients of log n from Hosino, Watanabe and Watanabe, "Stochastic
Complexity of Variational Bayesian Hidden Markov Models".

As in the paper, every sequence starts in the first state.
"""

from itertools import product

import numpy as np
from numpy.typing import ArrayLike

from vbhmm.common import checks
from vbhmm.common.errors import InputError
from vbhmm.dynamics.topology import TOPOLOGIES
from vbhmm.fitting.known_truth import priors_for
from vbhmm.inference.layout import Counts
from vbhmm.models.hmm import HMM, require_symbols
from vbhmm.optimize.priors import LARGEST_PRIOR, SMALLEST_PRIOR
from vbhmm.theory import law
from vbhmm.theory.lines import LARGEST_N, SMALLEST_N, Lines
from vbhmm.theory.placements import MOST_STATES_WITH_MATRIX

__all__ = [
    "bic",
    "corrected_left_to_right",
    "equation_2",
    "equation_3",
    "equation_8",
    "equation_14",
    "free_energy",
    "n_star",
    "slope",
    "threshold",
    "with_matrix_prior",
]

_MOST_STATES, _LONGEST = 12, 10**6  # the search over twins grows fast with both


def _check(K0: int, K: int, M: int, phi0: float = 1.0) -> None:
    checks.whole_number("K", K, low=checks.whole_number("K0", K0))
    checks.whole_number("M", M)
    if not phi0 > 0:
        raise InputError(f"phi0 must be positive, not {phi0!r}")


def bic(K: int, M: int, topology: str = "full") -> float:
    """Half the number of free parameters.

    Parameters
    ----------
    K : int
        The learner's number of states.
    M : int
        The number of symbols.
    topology : {"full", "left-to-right", "forward"}, default "full"
        As in `VBHMM`.

    Returns
    -------
    float
        The coefficient of log n.

    Examples
    --------
    >>> from vbhmm import theory
    >>> theory.bic(2, 3)
    3.0
    """
    _check(1, K, M)
    if topology not in TOPOLOGIES:
        raise InputError(f"topology must be one of {tuple(TOPOLOGIES)}, not {topology!r}")
    transitions = {"full": K * (K - 1), "forward": K * (K - 1) // 2}.get(topology, K - 1)
    return (transitions + K * (M - 1)) / 2


def equation_2(K0: int, K: int, M: int) -> float:
    """The upper bound for exact Bayes with a uniform prior, as printed.

    Parameters
    ----------
    K0 : int
        The true number of states.
    K : int
        The learner's number of states.
    M : int
        The number of symbols.

    Returns
    -------
    float
        The coefficient of log n.

    Examples
    --------
    >>> from vbhmm import theory
    >>> theory.equation_2(2, 3, 3)
    5.0
    """
    _check(K0, K, M)
    return bic(K0, M) + K0 * (K - K0)


def equation_3(K0: int, M: int) -> float:
    """The same bound for left-to-right models, as printed.

    Parameters
    ----------
    K0 : int
        The true number of states.
    M : int
        The number of symbols.

    Returns
    -------
    float
        The coefficient of log n.

    Examples
    --------
    >>> from vbhmm import theory
    >>> theory.equation_3(2, 3)
    3.0
    """
    return bic(K0, M, "left-to-right") + 0.5


def threshold(K0: int, K: int, M: int) -> float:
    """The largest phi0 at which Theorem 1 empties the redundant states.

    Parameters
    ----------
    K0 : int
        The true number of states.
    K : int
        The learner's number of states.
    M : int
        The number of symbols.

    Returns
    -------
    float

    Examples
    --------
    >>> from vbhmm import theory
    >>> theory.threshold(2, 3, 3)
    1.5
    """
    _check(K0, K, M)
    return (K0 + K + M - 2) / (2 * K0)


def equation_8(K0: int, K: int, M: int, phi0: float) -> float:
    """Theorem 1 as printed.

    Parameters
    ----------
    K0 : int
        The true number of states.
    K : int
        The learner's number of states.
    M : int
        The number of symbols.
    phi0 : float
        The Dirichlet parameter of each transition.

    Returns
    -------
    float
        The coefficient of log n.

    Examples
    --------
    >>> from vbhmm import theory
    >>> theory.equation_8(2, 3, 3, phi0=0.5)
    4.0
    """
    _check(K0, K, M, phi0)
    return bic(K0, M) + K0 * (K - K0) * phi0 if phi0 <= threshold(K0, K, M) else bic(K, M)


def slope(K0: int, K: int, M: int, phi0: float, xi0: float) -> float:
    """The coefficient of log n for all priors. docs/law.md has its conditions and its proof.

    Parameters
    ----------
    K0 : int
        The true number of states.
    K : int
        The learner's number of states.
    M : int
        The number of symbols, which is at least 2.
    phi0, xi0 : float
        The Dirichlet parameters of each transition and of each emission.

    Returns
    -------
    float

    Examples
    --------
    >>> from vbhmm import theory
    >>> theory.slope(2, 3, 3, phi0=2.0, xi0=1.0), theory.slope(2, 3, 3, phi0=2.0, xi0=0.25)
    (6.0, 5.25)
    """
    _check(K0, K, checks.whole_number("M", M, low=2), phi0)
    if not xi0 > 0:
        raise InputError(f"xi0 must be positive, not {xi0!r}")
    return float(min(law.costs(K0, K, M, phi0, xi0).values()))


def equation_14(K0: int, K: int, M: int) -> float:
    """Theorem 2 as printed. It holds only for K = K0 or phi0 = ½.

    Parameters
    ----------
    K0 : int
        The true number of states.
    K : int
        The learner's number of states.
    M : int
        The number of symbols.

    Returns
    -------
    float
        The coefficient of log n.

    Examples
    --------
    >>> from vbhmm import theory
    >>> theory.equation_14(2, 3, 3)
    3.0
    """
    _check(K0, K, M)
    return bic(K0, M, "left-to-right") + (0.5 if K > K0 else 0.0)


def corrected_left_to_right(K0: int, K: int, M: int, phi0: float, T: int) -> float:
    """Theorem 2 corrected, for T > K0 and an emission prior of at least ½.

    Either the last true state learns never to leave, at a cost of phi0, or every further state
    that T steps can reach is used, at M/2 each.

    Parameters
    ----------
    K0 : int
        The true number of states.
    K : int
        The learner's number of states.
    M : int
        The number of symbols.
    phi0 : float
        The Dirichlet parameter of each transition.
    T : int
        The length of a sequence.

    Returns
    -------
    float
        The coefficient of log n.

    Examples
    --------
    >>> from vbhmm import theory
    >>> theory.corrected_left_to_right(2, 3, 3, phi0=1.0, T=5)
    3.5
    """
    _check(K0, K, M, phi0)
    checks.whole_number("T", T, low=K0 + 1)
    return bic(K0, M, "left-to-right") + min(phi0, M * (min(K, T) - K0) / 2)


def with_matrix_prior(K0: int, M: int, transition_prior: ArrayLike) -> float:
    """Theorem 1 for a K × K prior: the cheapest set of states to keep, the first among them.

    Parameters
    ----------
    K0 : int
        The true number of states.
    M : int
        The number of symbols.
    transition_prior : array-like of shape (K, K)
        Positive Dirichlet parameters.

    Returns
    -------
    float
        The coefficient of log n.

    Examples
    --------
    >>> from vbhmm import theory
    >>> theory.with_matrix_prior(1, 3, [[1, 0.25], [1, 1]])
    1.25
    """
    return cheapest_states(K0, M, transition_prior)[0]


def cheapest_states(K0: int, M: int, transition_prior: ArrayLike) -> tuple[float, int]:
    """The slope of `with_matrix_prior`, and how many states stay active."""
    prior = checks.non_negative_array("transition_prior", transition_prior)
    if prior.ndim != 2 or len(prior) != len(prior.T) or not prior.all():
        raise InputError("transition_prior must be a square matrix of positive numbers")
    _check(K0, checks.whole_number("its size", len(prior), 1, _MOST_STATES), M)
    kept = (np.array([True, *others]) for others in product([False, True], repeat=len(prior) - 1))
    return min(
        (bic(size, M) + float(prior[each][:, ~each].sum()), size)
        for each in kept
        if (size := int(each.sum())) >= K0
    )


def free_energy(
    truth: HMM,
    n: float,
    length: int,
    n_states: int,
    transition_prior: ArrayLike,
    emission_prior: float = 1.0,
    *,
    start: str | None = None,
    topology: str | None = None,
) -> float:
    """Predict the free energy of a learner, with no fit.

    docs/prediction.md says what is derived, and what is only a bound.

    Parameters
    ----------
    truth : HMM
        The model that makes the data.
    n : float
        The number of sequences.
    length : int
        The steps of each sequence.
    n_states : int
        The learner's, which is at least the truth's.
    transition_prior : float or array-like
        One number, or a matrix for up to 6 states.
    emission_prior : float, default 1
        The Dirichlet parameter of each symbol.
    start, topology : str, optional
        The learner's, as in `VBHMM`. By default they are the narrowest that allow the truth.

    Returns
    -------
    float
        F̄ + log p₀ on the expected counts of those sequences, in nats.

    Examples
    --------
    >>> from vbhmm import HMM, theory
    >>> truth = HMM([1], [[1]], [[0.3, 0.7]])
    >>> round(theory.free_energy(truth, 1e6, 4, 2, 0.5), 1)
    15.4
    """
    lines = _lines(truth, length, n_states, transition_prior, emission_prior, start, topology)
    return lines.at(checks.number("n", n, SMALLEST_N, LARGEST_N))[0]


def n_star(
    truth: HMM,
    length: int,
    n_states: int,
    transition_prior: ArrayLike,
    emission_prior: float = 1.0,
    *,
    start: str | None = None,
    topology: str | None = None,
) -> float:
    """Predict the number of sequences from which no spare state is active.

    Parameters
    ----------
    truth, length, n_states, transition_prior, emission_prior, start, topology
        As in `free_energy`.

    Returns
    -------
    float
        It is infinite if using the spare states is still cheaper at 10¹⁵.

    Examples
    --------
    >>> from vbhmm import HMM, theory
    >>> truth = HMM([1], [[1]], [[0.3, 0.7]])
    >>> theory.n_star(truth, 4, 2, transition_prior=4.0)
    inf
    """
    lines = _lines(truth, length, n_states, transition_prior, emission_prior, start, topology)
    return max(lines.crossing(), lines.fading())


def _lines(
    truth: HMM,
    length: int,
    n_states: int,
    transition_prior: ArrayLike,
    emission_prior: float,
    start: str | None,
    topology: str | None,
) -> Lines:
    if topology == "forward":
        raise InputError("there is no prediction for the topology 'forward'")
    emission_prior = checks.number("emission_prior", emission_prior, SMALLEST_PRIOR, LARGEST_PRIOR)
    priors = priors_for(truth, transition_prior, emission_prior, start, topology)
    require_symbols(truth, "the prediction")
    most = MOST_STATES_WITH_MATRIX if priors.has_arrays else _MOST_STATES
    n_states = checks.whole_number("n_states", n_states, truth.n_states, most)
    probabilities = Counts(truth.start, truth.transition, truth.emission)
    length = checks.whole_number("length", length, 1, _LONGEST)
    return Lines(probabilities, priors, n_states, length)
