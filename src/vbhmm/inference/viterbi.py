"""The most probable path of each sequence.

The forward pass keeps its scores and no pointers, so a predecessor is worked out only for the one
state on the path. Long sequences are decoded in chunks side by side. Each chunk starts from a
guess of what lies beyond its ends. If a neighbour shows that guess to be wrong, the chunk is done
again until it rejoins its earlier result, which best paths usually do within a few steps. If they
do not, each chunk is done from every state, which costs K times as much and needs no guess.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from vbhmm.common.arrays import Flags, Floats, Ints, finite_or_zero, log
from vbhmm.data.sequences import Sequences
from vbhmm.inference import memory
from vbhmm.inference.trellis import Pieces
from vbhmm.inference.weights import Weights

_TOLERANCE = 1e-10  # between scores; above the rounding of a chunk's additions
_FEWEST_ROUNDS = 4  # of guesses; with more states, K rounds, which cost as much as not guessing
_STEPS_TO_A_CHECK = 8  # whether scores have rejoined; a check costs about as much as a step
_STORES_FOR_A_GROUP = 4  # its scores then take 128 MB


class NoPath(ValueError):
    """Every path of this sequence has weight zero."""

    def __init__(self, sequence: int) -> None:
        self.sequence = sequence


@memory.tuned()
def viterbi(data: Sequences, weights: Weights) -> Ints:
    """The best state at every step of the data, under the first model."""
    pieces, n_states = Pieces(data.offsets, data.lengths), weights.start.shape[1]
    groups, scored = list(_groups(pieces, n_states)), partial(_Group, data.codes, pieces, weights)
    path = np.empty(len(data.codes), np.min_scalar_type(n_states - 1))  # small, for the cache
    entries, origins = [np.zeros(n_states)], []
    dead: list[int] = []
    # Only one group's scores are held. To guess how its path ends, it looks one chunk further.
    for chosen in groups:
        ahead = chosen[-1:][~pieces.is_last[chosen[-1:]]] + 1
        group = scored(np.append(chosen, ahead), entries[-1])
        entries.append(group.scores_after(len(chosen) - 1))
        origins.append(group.write_path(path))
        dead += group.sequences_without_path()
        del group
    if dead:
        raise NoPath(min(dead))
    for index in reversed(range(len(groups) - 1)):
        last, state = groups[index][-1], origins[index + 1]
        if not pieces.is_last[last] and path[pieces.offsets[last + 1] - 1] != state:
            origins[index] = scored(groups[index], entries[index]).write_path(path, state)
    return path.astype(np.intp)


def _groups(pieces: Pieces, n_states: int) -> Iterator[Ints]:
    """Chunks in their order, and then whole sequences from the longest down."""
    chunks, whole = np.split(np.arange(len(pieces.owner)), [pieces.n_chunks])
    most_steps = _STORES_FOR_A_GROUP * memory.STORED_FLOATS // n_states
    for rest in (chunks, whole[np.argsort(-pieces.lengths[whole], kind="stable")]):
        while len(rest):
            steps = np.cumsum(pieces.lengths[rest[: max(1, memory.FLOATS_IN_CACHE // n_states)]])
            chosen, rest = np.split(rest, [max(1, int((steps <= most_steps).sum()))])
            yield chosen


def _from_top(scores: Floats) -> Floats:
    return scores - finite_or_zero(scores.max(axis=0))


def _agree(scores: Floats, others: Floats) -> Flags:
    return np.all(np.isclose(_from_top(scores), _from_top(others), 0, _TOLERANCE), axis=0)


def _advance(scores: Floats, transition: Floats) -> Floats:
    """The max over i of score(i) + transition(i, j)."""
    if len(scores) * scores.size <= memory.FLOATS_IN_CACHE:
        return (scores[:, None] + transition[..., None]).max(axis=0)
    best = scores[0] + transition[0, :, None]
    arrival = np.empty_like(best)
    for state in range(1, len(scores)):
        np.maximum(best, np.add(scores[state], transition[state, :, None], out=arrival), out=best)
    return best


def _first_best(scores: Floats) -> Ints:
    """`argmax` over the states, which numpy would take lane by lane, at five times the cost."""
    last = len(scores) - 1
    ranks = np.arange(last, -1, -1, dtype=np.min_scalar_type(last))[:, None]
    return last - ((scores == scores.max(axis=0)) * ranks).max(axis=0)


class _Group:
    """Pieces as lanes, longest first. A score is the best log-weight of reaching a state, up to a
    constant for each lane and step. Scores have shape (K, lanes)."""

    def __init__(
        self, codes: Ints, pieces: Pieces, weights: Weights, chosen: Ints, entry: Floats
    ) -> None:
        self.start, self.transition, self.emission = (part[0] for part in weights[:3])
        self.end = 0.0 if weights.end is None else weights.end[0, :, None]
        order = np.argsort(-pieces.lengths[chosen], kind="stable")
        self.lanes, held = np.argsort(order), chosen[order]  # the first: in the order of `chosen`
        self.is_first, self.is_last = pieces.is_first[held], pieces.is_last[held]
        self.owner, self.offsets, lengths = (
            each[held] for each in (pieces.owner, pieces.offsets, pieces.lengths)
        )
        self.running = np.searchsorted(-lengths, -np.arange(lengths[0] + 1)).tolist()
        self.codes = [codes[self.offsets[:n] + step] for step, n in enumerate(self.running[:-1])]
        is_joined = ~self.is_first[self.lanes[1:]]
        self.earlier, self.later = self.lanes[:-1][is_joined], self.lanes[1:][is_joined]
        self.most_rounds = max(_FEWEST_ROUNDS, len(entry))

        self.before, self.final = np.zeros((2, len(entry), len(held)))
        self.before[:, self.lanes[0]] = entry
        self.history: list[Floats] = []
        self.states: list[Ints] = []
        self._score_all()
        self._settle_scores()

    def scores_after(self, piece: int) -> Floats:
        return _from_top(self.final[:, self.lanes[piece]])

    def sequences_without_path(self) -> list[int]:
        is_dead = np.isneginf(self.final + self.end).all(axis=0)
        return self.owner[is_dead & self.is_last].tolist()

    def _step(self, scores: Floats, step: int, lanes: Ints | slice) -> Floats:
        best = _advance(scores, self.transition)
        if step == 0:
            best[:, self.is_first[lanes]] = self.start[:, None]
        best += self.emission.take(self.codes[step][lanes], axis=1)
        return best

    def _score_all(self) -> None:
        scores, self.history = self.before, []
        for step, (n_lanes, n_next) in enumerate(zip(self.running, self.running[1:], strict=False)):
            self.history.append(scores := self._step(scores[:, :n_lanes], step, slice(n_lanes)))
            self.final[:, n_next:n_lanes] = scores[:, n_next:]

    def _rescore(self, lanes: Ints) -> None:
        scores = self.before[:, lanes]
        for step, stored in enumerate(self.history):
            scores = self._step(scores, step, lanes)
            if (step + 1) % _STEPS_TO_A_CHECK == 0:
                differs = ~_agree(scores, stored.take(lanes, axis=1))
                scores, lanes = scores.compress(differs, axis=1), lanes[differs]
            stored[:, lanes] = scores
            n_next = lanes.searchsorted(self.running[step + 1])
            self.final[:, lanes[n_next:]] = scores[:, n_next:]
            scores, lanes = scores[:, :n_next], lanes[:n_next]
            if not n_next:
                return

    def _settle_scores(self) -> None:
        earlier, later = self.earlier, self.later
        for rounds_left in range(self.most_rounds, -1, -1):
            wrong = ~_agree(self.final[:, earlier], self.before[:, later])
            if not wrong.any():
                return
            if rounds_left:
                self.before[:, later[wrong]] = _from_top(self.final[:, earlier[wrong]])
                self._rescore(np.sort(later[wrong]))

        before, transfer = self.before, []
        for certain in log(np.eye(len(before))):
            self.before = np.broadcast_to(certain[:, None], before.shape)
            self._score_all()
            transfer.append(self.final.copy())
        before[:, self.is_first], by_lane = 0, np.transpose(transfer)
        for giver, taker in zip(earlier, later, strict=True):
            before[:, taker] = _from_top((by_lane[giver] + before[:, giver]).max(axis=1))
        self.before = before
        self._score_all()

    def _origins(self, step: int, lanes: Ints | slice, states: Ints) -> Ints:
        """The best states just before these. Ties go to the lower state."""
        scores = self.history[step - 1] if step else self.before
        return _first_best(scores[:, lanes] + self.transition.take(states, axis=1))

    def _trace_all(self, last_states: Ints) -> Ints:
        """Returns the state just before each lane."""
        states, self.states = last_states.copy(), []
        for step, n_lanes in reversed(list(enumerate(self.running[:-1]))):
            self.states.append(states[:n_lanes].astype(np.min_scalar_type(len(self.start) - 1)))
            states[:n_lanes] = self._origins(step, slice(n_lanes), states[:n_lanes])
        self.states.reverse()
        return states

    def _retrace(self, lanes: Ints, states: Ints, entered_from: Ints) -> None:
        for step, stored in reversed(list(enumerate(self.states))):
            n_lanes = lanes.searchsorted(len(stored))
            differs = np.ones(len(lanes), dtype=bool)
            differs[:n_lanes] = stored[lanes[:n_lanes]] != states[:n_lanes]
            lanes, states = lanes[differs], states[differs]
            if not len(lanes):
                return
            here = slice(lanes.searchsorted(len(stored)))
            stored[lanes[here]] = states[here]
            states[here] = self._origins(step, lanes[here], states[here])
        entered_from[lanes] = states

    def _settle_states(self, last_states: Ints) -> Ints:
        earlier, later, entered_from = self.earlier, self.later, self._trace_all(last_states)
        for rounds_left in range(self.most_rounds, -1, -1):
            wrong = entered_from[later] != last_states[earlier]
            if not wrong.any():
                return entered_from
            if rounds_left:
                last_states[earlier] = entered_from[later]
                lanes = np.sort(earlier[wrong])
                self._retrace(lanes, last_states[lanes], entered_from)

        origins = [self._trace_all(np.full_like(last_states, k)) for k in range(len(self.start))]
        for giver, taker in zip(later[::-1], earlier[::-1], strict=True):
            last_states[taker] = origins[last_states[giver]][giver]
        return self._trace_all(last_states)

    def write_path(self, path: Ints, exit_state: int | None = None) -> int:
        """Returns the state before the group. Its last state is the best one, unless given."""
        last_states = (self.final + np.where(self.is_last, self.end, 0.0)).argmax(axis=0)
        if exit_state is not None:
            last_states[self.lanes[-1]] = exit_state
        entered_from = self._settle_states(last_states)
        for step, states in enumerate(self.states):
            path[self.offsets[: len(states)] + step] = states
        return int(entered_from[self.lanes[0]])
