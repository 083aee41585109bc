"""scikit-learn's tools, and indexing."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.validation import check_is_fitted

from vbhmm import HMM, VBHMM, Sequences, load

TRUTH = HMM([0.5, 0.5], [[0.9, 0.1], [0.1, 0.9]], [[0.9, 0.1], [0.1, 0.9]], "ab")
ROWS = list(TRUTH.sample(12, 20, 0))


@pytest.mark.parametrize("form", [list, np.array, pd.DataFrame, Sequences])
def test_cross_validation_scores_each_fold(form):
    folds = [VBHMM(1).fit(ROWS[6:]).score(ROWS[:6]), VBHMM(1).fit(ROWS[:6]).score(ROWS[6:])]
    assert_allclose(cross_val_score(VBHMM(1), form(ROWS), cv=2, error_score="raise"), folds)


def test_a_grid_search_keeps_a_symbol_that_only_one_fold_has():
    data = Sequences([*ROWS, ["c"]])
    search = GridSearchCV(VBHMM(effort=0), {"n_states": [1, 2]}, cv=2, error_score="raise")
    assert search.fit(data).best_estimator_.n_states_ == 2


def test_a_pipeline_is_fitted_when_its_model_is():
    pipeline = make_pipeline(FunctionTransformer(np.char.upper), VBHMM(1))
    with pytest.raises(NotFittedError):
        check_is_fitted(pipeline[-1])
    check_is_fitted(pipeline.fit(np.array(ROWS)))
    assert pipeline[-1].alphabet_ == ("A", "B")
    assert_allclose(pipeline.score(np.array(ROWS)), VBHMM(1).fit(ROWS).score(ROWS))


class Sticky(VBHMM):
    def __init__(self, stay=5.0):
        super().__init__(2, transition_prior=1 + stay * np.eye(2), effort=0)
        self.stay = stay


class Tagged(VBHMM):
    def __init__(self, tag="", **others):
        super().__init__(**others)
        self.tag = tag


def test_a_subclass_clones_fits_and_saves(tmp_path):
    tagged = clone(Tagged("x", n_states=1, start_prior=2))
    assert repr(tagged) == "Tagged(tag='x', n_states=1, start_prior=2)"
    clone(Sticky(3)).fit(ROWS).save(tmp_path / "model.json")
    assert load(tmp_path / "model.json").transition_prior == [[4, 1], [1, 4]]


def test_indexing_keeps_the_alphabet_the_counts_and_the_names():
    data = Sequences([["a"], ["b", None], ["c"]], [1, 2, 3], names="pqr")
    assert data[-2] == ["b", None]
    for key in (slice(1, None), [1, 2], np.array([False, True, True])):
        part = data[key]
        assert (list(part), list(part.counts)) == ([["b", None], ["c"]], [2, 3])
        assert (part.alphabet, part.names) == (data.alphabet, ("q", "r"))
    with pytest.raises(IndexError):
        data[3]
    assert [len(each) for each in train_test_split(data, test_size=1)] == [2, 1]


def test_sequences_can_be_given_new_counts():
    rows = [[("x", 1), ("y", 2)], [("y", 2), ("y", 2)]]
    first = Sequences.from_codes(np.array([0, 1, 1, 1]), np.array([2, 2]), None, tuple(rows[0]))
    assert list(Sequences(first, counts=[2, 3])) == rows


def test_a_split_parts_the_sequences_or_one_sequence_in_time():
    kept, held = Sequences(ROWS).split(0.25, random_state=1)
    assert len(held) == 3 and sorted(kept.names + held.names) == list(range(12))
    kept, held = Sequences(pd.Series(list("aabc"), index=range(1990, 1994))).split(0.25)
    assert (list(kept), list(held), list(held.times)) == ([list("aab")], [["c"]], [1993])
