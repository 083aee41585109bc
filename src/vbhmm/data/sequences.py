"""`Sequences`: typed columns, with the constructors that take what users hand over."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from vbhmm.common.arrays import Ints
from vbhmm.common.errors import InputError
from vbhmm.data import objects
from vbhmm.data.coded import Alphabet, Coded, in_alphabet


class Sequences(Coded):
    """Sequences of hashable symbols or of measurements, each with a count.

    None, NaN and holes in a regular time index are gaps. A gap keeps its time step, and says
    nothing about the state.

    Parameters
    ----------
    data : list, array, Series or DataFrame
        A list of sequences, or a table. A flat list, a string or a Series is one sequence. A data
        frame is read as `read` reads it. Numbers with fractions are measurements, unless
        `alphabet` is given.
    counts : array-like, optional
        Non-negative numbers that weigh the sequences in a fit.
    alphabet : sequence, optional
        The symbols, in order. By default they are those that occur, sorted.
    lengths : array-like of int, optional
        Cuts flat `data` into sequences, as in hmmlearn. The columns of a table are then channels.
    names : sequence, optional
        They label the sequences in tables and messages.
    padded : bool, optional
        Whether gaps at the end of a sequence are padding, which is dropped. By default they are in
        a table, and are not in a list.

    Examples
    --------
    >>> from vbhmm import Sequences
    >>> data = Sequences([["a", "b", None], ["b"]], counts=[3, 1])
    >>> data.alphabet, data.lengths.tolist(), data[0]
    (('a', 'b'), [3, 1], ['a', 'b', None])
    """

    def __init__(
        self,
        data: "SequencesLike",
        counts: ArrayLike | None = None,
        alphabet: Iterable[Hashable] | None = None,
        *,
        lengths: ArrayLike | None = None,
        names: Iterable[Hashable] | None = None,
        padded: bool | None = None,
    ) -> None:
        vars(self).update(vars(objects.of_any(data, counts, alphabet, lengths, names, padded)))

    @staticmethod
    def from_channels(
        channels: Any,
        kinds: Mapping[str, str] | str | None = None,
        *,
        counts: ArrayLike | None = None,
        lengths: ArrayLike | None = None,
        names: Iterable[Hashable] | None = None,
        padded: bool | None = None,
    ) -> "Sequences":
        """Sequences with several variables at each step. A step is then a tuple.

        Parameters
        ----------
        channels : dict, or a table with a column for each channel
            A channel is a sequence, a list of them, or a table with one in each row. It has gaps of
            its own.
        kinds : str or dict, optional
            One kind for all channels, or a dict for some. The kinds are "categorical", "poisson",
            "negative-binomial", "gaussian", "student", "gamma" and "von-mises". By default, numbers
            with fractions are "gaussian" and the rest "categorical".
        counts, lengths, names, padded
            As in `Sequences`.

        Returns
        -------
        Sequences

        Examples
        --------
        >>> from vbhmm import Sequences
        >>> data = Sequences.from_channels({"rt": [0.4, 0.7], "hits": [3, 0]}, {"hits": "poisson"})
        >>> data.channels, data[0]
        ({'rt': 'gaussian', 'hits': 'poisson'}, [(0.4, 3), (0.7, 0)])
        """
        return Sequences.of(objects.of_channels(channels, kinds, counts, lengths, names, padded))


# What users may pass as data, or as their known states: anything that `Sequences` accepts.
SequencesLike = Sequences | Iterable[object]
# A label for each sequence: a list in their order, or a Series by their names.
GroupsLike = Iterable[Hashable] | None


def only_gaps(lengths: Ints) -> Sequences:
    return Sequences.from_codes(np.zeros(lengths.sum(), np.uint8), lengths, None, ())


def as_sequences(
    data: SequencesLike, alphabet: Alphabet | None = None, lengths: ArrayLike | None = None
) -> Sequences:
    """Accept whatever `Sequences` accepts, and code it in `alphabet` if one is given."""
    if not isinstance(data, Sequences):
        return Sequences(data, alphabet=alphabet, lengths=lengths)
    if lengths is not None:
        raise InputError("a Sequences object has its lengths already")
    return data if alphabet is None else in_alphabet(data, alphabet)
