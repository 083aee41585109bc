"""Few or long sequences, one step after another: from `Weights` to the compiled loops and back."""

from itertools import product
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from vbhmm.common.arrays import SAFE_MINIMUM, Floats, Ints
from vbhmm.common.signals import checkpoint
from vbhmm.common.threads import Threads
from vbhmm.data.sequences import Sequences
from vbhmm.inference import memory
from vbhmm.inference.arithmetic import WILD, span_of
from vbhmm.inference.layout import Counts
from vbhmm.inference.outcomes import outcomes_of
from vbhmm.inference.trellis import Trellis, spans_of
from vbhmm.inference.weights import Weights

if TYPE_CHECKING:
    from vbhmm.inference.compiled import ChainArrays

_ROOM_TO_FILTER = 1024  # steps; with no way back, they need not be kept and can stay in the cache
# With so many states and at most this share of the moves allowed, a list beats a vector.
_FEWEST_IF_SPARSE, _SPARSE = 8, 0.3


class Recursed(NamedTuple):
    """For a batch of models, and the trellis's `loners`."""

    log_weights: Floats  # (B, loners)
    last_states: Floats  # (B, loners, K)
    start: Floats  # this and the next are expected counts, shaped as their weights
    moves: Floats
    visits: Floats  # (B, U + 1, K), or (B, steps, K)


class NoPath(ValueError):
    """Every path of this sequence has weight zero."""

    def __init__(self, sequence: int) -> None:
        self.sequence = sequence


def recursed(
    trellis: Trellis,
    weights: Weights,
    seen: Floats | None = None,
    *,
    by_step: Floats | None = None,
    filtered: Floats | None = None,
) -> Recursed:
    """Without `seen` it only filters. The last two are (B, steps, K), and are filled in place."""
    from vbhmm.inference import compiled  # numba is slow to import

    checkpoint()
    memory.keep_freed_arrays()
    (n_models, n_states, _), chosen = weights.emission.shape, trellis.loners
    spans = trellis.spans[chosen]
    counts = np.zeros((n_models, len(chosen)))
    if seen is not None:
        counts[:] = seen[..., chosen]
        counts[counts < SAFE_MINIMUM] = 0.0  # shared among the states, it could round to nothing
    n_slots = 0 if seen is None else weights.emission.shape[-1]
    found = Recursed(
        np.full(counts.shape, np.nan),
        np.empty((*counts.shape, n_states)),
        np.zeros(weights.start.shape),
        np.zeros(weights.transition.shape),
        np.zeros((n_models, n_slots, n_states)) if by_step is None else by_step,
    )
    most_steps = _ROOM_TO_FILTER if seen is None else _room(n_states)
    room = compiled.Room.for_spans(spans, n_states, most_steps)
    for model in range(n_models):
        logs, totals = _chain(weights, model), found.log_weights[model]
        firsts = found.start[model].reshape(logs.start.shape)
        moves = found.moves[model].reshape(logs.transition.shape)
        given = (
            trellis.wide_codes,
            spans,
            counts[model],
            room,
            compiled.CountArrays(firsts, moves, found.visits[model], by_step is not None),
            np.empty((0, n_states)) if filtered is None else filtered[model],
            totals,
            found.last_states[model],
        )
        # One step can shrink an entry of the message by at most exp(−span) / K.
        log_floor = np.log(SAFE_MINIMUM) + span_of(logs.transition)[0] + span_of(logs.emission)[0]
        if log_floor <= 0:
            transition, incoming, emission = map(np.exp, logs[1:4])
            plain = logs._replace(transition=transition, incoming=incoming, emission=emission)
            compiled.rescaled(logs, plain, float(np.exp(log_floor)), *given)
        if np.isnan(totals).any():
            compiled.in_logarithms(logs, logs, 0.0, *given)
    return found


def counted_in_batch(
    trellis: Trellis, logs: Counts, features: Floats | None, seen: Floats, threads: Threads
) -> tuple[Floats, Counts]:
    """The E-step for all sequences, with no weight above 1 in the start or the transitions.

    `logs.emission` has a log-weight for each outcome or, with `features` (U + 1, W), the factors
    of those. The counts have the same shapes. A model that forbids an outcome gets NaN.
    """
    from vbhmm.inference.compiled_batch import Chains, Room, Steps, expected_counts

    memory.keep_freed_arrays()
    logs = Counts(*map(np.ascontiguousarray, logs))
    (n_models, n_states, width), shares = logs.emission.shape, trellis.shares
    steps = Steps(trellis.wide_codes, np.empty((0, 0)) if features is None else features)
    most_steps = max(1, memory.BATCH_FLOATS // (2 * memory.MODELS_AT_ONCE * (n_states + 4)))
    each, totals = np.empty((n_models, len(trellis.counts))), np.zeros((len(shares), n_models))
    each[:], found = seen, [np.empty((len(shares), *part.shape)) for part in logs]

    def count(piece: tuple[int, int]) -> None:
        first, share = piece
        own, chosen = slice(first, first + memory.MODELS_AT_ONCE), shares[share]
        expected_counts(
            Chains(*[part[own] for part in logs]),
            steps,
            trellis.spans[chosen],
            np.ascontiguousarray(each[own, chosen]),
            Room.of(n_states, width, trellis.longest, most_steps),
            Chains(*[part[share, own] for part in found]),
            totals[share, own],
        )

    threads.map(count, product(range(0, n_models, memory.MODELS_AT_ONCE), range(len(shares))))
    total, *counts = (part.sum(axis=0) if len(part) > 1 else part[0] for part in (totals, *found))
    return total, Counts(*counts)


def viterbi(data: Sequences, weights: Weights) -> Ints:
    """The best state at every step of the data, under the first model."""
    spans = spans_of(data.offsets, data.lengths)
    return best_path(outcomes_of(data).codes.astype(np.uint32), spans, weights)[0]


def may_mislead(weights: Weights) -> bool:
    """Whether a wild value could favour a state that the rest of its sequence rules out."""
    moves = weights.transition.min(), 0.0 if weights.end is None else weights.end.min()
    return min(moves) < -WILD and span_of(weights.emission)[0] > WILD


def best_path(codes: Ints, spans: Ints, weights: Weights) -> tuple[Ints, Ints, Weights]:
    """Return the first model's best path, and codes and weights in which no wild value misleads.

    Where moves are forbidden, a wild value may favour a state that later proves a dead end. All
    other states then lie so far behind that their scores have no digits left for ordinary steps.
    But the path is right at the wild step itself. So that step gets an outcome of its own, which
    forbids the dead end, and the path is sought again.
    """
    from vbhmm.inference import compiled

    weights = weights.models(slice(1))
    path, n_states = np.empty(len(codes), np.intp), weights.start.shape[-1]
    room = compiled.Room.for_spans(spans, n_states, _room(n_states))
    while True:
        if (dead := compiled.viterbi(_chain(weights, 0), codes, spans, room, path)) >= 0:
            raise NoPath(dead)
        if not may_mislead(weights):
            return path, codes, weights
        emission = weights.emission[0]
        taken = emission[path, codes]
        behind = emission.max(axis=0)[codes] - taken
        if behind.max() <= WILD:
            return path, codes, weights
        # The wildest come first, as the path may be wrong at those that they have absorbed.
        steps = np.flatnonzero(behind > max(WILD, behind.max() / WILD))
        own, codes = emission[:, codes[steps]], codes.copy()
        own[own - taken[steps] > WILD] = -np.inf
        codes[steps] = emission.shape[1] + np.arange(len(steps))
        weights = weights._replace(emission=np.hstack([emission, own])[None])


def _room(n_states: int) -> int:
    return max(1, memory.HELD_FLOATS // (n_states + 1))


def _chain(weights: Weights, model: int) -> "ChainArrays":
    """As new arrays of one type, because each further type would be compiled anew."""
    from vbhmm.inference.compiled import ChainArrays

    start, transition, emission = (part[model] for part in weights[:3])
    size = len(emission)
    end = np.zeros(size) if weights.end is None else weights.end[model]
    tables = transition.reshape(-1, size, size)
    parts = start.reshape(-1, size), tables, tables.mT, emission.T, end
    start, tables, incoming, emission, end = (np.array(part, float, order="C") for part in parts)
    table_of = np.array(() if weights.table_of is None else weights.table_of, np.intp)
    edges = origins = np.empty(0, np.uint32)
    if (
        size >= _FEWEST_IF_SPARSE
        and (is_move := (incoming > -np.inf).any(axis=0)).mean() <= _SPARSE
    ):
        edges = np.append(0, is_move.sum(axis=1).cumsum()).astype(np.uint32)
        origins = np.nonzero(is_move)[1].astype(np.uint32)
    return ChainArrays(start, tables, incoming, emission, end, table_of, edges, origins)
