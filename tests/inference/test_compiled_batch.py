"""The kernel that takes several models at once, against enumeration and the other kernels."""

from functools import partial

import numba
import numpy as np
import oracles
import pytest
from numpy.testing import assert_allclose

from vbhmm import Sequences
from vbhmm.common.threads import ONE_THREAD, threads_for
from vbhmm.emissions.categorical import count_symbols
from vbhmm.inference import memory, simd
from vbhmm.inference.forward_backward import _suits_batch, expected_counts
from vbhmm.inference.layout import Counts
from vbhmm.inference.recursion import counted_in_batch
from vbhmm.inference.trellis import Trellis
from vbhmm.inference.weights import Weights


def random_logs(rng, n_models, size, width, lowest=-3):
    shapes = (size,), (size, size), (size, width)
    return Counts(*(rng.uniform(lowest, 0, (n_models, *shape)) for shape in shapes))


@pytest.mark.parametrize("size", [1, 3, 5])
def test_it_matches_enumeration(size):
    rows, counts = [[0, 2, None, 1], [1], [2, 2, 0]], [2, 0.5, 3]
    logs = random_logs(np.random.default_rng(size), 6, size, 4)
    logs.emission[..., -1] = 0
    trellis = Trellis(Sequences(rows, counts))
    total, found = counted_in_batch(trellis, logs, None, trellis.counts, ONE_THREAD)
    flat = found._replace(emission=found.emission[..., :-1]).flat()
    for model, (start, transition, emission) in enumerate(zip(*logs, strict=True)):
        each = [oracles.count_moments(row, start, transition, emission[:, :-1]) for row in rows]
        assert_allclose(total[model], np.dot(counts, [own[0] for own in each]), rtol=1e-12)
        assert_allclose(flat[model], np.dot(counts, [own[1] for own in each]), atol=1e-8)


@pytest.mark.parametrize("room", [memory.BATCH_FLOATS, 500, 1])
@pytest.mark.parametrize("lowest", [-3, -199])
@pytest.mark.parametrize(("n_models", "size"), [(1, 2), (5, 4), (3, 9)])
def test_it_matches_the_other_kernels_at_the_edge_of_its_range(
    n_models, size, lowest, room, monkeypatch
):
    monkeypatch.setattr(memory, "BATCH_FLOATS", room)
    rng = np.random.default_rng(size)
    trellis = Trellis(Sequences([rng.integers(6, size=n).tolist() for n in (700, 1, 40)]))
    logs, features = random_logs(rng, n_models, size, 3, lowest), rng.normal(0, 30, (7, 3))
    seen, table = rng.random((n_models, 3)), logs.emission @ features.T
    assert _suits_batch(trellis, *logs[:2], has_features=True)
    weights = Weights(logs.start, logs.transition, table)
    total, counts = expected_counts(trellis, weights, seen, partial(count_symbols, 7))
    for given, own, emission in (
        (logs, features, counts.emission @ features),
        (logs._replace(emission=table), None, counts.emission),
    ):
        ours, found = counted_in_batch(trellis, given, own, seen, ONE_THREAD)
        assert_allclose(ours, total, rtol=1e-12)
        assert_allclose(found.flat(), counts._replace(emission=emission).flat(), 1e-8, 1e-7)


def test_it_declines_a_forbidden_move_and_marks_an_impossible_outcome():
    trellis, logs = Trellis(Sequences([0, 1] * 20)), random_logs(np.random.default_rng(0), 2, 2, 3)
    logs.emission[1, :, 0] = -np.inf
    total, _ = counted_in_batch(trellis, logs, None, trellis.counts, ONE_THREAD)
    assert np.isfinite(total).tolist() == [True, False]
    logs.transition[0, 0, 1] = -np.inf
    assert not _suits_batch(trellis, *logs[:2], has_features=False)


def test_its_exponential_is_right_to_rounding():
    @numba.njit
    def in_place(values):
        for row in range(len(values)):
            simd.store(values, (row, 0), simd.exp(simd.load(values, (row, 0))))

    x = np.random.default_rng(0).uniform(-700, 700, (1000, simd.STATES, simd.MODELS))
    in_place(found := x.copy())
    assert_allclose(found, np.exp(x), rtol=1e-15)


def test_many_short_sequences_give_the_counts_of_numpy_in_any_number_of_threads():
    rng = np.random.default_rng(0)
    trellis = Trellis(Sequences(rng.integers(9, size=(3000, 30))))
    logs = random_logs(rng, 3, 3, 10)
    assert len(trellis.shares) == 4 and not trellis.is_few
    assert _suits_batch(trellis, *logs[:2], has_features=False)
    weights = Weights(logs.start, logs.transition, logs.emission)
    total, counts = expected_counts(trellis, weights, trellis.counts, partial(count_symbols, 10))
    ours, found = counted_in_batch(trellis, logs, None, trellis.counts, ONE_THREAD)
    assert_allclose(ours, total, rtol=1e-12)
    assert_allclose(found.flat(), counts.flat(), 1e-8, 1e-7)
    with threads_for(3, True, 3) as threads:
        again, same = counted_in_batch(trellis, logs, None, trellis.counts, threads)
    assert np.array_equal(again, ours) and np.array_equal(same.flat(), found.flat())
