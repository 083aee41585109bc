"""BED and bedGraph, for genome browsers. Positions count from 0, and an end is not included."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from vbhmm.analysis.exports import ROWS, places, segments
from vbhmm.common import checks
from vbhmm.common.arrays import Floats, Ints
from vbhmm.data.readers import Reading
from vbhmm.data.sequences import Sequences
from vbhmm.learning.decoding import THOUSAND, Decoding
from vbhmm.plots.legends import state_colours

CHROMHMM_BIN = 200  # bases; ChromHMM's default, which its files do not record
Row = tuple[int, int, int, str]  # a sequence, a first step, a length, and the further fields


class Genome(NamedTuple):
    data: Sequences
    bin_size: int
    has_cells: bool  # a name is then a cell type and a chromosome, and each type gets a track

    @classmethod
    def of(cls, reading: Reading, bin_size: int | None) -> "Genome":
        has_cells = reading.format == "chromhmm"
        default = CHROMHMM_BIN if has_cells else 1
        size = checks.whole_number(
            "--bin-size", default if bin_size is None else bin_size, 1, 10**9
        )
        return cls(reading.data, size, has_cells)

    def _cell_and_chromosome(self, sequence: int) -> tuple[str, str]:
        name = str(self.data.names[sequence] if self.data.names else sequence)
        cell, _, chromosome = name.rpartition(" ") if self.has_cells else ("", "", name)
        return _word(cell), _word(chromosome)

    def lines(self, rows: Iterable[Row], title: str, settings: str) -> Iterator[str]:
        track = None
        for sequence, own in groupby(rows, key=lambda row: row[0]):
            cell, chromosome = self._cell_and_chromosome(sequence)
            if cell != track:
                track = cell
                name = f"vbhmm {title} {cell}".strip()
                yield f'track name="{name}" {settings}\n'
            for _, first, length, rest in own:
                start, end = first * self.bin_size, (first + length) * self.bin_size
                yield f"{chromosome}\t{start}\t{end}\t{rest}\n"


def _word(text: Any) -> str:
    return re.sub(r'[\s"]+', "_", str(text))


def bed(genome: Genome, decoded: Decoding, names: list[str]) -> Iterator[str]:
    """A line for each segment. Its score is its confidence in thousandths."""
    labels = [_word(f"state {name}" if name.isdigit() else name) for name in names]
    colours = [",".join(str(round(255 * c)) for c in rgb) for rgb in state_colours(len(names))]

    def rows() -> Iterator[Row]:
        for piece in segments(genome.data, decoded):
            for sequence, first, length, state, score in zip(
                *(c.tolist() for c in piece), strict=True
            ):
                thick = f"{first * genome.bin_size}\t{(first + length) * genome.bin_size}"
                fields = labels[state], round(THOUSAND * score), ".", thick, colours[state]
                yield sequence, first, length, "\t".join(map(str, fields))

    return genome.lines(rows(), "states", 'itemRgb="On"')


def bed_graph(genome: Genome, values: Iterable[tuple[slice, Floats]], title: str) -> Iterator[str]:
    """Probabilities to two decimals, with a line for each run of equal ones."""
    offsets = genome.data.offsets

    def rows() -> Iterator[Row]:
        for steps, probabilities in values:
            sequence, position = places(offsets, np.arange(steps.start, steps.stop))
            rounded: Ints = (100 * probabilities).round().astype(int)
            firsts = np.flatnonzero((np.diff(rounded, prepend=-1) != 0) | (position == 0))
            texts = (f"{value / 100:g}" for value in rounded[firsts].tolist())
            columns = sequence[firsts], position[firsts], np.diff(firsts, append=len(rounded))
            yield from zip(
                columns[0].tolist(), columns[1].tolist(), columns[2].tolist(), texts, strict=True
            )

    return genome.lines(rows(), title, "type=bedGraph viewLimits=0:1")


def confidence_graph(genome: Genome, decoded: Decoding) -> Iterator[str]:
    size = len(decoded.confidence)
    pieces = (slice(first, min(first + ROWS, size)) for first in range(0, size, ROWS))
    return bed_graph(genome, ((p, decoded.confidence[p] / THOUSAND) for p in pieces), "confidence")
