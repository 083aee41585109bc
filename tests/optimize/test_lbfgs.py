"""Quasi-Newton steps, which the search takes only on large data, tried on small ones."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from vbhmm import HMM
from vbhmm.emissions.emissions import Emissions
from vbhmm.inference.layout import Counts
from vbhmm.inference.trellis import Trellis
from vbhmm.optimize import descent
from vbhmm.optimize.lbfgs import LBFGS
from vbhmm.optimize.objective import Objective
from vbhmm.optimize.steps import em_step, extrapolated_step


@pytest.fixture(scope="module")
def faint():
    """States that differ so little that EM crawls, and three starts near them."""
    truth = HMM([0.5, 0.5], [[0.8, 0.2], [0.3, 0.7]], [[0.5, 0.3, 0.2], [0.2, 0.3, 0.5]])
    prior = Counts(np.ones(2), np.ones((2, 2)), np.ones((2, 3)))
    objective = Objective.plain(
        Trellis(truth.expected_counts(1e6, 5)), Emissions.of_symbols(range(3)), prior
    )
    near = objective.pack(Counts(truth.start, truth.transition, truth.emission)) * 2e6
    return objective, near * np.random.default_rng(0).lognormal(0, 0.3, (3, objective.size))


def test_they_never_rise_and_reach_the_bottom_that_em_is_far_from(faint):
    objective, starts = faint
    points = by_em = objective.evaluate(starts)
    lbfgs, members = LBFGS(objective, 3), np.arange(3)
    for _ in range(40):
        before, (points, _) = points.free_energy, lbfgs.step(points, members)
        assert (points.free_energy <= before).all()
        for _ in range(3):
            by_em = em_step(objective, by_em, np.ones(3)).points
    by_newton = descent.finish(objective, objective.unpack(starts[0]), 100, 1e-6).free_energy
    assert_allclose(points.free_energy, by_newton, rtol=0, atol=1e-3)
    assert (by_em.free_energy > by_newton + 0.1).all()


def test_a_member_descends_as_it_would_alone(faint, monkeypatch):
    monkeypatch.setattr(descent, "_MANY_NODES", 1)
    objective, starts = faint
    together, alone = (
        descent.Descent(objective, each, extrapolated_step, 0.0, 99)
        for each in (starts, starts[2:])
    )
    together.running[1] = False
    together.advance(2)
    alone.advance(2)
    assert together._lbfgs is not None
    assert_allclose(together.points.counts[2], alone.points.counts[0], rtol=1e-6)
