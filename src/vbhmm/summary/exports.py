"""Results as CSV, a piece at a time, in which users' text stays text."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from vbhmm.common.arrays import Floats, Ints
from vbhmm.common.spreadsheets import guarded
from vbhmm.data.header import CONFIDENCE, GROUP, LABEL, OUR_TITLES, TIME
from vbhmm.data.sequences import Sequences
from vbhmm.posterior.decoding import THOUSAND, Decoding, segment_edges
from vbhmm.posterior.model import Posterior

SEGMENT_TITLES = ["sequence", "start", "length", "state"]
CLUSTER_TITLES = ["sequence", "group", "cluster"]
ROWS = 2**18  # of a table at a time, which take some tens of MB
_STEPS = 2**21  # decoded or scored at a time; fewer would leave the kernel's arrays narrow
Tables = Iterator[pd.DataFrame]
Windows = Iterable[tuple[slice, Floats]]  # steps, and the states' probabilities at them


def as_csv(tables: Iterable[pd.DataFrame]) -> Iterator[str]:
    for number, table in enumerate(tables):
        safe = table.copy(deep=False)
        for name in table.columns[[kind.kind == "O" for kind in table.dtypes]]:
            codes, distinct = pd.factorize(table[name])
            cells = [guarded(each) if isinstance(each, str) else each for each in distinct]
            safe[name] = _objects([*cells, ""])[codes]
        titles = [guarded(str(name)) for name in table.columns]
        yield safe.to_csv(index=False, header=not number and titles, lineterminator="\n")


def _objects(values: Iterable[Any]) -> np.ndarray:
    return np.fromiter(values, dtype=object)


def places(offsets: Ints, steps: Ints) -> tuple[Ints, Ints]:
    """The sequence and the position, from 0, of these steps."""
    sequence = offsets.searchsorted(steps, "right") - 1
    return sequence, steps - offsets[sequence]


def _named(data: Sequences, sequence: Ints) -> np.ndarray:
    if data.names is None:
        return sequence
    return _objects(data.names[sequence[0] : sequence[-1] + 1])[sequence - sequence[0]]


def _where(data: Sequences, offsets: Ints, steps: Ints) -> dict[str, np.ndarray]:
    sequence, position = places(offsets, steps)
    where = dict(zip(OUR_TITLES, (_named(data, sequence), position), strict=False))
    return where if (times := data.times_at(steps)) is None else where | {TIME: times}


def labels_of(model: Posterior) -> Sequence[Any]:
    """One for each state, or none if the states have only their numbers."""
    return model.state_names if model.state_labels else ()


def _label_column(states: Ints, labels: Sequence[Any]) -> dict[str, np.ndarray]:
    return {LABEL: _objects(labels)[states]} if labels else {}


def step_tables(
    data: Sequences, states: Ints, confidence: Ints | None = None, labels: Sequence[Any] = ()
) -> Tables:
    """A row for each time step. `labels` are those of the states."""
    offsets, (sequence, position, symbol, state) = data.offsets, OUR_TITLES
    taken = (sequence, position, TIME, state, CONFIDENCE, GROUP, LABEL)
    observed = {
        f"channel {c.name}" if c.name in taken else c.name or symbol: c for c in data.columns
    }
    groups, covariates = (
        _objects(data.groups or ()),
        data.emission_covariates + data.transition_covariates,
    )
    for first in range(0, len(states), ROWS):
        steps = np.arange(first, min(first + ROWS, len(states)))
        values = {title: each.take(steps).objects() for title, each in observed.items()}
        values |= {c.name: c.take(steps).objects() for c in covariates if c.name not in taken}
        columns = _where(data, offsets, steps) | values | {state: states[steps]}
        if confidence is not None:
            columns[CONFIDENCE] = confidence[steps] / THOUSAND
        if data.groups:
            columns[GROUP] = groups[places(offsets, steps)[0]]
        yield pd.DataFrame(columns | _label_column(states[steps], labels))


def segments(data: Sequences, decoded: Decoding) -> Iterator[tuple[np.ndarray, ...]]:
    """Runs of one state: their sequences, first positions, lengths, states and mean confidence."""
    edges, offsets = segment_edges(data, decoded.states), data.offsets
    for first in range(0, len(edges) - 1, ROWS):
        own = edges[first : first + ROWS + 1]
        sums = np.add.reduceat(decoded.confidence[own[0] : own[-1]], own[:-1] - own[0], dtype=int)
        confidence = (sums / np.diff(own)).round() / THOUSAND
        yield *places(offsets, own[:-1]), np.diff(own), decoded.states[own[:-1]], confidence


def segment_tables(data: Sequences, decoded: Decoding, labels: Sequence[Any]) -> Tables:
    offsets = data.offsets
    for sequence, start, length, states, confidence in segments(data, decoded):
        values = _named(data, sequence), start, length, states, confidence
        columns = dict(zip((*SEGMENT_TITLES, CONFIDENCE), values, strict=True))
        firsts = offsets[sequence] + start
        for title, steps in (("first_time", firsts), ("last_time", firsts + length - 1)):
            if (times := data.times_at(steps)) is not None:
                columns[title] = times
        yield pd.DataFrame(columns | _label_column(states, labels))


def _in_pieces(data: Sequences, windows: Windows, width: int) -> Iterator[tuple[Any, Floats]]:
    """So that rows of this width make about `ROWS` numbers; with each step's place."""
    offsets, size = data.offsets, max(1, ROWS // width)
    for steps, rows in windows:
        for first in range(0, len(rows), size):
            own = rows[first : first + size]
            yield _where(data, offsets, steps.start + first + np.arange(len(own))), own


def probability_tables(data: Sequences, windows: Windows, labels: Sequence[Any]) -> Tables:
    """A row for each time step, a column for each state, and the label of the likeliest."""
    for where, rows in _in_pieces(data, windows, 16):
        by_state = {f"state_{state}": each for state, each in enumerate(rows.T)}
        yield pd.DataFrame(where | by_state | _label_column(rows.argmax(axis=1), labels))


def _outcome_columns(
    model: Posterior, labels: list[Any], chosen: Ints, values: Floats
) -> dict[str, Any]:
    titles = ("channel", "outcome", "value") if model.channels else ("symbol", "probability")
    levels = zip(*labels, strict=True) if model.channels else [labels]
    return dict(zip(titles, (*(_objects(each)[chosen] for each in levels), values), strict=True))


def prediction_tables(model: Posterior, data: Sequences) -> Tables:
    """A row for each time step and symbol."""
    labels = model.hmm.outcomes
    windows = model.predictor.predicted(data, max(1, ROWS // len(labels)))
    for where, ahead in _in_pieces(data, windows, len(labels)):
        step, column = np.divmod(np.arange(ahead.size), len(labels))
        repeated = {title: each[step] for title, each in where.items()}
        yield pd.DataFrame(repeated | _outcome_columns(model, labels, column, ahead.ravel()))


def score_tables(model: Posterior, data: Sequences, average: bool) -> Tables:
    for part in data.batches(_STEPS, ROWS):
        columns = {"sequence": part.names, "length": part.lengths, "weight": part.counts}
        yield pd.DataFrame(columns | {"log_prob": model.log_prob(part, average=average)})


def cluster_tables(model: Posterior, data: Sequences) -> Tables:
    """A row for each sequence."""
    for part in data.batches(_STEPS, ROWS):
        memberships = model.predictor.memberships(part)
        columns = part.names, part.groups or "", memberships.argmax(axis=1)
        by_cluster = {f"probability_{place}": each for place, each in enumerate(memberships.T)}
        yield pd.DataFrame(dict(zip(CLUSTER_TITLES, columns, strict=True)) | by_cluster)


def forecast_tables(
    model: Posterior, data: Sequences, horizon: int, future: Sequences | None = None
) -> Tables:
    """Yield a row for each step ahead and each outcome.

    Any `future` has those steps. A sequence may have fewer there than the horizon.
    """
    width = max(len(model.predictor.state_of), model.parameters.emissions.width)
    labels, done = model.hmm.outcomes, 0
    for part in data.batches(_STEPS, max(1, ROWS // (width * max(horizon, 1)))):
        chosen, padded = slice(done, done := done + len(part)), None
        if future is not None:  # a sequence that has fewer steps repeats its last one
            lengths = future.lengths[chosen]
            steps = future.offsets[chosen, None] + np.minimum(
                np.arange(horizon), lengths[:, None] - 1
            )
            padded = future.take(steps.ravel(), np.full(len(part), horizon))
        ahead, names = model.predictor.forecast(part, horizon, padded), _objects(part.names or ())
        for first in range(0, ahead.size, ROWS):
            rows = np.arange(first, min(first + ROWS, ahead.size))
            sequence, step, column = np.unravel_index(rows, ahead.shape)
            where = {"sequence": names[sequence], "step": step + 1}
            if padded is not None and (times := padded.times_at(rows // len(labels))) is not None:
                where[TIME] = times
            table = pd.DataFrame(
                where | _outcome_columns(model, labels, column, ahead.ravel()[rows])
            )
            yield table if future is None else table[step < lengths[sequence]]
