"""`Sequences` holds a column for each channel, and all that is known of a step goes with it."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from vbhmm import VBHMM, Sequences
from vbhmm.common import numbering
from vbhmm.data.columns import UNKNOWN
from vbhmm.data.regressors import Regressors
from vbhmm.inference.outcomes import outcomes_of


def awkward_columns(rng, size):
    with_holes = np.where(rng.random(size) < 0.1, np.nan, rng.normal(size=size).round(1))
    return {
        "distinct": [rng.normal(size=size)],
        "many ties": [rng.normal(size=size).round(3)],
        "holes and signed zeros": [with_holes],
        "counts": [rng.poisson(3, size).astype(float), rng.integers(3, size=size, dtype=np.uint8)],
        "nearly counts": [rng.choice([0, 1, 1.5, 65535, 65535.5], size)],
        "more keys than 64 bits hold": list(rng.integers(2, size=(7, size)) * 60_000),
    }


@pytest.mark.parametrize("case", awkward_columns(np.random.default_rng(0), 1))
@pytest.mark.parametrize("blank_share", [0, 0.2, 1])
def test_rows_are_numbered_as_a_dict_would(case, blank_share):
    rng = np.random.default_rng(0)
    parts, is_blank = awkward_columns(rng, 3000)[case], rng.random(3000) < blank_share
    rows = [tuple(None if x != x else x for x in row) for row in np.transpose(parts).tolist()]
    first_of = {}
    for step in np.flatnonzero(~is_blank):
        first_of.setdefault(rows[step], step)
    number_of = {row: number for number, row in enumerate(first_of)}
    numbers, firsts = numbering.numbered(parts, is_blank)
    assert firsts.tolist() == list(first_of.values())
    pairs = zip(rows, is_blank, strict=True)
    assert numbers.tolist() == [len(first_of) if blank else number_of[row] for row, blank in pairs]


def test_columns_are_typed_and_are_not_the_callers_arrays():
    values = np.array([0.5, np.nan, 2.5])
    data = Sequences.from_channels({"x": values, "mood": ["up", "down", None]})
    values[0] = 9
    x, mood = data.columns
    assert_array_equal(x.values, [0.5, np.nan, 2.5])
    assert (mood.alphabet, mood.values.tolist()) == (("down", "up"), [1, 0, 2])
    assert mood.values.dtype == np.uint8


def test_known_states_and_inputs_go_with_their_steps():
    data = Sequences.from_channels({"x": [[0.5, 1.5], [2.5, 3.5, 4.5], [5.5]]})
    data = Regressors(("x",), 1).attached(data.replace(known=np.array([0, 1, UNKNOWN, 1, 0, 1])))
    for part in data.subset(np.array([1])), list(data.batches(3, 3))[1]:
        assert part.known.tolist() == [UNKNOWN, 1, 0]
        assert_array_equal(part.inputs[:, 0], [np.nan, 2.5, 3.5])
    end = part.stretch(slice(1, None))
    assert (end[0], end.known.tolist(), end.inputs.tolist()) == (
        [(3.5,), (4.5,)],
        [1, 0],
        [[2.5], [3.5]],
    )


@pytest.mark.parametrize("lags", [0, 1])
def test_a_fit_and_a_prediction_each_sort_the_measurements_once(monkeypatch, lags):
    rng, sorted_, numbered = np.random.default_rng(0), [], numbering.numbered

    def counting(parts, is_blank):
        sorted_.append(parts[0].dtype.kind == "f" and len(is_blank) == 200)
        return numbered(parts, is_blank)

    monkeypatch.setattr(numbering, "numbered", counting)
    states = np.repeat([0, 1, 0, 1], 50)
    values, known = rng.normal(4 * states).round(2), np.where(rng.random(200) < 0.1, states, None)
    model = VBHMM(2, lags=lags, effort=0, random_state=0).fit(values, states=known)
    assert sum(sorted_) == 1
    model.state_probabilities(values, states=known)
    assert sum(sorted_) == 2


def test_batches_keep_their_outcomes_until_the_bounds_or_the_values_change():
    values = np.array([0.5, 1.5, 1.5, 2.5, 2.5, 2.5])
    data = Sequences.from_channels({"x": values}, lengths=[2, 2, 2])

    def found(data, most_steps):
        return [outcomes_of(each) for each in data.batches(most_steps, 10)]

    def spelled(batches):
        return np.concatenate([each.columns[0].values[each.codes] for each in batches]).tolist()

    first = found(data, 2)
    assert list(map(id, found(data, 2))) == list(map(id, first))
    assert spelled(found(data.replace(lengths=np.array([1, 2, 3])), 2)) == values.tolist()
    assert spelled(found(data, 4)) == spelled(first) == values.tolist()
    assert found(data, 2)[0] is not first[0]
    doubled = data.replace(columns=(data.columns[0]._replace(values=2 * values),))
    assert spelled(found(doubled, 2)) == (2 * values).tolist()
