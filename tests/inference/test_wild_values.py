"""A wild value changes no other step, beyond what the model implies."""

from fractions import Fraction
from itertools import pairwise, product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from vbhmm import VBHMM, Sequences
from vbhmm.common.arrays import log
from vbhmm.inference import trellis as trellis_module
from vbhmm.inference.forward_backward import (
    by_outcome,
    expected_counts,
    last_states,
    log_filtered,
    log_weights,
    marginals,
)
from vbhmm.inference.recursion import viterbi
from vbhmm.inference.trellis import Trellis
from vbhmm.inference.weights import Weights
from vbhmm.posterior.averaging import _paths

SIZE, LENGTH = 4, 5
STEPS = Sequences([list(range(LENGTH))])  # each is an outcome of its own
ALLOWED = {
    "full": np.ones((SIZE, SIZE)),
    "left-to-right": np.eye(SIZE) + np.eye(SIZE, k=1),
    "clusters": np.kron(np.eye(2), np.ones((2, 2))),
}


@pytest.fixture(params=["numpy", "compiled"])
def kernel(request, monkeypatch):
    longest = LENGTH * (request.param == "numpy")
    monkeypatch.setattr(trellis_module, "_longest_in_lanes", lambda _: longest)


def chain(rng, shape, sizes):
    """Return weights with a wild step of each size, at which two states may be equally bad."""
    start = np.eye(SIZE)[0] if shape == "left-to-right" else rng.dirichlet(np.ones(SIZE))
    transition = ALLOWED[shape] * rng.uniform(0.1, 1, (SIZE, SIZE))
    emission = rng.normal(size=(SIZE, LENGTH + 1))
    for step, size in zip(rng.permutation(LENGTH), sizes, strict=False):
        emission[:, step] = -size * rng.choice(rng.uniform(1, 2, 2 * SIZE), SIZE)
    return Weights(log(start)[None], log(transition)[None], emission[None])


def enumerated(weights, length=LENGTH):
    """Return all paths, their probabilities and the log of their sum, from exact sums."""
    start, transition, emission = (part[0] for part in weights[:3])
    scores = {}
    for path in product(range(SIZE), repeat=length):
        terms = [start[path[0]], *(transition[move] for move in pairwise(path))]
        if -np.inf not in (terms := [*terms, *emission[path, range(length)]]):
            scores[path] = sum(map(Fraction, terms))
    best = max(scores.values())
    shares = np.exp([float(score - best) for score in scores.values()])
    return np.array(list(scores)), shares / shares.sum(), float(best) + np.log(shares.sum())


def by_step(paths, shares):
    return np.einsum("p,ptk->tk", shares, np.eye(SIZE)[paths])


@pytest.mark.usefixtures("kernel")
@pytest.mark.parametrize("size", [1e7, 2e18, 5e73])
@pytest.mark.parametrize("shape", ALLOWED)
def test_every_kernel_agrees_with_exact_sums_over_all_paths(shape, size):
    rng, trellis = np.random.default_rng(0), Trellis(STEPS, share=False)
    for _ in range(2 if shape == "full" else 8):
        paths, shares, total = enumerated(weights := chain(rng, shape, [size]))
        smoothed = by_step(paths, shares)
        assert_array_equal(viterbi(STEPS, weights), paths[shares.argmax()])
        assert_allclose(marginals(trellis, weights)[0], smoothed, atol=1e-9)
        assert_allclose(last_states(trellis, weights)[0, 0], smoothed[-1], atol=1e-9)
        assert_allclose(log_weights(trellis, weights)[0, 0], total, rtol=1e-12)
        visits = expected_counts(trellis, weights, np.ones(1), by_outcome)[1].emission[0]
        assert_allclose(visits.T[:LENGTH], smoothed, atol=1e-9)
        filtered = [by_step(*enumerated(weights, n)[:2])[-1] for n in range(1, LENGTH)]
        assert_allclose(np.exp(log_filtered(trellis, weights)[0, :-1]), filtered, atol=1e-9)
        drawn = _paths(STEPS, trellis, weights, 0)
        assert_allclose(np.eye(SIZE)[drawn].mean(axis=0), smoothed, atol=2 / np.sqrt(len(drawn)))


@pytest.mark.usefixtures("kernel")
@pytest.mark.parametrize("sizes", [[2e18], [2e18, 2e18], [5e73, 2e18, 1e7]], ids=str)
@pytest.mark.parametrize("shape", ["left-to-right", "clusters"])
def test_a_wild_value_may_favour_a_state_that_later_steps_rule_out(shape, sizes):
    rng = np.random.default_rng(1)
    for _ in range(12):
        weights = chain(rng, shape, sizes)
        weights.emission[0, 2:, LENGTH - 1] = -np.inf  # as by a known state
        paths, shares, _ = enumerated(weights)
        assert_array_equal(viterbi(STEPS, weights), paths[shares.argmax()])
        found = marginals(Trellis(STEPS, share=False), weights)[0]
        assert_allclose(found, by_step(paths, shares), atol=1e-9)


def test_viterbi_with_states_in_vectors_is_as_with_a_known_state():
    rng = np.random.default_rng(2)
    weights = Weights(*(rng.normal(size=(1, *shape)) for shape in ([16], [16, 16], [16, 101])))
    data, known = Sequences([list(range(100))]), weights.emission.copy()
    weights.emission[0, :, 30] = -5e73 * np.arange(1, 17)
    known[0, 1:, 30] = -np.inf
    assert_array_equal(viterbi(data, weights), viterbi(data, weights._replace(emission=known)))


@pytest.fixture(scope="module")
def blocks():
    values = 6 * (np.arange(600) // 10 % 2) + np.random.default_rng(0).normal(size=600)
    return VBHMM(2).fit(values), values


@pytest.mark.parametrize("place", [0, 35, 290, 599])
@pytest.mark.parametrize("code", [2147483647, 9.97e36, -1e30])
def test_a_code_for_a_missing_value_changes_no_other_step(blocks, code, place):
    (model, values), others = blocks, np.arange(600) != place
    wild = np.where(others, values, code)
    assert_array_equal(model.decode(wild)[0][others], model.decode(values)[0][others])
    # It says no more than that its own step is in the wider state, and so does a milder value.
    mild = np.where(others, values, np.sign(code) * 1e5)
    for filtered in (False, True):
        found, wanted = (model.state_probabilities(x, filtered=filtered) for x in (wild, mild))
        assert_allclose(found, wanted, atol=1e-12)
    online = model.filter()
    assert_allclose(
        np.vstack([online.update(part) for part in np.split(wild, [36])]), wanted, atol=1e-12
    )
