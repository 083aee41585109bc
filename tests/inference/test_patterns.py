"""The kernel for a whole table of patterns, against a sum over every path."""

from functools import partial
from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose

from vbhmm import Sequences
from vbhmm.emissions.categorical import count_symbols, with_blank
from vbhmm.inference.covariance import count_covariance
from vbhmm.inference.forward_backward import expected_counts
from vbhmm.inference.layout import Layout
from vbhmm.inference.patterns import Patterns
from vbhmm.inference.scores import counts_by_sequence
from vbhmm.inference.trellis import Trellis
from vbhmm.inference.weights import Weights


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def uses_of_paths(layout, pattern):
    """(paths, D): how often each path takes each entry."""
    paths = list(product(range(layout.n_states), repeat=len(pattern)))
    uses = np.zeros((len(paths), layout.size))
    for own, path in zip(uses, paths, strict=True):
        start, transition, emission = layout.split(own)
        start[path[0]] = 1
        np.add.at(transition, (list(path[:-1]), list(path[1:])), 1)
        np.add.at(emission, (list(path), list(pattern)), 1)
    return uses


@pytest.mark.parametrize(("size", "width", "length"), [(2, 3, 1), (3, 2, 2), (1, 3, 3), (2, 3, 5)])
def test_weights_and_both_derivatives_are_sums_over_paths(rng, size, width, length):
    layout = Layout(size, width)
    models, factors = rng.random((2, layout.size)), rng.normal(size=(2, width**length))
    models[1, -1] = 0
    uses = np.array([uses_of_paths(layout, x) for x in product(range(width), repeat=length)])
    weights = (models[:, None, None] ** uses).prod(axis=-1)
    found = Patterns(layout.split(models), length)
    assert_allclose(found.weights, weights.sum(axis=-1))
    assert_allclose(found.slopes, np.einsum("bxy,xyd->bxd", weights, uses))
    assert_allclose(
        found.counts(factors).flat(), np.einsum("bx,bxy,xyd->bd", factors, weights, uses)
    )
    curvature = np.einsum("bx,bxy,xyd,xye->bde", factors, weights, uses, uses)
    assert_allclose(found.curvature(factors), curvature, atol=1e-12)


@pytest.mark.parametrize("kept", [81, 30])
@pytest.mark.parametrize("shift", [0, -200, 300], ids=["plain", "underflow", "overflow"])
def test_a_table_in_any_order_and_with_holes_gives_the_sums_over_paths(rng, kept, shift):
    layout = Layout(2, 3)
    rows = rng.permutation(list(product(range(3), repeat=4)))[:kept]
    trellis, seen = Trellis(Sequences(rows, alphabet=(0, 1, 2)), share=False), rng.random(kept)
    logs = -3 * rng.random(layout.size)
    uses = np.array([uses_of_paths(layout, row) for row in rows])
    total = np.exp(uses @ logs).sum(axis=1)
    shares = np.exp(uses @ logs) / total[:, None]
    means, log_total = np.einsum("xy,xyd->xd", shares, uses), np.log(total) + 4 * shift
    off = uses - means[:, None]

    logs[: layout.chain_size] += shift
    start, transition, emission = layout.split(logs[None])
    weights = Weights(start, transition, with_blank(emission))
    assert trellis.table
    log_weight, counts = expected_counts(trellis, weights, seen, partial(count_symbols, 3))
    assert_allclose(log_weight, seen @ log_total)
    assert_allclose(counts.flat()[0], seen @ means)
    covariance = np.einsum("x,xy,xyd,xye->de", seen, shares, off, off)
    assert_allclose(count_covariance(trellis, weights, seen)[0], covariance, atol=1e-10)
    each, by_sequence = counts_by_sequence(trellis, weights)
    assert_allclose(each[0], log_total)
    assert_allclose(by_sequence[0].T, means)


@pytest.mark.parametrize(
    "rows", [["aa", "ab", "b"], ["aa", "ab", ["b", None]], ["aa", "ab", "ab"], ["abababab"]]
)
def test_ragged_gapped_repeated_or_few_sequences_make_no_table(rows):
    assert Trellis(Sequences([list(row) for row in rows]), share=False).table is None
