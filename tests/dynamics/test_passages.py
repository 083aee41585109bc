"""The weights between two visits, against scipy's exponential and Van Loan's integrals."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import expm

from vbhmm.common.arrays import log
from vbhmm.inference.exponentials import Exponentials
from vbhmm.inference.passages import Passages

RATES = {
    "full": np.random.default_rng(0).gamma(1, 1, (4, 4)),
    "with too few eigenvectors": np.eye(4, k=1),
    "round a circle": np.roll(np.eye(4), 1, axis=1),
    "stiff": np.array([[0, 300, 0, 1e-4], [200, 0, 1e-3, 0], [0, 1e-2, 0, 0.1], [0, 0, 0, 0]]),
    "still": np.zeros((4, 4)),
}
each_chain = pytest.mark.parametrize("name", RATES)
TIMES = np.array([0.0, 1e-7, 0.3, 1.0, 7.0, 150.0])


def generator(name):
    rates = RATES[name] * (1 - np.eye(4))
    return rates - np.diag(rates.sum(axis=1))


def ticks_of(rates, n_ticks=1000):
    size = len(rates)
    return log(np.vstack([np.full(size, 1 / size), np.eye(size) + rates / n_ticks]))[None, None]


@each_chain
def test_exponentials_are_scipy_s(name):
    both, which = np.array([generator(name), generator("full")]), np.arange(2).repeat(6)
    found = Exponentials(both, which, np.tile(TIMES, 2)).values
    assert_allclose(found, [expm(each * t) for each in both for t in TIMES], atol=1e-10)


def test_a_tiny_probability_keeps_its_digits():
    found = Exponentials(
        generator("with too few eigenvectors")[None], np.zeros(2, int), np.array([1e-6, 300])
    )
    assert_allclose(
        found.values[[0, 1], 0, [3, 2]], [1e-18 / 6, 300**2 / 2 * np.exp(-300)], rtol=1e-5
    )


@each_chain
def test_expected_moves_and_times_are_van_loan_s(name):
    rates, times = generator(name), TIMES[2:5]
    passages = Passages(np.zeros(3, int), 1000 * times, np.zeros(3))
    tables, back = passages.weighed(ticks_of(rates), np.arange(4))
    moves = np.exp(tables) * np.random.default_rng(0).random(tables.shape)
    wanted = np.zeros((4, 4))
    for time, made in zip(times, moves[0, :, 1:], strict=True):
        weights = np.divide(made, expm(rates * time), out=np.zeros((4, 4)), where=made > 0)
        wanted += expm(np.block([[rates.T, weights], [0 * rates, rates.T]]) * time)[:4, 4:]
    assert_allclose(
        back(moves)[0, 0, 1:], wanted * (rates + 1000 * np.eye(4)), rtol=1e-6, atol=1e-9
    )


def test_an_exact_ending_has_the_gradient_of_its_density():
    tables = ticks_of(generator("stiff") / 100)
    passages = Passages(np.zeros(2, int), np.array([700.0, 2500.0]), np.array([1000.0, 0.0]))
    found, back = passages.weighed(tables, np.arange(4))
    rates = generator("stiff") / 100
    assert_allclose(np.exp(found[0, 0, 1:4, 3]), expm(0.7 * rates)[:3, :3] @ rates[:3, 3])
    moves = np.isfinite(found) * np.random.default_rng(0).random(found.shape)
    for cell in np.argwhere(np.isfinite(tables)):
        nudge = np.zeros(tables.shape)
        nudge[tuple(cell)] = 1e-7
        up, down = (
            passages.weighed(tables + each, np.arange(4))[0][moves > 0] for each in (nudge, -nudge)
        )
        slope = (up - down) @ moves[moves > 0] / 2e-7
        assert back(moves)[tuple(cell)] == pytest.approx(slope, rel=1e-4, abs=1e-5)


def test_a_huge_gap_gives_the_long_run_and_few_unseen_moves():
    rates = generator("full")
    tables, back = Passages(np.zeros(1, int), np.array([1e15]), np.zeros(1)).weighed(
        ticks_of(rates), np.arange(4)
    )
    assert_allclose(np.exp(tables[0, 0, 1:]), expm(100 * rates), rtol=1e-9)
    assert (back(np.exp(tables) / 4)[0, 0, 1:] * (1 - np.eye(4))).sum() < 100
