"""Two small computations behind statements of Hosino et al.: their Fig. 1, and monotone descent."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np

from vbhmm.emissions.emissions import Emissions
from vbhmm.inference.layout import Counts
from vbhmm.inference.trellis import Trellis
from vbhmm.models.hmm import HMM
from vbhmm.optimize.objective import Objective
from vbhmm.optimize.steps import em_step
from vbhmm.replication.plan.cells import seed_for
from vbhmm.search.edits import random_counts
from vbhmm.theory.information import fisher_information

TRUE_B, CROSSING_LENGTH = 0.4, 4
_EM_STEPS = 100


def crossing_model(b1: float, b2: float, a12: float) -> HMM:
    """The learner of Fig. 1: two states, the second absorbing, and two symbols."""
    return HMM([1, 0], [[1 - a12, a12], [0.0, 1.0]], [[b1, 1 - b1], [b2, 1 - b2]])


def crossing_rows() -> Iterator[dict[str, Any]]:
    """The KL divergence from the one-state truth, and the Fisher rank, on a grid of parameters."""
    patterns = crossing_model(TRUE_B, TRUE_B, 0).expected_counts(1, CROSSING_LENGTH)
    first_row, second_row, nothing = (
        np.array([[1.0, -1], [0, 0]]),
        np.array([[0.0, 0], [1, -1]]),
        np.zeros((2, 2)),
    )
    changes = [(nothing, first_row), (nothing, second_row), (-first_row, nothing)]
    directions = np.array([Counts(np.zeros(2), *change).flat() for change in changes])
    for b1, b2, a12 in product((0.3, TRUE_B, 0.5), np.arange(1, 20) / 20, np.arange(21) / 20):
        hmm = crossing_model(b1, b2, a12)
        model = Counts(hmm.start, hmm.transition, hmm.emission)
        eigenvalues = np.linalg.eigvalsh(fisher_information(model, directions, CROSSING_LENGTH))
        yield {
            "b1": b1,
            "b2": b2,
            "a12": a12,
            "on_unreached": b1 == TRUE_B and a12 == 0,
            "on_twins": b1 == b2 == TRUE_B,
            "kl": patterns.counts @ (np.log(patterns.counts) - hmm.log_prob(patterns)),
            "fisher_rank": (eigenvalues > 1e-12 * eigenvalues[-1]).sum(),
        }


def descent_rows(seed: int) -> Iterator[dict[str, Any]]:
    """F̄ + log p₀ after each step of plain VB-EM with four states, from random starts."""
    truth = HMM([1, 0], [[0.7, 0.3], [0.4, 0.6]], [[0.8, 0.15, 0.05], [0.1, 0.25, 0.65]])
    emissions = Emissions.of_symbols(truth.alphabet)
    for n, phi0 in product((10**2, 10**4, 10**8), (0.1, 4.0)):
        rng = np.random.default_rng(seed_for(seed, "descent", n, phi0))
        data = truth.sample_counts(n, 5, rng)
        prior = Counts(np.eye(4)[0], np.full((4, 4), phi0), np.ones((4, 3)))
        objective, pooled = Objective.plain(Trellis(data), emissions, prior), np.full(3, n)
        starts = [objective.pack(random_counts(emissions, pooled, 4, rng)) for _ in range(3)]
        points = objective.evaluate(np.array(starts))
        true_log_prob = data.counts @ truth.log_prob(data)
        for step in range(_EM_STEPS + 1):
            for start, value in enumerate(points.free_energy):
                yield {
                    "n": n,
                    "phi0": phi0,
                    "start": start,
                    "step": step,
                    "excess": value + true_log_prob,
                    "rounding": objective.rounding(value),
                }
            points = em_step(objective, points, stride=np.ones(len(starts))).points
