"""Results as CSV, a piece at a time, in which users' text stays text."""

from collections.abc import Iterable, Iterator
from itertools import repeat
from typing import Any

import numpy as np
import pandas as pd

from vbhmm.common.arrays import Ints
from vbhmm.common.spreadsheets import guarded
from vbhmm.data.outcomes import CATEGORICAL, Column
from vbhmm.data.readers.header import OUR_TITLES
from vbhmm.data.sequences import Sequences
from vbhmm.learning.estimator import VBHMM

SEGMENT_TITLES = ["sequence", "start", "length", "state"]
CLUSTER_TITLES = ["sequence", "group", "cluster"]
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
        titles = [guarded(str(name)) for name in table.columns]
        yield safe.to_csv(index=False, header=not number and titles, lineterminator="\n")


def _objects(values: Iterable[Any]) -> np.ndarray:
    return np.fromiter(values, dtype=object)


def decoded(model: VBHMM, data: Sequences, known: Sequences | None = None) -> Ints:
    """The Viterbi state of every step, end to end."""
    small = np.min_scalar_type(model.n_states_)
    if known is not None:
        model._known(known, data, None)  # before the batches, which must match
    states = repeat(None) if known is None else known._batches(_STEPS, ROWS)
    parts = zip(data._batches(_STEPS, ROWS), states, strict=False)
    paths = (model.decode(part, states=_named_like(own, part)) for part, own in parts)
    return np.concatenate([np.concatenate(each).astype(small) for each in paths])


def _named_like(states: Sequences | None, data: Sequences) -> Sequences | None:
    return states and data._recoded(states.codes, states.alphabet)


def _places(data: Sequences, offsets: Ints, steps: Ints) -> tuple[np.ndarray, Ints]:
    """The sequence and the position, from 0, of these steps."""
    sequence = offsets.searchsorted(steps, "right") - 1
    first, positions = sequence[0], steps - offsets[sequence]
    if data.names is None:
        return sequence, positions
    return _objects(data.names[first : sequence[-1] + 1])[sequence - first], positions


def step_tables(data: Sequences, states: Ints) -> Tables:
    """A row for each time step."""
    offsets, (sequence, position, symbol, state) = data.offsets, OUR_TITLES
    if data.channels:
        taken = (sequence, position, state)
        observed = {
            f"channel {column.name}" if column.name in taken else column.name: column.with_blank()
            for column in data.alphabet.columns
        }
    else:
        codes = np.arange(len(data.alphabet) + 1)
        observed = {symbol: Column(symbol, CATEGORICAL, data.alphabet, codes)}
    by_code = {title: column.objects() for title, column in observed.items()}
    for first in range(0, len(states), ROWS):
        steps = np.arange(first, min(first + ROWS, len(states)))
        places = dict(zip((sequence, position), _places(data, offsets, steps), strict=True))
        values = {title: each[data.codes[steps]] for title, each in by_code.items()}
        yield pd.DataFrame(places | values | {state: states[steps]})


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


def cluster_tables(model: VBHMM, data: Sequences) -> Tables:
    """A row for each sequence."""
    for part in data._batches(_STEPS, ROWS):
        memberships = model._memberships(part)
        columns = part.names, part.groups or "", memberships.argmax(axis=1)
        by_cluster = {f"probability_{place}": each for place, each in enumerate(memberships.T)}
        yield pd.DataFrame(dict(zip(CLUSTER_TITLES, columns, strict=True)) | by_cluster)


def forecast_tables(model: VBHMM, data: Sequences, horizon: int) -> Tables:
    width = max(model.n_states_, model.emission_posterior_.shape[1])
    titles = ("channel", "outcome", "value") if model.channels_ else ("symbol", "probability")
    for part in data._batches(_STEPS, max(1, ROWS // (width * max(horizon, 1)))):
        (ahead, labels), names = model._forecast(part, horizon), _objects(part.names or ())
        labels = list(map(_objects, zip(*labels, strict=True) if model.channels_ else [labels]))
        for first in range(0, ahead.size, ROWS):
            rows = np.arange(first, min(first + ROWS, ahead.size))
            sequence, step, column = np.unravel_index(rows, ahead.shape)
            values = *(each[column] for each in labels), ahead.ravel()[rows]
            places = {"sequence": names[sequence], "step": step + 1}
            yield pd.DataFrame(places | dict(zip(titles, values, strict=True)))
