"""Numbers with fractions are measurements, in whatever form they come."""

import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from vbhmm import VBHMM, Sequences
from vbhmm.common.errors import InputError

STATE = np.arange(150) // 25 % 2
X = np.random.default_rng(0).normal(np.column_stack([10 * STATE, -5 * STATE]), 0.5)
FRAME = pd.DataFrame(X, columns=["waiting", "duration"])


def fit(*data, **given):
    return VBHMM(2, effort=0).fit(*data, **given)


def values(data):
    return np.array([step for row in data for step in row], dtype=float)


@pytest.fixture(scope="module")
def model():
    return fit(X, [100, 50])


@pytest.mark.parametrize(
    "form",
    [
        list,
        tuple,
        np.array,
        pd.Series,
        pl.Series,
        pa.array,
        iter,
        lambda x: pa.chunked_array([x[:70], x[70:]]),
        lambda x: pd.Series(x, dtype="Float64"),
        lambda x: x.astype(object),
        lambda x: x[:, None],
        lambda x: pd.DataFrame({"x": x}),
        lambda x: [x[:100], x[100:].tolist()],
        lambda x: x.reshape(3, 50),
        lambda x: Sequences.from_channels({"x": x}),
    ],
)
def test_floats_are_one_gaussian_channel(form):
    data = Sequences(form(X[:, 0]))
    assert data.channels == {"x": "gaussian"}
    assert_array_equal(values(data).ravel(), X[:, 0])


def test_a_fit_of_floats_has_their_means():
    means = [X[state == STATE, 0].mean() for state in (0, 1)]
    assert_allclose(sorted(fit(X[:, 0].tolist()).emission_table()["mean"]), means, atol=0.02)


def test_what_stays_symbols():
    tokens = np.append(np.random.default_rng(0).integers(0, 50, 2000), np.nan)
    for data in (tokens, np.arange(50), [0.0, 1.0], [2.5, "a"], pd.Series([2.5], dtype="category")):
        assert not Sequences(data).channels
    assert not Sequences(tokens[:-1]).channels
    assert Sequences.from_channels({"x": [2.5]}, "categorical").channels == {"x": "categorical"}
    model = VBHMM(1, emission_prior=1).fit(Sequences([2.5, 0.5, 2.5], alphabet=[0.5, 2.5]))
    for data in ([2.5], np.array([2.5]), Sequences([2.5])):
        assert_allclose(model.log_prob(data), np.log(3 / 5))


def test_a_model_of_measurements_takes_whole_numbers(model):
    whole = {"x0": [10, 9, None], "x1": [-5, -5, -4]}
    expected = model.log_prob(Sequences.from_channels(whole, "gaussian"))
    for data in (whole, Sequences.from_channels(whole), [[10, -5], [9, -5], [None, -4]]):
        assert_allclose(model.log_prob(data), expected)


@pytest.mark.parametrize(
    "table",
    [X, FRAME, pl.DataFrame(dict(FRAME)), pa.table(dict(FRAME)), pd.DataFrame(X), X.tolist()],
    ids=["array", "pandas", "polars", "pyarrow", "untitled", "list"],
)
def test_the_columns_of_a_table_are_channels(model, table):
    data = Sequences(table, lengths=[100, 50])
    assert list(data.channels.values()) == ["gaussian"] * 2 and data.lengths.tolist() == [100, 50]
    assert_array_equal(values(data), X)
    named = {"x0": X[:, 0], "x1": X[:, 1]}
    assert_allclose(model.score(table), model.score(named))
    assert_allclose(model.log_prob(table, [100, 50])[1], model.score(X[100:]))
    assert_allclose(model.forecast(table), model.forecast(named))
    assert (np.concatenate(model.decode(table, [100, 50])) == STATE).mean() in (0, 1)
    if not isinstance(table, list):
        assert_array_equal(values(Sequences(table)), X)
        assert_array_equal(values(Sequences.from_channels(table, "gaussian")), X)


def test_each_sequence_may_be_a_table(model):
    for tables in ([X[:75], X[75:]], X.reshape(2, 75, 2), [FRAME[:75], FRAME[75:].iloc[:, ::-1]]):
        assert list(Sequences(tables)) == list(Sequences(X, lengths=[75, 75]))
        assert_allclose(model.log_prob(tables), model.log_prob(X, [75, 75]))


def test_a_table_that_may_go_either_way_is_refused_with_both():
    for table in (np.tile(X, 4), X.tolist(), pd.DataFrame(np.tile(X, 4)).add_prefix("x")):
        with pytest.raises(InputError, match=r"lengths=\[150\].*from_channels"):
            Sequences(table)
        assert len(Sequences.from_channels({"x": table})) == 150
    assert len(Sequences(pd.DataFrame(X, columns=[2020, 2021]))) == 150
    with pytest.raises(InputError, match="'note' seems to label the rows"):
        Sequences(FRAME.assign(note=[f"row {n}." for n in range(150)]))


def test_each_column_of_a_frame_gets_its_kind():
    frame = FRAME.assign(waiting=(10 * X[:, 0]).astype(int), on=STATE, day=list("abc") * 50)
    assert list(Sequences(frame).channels.values()) == ["gaussian"] * 2 + ["categorical"] * 2


def test_a_channel_of_nothing_but_gaps_is_left_out():
    table = np.column_stack([X[:, 0], np.full(150, np.nan), X[:, 1]])
    model = fit(table, [150])
    assert list(model.channels_) == ["x0", "x2"]
    assert_allclose(model.score(table), fit(X).score(X))


@pytest.mark.parametrize("column", [pa.array, pl.Series, lambda v: pa.chunked_array([v])])
def test_nulls_are_gaps(column):
    for steps in (["a", None, "b"], [2**60 + 1, None, 1]):
        assert list(Sequences(column(steps))) == [steps]
    assert list(Sequences(column([1.5, None]))) == [[(1.5,), (None,)]]
    assert list(Sequences(column([[1, None], [2]]))) == [[1, None], [2]]


@pytest.mark.parametrize("frame", [pl.DataFrame, pa.table])
def test_a_wide_table_of_another_library(frame):
    data = Sequences(frame({"t1": ["a", "b"], "t2": ["b", None]}))
    assert list(data) == [["a", "b"], ["b"]] and list(data.times) == ["t1", "t2"]


@pytest.mark.slow
def test_scikit_learn_may_pass_a_label_for_each_row():
    rows = [list("aab"), list("abb"), list("bab"), list("bba")]
    expected = cross_val_score(VBHMM(1), rows, cv=2)
    for form in (list, np.array, pd.DataFrame, Sequences):
        for y in ([1, 1, 2, 2], list("ppqq"), pd.Series([0.5, 1, 3, 3])):
            scores = cross_val_score(VBHMM(1), form(rows), y, cv=2, error_score="raise")
            assert_allclose(scores, expected)
    pipeline = make_pipeline(StandardScaler(), VBHMM(1)).fit(X, STATE)
    assert_allclose(pipeline.score(X, STATE), pipeline.score(X))
    for data in (X, X[:, :1], STATE):
        with pytest.raises(InputError, match="lengths add up to 149"):
            fit(data, [100, 49])
    assert len(VBHMM(1).fit(X).log_prob(X, np.ones(150, int))) == 150


@pytest.mark.parametrize(
    "form",
    [
        lambda x: x,
        lambda x: x.reshape(-1, 2),
        lambda x: [x[:1000]] * 60_000,
        lambda x: [[0.5] * 1000] * 60_000,
        lambda x: pd.Series(x, copy=False),
        lambda x: pd.DataFrame(x.reshape(-1, 2), copy=False),
    ],
)
def test_too_many_measurements_are_refused_before_any_copy(form, model):
    data = form(np.broadcast_to(0.5, 6 * 10**7))
    tracemalloc.start()
    for call in (fit, Sequences, lambda x: Sequences.from_channels({"x": x})):
        with pytest.raises(InputError, match="60,000,000 measurements; the limit is 50,000,000"):
            call(data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10**7
