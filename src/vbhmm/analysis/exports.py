"""Results as CSV, a piece at a time, in which users' text stays text."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from vbhmm.common.arrays import Ints
from vbhmm.common.spreadsheets import guarded
from vbhmm.data.readers.header import OUR_TITLES
from vbhmm.data.sequences import Sequences
from vbhmm.learning.estimator import VBHMM

SEGMENT_TITLES = ["sequence", "start", "length", "state"]
ROWS = 2**18  # of a table at a time, which take some tens of MB
_STEPS = 2**21  # decoded or scored at a time; fewer would leave the kernel's arrays narrow
Tables = Iterator[pd.DataFrame]


def as_csv(tables: Iterable[pd.DataFrame]) -> Iterator[str]:
    for number, table in enumerate(tables):
        safe = table.copy(deep=False)
        for name in table.columns[
            [not pd.api.types.is_numeric_dtype(kind) for kind in table.dtypes]
        ]:
            codes, distinct = pd.factorize(table[name])
            cells = [guarded(each) if isinstance(each, str) else each for each in distinct]
            safe[name] = _objects([*cells, ""])[codes]
        yield safe.to_csv(index=False, header=not number, lineterminator="\n")


def _objects(values: Iterable[Any]) -> np.ndarray:
    return np.fromiter(values, dtype=object)


def decoded(model: VBHMM, data: Sequences) -> Ints:
    """The Viterbi state of every step, end to end."""
    small = np.min_scalar_type(model.n_states_)
    paths = (model.decode(part) for part in data._batches(_STEPS, ROWS))
    return np.concatenate([np.concatenate(each).astype(small) for each in paths])


def _places(data: Sequences, offsets: Ints, steps: Ints) -> tuple[np.ndarray, Ints]:
    """The sequence and the position, from 0, of these steps."""
    sequence = offsets.searchsorted(steps, "right") - 1
    first, positions = sequence[0], steps - offsets[sequence]
    if data.names is None:
        return sequence, positions
    return _objects(data.names[first : sequence[-1] + 1])[sequence - first], positions


def step_tables(data: Sequences, states: Ints) -> Tables:
    """A row for each time step."""
    symbols, offsets = _objects((*data.alphabet, None)), data.offsets
    for first in range(0, len(states), ROWS):
        steps = np.arange(first, min(first + ROWS, len(states)))
        columns = *_places(data, offsets, steps), symbols[data.codes[steps]], states[steps]
        yield pd.DataFrame(dict(zip(OUR_TITLES, columns, strict=True)))


def segment_edges(data: Sequences, states: Ints) -> Ints:
    """The step at which each run of one state begins, and then the number of steps."""
    begins = np.concatenate([[True], states[1:] != states[:-1], [True]])
    begins[data.offsets] = True
    return np.flatnonzero(begins)


def segment_tables(data: Sequences, states: Ints) -> Tables:
    """A row for each run of one state."""
    edges, offsets = segment_edges(data, states), data.offsets
    for first in range(0, len(edges) - 1, ROWS):
        own = edges[first : first + ROWS + 1]
        columns = *_places(data, offsets, own[:-1]), np.diff(own), states[own[:-1]]
        yield pd.DataFrame(dict(zip(SEGMENT_TITLES, columns, strict=True)))


def score_tables(model: VBHMM, data: Sequences, average: bool) -> Tables:
    for part in data._batches(_STEPS, ROWS):
        columns = {"sequence": part.names, "length": part.lengths, "weight": part.counts}
        yield pd.DataFrame(columns | {"log_prob": model.log_prob(part, average=average)})


def forecast_tables(model: VBHMM, data: Sequences, horizon: int) -> Tables:
    symbols = _objects(model.alphabet_)
    for part in data._batches(_STEPS, max(1, ROWS // (len(symbols) * max(horizon, 1)))):
        ahead, names = model.hmm_.forecast(part, horizon), _objects(part.names or ())
        for first in range(0, ahead.size, ROWS):
            rows = np.arange(first, min(first + ROWS, ahead.size))
            sequence, step, symbol = np.unravel_index(rows, ahead.shape)
            columns = {"sequence": names[sequence], "step": step + 1, "symbol": symbols[symbol]}
            yield pd.DataFrame(columns | {"probability": ahead.ravel()[rows]})
