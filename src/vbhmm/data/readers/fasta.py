"""FASTA, of nucleotides or of protein."""

import re

import numpy as np

from vbhmm.common.errors import InputError, warn
from vbhmm.data.readers.records import Records, check_sequences, of_characters

SUFFIXES = {".fa", ".fasta", ".fas", ".fna", ".faa", ".ffn"}
_NOT_A_RESIDUE = re.compile(r"[^A-Za-z*.\-]")
# No nucleotide code uses these. They are a third of most proteins; a stray one proves nothing.
_ONLY_IN_PROTEIN, _LEAST_SHARE = set("EFILPQ"), 0.05
_NOT_ONE_BASE, _NOT_ONE_AMINO_ACID = "-.RYSWKMBDHVX", "-.BZJX"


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


def default_gaps(found: Records, suffix: str, known: tuple[object, ...] | None) -> list[str]:
    """N is any base, but in a protein it is asparagine. A model's `known` symbols tell which."""
    if known is not None:
        return [] if "N" in known else ["N"]
    is_telling = np.array([letter in _ONLY_IN_PROTEIN for letter in found.spellings], dtype=bool)
    is_protein = suffix == ".faa" or is_telling[found.codes].sum() > _LEAST_SHARE * len(found.codes)
    if is_protein and suffix != ".faa" and "N" in found.spellings:
        warn("this looks like protein, so N is read as a symbol; --missing N makes it a gap")
    gaps = [] if is_protein else ["N"]
    vague = _NOT_ONE_AMINO_ACID if is_protein else _NOT_ONE_BASE
    if used := [letter for letter in vague if letter in found.spellings]:
        warn(
            f"alignment gaps and ambiguity codes ({' '.join(used)}) are read as symbols; "
            f"--missing={','.join([*gaps, *used])} makes them gaps"
        )
    return gaps
