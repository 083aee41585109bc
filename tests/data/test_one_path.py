"""A table gives the same sequences as a file or as any library's frame, in any order of rows."""

import io
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow.csv
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from vbhmm import VBHMM, Sequences, read
from vbhmm.common.errors import InputError
from vbhmm.common.labels import spelling

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

TRACK = Path(__file__).parents[2] / "docs" / "examples" / "track.csv"
CLOCKS = {
    "date": lambda n: pd.date_range("2023-02-20", periods=n),
    "when": lambda n: pd.date_range("2023-10-28", periods=n, freq="h", tz="Europe/Berlin"),
    "closed": lambda n: pd.bdate_range("2023-03-01", periods=n, tz="America/New_York"),
    "month": lambda n: pd.date_range("2001-01-31", periods=n, freq="ME"),
    "year": lambda n: np.arange(1871, 1871 + n),
    "day": lambda n: np.arange(n) + 1,
    "time": lambda n: np.arange(n) / 4,
}
COLUMNS = {
    "level": ("gaussian", lambda rng, n: rng.normal(5, 2, n).round(2)),
    "flow": ("gaussian", lambda rng, n: rng.normal(9000, 1500, n).round()),
    "count": ("poisson", lambda rng, n: rng.poisson(4, n)),
    "mood": ("categorical", lambda rng, n: rng.choice(["low", "high", "so so"], n)),
    "grade": ("categorical", lambda rng, n: rng.integers(1, 5, n)),
}


@st.composite
def long_tables(draw):
    """With holes and empty cells. Also returns the steps of each sequence, and the kinds."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    clock, id = draw(st.sampled_from(list(CLOCKS))), draw(st.sampled_from([None, "id", "animal"]))
    names = draw(st.lists(st.sampled_from(list(COLUMNS)), min_size=1, max_size=3, unique=True))
    parts, expected = [], {}
    for name in ["p", "q", "r"] if id else [None]:
        n = int(rng.integers(50, 70))
        part = pd.DataFrame({each: COLUMNS[each][1](rng, n) for each in names}).astype(object)
        part.iloc[rng.integers(1, n - 1), 0] = None
        is_kept = np.isin(np.arange(n), [0, n - 1]) | (rng.random(n) > 0.15)
        steps = part.where(np.repeat(is_kept[:, None], len(names), axis=1), None)
        expected[name] = [spelled(step) for step in steps.itertuples(index=False)]
        keys = ({id: name} if id else {}) | {clock: CLOCKS[clock](n)}
        parts.append(pd.concat([pd.DataFrame(keys), part], axis=1)[is_kept])
    return pd.concat(parts, ignore_index=True), expected, [COLUMNS[each][0] for each in names]


def spelled(step):
    return tuple(each if each is None else spelling(each) for each in step)


def content(data):
    names = data.names if len(data) > 1 else [None]
    rows = ([spelled(step if data.channels else [step]) for step in row] for row in data)
    return dict(zip(names, rows, strict=True)), list(data.channels.values()) or ["categorical"]


def from_file(text, **options):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "x.csv").write_text(text)
        return read(Path(folder, "x.csv"), **options)


def frames(text):
    """As each library reads the file."""
    options = pyarrow.csv.ConvertOptions(strings_can_be_null=True)
    yield pd.read_csv(io.StringIO(text))
    yield pd.read_csv(io.StringIO(text), dtype_backend="pyarrow")
    yield pl.read_csv(io.StringIO(text), try_parse_dates=True, infer_schema_length=None)
    yield pyarrow.csv.read_csv(io.BytesIO(text.encode()), convert_options=options)


@pytest.mark.slow
@settings(max_examples=40)
@given(long_tables(), st.sampled_from(["as it is", "newest first", "shuffled"]))
def test_a_long_table_is_the_same_from_anywhere_and_in_any_order(case, order):
    table, *expected = case
    table = {"newest first": table[::-1], "shuffled": table.sample(frac=1, random_state=0)}.get(
        order, table
    )
    text, n_keys = table.to_csv(index=False), table.shape[1] - len(expected[1])
    indexed = table.set_index(list(table.columns[:n_keys]))
    for data in (from_file(text), read(table), *map(Sequences, (indexed, *frames(text)))):
        assert list(content(data)) == expected


@settings(max_examples=20)
@given(st.integers(0, 2**32), st.sampled_from(list(COLUMNS)), st.sampled_from(["t{}", "20{:02}"]))
def test_a_wide_table_is_the_same_from_anywhere(seed, name, title):
    rng, (kind, draw) = np.random.default_rng(seed), COLUMNS[name]
    rows = {f"p{n}": draw(rng, rng.integers(3, 9)).tolist() for n in range(30)}
    padded = [row + [None] * (8 - len(row)) for row in rows.values()]
    table = pd.DataFrame(padded, pd.Index(list(rows), name="id"), dtype=object)
    text = table.rename(columns=title.format).to_csv()
    steps = {id: [spelled([each]) for each in row] for id, row in rows.items()}
    for data in (from_file(text), *map(Sequences, frames(text))):
        assert content(data) == (steps, ["categorical" if kind == "poisson" else kind])


@pytest.mark.slow
def test_the_frame_of_a_file_has_its_ids_and_days():
    table = pd.read_csv(TRACK)
    data = Sequences(table)
    assert (data.names, list(data.channels)) == (tuple("ABCD"), ["step", "angle", "water"])
    assert list(data) == list(read(TRACK)) == list(Sequences(table, lengths=[200] * 4))
    model = VBHMM(1).fit(table)
    assert_allclose(model.log_prob(table.iloc[::-1])[::-1], model.log_prob(data))


def test_a_frame_takes_the_options_of_a_file():
    text = "who,at,what,w,arm,dose\nu,2,B,2,x,1.5\nu,1,a,2,x,0.5\nv,1,?,3,y,1\nv,2,b,3,y,2\n"
    options = {"id": "who", "time": "at", "symbol": "what", "weight": "w", "group": "arm"}
    options |= {"missing": "?", "fold_case": True, "transition_covariates": "dose"}
    for data in (from_file(text, **options), *(read(each, **options) for each in frames(text))):
        assert (list(data), data.names) == ([["a", "b"], [None, "b"]], ("u", "v"))
        assert (data.counts.tolist(), data.groups) == ([2, 3], ("x", "y"))
        assert data.transition_covariates[0].values.tolist() == [0.5, 1.5, 1, 2]
    with pytest.raises(InputError, match="sheet is for a file"):
        read(next(frames(text)), sheet=1)


def test_a_model_of_symbols_takes_the_long_frame_that_it_was_fitted_to():
    table = pd.DataFrame({"id": list("pqpqp"), "time": [1, 1, 2, 2, 3], "state": list("abbba")})
    model = VBHMM(1).fit(table)
    assert_allclose(model.log_prob(table), model.log_prob([list("aba"), list("bb")]))


@pytest.mark.parametrize("width", [4, 19, 20, 38, 200])
@pytest.mark.parametrize("scale", [1, 1000])
def test_many_columns_of_measurements_are_never_silently_sequences(width, scale):
    values = np.random.default_rng(0).normal(size=(150, width)) * scale
    table = pd.DataFrame(values.astype(int) if scale > 1 else values).add_prefix("roi_")
    with pytest.raises(InputError, match="is a time step, or --format wide"):
        from_file(text := table.to_csv(index=False))
    with pytest.raises(InputError, match="may be steps or sequences"):
        Sequences(table)
    assert len(from_file(text, format="long").channels) == width
    assert len(read(table, format="wide")) == 150
    table.insert(0, "time", np.arange(150))
    assert len(from_file(table.to_csv(index=False)).channels) == width


@pytest.mark.parametrize("width", [1, 2, 6])
@pytest.mark.parametrize(("name", "separator"), [("x.csv", ","), ("x.txt", " "), ("x.dat", "\t")])
def test_a_clock_before_bare_columns_is_the_time(tmp_path, width, name, separator):
    values = np.random.default_rng(0).normal(size=(60, width))
    block = np.delete(np.column_stack([np.arange(60) / 100, values]), [20, 21], axis=0)
    np.savetxt(file := tmp_path / name, block, delimiter=separator)
    values[20:22] = np.nan
    for data in (read(file), read(file, header=False), Sequences(block)):
        assert_allclose(np.array(data[0], dtype=float), values)
    model = VBHMM(1).fit(block)
    assert_allclose(model.score(block), model.score(Sequences(block)))


@pytest.mark.parametrize(
    ("extra", "cause"),
    [
        ({"sex": lambda table: table.id == "A"}, "'sex' is the same throughout each sequence"),
        ({"hour": lambda table: table.day % 4}, "'hour' seems to hold times"),
    ],
)
def test_a_column_that_describes_the_rows_is_asked_about(extra, cause):
    table = pd.read_csv(TRACK).assign(**extra)
    for reading in (lambda: Sequences(table), lambda: from_file(table.to_csv(index=False))):
        with pytest.raises(InputError, match=f"{cause}.*--channels step,angle,water"):
            reading()


def test_a_column_of_response_times_is_not_silently_the_clock():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"time": rng.lognormal(0, 0.5, 200), "force": rng.normal(size=200)})
    with pytest.raises(InputError, match="may hold times or measurements"):
        Sequences(table)
    for data in (read(table, time=""), Sequences.from_channels(table)):
        assert data[0] == list(table.itertuples(index=False))


def test_numbered_marks_beside_measurements_are_channels():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(0, 2, (50, 2)), columns=["flag1", "flag2"])
    assert list(Sequences(table.assign(y=rng.normal(size=50))).channels) == ["flag1", "flag2", "y"]


def test_a_first_column_that_may_number_sequences_is_asked_about():
    block = np.column_stack([np.arange(1, 51), np.random.default_rng(0).normal(size=(50, 8))])
    with pytest.raises(InputError, match="pass --format long if"):
        read(pd.DataFrame(block))
    assert len(read(pd.DataFrame(block), format="long").channels) == 8


def test_whole_lengths_of_steps_are_no_clock():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"step": rng.gamma(2, 500, 200).round(), "angle": rng.normal(size=200)})
    assert Sequences(table)[0] == list(table.itertuples(index=False))


def test_sequences_with_no_ids_are_not_dealt_into_each_other():
    table = pd.concat([pd.DataFrame({"date": CLOCKS["date"](30), "y": 0.5})] * 2)
    with pytest.raises(InputError, match="the times start again at row 30"):
        Sequences(table)
    for data in (table, table.set_index("date").y, table.set_index("date").y.rename(None)):
        assert Sequences(data, lengths=[30, 30]).lengths.tolist() == [30, 30]


def test_whole_measurements_with_no_header_are_not_their_own_titles():
    rows = np.column_stack([np.arange(50), np.random.default_rng(0).normal(500, 90, (50, 2))])
    text = "".join(f"{n:.0f},{a:.0f},{b:.0f}\n" for n, a, b in rows)
    with pytest.raises(InputError, match="line 1 looks like data"):
        from_file(text)
    assert from_file(text, header=False)[0] == list(map(tuple, rows[:, 1:].round()))


def test_a_date_and_a_clock_in_two_columns_make_one_time():
    hours = pd.date_range("2024-01-01", periods=72, freq="h")
    table = pd.DataFrame({"date": hours.date, "time": hours.time, "x": np.arange(72) + 0.5})
    table = table.drop([30, 31]).sample(frac=1, random_state=0)
    expected = [(None if n in (30, 31) else n + 0.5,) for n in range(72)]
    assert Sequences(table)[0] == from_file(table.to_csv(index=False))[0] == expected
