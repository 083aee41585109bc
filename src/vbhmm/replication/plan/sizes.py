"""The study of sizes: its truths, each with one learner that may choose any size up to a bound."""

from collections.abc import Iterable
from typing import Any

from vbhmm.replication.plan.cells import Cell, CellBatch, Sample, Truth

UNIFORM = 1.0  # the learner's φ₀ and ξ₀, and so the concentration of truths from its prior
_DATA_SETS_IN_JOB = 60  # about half a minute, at the sizes that exact Bayes can afford


def size_batches(
    study: dict[str, Any], truths: Iterable[tuple[Truth, int]], seed: int, search_seed: int | None
) -> dict[str, CellBatch]:
    """The jobs for these truths, each of which comes with its number of replicates."""
    packed: list[list[Cell]] = []
    room = 0
    for truth, replicates in truths:
        if room <= 0:
            packed, room = [*packed, []], _DATA_SETS_IN_JOB
        sample = Sample(
            truth, study["T"][0], "sampled", tuple(sorted(study["n"])), replicates, seed
        )
        packed[-1].append(Cell(sample, study["max_states"], UNIFORM, UNIFORM, search_seed))
        room -= len(sample.data_sets())
    return {str(number): CellBatch("", tuple(cells)) for number, cells in enumerate(packed)}
