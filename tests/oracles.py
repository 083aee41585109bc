"""Slow, obvious computations that share no code with the library."""

from itertools import product

import numpy as np
from scipy.special import digamma, gammaln, logsumexp


def paths(sequence, start, transition, emission, end=None):
    """Every hidden path, and its log-weight. None in the sequence is a gap of weight 1."""
    every = np.array(list(product(range(len(start)), repeat=len(sequence))))
    weight = start[every[:, 0]] + transition[every[:, :-1], every[:, 1:]].sum(axis=1)
    for step, symbol in enumerate(sequence):
        if symbol is not None:
            weight = weight + emission[every[:, step], symbol]
    return every, weight if end is None else weight + end[every[:, -1]]


def path_counts(path, sequence, n_states, n_symbols):
    start, moves, emits = (
        np.zeros(n_states),
        np.zeros((n_states,) * 2),
        np.zeros((n_states, n_symbols)),
    )
    start[path[0]] = 1
    np.add.at(moves, (path[:-1], path[1:]), 1)
    for state, symbol in zip(path, sequence, strict=True):
        if symbol is not None:
            emits[state, symbol] += 1
    return np.concatenate([start, moves.ravel(), emits.ravel()])


def count_moments(sequence, start, transition, emission, end=None):
    """The log-weight of a sequence, and the mean and covariance of its counts."""
    every, weight = paths(sequence, start, transition, emission, end)
    counts = np.array([path_counts(path, sequence, *emission.shape) for path in every])
    posterior = np.exp(weight - logsumexp(weight))
    mean = posterior @ counts
    return logsumexp(weight), mean, (counts - mean).T * posterior @ (counts - mean)


def stepwise(sequence, start, transition, emission):
    """Textbook forward-backward in log space: log-weight, marginals and transition counts."""
    add = np.logaddexp.reduce
    emitted = emission.T[sequence]
    alpha, beta = np.empty_like(emitted), np.zeros_like(emitted)
    alpha[0] = start + emitted[0]
    for step in range(1, len(sequence)):
        alpha[step] = add(alpha[step - 1][:, None] + transition, axis=0) + emitted[step]
        beta[-step - 1] = add(transition + emitted[-step] + beta[-step], axis=1)
    total = add(alpha[-1])
    moves = np.exp(alpha[:-1, :, None] + transition + (emitted + beta)[1:, None, :] - total)
    return total, np.exp(alpha + beta - total), moves.sum(axis=0)


def log_beta(row):
    row = row[row > 0]
    return gammaln(row).sum() - gammaln(row.sum())


def mean_log(posterior):
    result = digamma(np.where(posterior > 0, posterior, 1)) - digamma(
        posterior.sum(-1, keepdims=True)
    )
    return np.where(posterior > 0, result, -np.inf)


def free_energy(sequences, counts, prior, posterior):
    """F̄ by its definition, with the sum over hidden paths written out."""
    logs = [mean_log(part) for part in posterior]
    total = -sum(c * logsumexp(paths(s, *logs)[1]) for s, c in zip(sequences, counts, strict=True))
    for a, u in zip(prior, posterior, strict=True):
        for a_row, u_row in zip(np.atleast_2d(a), np.atleast_2d(u), strict=True):
            used = a_row > 0
            total += (
                log_beta(a_row) - log_beta(u_row) + (u_row - a_row)[used] @ mean_log(u_row)[used]
            )
    return total


def log_evidence(sequences, prior):
    """The exact log Z: the parameters integrated out of every joint assignment of paths."""
    n_states, n_symbols = prior[2].shape
    per_sequence = [
        [
            path_counts(np.array(p), s, n_states, n_symbols)
            for p in product(range(n_states), repeat=len(s))
        ]
        for s in sequences
    ]
    flat = np.concatenate([part.ravel() for part in prior])
    cuts = n_states * np.arange(1, n_states + 2)
    cuts = [*cuts, *(cuts[-1] + n_symbols * np.arange(1, n_states))]
    terms = [
        sum(map(log_beta, np.split(flat + counts, cuts)))
        for counts in map(sum, product(*per_sequence))
        if not counts[flat == 0].any()
    ]
    return logsumexp(terms) - sum(map(log_beta, np.split(flat, cuts)))
