"""What the theory says of each cell's free energy. It sees the truth and priors, but no data."""

import numpy as np

from vbhmm.replication.plan.cells import Cell, CellBatch, seed_for
from vbhmm.replication.stored.npz import Arrays
from vbhmm.theory.lines import Lines


def lines_of(cell: Cell, length: int) -> Lines:
    return Lines(cell.sample.truth.probabilities(), cell.priors(), cell.K, length)


def predict_batch(batch: CellBatch) -> Arrays:
    """For each cell, `excess` and `is_pruned` along its ladder, and the two bounds on n*."""
    stored: Arrays = {}
    for cell in batch.cells:
        lines = lines_of(cell, cell.sample.T)
        excess, is_pruned = map(np.array, zip(*map(lines.at, cell.sample.n), strict=True))
        own = {"excess": excess, "is_pruned": is_pruned, "crossing": lines.crossing()}
        own["fading"] = lines.fading()
        stored |= {f"{cell.name}:{key}": value for key, value in own.items()}
    return stored


def predict_drifts(batch: CellBatch) -> Arrays:
    """For each cell, what noise gains on simulated data, as `Lines.noise_gains` gives it."""
    stored: Arrays = {}
    for cell in batch.cells:
        sample = cell.sample
        labels = sample.seed, "drift", sample.truth.name, sample.T
        seeds = [seed_for(*labels, each) for each in range(sample.replicates)]
        stored[cell.name] = lines_of(cell, sample.T).noise_gains(np.array(sample.n, float), seeds)
    return stored
