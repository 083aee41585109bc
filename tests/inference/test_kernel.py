from functools import partial
from itertools import product

import numpy as np
import oracles
import pytest
from numpy.testing import assert_allclose

from vbhmm import Sequences
from vbhmm.emissions.categorical import count_symbols
from vbhmm.inference import forward_backward, memory
from vbhmm.inference import trellis as trellis_module
from vbhmm.inference.covariance import count_covariance
from vbhmm.inference.recursion import recursed, viterbi
from vbhmm.inference.trellis import Trellis
from vbhmm.inference.weights import Weights


@pytest.fixture(params=["numpy", "compiled", "compiled, a few steps at a time"])
def kernel(request, monkeypatch):
    longest = 10**6 if request.param == "numpy" else 0
    monkeypatch.setattr(trellis_module, "_longest_in_lanes", lambda _: longest)
    if "few steps" in request.param:
        monkeypatch.setattr(memory, "HELD_FLOATS", 9)


def log_weights(data, weights):
    trellis = Trellis(data)
    return forward_backward.log_weights(trellis, weights)[:, trellis.distinct_of]


def expected_counts(trellis, weights, seen=None):
    seen = trellis.counts if seen is None else seen
    count = partial(count_symbols, trellis.n_outcomes)
    return forward_backward.expected_counts(trellis, weights, seen, count)


def marginals(data, weights):
    return forward_backward.marginals(Trellis(data, share=False), weights)


def random_weights(rng, n_models, n_states, n_symbols, spread, with_end=False):
    def draw(*shape):
        return rng.uniform(-spread, spread, (n_models, *shape))

    emission = draw(n_states, n_symbols + 1)
    emission[..., -1] = 0
    transition = draw(n_states, n_states)
    transition[(rng.random(transition.shape) < 0.25) & ~np.eye(n_states, dtype=bool)] = -np.inf
    return Weights(draw(n_states), transition, emission, draw(n_states) if with_end else None)


def one_model(weights, index):
    end = None if weights.end is None else weights.end[index]
    return weights.start[index], weights.transition[index], weights.emission[index, :, :-1], end


def ragged(rng, n_symbols, n_sequences):
    labels = [*range(n_symbols)] * 3 + [None]
    rows = [
        [labels[i] for i in rng.integers(len(labels), size=rng.integers(1, 6))]
        for _ in range(n_sequences)
    ]
    return rows, Sequences(
        rows, counts=rng.integers(0, 4, n_sequences) / 2, alphabet=range(n_symbols)
    )


@pytest.mark.slow
@pytest.mark.parametrize("spread", [1, 30, 400])
@pytest.mark.parametrize("seed", range(8))
def test_every_result_matches_enumeration(kernel, seed, spread):
    rng = np.random.default_rng(seed)
    n_states, n_symbols = rng.integers(1, 4), rng.integers(1, 4)
    rows, data = ragged(rng, n_symbols, 40 if seed % 2 else 4)
    weights = random_weights(rng, 2, n_states, n_symbols, spread, with_end=seed % 3 == 0)
    total, counts = expected_counts(Trellis(data), weights)
    covariance = count_covariance(Trellis(data), weights, Trellis(data).counts)
    for model in range(2):
        moments = [oracles.count_moments(row, *one_model(weights, model)) for row in rows]
        each, means, covariances = map(np.array, zip(*moments, strict=True))
        assert_allclose(log_weights(data, weights)[model], each, rtol=1e-12, atol=1e-12)
        assert_allclose(total[model], data.counts @ each, rtol=1e-12, atol=1e-11)
        assert_allclose(counts.flat()[model], data.counts @ means, atol=1e-10)
        assert_allclose(covariance[model], np.tensordot(data.counts, covariances, 1), atol=1e-10)

    found, states = viterbi(data, weights), marginals(data, weights)[0]
    for row, offset in zip(rows, data.offsets, strict=True):
        every, weight = oracles.paths(row, *one_model(weights, 0))
        ours = (every == found[offset : offset + len(row)]).all(axis=1)
        assert_allclose(weight[ours], weight.max(), rtol=1e-12)
        posterior = np.exp(weight - np.logaddexp.reduce(weight))
        expected = np.tensordot(posterior, np.eye(n_states)[every], 1)
        assert_allclose(states[offset : offset + len(row)], expected, atol=1e-10)


with np.errstate(divide="ignore"):
    TRANSITIONS = {
        "mixing": np.log([[0.5, 0.3, 0.2], [0.2, 0.5, 0.3], [0.3, 0.3, 0.4]]),
        "sticky": np.log(np.eye(3) * 0.9997 + 0.0001),
        "never forgets": np.log(np.eye(3)),
        "cyclic": np.log(np.roll(np.eye(3), 1, axis=1)),
        "left-to-right": np.log([[0.99, 0.01, 0], [0, 0.99, 0.01], [0, 0, 1]]),
    }


@pytest.mark.parametrize("name", TRANSITIONS)
def test_long_sequences_match_a_stepwise_pass(kernel, name):
    rng = np.random.default_rng(0)
    emission = np.log([[0.9, 0.1, 1], [0.1, 0.9, 1], [0.4, 0.6, 1]])
    start = np.log([0.5, 0.3, 0.2])
    # Each stretch favours another state by far more than a float can hold.
    stretches = np.repeat([0, 1, 0], [500, 1500, 700])
    rows = [stretches, rng.integers(2, size=7), rng.integers(2, size=1031), stretches[::-1]]
    data = Sequences(rows, counts=[1, 2, 0.5, 3])
    weights = Weights(start[None], TRANSITIONS[name][None], emission[None])

    each, states, moves = zip(
        *(oracles.stepwise(row, start, TRANSITIONS[name], emission) for row in rows), strict=True
    )
    total, counts = expected_counts(Trellis(data), weights)
    assert_allclose(log_weights(data, weights)[0], each, rtol=1e-12)
    assert_allclose(total[0], data.counts @ each, rtol=1e-12)
    assert_allclose(marginals(data, weights)[0], np.concatenate(states), atol=1e-9)
    assert_allclose(counts.transition[0], np.tensordot(data.counts, moves, 1), rtol=1e-9, atol=1e-9)
    assert_allclose(counts.start[0], data.counts @ [part[0] for part in states], atol=1e-9)
    path = viterbi(data, weights)[: len(stretches)]
    best = start + emission[:, stretches[0]]
    for symbol in stretches[1:]:
        best = (best[:, None] + TRANSITIONS[name]).max(axis=0) + emission[:, symbol]
    ours = (
        start[path[0]]
        + TRANSITIONS[name][path[:-1], path[1:]].sum()
        + emission[path, stretches].sum()
    )
    assert_allclose(ours, best.max(), rtol=1e-12)


def test_an_impossible_long_sequence_leaves_its_neighbours_alone(kernel):
    weights = Weights(np.zeros((1, 1)), np.zeros((1, 1, 1)), np.array([[[-1.0, -np.inf, 0]]]))
    data = Sequences([[0] * 900, [0] * 400 + [1] + [0] * 400, [0] * 700])
    assert_allclose(log_weights(data, weights)[0], [-900, -np.inf, -700])


def test_small_blocks_and_batches_change_nothing(monkeypatch):
    rng = np.random.default_rng(1)
    rows = [rng.integers(3, size=length) for length in [*rng.integers(1, 9, 60), 700, 900]]
    data, weights = Sequences(rows), random_weights(rng, 5, 3, 3, 2, with_end=True)
    total, counts = expected_counts(Trellis(data), weights)
    monkeypatch.setattr(trellis_module, "_BLOCK_LANES", 7)
    monkeypatch.setattr(memory, "STORED_FLOATS", 1)
    split_total, split_counts = expected_counts(Trellis(data), weights)
    assert_allclose(split_total, total, rtol=1e-12)
    assert_allclose(split_counts.flat(), counts.flat(), rtol=1e-10)


def test_each_model_of_a_batch_can_have_a_data_set_of_its_own(kernel, monkeypatch):
    rng = np.random.default_rng(4)
    trellis, weights = Trellis(ragged(rng, 2, 30)[1]), random_weights(rng, 3, 2, 2, 1)
    seen = rng.random((3, len(trellis.counts)))
    monkeypatch.setattr(memory, "STORED_FLOATS", 1)
    counts, covariance = (
        expected_counts(trellis, weights, seen)[1],
        count_covariance(trellis, weights, seen),
    )
    for model, own in enumerate(seen):
        assert_allclose(
            counts.flat()[model], expected_counts(trellis, weights, own)[1].flat()[model]
        )
        assert_allclose(covariance[model], count_covariance(trellis, weights, own)[model])


def test_one_long_sequence_among_short_ones_costs_no_padding():
    rng = np.random.default_rng(2)
    data = Sequences([rng.integers(9, size=length) for length in [50_000] + [8] * 500])
    assert Trellis(data).n_nodes <= len(data.codes)


@pytest.mark.parametrize("spread", [1, 60, 400])
def test_the_two_kernels_agree_alone_and_together(monkeypatch, spread):
    rng = np.random.default_rng(spread)
    data = Sequences([rng.integers(4, size=n) for n in [*rng.integers(1, 20, 40), 300, 90]])
    weights, found = random_weights(rng, 3, 5, 4, spread, with_end=True), []
    for longest in (10**6, 40, 0):
        monkeypatch.setattr(trellis_module, "_longest_in_lanes", lambda _, own=longest: own)
        trellis = Trellis(data, share=False)
        total, counts = expected_counts(trellis, weights)
        stepwise = forward_backward.log_filtered, forward_backward.last_states
        found.append(
            [total, *counts, marginals(data, weights), *(f(trellis, weights) for f in stepwise)]
        )
    for reference, *others in zip(*found, strict=True):
        for other in others:
            assert_allclose(other, reference, rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("spread", [1, 400])
def test_transitions_may_differ_at_each_step(spread):
    rng, row = np.random.default_rng(0), [0, 1, 1, 0, 1]
    data, weights = Sequences([[1, 0], row]), random_weights(rng, 1, 3, 2, spread)
    tables, table_of = rng.uniform(-spread, spread, (3, 4, 3)), np.array([0, 1, 2, 0, 1, 1, 2])
    weights = Weights.of_tables(tables[None], table_of, weights.emission)
    paths = np.array(list(product(range(3), repeat=5)))
    used = table_of[2:], np.pad(paths + 1, ((0, 0), (1, 0)))[:, :-1], paths
    each = (tables[used] + weights.emission[0][paths, row]).sum(axis=1)
    total, expected = np.logaddexp.reduce(each), np.zeros(tables.shape)
    np.add.at(expected, used, np.exp(each - total)[:, None])
    found = recursed(Trellis.under(weights, data), weights, np.array([0.0, 1.0]))
    assert_allclose(found.log_weights[0, 1], total)
    assert_allclose(found.start[0], expected[:, 0], atol=1e-12)
    assert_allclose(found.moves[0], expected[:, 1:], atol=1e-12)
    assert viterbi(data, weights)[2:].tolist() == paths[each.argmax()].tolist()


def stepwise_best_path(row, start, transition, emission, end):
    scores, pointers = start + emission[:, row[0]], []
    for symbol in row[1:]:
        arrivals = scores[:, None] + transition
        pointers.append(arrivals.argmax(axis=0))
        scores = arrivals.max(axis=0) + emission[:, symbol]
    path = [(scores + end).argmax()]
    for pointer in reversed(pointers):
        path.append(pointer[path[-1]])
    return path[::-1]


@pytest.mark.parametrize("held", [15, 2**24])
@pytest.mark.parametrize("name", TRANSITIONS)
def test_best_paths_match_a_stepwise_pass_in_any_room(monkeypatch, name, held):
    rng = np.random.default_rng(1)
    # Whole numbers add up exactly, so ties are real and must go to the lower state.
    start, end, emission = (rng.integers(-3, 3, shape) * 1.0 for shape in (3, 3, (3, 5)))
    logs = start, np.round(TRANSITIONS[name] * 4), emission, end
    rows = [rng.integers(4, size=length) for length in (1, 7, 900, 30, 531, 2, 30)]
    monkeypatch.setattr(memory, "HELD_FLOATS", held)
    found = viterbi(Sequences(rows), Weights(*(part[None] for part in logs)))
    assert found.tolist() == [state for row in rows for state in stepwise_best_path(row, *logs)]


def test_a_pass_that_may_prune_loses_only_paths_that_lie_far_behind():
    """Both states last for ever. The second falls 100 nats behind with each a, and gains with b."""
    never = np.where(np.eye(2), 0.0, -np.inf)
    emission = np.array([[0.0, -100.0, 0.0], [-100.0, 0.0, 0.0]])
    weights = Weights(np.zeros((1, 2)), never[None], emission[None], may_prune=True)
    rows = [[0] * n + [1] * (n + 1) for n in (3, 10)]
    assert_allclose(log_weights(Sequences(rows), weights), [[-300, -1100]])
    assert_allclose(
        log_weights(Sequences(rows), weights._replace(may_prune=False)), [[-300, -1000]]
    )
