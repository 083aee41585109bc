"""The most probable path of each sequence.

Long sequences are decoded in chunks side by side. Each chunk starts from a guess of what lies
beyond its ends, and is done again whenever a neighbour shows that guess to be wrong. Best paths
usually merge within a few steps, so this settles at once. If it does not, each chunk is done
from every state, which costs K times as much and needs no guess.
"""

from collections.abc import Iterator

import numpy as np

from vbhmm.common.arrays import Floats, Ints, finite_or_zero, log
from vbhmm.data.sequences import Sequences
from vbhmm.inference.memory import FLOATS_IN_CACHE, tuned
from vbhmm.inference.trellis import Pieces
from vbhmm.inference.weights import Weights

_WARM_UP = 32  # steps before a chunk that give its first guess; fewer than the shortest chunk
_TOLERANCE = 1e-10  # between scores; above the rounding of a chunk's additions
_FEWEST_ROUNDS = 4  # of guesses; with more states, K rounds, which cost as much as not guessing


class NoPath(ValueError):
    """Every path of this sequence has weight zero."""

    def __init__(self, sequence: int) -> None:
        self.sequence = sequence


@tuned()
def viterbi(data: Sequences, weights: Weights) -> Ints:
    """The best state at every step of the data, under the first model."""
    pieces = Pieces(data.offsets, data.lengths)
    decoder = _Decoder(data.codes, pieces, weights)
    final = decoder.settle_scores()
    if weights.end is not None:
        final[:, pieces.is_last] += weights.end[0, :, None]
    if len(dead := pieces.owner[np.isneginf(final).all(axis=0)]):
        raise NoPath(int(dead.min()))
    return decoder.settle_path(final.argmax(axis=0))


def _from_top(scores: Floats) -> Floats:
    return scores - finite_or_zero(scores.max(axis=0))


class _Decoder:
    """A score is the best log-weight of reaching a state. Scores have shape (K, lanes)."""

    def __init__(self, codes: Ints, pieces: Pieces, weights: Weights) -> None:
        self.codes, self.pieces, self.n_states = codes, pieces, weights.start.shape[1]
        self.start, self.transition, self.emission = (part[0] for part in weights[:3])
        self.later = np.flatnonzero(~pieces.is_first)  # the chunks that have one before them
        self.came_from = np.empty((len(codes), self.n_states), np.min_scalar_type(self.n_states))
        self.path = np.empty(len(codes), dtype=np.intp)
        self.most_rounds = max(_FEWEST_ROUNDS, self.n_states)

    def _side_by_side(self, lengths: Ints) -> Iterator[tuple[Ints, list[int]]]:
        """Groups of lanes, longest first, each with the number still running at every step."""
        order, width = (
            np.argsort(-lengths, kind="stable"),
            max(1, FLOATS_IN_CACHE // self.n_states),
        )
        for first in range(0, len(order), width):
            lanes = order[first : first + width]
            yield lanes, np.searchsorted(-lengths[lanes], -np.arange(lengths[lanes[0]])).tolist()

    def _advance(self, scores: Floats) -> tuple[Floats, Ints]:
        """The max and argmax over i of score(i) + transition(i, j). Ties go to the lower state."""
        best = scores[0] + self.transition[0, :, None]
        origin, arrival = np.zeros(best.shape, self.came_from.dtype), np.empty_like(best)
        for state in np.arange(1, self.n_states, dtype=origin.dtype):
            np.add(scores[state], self.transition[state, :, None], out=arrival)
            np.maximum(origin, (arrival > best).view(np.uint8) * state, out=origin)
            np.maximum(best, arrival, out=best)
        return best, origin

    def _run(self, chosen: Ints, before: Floats, skipped: Ints | int = 0) -> Floats:
        """The scores at the end of these pieces, from those just before. Fills `came_from`."""
        offsets, lengths = (
            self.pieces.offsets[chosen] + skipped,
            self.pieces.lengths[chosen] - skipped,
        )
        final = np.empty_like(before)
        # Seen as one opaque item, a row of K origins is scattered in a single move.
        rows = self.came_from.view(f"V{self.came_from.strides[0]}")[:, 0]
        for lanes, running in self._side_by_side(lengths):
            scores, begins = np.ascontiguousarray(before[:, lanes]), offsets[lanes]
            for step, n_lanes in enumerate(running):
                here = begins[:n_lanes] + step
                best, origin = self._advance(scores[:, :n_lanes])
                if step == 0:
                    best[:, self.pieces.is_first[chosen[lanes]]] = self.start[:, None]
                rows[here] = np.ascontiguousarray(origin.T).view(rows.dtype)[:, 0]
                np.add(best, self.emission.take(self.codes[here], axis=1), out=scores[:, :n_lanes])
            final[:, lanes] = scores
        return final

    def settle_scores(self) -> Floats:
        pieces, later = self.pieces, self.later
        before, final = np.zeros((2, self.n_states, len(pieces.owner)))
        tail = pieces.lengths[later - 1] - _WARM_UP
        before[:, later] = _from_top(self._run(later - 1, before[:, later], tail))
        unsettled = np.arange(len(pieces.owner))
        for _ in range(self.most_rounds):
            final[:, unsettled] = _from_top(self._run(unsettled, before[:, unsettled]))
            agrees = np.isclose(final[:, later - 1], before[:, later], 0, _TOLERANCE).all(axis=0)
            if not len(unsettled := later[~agrees]):
                return final
            before[:, unsettled] = final[:, unsettled - 1]

        chunks = np.arange(pieces.n_chunks)
        certain = np.tile(log(np.eye(self.n_states)), len(chunks))
        transfer = self._run(np.repeat(chunks, self.n_states), certain)
        transfer = transfer.reshape(self.n_states, len(chunks), self.n_states)
        before[:, pieces.is_first] = 0
        for chunk in later:
            before[:, chunk] = _from_top(
                (transfer[:, chunk - 1] + before[:, chunk - 1]).max(axis=1)
            )
        final[:, chunks] = self._run(chunks, before[:, chunks])
        return final

    def _trace(self, chosen: Ints, last_states: Ints) -> Ints:
        """Write the paths of these pieces, and return the state just before each."""
        entered_from = np.empty_like(last_states)
        for lanes, running in self._side_by_side(self.pieces.lengths[chosen]):
            states, begins = last_states[lanes], self.pieces.offsets[chosen[lanes]]
            for step, n_lanes in reversed(list(enumerate(running))):
                here = begins[:n_lanes] + step
                self.path[here] = states[:n_lanes]
                states[:n_lanes] = self.came_from.take(here * self.n_states + states[:n_lanes])
            entered_from[lanes] = states
        return entered_from

    def settle_path(self, last_states: Ints) -> Ints:
        later, entered_from = self.later, np.empty_like(last_states)
        unsettled = np.arange(len(last_states))
        for _ in range(self.most_rounds):
            entered_from[unsettled] = self._trace(unsettled, last_states[unsettled])
            if not len(unsettled := later[entered_from[later] != last_states[later - 1]] - 1):
                return self.path
            last_states[unsettled] = entered_from[unsettled + 1]

        chunks, states = np.arange(self.pieces.n_chunks), np.arange(self.n_states)
        origins = self._trace(np.repeat(chunks, self.n_states), np.tile(states, len(chunks)))
        for chunk in later[::-1]:
            last_states[chunk - 1] = origins[chunk * self.n_states + last_states[chunk]]
        self._trace(chunks, last_states[chunks])
        return self.path
