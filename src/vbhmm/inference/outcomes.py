"""The distinct observations of some data, which are all that the kernels see of them.

The U distinct observations are the *outcomes*, numbered from 0 to U − 1. Each has a value in every
channel, with the inputs of any regression and any known state. Number U is the *blank*: a step at
which nothing was observed or is known. Plain symbols are their own outcomes.
"""

from dataclasses import dataclass, replace

import numpy as np

from vbhmm.common import numbering
from vbhmm.common.arrays import Floats, Ints
from vbhmm.data.columns import UNKNOWN, Column
from vbhmm.data.sequences import Sequences


@dataclass(frozen=True, eq=False)
class Outcomes:
    """The outcome of each step, and what each outcome but the blank consists of."""

    codes: Ints
    columns: tuple[Column, ...]
    inputs: Floats | None = None
    known: Ints | None = None

    def __len__(self) -> int:
        return len(self.columns[0].values)

    @property
    def are_symbols(self) -> bool:
        """Whether the codes are the positions in an alphabet."""
        return self.known is None and not self.columns[0].name

    def with_blank(self) -> "Outcomes":
        """Return them with the blank as a last outcome, so that every code has a row."""
        return Outcomes(
            self.codes,
            tuple(each.with_blank() for each in self.columns),
            None if self.inputs is None else np.pad(self.inputs, ((0, 1), (0, 0))),
            None if self.known is None else np.append(self.known, UNKNOWN),
        )

    def seen(self, weights: Floats | None = None) -> Floats:
        """Return how often each outcome occurs, if the steps have these weights."""
        return np.bincount(self.codes, weights, len(self) + 1)[:-1].astype(float)

    def forbid_other_states(self, log_weights: Floats, known_as: Ints | None = None) -> None:
        """Give −inf to each outcome in all states but its known one, in these (..., K, U + 1).

        Row k matches the known state `known_as[k]`, and by default k.
        """
        if self.known is not None:
            known = np.append(self.known, UNKNOWN)
            states = np.arange(log_weights.shape[-2]) if known_as is None else known_as
            log_weights[..., (known != UNKNOWN) & (known != states[:, None])] = -np.inf


def outcomes_of(data: Sequences) -> Outcomes:
    """Return the outcomes, which are found once for all copies of these steps."""
    plain: Outcomes | None = data.memo.get("outcomes")
    if plain is None:
        plain = data.memo["outcomes"] = _observed(data)
    if (known := data.known) is None:
        return plain
    if data.memo.get("known") is not known:
        data.memo.update(known=known, with_known=_with_known(plain, known))
    with_known: Outcomes = data.memo["with_known"]
    return with_known


def with_same_outcomes(data: Sequences, steps: slice) -> Sequences:
    """Return these steps as one sequence, in which all outcomes of the data keep their numbers."""
    plain, found = outcomes_of(data.replace(known=None)), outcomes_of(data)
    part = data.take(steps, np.array([len(codes := found.codes[steps])]))
    part.memo = {"outcomes": replace(plain, codes=plain.codes[steps])}
    part.memo.update(known=part.known, with_known=replace(found, codes=codes))
    return part


def _observed(data: Sequences) -> Outcomes:
    if not data.channels:
        (symbols,) = data.columns
        each_once = symbols._replace(values=np.arange(len(symbols.alphabet)))
        return Outcomes(symbols.values, (each_once,))
    inputs = () if data.inputs is None else data.inputs.T
    parts = [*(each.values for each in data.columns), *inputs]
    codes, firsts = numbering.numbered(parts, data.is_blank)
    return _of_rows(codes, data, slice(None) if len(firsts) == len(codes) else firsts)


def _with_known(plain: Outcomes, known: Ints) -> Outcomes:
    is_blank = (plain.codes == len(plain)) & (known == UNKNOWN)
    codes, firsts = numbering.numbered([plain.codes, known - UNKNOWN], is_blank)
    return replace(_of_rows(codes, plain.with_blank(), plain.codes[firsts]), known=known[firsts])


def _of_rows(codes: Ints, source: Sequences | Outcomes, rows: Ints | slice) -> Outcomes:
    """Return the outcomes that are these rows of some steps, or of other outcomes."""
    columns = (each.take(rows) for each in source.columns)
    wide = (c._replace(values=c.values.astype(np.intp)) if c.alphabet else c for c in columns)
    return Outcomes(codes, tuple(wide), None if source.inputs is None else source.inputs[rows])
