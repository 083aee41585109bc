"""Truths that nobody picked: draw them, give each its learners, and pack the cells into jobs."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
from scipy.special import gammaincinv

from vbhmm.common.arrays import normalise
from vbhmm.dynamics.topology import TOPOLOGIES
from vbhmm.replication.plan.cells import Cell, CellBatch, PriorMatrix, Sample, Truth, seed_for

DEFAULTS = {
    "concentration": [1],
    "topology": "full",
    "spare_states": [1],
    "phi0": [],
    "xi0": [1],
    "counts_kind": ["expected"],
}
# Rough seconds on one core. They decide only how cells are packed, never a result.
_EACH_FIT, _EACH_PATTERN_AND_MOVE, _EACH_JOB = 0.05, 2e-5, 30


def draw_truth(
    seed: int, topology: str, concentration: float, K0: int, M: int, index: int
) -> Truth:
    """Every row is Dirichlet. Ensembles that ask for the same distribution share their truths."""
    name = f"{'' if topology == 'full' else 'ltr-'}dir{concentration:g}-{K0}x{M}-{index}"
    # Unlike numpy's Dirichlet, its uniform stream is the same in every version.
    uniform = np.random.default_rng(seed_for(seed, "truth", name)).random((K0, K0 + M))
    transition, emission = np.split(gammaincinv(concentration, uniform), [K0], axis=1)
    matrices = {"transition": transition * TOPOLOGIES[topology].allows(K0), "emission": emission}
    rounded = {  # so that another machine's last bits give the same truth
        key: [[f"{p:.9g}" for p in row] for row in normalise(matrix)]
        for key, matrix in matrices.items()
    }
    return Truth.from_spec({"name": name, "topology": topology} | rounded)


def truth_called(name: str, seed: int) -> Truth | None:
    """The drawn truth with this name, if an ensemble could have one."""
    parts = re.fullmatch(r"(ltr-)?dir(\d+(?:\.\d+)?)-([1-6])x(\d\d?)-(\d{1,9})", name)
    if not (parts and 0.1 <= float(parts[2]) <= 100 and 2 <= int(parts[4]) <= 20):
        return None
    K0, M, index = map(int, parts.groups()[2:])
    truth = draw_truth(seed, "left-to-right" if parts[1] else "full", float(parts[2]), K0, M, index)
    return truth if truth.name == name else None


@dataclass(frozen=True)
class Ensemble:
    name: str
    settings: dict[str, Any]
    seed: int
    search_seed: int | None
    priors: list[PriorMatrix | None]

    @property
    def learners(self) -> list[tuple[int, float, float, PriorMatrix | None]]:
        """Each (spare states, φ₀, ξ₀, matrix of priors) of the grid."""
        own = self.settings
        return list(product(own["spare_states"], own["phi0"], own["xi0"], self.priors))

    @cached_property
    def truths(self) -> dict[Truth, float]:
        """With the concentration of each. Asking for more truths adds them at the end."""
        own = self.settings
        drawn = product(range(own["truths"]), own["concentration"], own["K0"], own["M"])
        return {
            draw_truth(self.seed, own["topology"], concentration, K0, M, index): concentration
            for index, concentration, K0, M in drawn
        }

    def length(self, K0: int) -> int:
        """By default the shortest that is in the scope of both theorems."""
        return self.settings["T"][0] if "T" in self.settings else K0 + 2

    def cells(self) -> Iterator[Cell]:
        own, grid = self.settings, self.learners
        for truth, kind in product(self.truths, own["counts_kind"]):
            replicates = own["replicates"] if kind == "sampled" else 1
            ladder, length = tuple(sorted(own["n"])), self.length(truth.K0)
            sample = Sample(truth, length, kind, ladder, replicates, self.seed)
            lots = np.random.default_rng(seed_for(self.seed, "learners", truth.name))
            for place in sorted(np.argsort(lots.random(len(grid)))[: own.get("learners")]):
                spare, phi0, xi0, prior = grid[place]
                size = truth.K0 + spare
                yield Cell(sample, size, float(phi0), float(xi0), self.search_seed, prior)

    def batches(self) -> dict[str, CellBatch]:
        packed: list[list[Cell]] = []
        seconds = np.inf
        for cell in self.cells():
            if seconds >= _EACH_JOB:
                packed, seconds = [*packed, []], 0.0
            packed[-1].append(cell)
            sample = cell.sample
            each = _EACH_FIT + _EACH_PATTERN_AND_MOVE * sample.truth.M**sample.T * cell.K**2
            seconds += each * len(sample.data_sets())
        return {
            f"{self.name}_{k}": CellBatch(self.name, tuple(each)) for k, each in enumerate(packed)
        }
