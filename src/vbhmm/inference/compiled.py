"""The loops over time that numpy cannot vectorise. numba is imported only for these.

Each function takes one model. Its start and transitions have a first axis of tables. With several,
`table_of` says which of them weighs the move into each step, or the start at a first step.

Forward-backward works in rescaled weights. Where a possible state could underflow, the sequence
is left for a second kernel, which works in logarithms and is compiled only then.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from vbhmm.common.arrays import Floats, Ints
from vbhmm.inference.arithmetic import WILD
from vbhmm.inference.jit import in_order, inlined, internal, jit

_RESCALE_BEYOND = 1e30  # a message's sum stays within this factor of 1
_LOG_UNDERFLOW = -746.0
_STEPS_TO_A_SHIFT = 64  # of Viterbi's scores back to zero, so that their rounding stays small
_FEWEST_FOR_VECTORS = 12  # states; a running maximum is faster below this, but does not vectorise


class ChainArrays(NamedTuple):
    """Weights, or their logarithms."""

    start: Floats  # (tables, K)
    transition: Floats  # (tables, K, K)
    incoming: Floats  # the same, transposed
    emission: Floats  # (U + 1, K)
    end: Floats  # (K,)
    table_of: Ints  # (steps,); it is not read if there is only one table
    # If few moves are allowed, the origins of state j are origins[edges[j] : edges[j + 1]].
    edges: Ints  # empty otherwise
    origins: Ints


class CountArrays(NamedTuple):
    """What the backward pass adds its expected counts to."""

    start: Floats  # this and the next are shaped as their weights
    moves: Floats
    visits: Floats  # (U + 1, K), or (steps, K) if `by_step`
    by_step: bool


class Room(NamedTuple):
    """A sequence that is longer than the `rows` goes in parts, and again on the way back."""

    rows: Floats  # (1 + steps of a part, K + 1)
    kept: Floats  # (parts, K): the first row of each part
    spare: Floats  # (3, K)

    @classmethod
    def for_spans(cls, spans: Ints, n_states: int, most_steps: int) -> "Room":
        longest = max(int((spans[:, 1] - spans[:, 0]).max(initial=0)), 1)
        rows = np.empty((min(longest, most_steps) + 1, n_states + 1))
        return cls(rows, np.empty((longest // most_steps + 1, n_states)), np.empty((3, n_states)))


@inlined
def _table(chain: ChainArrays, step: int) -> int:
    return chain.table_of[step] if len(chain.transition) > 1 else 0


@in_order
def _observe(rows: Floats, t: int | np.intp, weights: Floats) -> float:
    """Add the `weights` to the log-weights `rows[t]`. Take out the largest sum, and return it.

    Its two terms are taken out apart, so that a wild one costs the others none of their digits.
    """
    peak, best = -np.inf, 0
    for j in range(len(weights)):
        if rows[t, j] + weights[j] > peak:
            peak, best = rows[t, j] + weights[j], j
    before, own = (rows[t, best], weights[best]) if peak > -np.inf else (0.0, 0.0)
    for j in range(len(weights)):
        rows[t, j] = (rows[t, j] - before) + (weights[j] - own)
    return peak


@internal
def _log_sum(terms: Floats, size: int) -> float:
    """log Σ exp of the first so many. It leaves each term's share of the sum in its place."""
    peak, total = -np.inf, 0.0
    for i in range(size):
        peak = max(peak, terms[i])
    for i in range(size):
        terms[i] = np.exp(terms[i] - peak) if terms[i] - peak > _LOG_UNDERFLOW else 0.0
        total += terms[i]
    if total == 0:
        return -np.inf
    for i in range(size):
        terms[i] /= total
    return peak + np.log(total)


@internal
def _filter(chain: ChainArrays, codes: Ints, first: int, floor: float, rows: Floats) -> float:
    """From α of step `first` in row 0, fill the other rows. Returns the log of all rescalings.

    The last column takes each step's factor. The result is NaN if a state falls below `floor`.
    """
    incoming, emission, size = chain.incoming, chain.emission, len(chain.end)
    log_scale, edges, origins = 0.0, chain.edges, chain.origins
    for t in range(1, len(rows)):
        table, code, total = _table(chain, first + t), codes[first + t], 0.0
        is_low = False
        for j in range(size):
            value = 0.0
            if len(edges):
                for at in range(edges[j], edges[j + 1]):
                    value += rows[t - 1, origins[at]] * incoming[table, j, origins[at]]
            else:
                for i in range(size):
                    value += rows[t - 1, i] * incoming[table, j, i]
            value = rows[t, j] = value * emission[code, j]
            total += value
            is_low |= (value > 0) & (value < floor)
        rows[t, size] = 1.0
        if total > 0 and (is_low or not 1 / _RESCALE_BEYOND < total < _RESCALE_BEYOND):
            rows[t, size], log_scale = 1 / total, log_scale + np.log(total)
            for j in range(size):
                rows[t, j] /= total
                if 0 < rows[t, j] < floor:
                    return np.nan
    return log_scale


@internal
def _smooth(
    chain: ChainArrays, codes: Ints, first: int, rows: Floats, spare: Floats, tallies: CountArrays
) -> None:
    """Take `spare[0]`, the counts of the last row, back to row 0, and count the later steps."""
    transition, emission, size = chain.transition, chain.emission, len(chain.end)
    moves, visits, edges, origins = tallies.moves, tallies.visits, chain.edges, chain.origins
    states, beta, ahead, count = spare[0], spare[1], spare[2], 0.0
    for j in range(size):
        count += states[j]
    for j in range(size):
        beta[j] = states[j] / count / rows[-1, j] if rows[-1, j] > 0 else 0.0
    for t in range(len(rows) - 1, 0, -1):
        table, code = _table(chain, first + t), codes[first + t]
        slot = first + t if tallies.by_step else np.int64(code)
        for j in range(size):
            visits[slot, j] += rows[t, j] * beta[j] * count
            # β of a state that cannot be reached has no bound.
            ahead[j] = beta[j] * emission[code, j] * rows[t, size] if rows[t, j] > 0 else 0.0
        if len(edges):
            for i in range(size):
                beta[i] = 0.0
            for j in range(size):
                for at in range(edges[j], edges[j + 1]):
                    origin = origins[at]
                    onward = transition[table, origin, j] * ahead[j]
                    moves[table, origin, j] += rows[t - 1, origin] * count * onward
                    beta[origin] += onward if rows[t - 1, origin] > 0 else 0.0
            continue
        for i in range(size):
            before, total = rows[t - 1, i] * count, 0.0
            for j in range(size):
                onward = transition[table, i, j] * ahead[j]
                moves[table, i, j] += before * onward
                total += onward
            beta[i] = total if before > 0 else 0.0
    for j in range(size):
        states[j] = rows[0, j] * beta[j] * count


@inlined
def _arrivals(chain: ChainArrays, table: int, before: Floats, j: int, terms: Floats) -> int:
    """Write the log-weight of reaching state j from each of its origins, and count those."""
    if not len(chain.edges):
        for i in range(len(terms)):
            terms[i] = before[i] + chain.transition[table, i, j]
        return len(terms)
    first = np.int64(chain.edges[j])
    for at in range(first, np.int64(chain.edges[j + 1])):
        terms[at - first] = (
            before[chain.origins[at]] + chain.transition[table, chain.origins[at], j]
        )
    return int(np.int64(chain.edges[j + 1]) - first)


@internal
def _filter_logs(chain: ChainArrays, codes: Ints, first: int, rows: Floats, terms: Floats) -> float:
    size, log_scale = len(chain.end), 0.0
    for t in range(1, len(rows)):
        table, before = _table(chain, first + t), rows[t - 1]
        for j in range(size):
            rows[t, j] = _log_sum(terms, _arrivals(chain, table, before, j, terms))
        log_scale += _observe(rows, t, chain.emission[codes[first + t]])
    return log_scale


@internal
def _smooth_logs(
    chain: ChainArrays, codes: Ints, first: int, rows: Floats, spare: Floats, tallies: CountArrays
) -> None:
    """Each state's count goes back to its origins in proportion, as `passes.py` derives."""
    size, edges = len(chain.end), chain.edges
    states, shares, earlier = spare[0], spare[1], spare[2]
    for j in range(size):
        earlier[j] = 0.0
    for t in range(len(rows) - 1, 0, -1):
        table, before = _table(chain, first + t), rows[t - 1]
        slot = first + t if tallies.by_step else np.int64(codes[first + t])
        for j in range(size):
            if states[j] > 0:
                tallies.visits[slot, j] += states[j]
                n_origins = _arrivals(chain, table, before, j, shares)
                _log_sum(shares, n_origins)
                for at in range(n_origins):
                    i = np.int64(chain.origins[edges[j] + at]) if len(edges) else at
                    tallies.moves[table, i, j] += shares[at] * states[j]
                    earlier[i] += shares[at] * states[j]
        for j in range(size):
            states[j], earlier[j] = earlier[j], 0.0


def _forward_backward(in_logs: bool) -> Callable[..., None]:
    """numba takes `in_logs` for a constant, and compiles only the branches that it leaves."""

    def forward_backward(
        logs: ChainArrays,
        weights: ChainArrays,
        floor: float,
        codes: Ints,
        spans: Ints,
        seen: Floats,
        room: Room,
        tallies: CountArrays,
        filtered: Floats,
        totals: Floats,
        last_states: Floats,
    ) -> None:
        """Write the log-weight of each sequence, and the probabilities of its last state.

        It takes those whose total is NaN, and leaves it so where a state falls below `floor`.
        `spans` has their first and last steps, and each is tallied as often as it is `seen`.
        Unless `filtered` is empty, it takes log α of every step, up to a constant.
        """
        (rows, kept, spare), size = room, len(logs.end)
        most = len(rows) - 1
        for s in range(len(spans)):
            if not np.isnan(totals[s]):
                continue
            first, last, states = spans[s, 0], spans[s, 1], last_states[s]
            n_parts = max(1, -((first - last) // most))
            for j in range(size):
                rows[0, j] = logs.start[_table(logs, first), j]
            total = _observe(rows, np.intp(0), logs.emission[codes[first]])
            if not in_logs:
                for j in range(size):
                    states[j] = rows[0, j]
                total += _log_sum(states, size)
                for j in range(size):
                    if rows[0, j] > -np.inf and states[j] < floor:
                        total = np.nan
                    rows[0, j] = states[j]
            own = rows[:1]
            for turn in range(2 * n_parts - 1):  # through the parts, and back
                part = min(turn, 2 * n_parts - 2 - turn)
                for j in range(size):
                    rows[0, j] = kept[part, j] = own[-1, j] if turn < n_parts else kept[part, j]
                begin = first + part * most
                own = rows[: min(most, last - begin) + 1]
                if in_logs:
                    total += _filter_logs(logs, codes, begin, own, spare[1])
                else:
                    total += _filter(weights, codes, begin, floor, own)
                if np.isnan(total):
                    break
                for t in range(len(own) if len(filtered) else 0):
                    for j in range(size):
                        filtered[begin + t, j] = own[t, j] if in_logs else np.log(own[t, j])
                if turn == n_parts - 1:
                    for j in range(size):
                        states[j] = own[-1, j] if in_logs else np.log(own[-1, j])
                    total += _observe(last_states, s, logs.end)
                    totals[s] = total + _log_sum(states, size)
                    if seen[s] == 0 or totals[s] == -np.inf:
                        break
                    for j in range(size):
                        spare[0, j] = states[j] * seen[s]
                if turn < n_parts - 1:
                    continue
                if in_logs:
                    _smooth_logs(logs, codes, begin, own, spare, tallies)
                else:
                    _smooth(weights, codes, begin, own, spare, tallies)
            else:
                slot = first if tallies.by_step else np.int64(codes[first])
                for j in range(size):
                    tallies.start[_table(logs, first), j] += spare[0, j]
                    tallies.visits[slot, j] += spare[0, j]

    return jit(forward_backward)


rescaled, in_logarithms = _forward_backward(in_logs=False), _forward_backward(in_logs=True)


@inlined
def _rescore(
    logs: ChainArrays, codes: Ints, first: int, rows: Floats, begin: int, last: int
) -> None:
    """Fill these rows of `_best_scores` again with a shift at every step, as a wild value needs."""
    size = len(logs.end)
    for t in range(begin, last + 1):
        table = _table(logs, first + t)
        for j in range(size):
            rows[t, j] = -np.inf
            for i in range(size):
                rows[t, j] = max(rows[t, j], rows[t - 1, i] + logs.incoming[table, j, i])
        _observe(rows, t, logs.emission[codes[first + t]])


@internal
def _best_scores(logs: ChainArrays, codes: Ints, first: int, rows: Floats) -> None:
    """From row 0, the best log-weight of reaching each state, up to a constant for each row."""
    transition, incoming, emission = logs.transition, logs.incoming, logs.emission
    size = len(logs.end)
    for t in range(1, len(rows)):
        table, code = _table(logs, first + t), codes[first + t]
        if size < _FEWEST_FOR_VECTORS:
            for j in range(size):
                best = -np.inf
                for i in range(size):
                    arrival = rows[t - 1, i] + incoming[table, j, i]
                    best = max(best, arrival)
                rows[t, j] = best + emission[code, j]
        else:
            for j in range(size):
                rows[t, j] = -np.inf
            for i in range(size):
                before = rows[t - 1, i]
                for j in range(size):
                    arrival = before + transition[table, i, j]
                    rows[t, j] = arrival if arrival > rows[t, j] else rows[t, j]
            for j in range(size):
                rows[t, j] += emission[code, j]
        if t % _STEPS_TO_A_SHIFT == 0 or t == len(rows) - 1:
            peak = -np.inf
            for j in range(size):
                peak = max(peak, rows[t, j])
            if abs(peak) > WILD:
                _rescore(logs, codes, first, rows, t - (t - 1) % _STEPS_TO_A_SHIFT, t)
            else:
                for j in range(size):
                    rows[t, j] -= peak


@jit
def viterbi(logs: ChainArrays, codes: Ints, spans: Ints, room: Room, path: Ints) -> int:
    """Write the best paths, with ties to the lower state. Returns a sequence without one, or −1.

    It keeps scores and no pointers, so only the state on the path needs its origin worked out.
    """
    (rows, kept, _), transition, size = room, logs.transition, len(logs.end)
    most = len(rows) - 1
    for s in range(len(spans)):
        first, last, own = spans[s, 0], spans[s, 1], rows[:1]
        n_parts = max(1, -((first - last) // most))
        for j in range(size):
            rows[0, j] = logs.start[_table(logs, first), j]
        _observe(rows, np.intp(0), logs.emission[codes[first]])
        for part in range(n_parts):
            for j in range(size):
                rows[0, j] = kept[part, j] = own[-1, j]
            own = rows[: min(most, last - first - part * most) + 1]
            _best_scores(logs, codes, first + part * most, own)
        best = -np.inf
        for j in range(size):
            if own[-1, j] + logs.end[j] > best:
                best, path[last] = own[-1, j] + logs.end[j], j
        if best == -np.inf:
            return s
        for part in range(n_parts - 1, -1, -1):
            begin = first + part * most
            if part < n_parts - 1:
                own = rows
                for j in range(size):
                    rows[0, j] = kept[part, j]
                _best_scores(logs, codes, begin, own)
            for t in range(len(own) - 1, 0, -1):
                table, state = _table(logs, begin + t), path[begin + t]
                best, origin = -np.inf, 0
                for i in range(size):
                    score = own[t - 1, i] + transition[table, i, state]
                    if score > best:
                        best, origin = score, i
                path[begin + t - 1] = origin
    return -1


@jit
def follow(cumulative: Floats, uniform: Floats, states: Ints) -> None:
    """Draw each later row of `states`, which is (steps + 1, sequences), from the one before."""
    for t in range(len(uniform)):
        table = t * (len(cumulative) > 1)
        for s in range(uniform.shape[1]):
            before, state = states[t, s], 0
            for j in range(cumulative.shape[2]):
                state += cumulative[table, before, j] <= uniform[t, s]
            states[t + 1, s] = state


@jit
def walk(cumulative: Floats, table_of: Ints, position: Ints, uniform: Floats, states: Ints) -> None:
    """Draw a state for each step. In each table of `cumulative`, the start precedes the K rows."""
    for step in range(len(uniform)):
        row, state = 1 + states[step - 1] if position[step] else 0, 0
        for j in range(cumulative.shape[2]):
            state += cumulative[table_of[step], row, j] <= uniform[step]
        states[step] = state


@jit
def autoregress(
    on_earlier: Floats, states: Ints, position: Ints, kept: Floats, values: Floats
) -> None:
    """Add to each of the `values` what its state makes of those before it, unless one is `kept`.

    `on_earlier` is (K, D, lags · D). An explosive state stops at the largest accepted value.
    """
    size = values.shape[1]
    for step in range(len(states)):
        for channel in range(size):
            total = values[step, channel]
            for place in range(min(on_earlier.shape[2], position[step] * size)):
                earlier = values[step - 1 - place // size, place % size]
                total += on_earlier[states[step], channel, place] * earlier
            own = kept[step, channel]
            values[step, channel] = min(max(total, -1e99), 1e99) if np.isnan(own) else own
