"""The E-step as products of matrices, one for each phrase.

A code x has the matrix M(i, j) = b_i(x) a_ij, and a phrase the product of its parts' matrices. So

    Z = π M(x₁) … M(x_{T−1}) b(x_T),

and the expected count of a weight w is w · ∂ log Z / ∂w. The chain rule hands that derivative
from each phrase down to its parts. A phrase costs K³, where a step of the passes costs K².
"""

from collections.abc import Callable

import numpy as np

from vbhmm.common.arrays import SAFE_MINIMUM, Floats, Ints, log_normalise
from vbhmm.inference.arithmetic import Underflow
from vbhmm.inference.phrases import Phrases
from vbhmm.inference.weights import Weights

_LOG_SAFE = np.log(SAFE_MINIMUM)


def count_by_phrase(
    phrases: Phrases, weights: Weights, seen: Floats, tally: Callable[[Floats, Ints], Floats]
) -> tuple[Floats, ...]:
    """Σ seen · log Z, and the counts of starts, moves and emissions.

    Raises `Underflow` unless every entry of every product keeps its precision, so also if a
    transition or an emission is forbidden.
    """
    n_models, n_states, n_codes = weights.emission.shape
    emission_peak = weights.emission.max(axis=1).T
    transition_peak = weights.transition.max(axis=(1, 2))
    if not np.isfinite(weights.emission.min() + weights.transition.min()):
        raise Underflow
    log_emission = weights.emission.transpose(2, 0, 1) - emission_peak[..., None]
    of_codes = log_emission[..., None] + (weights.transition - transition_peak[:, None, None])
    if of_codes.min() < _LOG_SAFE:
        raise Underflow

    matrices = np.empty((phrases.size, n_models, n_states, n_states))
    log_scale = np.zeros((phrases.size, n_models))
    matrices[:n_codes], matrices[n_codes] = np.exp(of_codes), np.eye(n_states)
    log_scale[:n_codes] = emission_peak + transition_peak
    factors = _multiply_up(phrases, matrices, log_scale)

    log_start, start_weight = log_normalise(weights.start)
    start, end = np.exp(log_start), np.exp(log_emission).take(phrases.last_codes, axis=0)
    outer = start[..., None] * end[..., None, :]
    ends = matrices.take(phrases.whole, axis=0) * outer
    total = ends.sum(axis=(2, 3))
    if not total.min() > SAFE_MINIMUM:
        raise Underflow
    seen = np.atleast_2d(seen).T
    log_weight = np.log(total) + log_scale[phrases.whole] + emission_peak[phrases.last_codes]
    share = (seen / total)[..., None, None]
    ends *= share
    moves = _derive_down(phrases, factors, outer * share)[:n_codes] * matrices[:n_codes]

    visits = np.concatenate([moves.sum(axis=-1), ends.sum(axis=-2)]).transpose(1, 2, 0)
    return (
        (seen * (log_weight + start_weight)).sum(axis=0),
        ends.sum(axis=(0, 3)),
        moves.sum(axis=0),
        tally(visits, np.append(np.arange(n_codes), phrases.last_codes)),
    )


def _multiply_up(
    phrases: Phrases, matrices: Floats, log_scale: Floats
) -> list[tuple[Floats, Floats]]:
    """Fill in each phrase's matrix, scaled to sum to 1. Returns each round's parts and scales."""
    factors, ones = [], np.ones(matrices[0, 0].size)
    for made, parts, _ in phrases.rounds[1:]:
        both = matrices.take(parts, axis=0)
        product = np.matmul(both[0], both[1], out=matrices[made])
        if product.min() < SAFE_MINIMUM:
            raise Underflow
        total = (product.reshape(-1, len(ones)) @ ones).reshape(product.shape[:2])
        first, second = log_scale.take(parts, axis=0)
        log_scale[made] = first + second + np.log(total)
        scale = (1 / total)[..., None, None]
        product *= scale
        factors.append((both, scale))
    return factors


def _derive_down(
    phrases: Phrases, factors: list[tuple[Floats, Floats]], of_sequences: Floats
) -> Floats:
    """∂ Σ seen · log Z / ∂(the matrix of each code), from that for each sequence's matrix."""
    shape, n_places = of_sequences.shape[1:], phrases.rounds[0].uses.shape[1]
    by_place = np.empty((n_places, *shape))  # a phrase reads only places of later rounds
    flat, filled = by_place.reshape(n_places, -1), n_places - len(of_sequences)
    by_place[filled:] = of_sequences
    for (_, parts, uses), (both, scale) in zip(phrases.rounds[:0:-1], factors[::-1], strict=True):
        derivative = (uses @ flat).reshape(-1, *shape)
        derivative *= scale
        filled -= parts.size
        out, turned = by_place[filled : filled + parts.size].reshape(both.shape), both.mT
        np.matmul(derivative, turned[1], out=out[0])
        np.matmul(turned[0], derivative, out=out[1])
    return (phrases.rounds[0].uses @ flat).reshape(-1, *shape)
