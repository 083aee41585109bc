"""One more sequence, step or odd count does not change how data are held out."""

import numpy as np
import pytest

from vbhmm import VBHMM, Sequences
from vbhmm.diagnostics import part as parts


def part_of(lengths, counts=None, seed=0):
    data = Sequences([[0, 1] * (length // 2) for length in lengths], counts)
    model = VBHMM(1).fit([[0, 1]]).posterior_
    return parts.part_of(model, data, np.random.default_rng(seed))


@pytest.mark.parametrize("n_sequences", [19, 20, 21])
def test_many_like_sequences_are_held_out_whole(n_sequences):
    assert np.bincount(part_of([30] * n_sequences).unit).tolist() == [30] * n_sequences


@pytest.mark.parametrize("n_short", [0, 18, 19, 20, 100])
def test_a_long_sequence_is_never_held_out_whole(n_short):
    assert np.bincount(part_of([2000, *[2] * n_short]).fold[:2000]).max() < 0.25 * 2000


def test_no_fold_has_the_beginnings_of_all_sequences():
    part = part_of([100] * 4)
    assert len(set(part.fold[part.data.offsets])) == 4


def test_one_odd_count_does_not_change_what_the_others_stand_for():
    assert part_of([2] * 4, [3, 2, 4, 2.5]).data.counts.tolist() == [1] * 9 + [2.5]
    assert part_of([2] * 4, [3, 2.1, 4.2, 2.5]).data.counts.tolist() == [3, 2.1, 4.2, 2.5]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("lengths", [[3002], [9000, *[2] * 60], [6] * 2000, [400] * 41], ids=len)
def test_a_part_of_large_data_has_about_the_steps_that_it_may(lengths, seed, monkeypatch):
    monkeypatch.setattr(parts, "MOST_STEPS", 3000)
    part = part_of(lengths, seed=seed)
    assert not part.is_whole and 2500 < part.data.n_steps < 3500
