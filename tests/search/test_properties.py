"""Property-based tests. conftest.py seeds them, so every run tries the same cases."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import oracles
import pytest
from attributes import assert_same_attributes
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal

from vbhmm import HMM, VBHMM, Sequences, load
from vbhmm.common.arrays import normalise
from vbhmm.emissions.categorical import count_symbols, with_blank
from vbhmm.emissions.emissions import Emissions
from vbhmm.inference.covariance import count_covariance
from vbhmm.inference.forward_backward import expected_counts, log_weights, marginals
from vbhmm.inference.layout import Counts
from vbhmm.inference.recursion import NoPath, viterbi
from vbhmm.inference.trellis import Trellis
from vbhmm.inference.weights import Weights
from vbhmm.search import divisions, edits
from vbhmm.search.settings import SPLITS

SMALL = st.integers(1, 3)
SEEDS = st.integers(0, 2**32).map(np.random.default_rng)


def rows_of(n_symbols):
    step = st.sampled_from([*range(n_symbols), None])
    return st.lists(st.lists(step, min_size=1, max_size=4), min_size=1, max_size=8)


@st.composite
def kernel_cases(draw):
    """Weights from mild to far beyond a float's range, some forbidden, and ragged data."""
    K, M, scale = draw(SMALL), draw(SMALL), draw(st.sampled_from([1, 30, 400]))
    entry = st.sampled_from([-np.inf, *np.linspace(-scale, scale, 11)][::-1])
    logs = [
        draw(arrays(float, shape, elements=entry, fill=st.nothing()))
        for shape in (K, (K, K), (K, M))
    ]
    logs.append(draw(st.none() | arrays(float, K, elements=entry)))
    rows = draw(rows_of(M))
    counts = draw(arrays(float, len(rows), elements=st.sampled_from([1, 0, 0.5, 7])))
    batch = [None if part is None else part[None] for part in logs]
    batch[2] = with_blank(batch[2])
    return logs, Weights(*batch), rows, counts


@settings(max_examples=150)
@given(kernel_cases())
def test_the_kernel_matches_enumeration(case):
    logs, weights, rows, counts = case
    n_states, n_symbols = logs[2].shape
    paths = [oracles.paths(row, *logs) for row in rows]
    each = np.array([np.logaddexp.reduce(weight) for _, weight in paths])
    data = Sequences(rows, counts * (each > -np.inf), range(n_symbols))
    trellis = Trellis(data)
    assert_allclose(log_weights(trellis, weights)[0, trellis.distinct_of], each, 1e-12, 1e-11)

    total, found = expected_counts(
        trellis, weights, trellis.counts, partial(count_symbols, n_symbols)
    )
    ours = total, found.flat(), count_covariance(trellis, weights, trellis.counts)
    moments = [
        [count * part for part in oracles.count_moments(row, *logs)]
        for row, count in zip(rows, data.counts, strict=True)
        if count
    ]
    for place, part in enumerate(ours):
        assert_allclose(part[0], sum(moment[place] for moment in moments), 1e-12, 1e-9)

    if np.isinf(each).any():
        with pytest.raises(NoPath) as raised:
            viterbi(data, weights)
        assert raised.value.sequence == np.argmin(each)
        return
    best, states = viterbi(data, weights), marginals(Trellis(data, share=False), weights)[0]
    for (every, weight), total, offset in zip(paths, each, data.offsets, strict=True):
        own = slice(offset, offset + every.shape[1])
        assert_allclose(weight[(every == best[own]).all(axis=1)], weight.max(), 1e-12, 1e-11)
        expected = np.tensordot(np.exp(weight - total), np.eye(n_states)[every], 1)
        assert_allclose(states[own], expected, atol=1e-10)


@st.composite
def counted_states(draw, least=0.0):
    """Counts from nothing to 10¹⁰, and one of their states."""
    K, M = draw(st.integers(1, 4)), draw(SMALL)
    entry = st.sampled_from([1.0, least, 0.01, 37.0, 1e4, 1e10])
    shapes = (K, (K, K), (K, M))
    counts = Counts(*(draw(arrays(float, s, elements=entry, fill=st.nothing())) for s in shapes))
    return counts, draw(st.integers(0, K - 1))


def assert_same(one, other):
    assert one.layout == other.layout
    assert_allclose(one.flat(), other.flat(), rtol=1e-12)


@given(counted_states(), st.sampled_from(list(SPLITS)), st.floats(1, 1e6), SEEDS)
def test_merging_undoes_any_split(case, kind, length, rng):
    counts, state = case
    before, emissions = (
        Counts(*map(np.copy, counts)),
        Emissions.of_symbols(range(counts.layout.width)),
    )
    twins = edits.split(emissions, counts, state, kind, length, rng)
    assert len(twins.start) == len(counts.start) + 1 and (twins.flat() >= 0).all()
    assert_same(edits.merge(twins, state, state + 1), before)
    assert_same(counts, before)


@given(counted_states(least=1e-3), st.data())
def test_equal_twins_a_hand_over_and_a_swap_change_no_probability(case, drawing):
    counts, state = case
    n_symbols = counts.layout.width
    fractions = drawing.draw(arrays(float, n_symbols, elements=st.floats(0.01, 0.99)))
    data = Sequences(drawing.draw(rows_of(n_symbols)), alphabet=range(n_symbols))
    expected = HMM(*map(normalise, counts)).log_prob(data)
    for moved in (
        edits.duplicate(counts, [state, state, 0]),
        edits.hand_over(counts, state, fractions),
        edits.swap(counts, 0, state),
    ):
        assert_allclose(HMM(*map(normalise, moved)).log_prob(data), expected, 1e-9, 1e-9)
        assert_allclose([part.sum() for part in moved], [part.sum() for part in counts])


@given(st.integers(1, 3), st.integers(1, 4), st.sampled_from([1.0, 1e-3]), SEEDS)
def test_every_division_of_the_symbols_is_listed_and_changes_no_probability(K, M, fraction, rng):
    counts = Counts(*(rng.uniform(1e8, 1e9, shape) for shape in (K, (K, K), (K, M))))
    data = Sequences(rng.integers(M, size=(5, 4)), alphabet=range(M))
    expected = HMM(*map(normalise, counts)).log_prob(data)
    grown = list(divisions.with_a_twin(counts, fraction, rng))
    for each in grown:
        assert_allclose(HMM(*map(normalise, each)).log_prob(data), expected, 1e-9, 1e-9)
    # For each state: a copy, and every way to part its symbols in two or to lend one of them.
    assert len(grown) == K * (2 ** (M - 1) if fraction == 1 else 1 + M)
    supports = {(each.emission > 0).tobytes() for each in grown}
    assert fraction < 1 or len(supports) == 1 + K * (2 ** (M - 1) - 1)


@given(counted_states())
def test_an_empty_state_is_never_active_and_leaves_no_trace(case):
    counts, size = case[0], len(case[0].start)
    padded = edits.pad(counts, size + 1)
    assert_array_equal(padded.active_states(), counts.active_states())
    assert_same(edits.prune(padded, size), counts)
    assert_same(edits.merge(padded, case[1], size), counts)


SCALARS = (
    st.text() | st.integers() | st.booleans() | st.floats(allow_nan=False, allow_infinity=False)
)
SYMBOLS = st.recursive(SCALARS, lambda inner: st.lists(inner, max_size=2).map(tuple), max_leaves=3)
PRIORS = st.floats(1e-3, 1e3)


@pytest.mark.slow
@settings(max_examples=30)
@given(
    st.lists(SYMBOLS, min_size=1, max_size=4, unique=True),
    st.fixed_dictionaries(
        {
            "n_states": st.integers(1, 2),
            "transition_prior": PRIORS,
            "emission_prior": PRIORS,
            "start": st.sampled_from(["learn", "first"]),
            "topology": st.sampled_from(["full", "left-to-right"]),
            "random_state": st.integers(0, 2**70),
        }
    ),
)
def test_a_saved_model_loads_as_it_was(alphabet, arguments):
    data = [alphabet * 2, [alphabet[0], None]]
    model = VBHMM(**arguments).fit(Sequences(data, alphabet=alphabet))
    with tempfile.TemporaryDirectory() as folder:
        model.save(Path(folder, "model.json"))
        loaded = load(folder)
    assert repr(loaded.alphabet_) == repr(tuple(alphabet))  # 1, 1.0 and True stay apart
    assert_same_attributes(loaded, model)
    assert_array_equal(loaded.log_prob(data), model.log_prob(data))
