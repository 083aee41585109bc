"""Fit the cells of an ensemble, several in a job. An array's name begins with its cell's."""

from vbhmm.replication.experiments.carrying import carried
from vbhmm.replication.experiments.fitting import fit_cell
from vbhmm.replication.experiments.sampling import draw
from vbhmm.replication.plan.cells import Cell, CellBatch
from vbhmm.replication.stored.npz import Arrays


def fit_batch(batch: CellBatch) -> Arrays:
    stored: Arrays = {}
    for cell in batch.cells:
        data = draw(cell.sample)
        own = fit_cell(cell, data)
        own = own | data if cell.sample.counts_kind == "sampled" else carried(cell, own, data)
        stored |= {f"{cell.name}:{key}": value for key, value in own.items()}
    return stored


def part_of(stored: Arrays, cell: Cell) -> Arrays:
    prefix = f"{cell.name}:"
    return {key.removeprefix(prefix): stored[key] for key in stored if key.startswith(prefix)}


def with_data(stored: Arrays, cell: Cell) -> Arrays:
    """A cell's fits and data. Expected counts are not stored, as the truth gives them."""
    own = part_of(stored, cell)
    return own if cell.sample.counts_kind == "sampled" else own | draw(cell.sample)
