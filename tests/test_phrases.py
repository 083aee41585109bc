"""The E-step as products of matrices, against enumeration and a stepwise pass."""

import numpy as np
import oracles
import pytest
from numpy.testing import assert_allclose

from vbhmm import Sequences
from vbhmm.emissions.symbols import Symbols
from vbhmm.inference import forward_backward
from vbhmm.inference.arithmetic import Underflow
from vbhmm.inference.layout import Counts
from vbhmm.inference.phrases import parse
from vbhmm.inference.products import count_by_phrase
from vbhmm.inference.trellis import Trellis
from vbhmm.inference.weights import Weights

TALLY = Symbols(range(3)).tally


def random_weights(rng, n_models):
    emission = rng.normal(size=(n_models, 3, 4))
    emission[..., -1] = 0
    return Weights(rng.normal(size=(n_models, 3)), rng.normal(size=(n_models, 3, 3)), emission)


def spells(rng, n_spells):
    return np.repeat(rng.integers(3, size=n_spells), rng.geometric(0.3, n_spells))


def phrases_of(data, most=10**4):
    return parse(data.codes, data.lengths, 4, most)


@pytest.mark.parametrize("seed", range(4))
def test_the_phrases_spell_the_data(seed):
    rng = np.random.default_rng(seed)
    rows = [spells(rng, n).tolist() for n in (1, 2, 40, 300)] + [[2]]
    phrases = phrases_of(Sequences(rows, alphabet=range(3)))
    spelled = [[0], [1], [2], [3], []]
    for each in phrases.rounds:
        spelled += [spelled[first] + spelled[second] for first, second in each.parts.T]
    ends = zip(phrases.whole, phrases.last_codes, strict=True)
    assert [[*spelled[whole], last] for whole, last in ends] == rows


def test_a_long_spell_takes_few_phrases_and_noise_too_many():
    assert phrases_of(Sequences([[0] * 4097])).size == 5 + 12
    assert phrases_of(Sequences(np.random.default_rng(0).integers(3, size=4097)), 100) is None


def test_counts_with_gaps_and_a_data_set_for_each_model_match_enumeration():
    rng = np.random.default_rng(0)
    rows = [[0], [None], [1, 1, 1, 1, 1], [2, None, 0, 2], [0, 1, 0, 1, None], [1, 2]]
    weights, seen = random_weights(rng, 2), rng.integers(0, 4, (2, len(rows))) / 2
    total, *counts = count_by_phrase(phrases_of(Sequences(rows)), weights, seen, TALLY)
    for model in range(2):
        logs = weights.start[model], weights.transition[model], weights.emission[model, :, :-1]
        each, means, _ = zip(
            *(oracles.count_moments(row, *logs, None) for row in rows), strict=True
        )
        assert_allclose(total[model], seen[model] @ each, rtol=1e-12)
        assert_allclose(Counts(*counts).flat()[model], seen[model] @ means, atol=1e-11)


@pytest.mark.parametrize("leaving", [0.0, -30.0, -600.0, -np.inf])
def test_a_long_sequence_matches_a_stepwise_pass_even_where_products_underflow(leaving):
    rng = np.random.default_rng(1)
    row, weights = spells(rng, 400), random_weights(rng, 1)
    weights.transition[0][~np.eye(3, dtype=bool)] += leaving
    trellis = Trellis(Sequences(row))
    assert bool(forward_backward._phrases_if_faster(trellis, weights)) == (leaving > -np.inf)
    if leaving < -100:
        with pytest.raises(Underflow):
            count_by_phrase(trellis.phrases, weights, trellis.counts, TALLY)
    else:
        count_by_phrase(trellis.phrases, weights, trellis.counts, TALLY)
    expected, states, moves = oracles.stepwise(row, *(part[0] for part in weights[:3]))
    total, counts = forward_backward.expected_counts(trellis, weights, trellis.counts, TALLY)
    assert_allclose(total, expected, rtol=1e-12)
    assert_allclose(counts.transition[0], moves, rtol=1e-8, atol=1e-12)
    assert_allclose(counts.emission[0], states.T @ np.eye(3)[row], rtol=1e-8, atol=1e-12)
