"""FASTA, of nucleotides or of protein."""

import re
from collections.abc import Container

import numpy as np

from vbhmm.common.errors import InputError, warn
from vbhmm.data.long import check_sequences
from vbhmm.io.readers.records import Records, of_characters

SUFFIXES = {".fa", ".fasta", ".fas", ".fna", ".faa", ".ffn"}
_NOT_A_RESIDUE = re.compile(r"[^A-Za-z*.\-]")
# No nucleotide code uses these. They are a third of most proteins; a stray one proves nothing.
_ONLY_IN_PROTEIN, _LEAST_SHARE = set("EFILPQ"), 0.05
_SOME_BASES = "RYSWKMBDHV"  # each stands for two or three
_NOT_ONE_BASE, _NOT_ONE_AMINO_ACID = "-.NX" + _SOME_BASES, "-.BZJX"


def looks_like(text: str) -> bool:
    """A header line near the top, followed by one unbroken word."""
    top = "\n".join(text[:5000].strip().splitlines()[:6])
    return bool(re.search(r"^ *>.*\n\s*[A-Za-z*.\-]+ *$", top, re.M))


def records(text: str) -> Records:
    check_sequences(text.count("\n>"), "records")
    names: list[str] = []
    pieces: list[list[str]] = []
    began: list[int] = []
    for number, line in enumerate(map(str.strip, text.split("\n")), start=1):
        if line.startswith(">"):
            names.append((line[1:].split() or [str(len(names) + 1)])[0])
            pieces.append([])
            began.append(number)
        elif line and not line.startswith((";", "#")):
            residues = "".join(line.split())
            if not names:
                raise InputError(f"line {number}: text comes before the first '>' header")
            if wrong := _NOT_A_RESIDUE.search(residues):
                raise InputError(f"line {number}: {wrong[0]!r} cannot be part of a FASTA sequence")
            pieces[-1].append(residues.upper())
    for name, number, record in zip(names, began, pieces, strict=True):
        if not record:
            raise InputError(f"line {number}: the record {name!r} has no sequence")
    return of_characters(["".join(record) for record in pieces], names, "FASTA")


def vague_letters(found: Records, suffix: str, known: tuple[object, ...] | None) -> set[str]:
    """Alignment gaps and ambiguity codes. N is any base, but in a protein it is asparagine. A
    model's `known` symbols tell which this is."""
    if known is not None:
        is_protein = "N" in known and not _ONLY_IN_PROTEIN.isdisjoint(known)
    else:
        is_protein = suffix == ".faa" or _looks_like_protein(found)
        if is_protein and suffix != ".faa" and "N" in found.cells.factors[0]:
            warn("this looks like protein, so N is read as a symbol; --missing N makes it a gap")
    return set(_NOT_ONE_AMINO_ACID if is_protein else _NOT_ONE_BASE) & set(found.cells.factors[0])


def _looks_like_protein(found: Records) -> bool:
    def count(letters: Container[str]) -> int:
        is_one = np.array([letter in letters for letter in found.cells.factors[0]], dtype=bool)
        return int(is_one[found.cells.factors[1]].sum())

    is_telling = count(_ONLY_IN_PROTEIN) > _LEAST_SHARE * len(found.cells)
    return is_telling or count(_SOME_BASES) > count("ACGTU")
