"""Write the data as phrases, so that a stretch that recurs is worked on only once.

An outcome is a phrase, and so are two phrases in a row. Each round pairs up neighbours and
numbers the distinct pairs, until every sequence is one phrase. Long spells and small alphabets
leave few phrases, and a sequence of T steps takes only about log T rounds.
"""

from typing import Any, NamedTuple

import numpy as np

from vbhmm.common.arrays import Flags, Ints


class Round(NamedTuple):
    made: slice  # the numbers of its phrases
    parts: Ints  # (2, phrases): the first and the second part of each
    uses: Any  # a sparse matrix from all places in which a phrase can stand, to these phrases


class Phrases(NamedTuple):
    """Codes keep their numbers, the empty phrase comes next, and then the rounds.

    The places are the first parts of a round and then its second parts, round after round, and at
    last the sequences.
    """

    rounds: list[Round]  # the first holds the codes and the empty phrase, and has no parts
    whole: Ints  # for each sequence, the phrase of all its steps but the last
    last_codes: Ints

    @property
    def size(self) -> int:
        return self.rounds[-1].made.stop

    @property
    def n_matrices(self) -> int:
        """Those that an E-step works on."""
        return self.size + len(self.whole)


def parse(codes: Ints, lengths: Ints, n_codes: int, most: int) -> Phrases | None:
    """For sequences laid end to end. None if that takes more than `most` phrases."""
    from scipy.sparse import csr_array  # only a fit needs it, and it is slow to import

    ends = np.cumsum(lengths) - 1
    owner = np.delete(np.repeat(np.arange(len(lengths), dtype=np.int32), lengths), ends)
    text = np.delete(codes, ends).astype(np.int64)
    edges, parts = [0, n_codes + 1], [np.empty((2, 0), np.intp)]
    while len(firsts := np.flatnonzero(_begins_pair(text, owner))):
        pairs, numbers = np.unique(text[firsts] * edges[-1] + text[firsts + 1], return_inverse=True)
        if edges[-1] + len(pairs) > most:
            return None
        parts.append(np.array(divmod(pairs, edges[-1])))
        text[firsts] = edges[-1] + numbers
        text, owner = np.delete(text, firsts + 1), np.delete(owner, firsts + 1)
        edges.append(edges[-1] + len(pairs))
    whole = np.full(len(lengths), n_codes)
    whole[owner] = text

    standing = np.concatenate([*(each.ravel() for each in parts), whole])
    uses = csr_array(
        (np.ones(len(standing)), (standing, np.arange(len(standing)))), (edges[-1], len(standing))
    )
    made = map(slice, edges, edges[1:])
    rounds = [Round(own, each, uses[own]) for own, each in zip(made, parts, strict=True)]
    return Phrases(rounds, whole, codes[ends].astype(np.intp))


def _begins_pair(text: Ints, owner: Ints) -> Flags:
    """Pairs stay within a run of one phrase, or within a stretch between such runs. Runs then
    parse alike wherever they begin."""
    goes_on = np.diff(owner, append=-1) == 0
    repeats = goes_on & (np.diff(text, append=-1) == 0)
    is_alone = ~(repeats | np.roll(repeats, 1))
    joins = repeats | (goes_on & is_alone & np.roll(is_alone, -1))
    index = np.arange(len(text))
    return joins & ((index - np.maximum.accumulate(index * ~np.roll(joins, 1))) % 2 == 0)
