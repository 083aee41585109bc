"""One gap, one tie, one late stamp or one stray value does not change what data are taken for."""

import io

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from vbhmm import VBHMM, Sequences, read
from vbhmm.common.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

SEEDS = st.integers(0, 2**32)
BLOCKS = np.arange(400) // 40 % 2
WHOLE = {
    "levels": ("gaussian", lambda rng: rng.normal(1e4 + 3000 * BLOCKS, 1000).round()),
    "flows": ("gaussian", lambda rng: rng.lognormal(4 + BLOCKS, 0.3).round()),
    "degrees": ("gaussian", lambda rng: rng.normal(50, 3.5, 2000).round()),  # some 20 values
    "tens": ("gaussian", lambda rng: rng.normal(900, 150, 400).round(-1)),
    "rain": ("gaussian", lambda rng: (rng.gamma(0.8, 12, 2000) * (rng.random(2000) < 0.5)).round()),
    "20 codes": ("categorical", lambda rng: rng.integers(0, 20, 400)),
    "21 codes": ("categorical", lambda rng: rng.integers(0, 21, 400)),
    "letters": ("categorical", lambda rng: rng.choice(27, 3000, p=rng.dirichlet(np.ones(27)))),
    "rare codes": ("categorical", lambda rng: rng.choice(60, 300, p=rng.dirichlet([3] * 60))),
    "words": ("categorical", lambda rng: pd.factorize(rng.zipf(1.3, 3000))[0]),
    "sparse codes": (
        "categorical",
        lambda rng: rng.choice(rng.integers(100, 9999, 40), 2000, p=rng.dirichlet(np.ones(40))),
    ),
    "ratings": ("categorical", lambda rng: rng.integers(1, 6, 400)),
}


def kind_of(values):
    return next(iter(Sequences(values).channels.values()), "categorical")


@pytest.mark.parametrize("name", WHOLE)
@settings(max_examples=8)
@given(SEEDS)
def test_whole_numbers_keep_their_kind(name, seed):
    (kind, draw), rng = WHOLE[name], np.random.default_rng(seed)
    values = draw(rng)
    assert kind_of(pd.Series(values.astype(int), name="y")) == kind_of(values * 1.0) == kind
    for odd in (np.nan, -999, values.max() + 1, values[0] + 0.5):
        changed = values.astype(float)
        changed[rng.integers(len(values))] = odd
        assert kind_of(changed) == kind_of(pd.Series(changed, name="y")) == kind


def test_a_word_among_measurements_is_named():
    values = np.random.default_rng(0).normal(size=100).round(3).tolist()
    for given_as in (values, list(map(str, values))):
        with pytest.raises(InputError, match="'broken' is not a finite number"):
            Sequences(pd.DataFrame({"y": [*given_as, "broken"]}))


GRIDS = {
    "h": pd.Timedelta("1h"),
    "15min": pd.Timedelta("15min"),
    "D": pd.Timedelta("1D"),
    "B": pd.Timedelta("1D"),
    "W": pd.Timedelta("7D"),
    "MS": pd.Timedelta("30D"),
}


def steps(series):
    return np.array(Sequences(series)[0], dtype=float).ravel()


@pytest.mark.parametrize("frequency", GRIDS)
@settings(max_examples=15)
@given(SEEDS, st.sampled_from([0.1, 1 / 6, 0.4, 0.6, -0.3]), st.booleans())
def test_a_hole_survives_a_late_or_a_repeated_stamp(frequency, seed, delay, is_shuffled):
    rng = np.random.default_rng(seed)
    whole = pd.Series(
        rng.normal(size=240), pd.date_range("2001-01-01", periods=240, freq=frequency)
    )
    expected, odd = whole.to_numpy(copy=True), int(rng.choice([*range(2, 58), *range(162, 238)]))
    expected[60:160] = np.nan
    late = whole.set_axis(
        whole.index.where(np.arange(240) != odd, whole.index + delay * GRIDS[frequency])
    )
    late = late[~np.isnan(expected)]
    assert_allclose(steps(late.sample(frac=1, random_state=rng) if is_shuffled else late), expected)
    twice = pd.concat([whole[~np.isnan(expected)], whole.iloc[[odd]]])
    twice = twice.sample(frac=1, random_state=rng) if is_shuffled else twice[::-1]
    assert_allclose(steps(twice), np.insert(expected, odd, expected[odd]))


def test_a_stray_saturday_adds_no_weekends_and_a_wild_stamp_hides_no_hole():
    days = pd.bdate_range("2024-01-01", periods=100).delete([40, 41])
    for extra, n_steps in (("2024-02-10", 101), ("1900-01-01", 10_000 + 99)):
        index = days.append(pd.DatetimeIndex([extra]))
        found = steps(pd.Series(0.5, index))
        assert len(found) == n_steps and np.isnan(found[-65:]).sum() == 2


@pytest.mark.parametrize("frequency", ["h", "15min"])
def test_local_time_across_the_autumn_change_keeps_its_order_and_its_hole(frequency):
    index = pd.date_range("2023-10-28 12:00", periods=300, freq=frequency, tz="Europe/Berlin")
    values = np.where(
        (np.arange(300) < 150) | (np.arange(300) >= 250), np.arange(300) + 0.5, np.nan
    )
    assert_allclose(steps(pd.Series(values, index.tz_localize(None)).dropna()), values)


def test_a_clock_with_no_date_runs_on_past_midnight():
    hours = pd.date_range("2024-01-01 20:00", periods=60, freq="h")
    table = pd.DataFrame({"time": hours.strftime("%H:%M"), "y": np.arange(60) + 0.5})
    assert_allclose(steps(table), table.y)


@pytest.mark.parametrize(
    "index",
    [
        np.arange(1900, 1960),
        np.arange(1900, 1960).astype(str),
        pd.Index(np.arange(60), name="trial"),
    ],
)
def test_an_index_of_numbers_is_sorted(index):
    series = pd.Series(np.arange(60) + 0.5, index)
    for given_as in (series[::-1], series.sample(frac=1, random_state=0)):
        assert_allclose(steps(given_as), series)


@pytest.mark.parametrize("start", ["2023-03-22", "2023-10-25"])
def test_an_index_that_stayed_text_is_read_as_its_file_is(parse, start):
    index = pd.date_range(start, periods=240, freq="h", tz="Europe/Berlin")
    whole = pd.Series(np.arange(240) + 0.5, index, name="y")
    text = whole.drop(index[50:80]).sample(frac=1, random_state=0).to_csv()
    back = pd.read_csv(io.StringIO(text), index_col=0, parse_dates=True)["y"]
    assert list(Sequences(back)) == list(parse("x.csv", text))
    assert_allclose(steps(back), whole.where(~index.isin(index[50:80])))


@pytest.mark.parametrize("form", [pa.date32(), pa.timestamp("s"), pa.timestamp("us", "Asia/Tokyo")])
def test_an_index_of_arrow_is_like_one_of_numpy(form):
    days = pd.date_range("2024-01-01", periods=40, tz=getattr(form, "tz", None))
    series = pd.Series(np.arange(40) + 0.5, days).drop(days[7:12]).sample(frac=1, random_state=0)
    stamps = series.index.date if form == pa.date32() else series.index
    arrow = pd.Index(pd.arrays.ArrowExtensionArray(pa.array(stamps, form)))
    assert list(Sequences(series.set_axis(arrow))) == list(Sequences(series))
    assert len(steps(series)) == 40


@settings(max_examples=40)
@given(SEEDS, st.floats(0.1, 1))
def test_a_thinned_series_is_the_same_as_with_its_days_filled_in(seed, share):
    rng = np.random.default_rng(seed)
    series = pd.Series(rng.normal(size=1500), pd.date_range("2020", periods=1500))
    kept = series[rng.random(1500) < share]
    assert_allclose(steps(kept), kept.asfreq("D"))


def test_stays_are_counted_in_days_when_most_days_are_missing():
    rng = np.random.default_rng(0)
    state = (rng.random(4000) < 1 / 20).cumsum() % 2
    series = pd.Series(rng.normal(6 * state), pd.date_range("2010", periods=4000))
    assert_allclose(VBHMM(2).fit(series[rng.random(4000) < 0.3]).mean_stays(), 20, rtol=0.25)


@pytest.mark.parametrize("title", ["date", "day", "year", "sample"])
@pytest.mark.parametrize("row", [1, 20, 38])
def test_one_repeated_or_misplaced_row_hides_no_column_of_times(title, row):
    stamps = pd.date_range("2024", periods=45) if title == "date" else np.arange(1900, 1945)
    table = pd.DataFrame({title: stamps, "y": np.arange(45) + 0.5}).drop(range(5, 10))
    moved = pd.concat([table.drop(table.index[row]), table.iloc[[row]]])
    assert list(read(moved)) == list(read(table)) and len(read(table)[0]) == 45
    assert len(read(table.iloc[np.insert(np.arange(40), row, row)])[0]) == 46


@pytest.mark.parametrize("title", ["date", "day"])
def test_a_missing_time_is_named(title):
    stamps = pd.date_range("2024", periods=30) if title == "date" else np.arange(30.0)
    table = pd.DataFrame({title: stamps, "y": 0.5})
    table.loc[7, title] = None
    for data in (table, table.set_index(title)["y"]):
        with pytest.raises(InputError, match=f"row 7, column '{title}': there is no time"):
            Sequences(data)
