"""Holes in a regular grid of times are found, and uneven times are left alone."""

import numpy as np
import pandas as pd
import pytest

from vbhmm.data.grid import regular_grid

FREQUENCIES = ["250ms", "15min", "h", "D", "2D", "B", "W", "4W", "MS", "ME", "QS", "QE", "YS", "YE"]
WHOLE = {
    **{each: pd.date_range("2019-01-07", periods=60, freq=each).to_numpy() for each in FREQUENCIES},
    "Sunday to Thursday": pd.bdate_range(
        "2019-01-06", periods=60, freq="C", weekmask="Sun Mon Tue Wed Thu"
    ).to_numpy(),
    "the 15th": np.arange("2019-01", "2024-01", dtype="M8[M]").astype("M8[D]")
    + np.timedelta64(14, "D"),
    "months": np.arange("2019-01", "2024-01", dtype="M8[M]"),
    "years": np.arange(1871, 1931),
    "fives": np.arange(60) * 5 - 20,
    "tenths": np.arange(60) / 10,
    "durations": np.arange(60).astype("m8[s]"),
    "202401": pd.date_range("2019", periods=60, freq="MS").strftime("%Y%m").astype(int).to_numpy(),
    "20240131": pd.bdate_range("2019", periods=60).strftime("%Y%m%d").astype(int).to_numpy(),
    "20241": np.array([10 * year + part for year in range(2000, 2015) for part in (1, 2, 3, 4)]),
}
KEPT = np.delete(np.arange(60), [3, *range(20, 31), 58])


@pytest.mark.parametrize("name", WHOLE)
def test_what_was_taken_out_of_a_grid_comes_back(name):
    whole = WHOLE[name]
    assert regular_grid(whole, np.array([60])).n_holes == 0
    grid = regular_grid(whole[KEPT], np.array([len(KEPT)]))
    assert grid.places.tolist() == KEPT.tolist() and grid.lengths.tolist() == [60]
    np.testing.assert_array_equal(grid.times, whole)


@pytest.mark.parametrize("zone", ["Europe/London", "America/New_York", "Australia/Sydney"])
@pytest.mark.parametrize("frequency", ["h", "D", "B", "W"])
def test_daylight_saving_makes_no_hole(zone, frequency):
    whole = pd.date_range("2019-03-01", "2019-12-01", freq=frequency, tz=zone).tz_convert(None)
    kept = np.delete(np.arange(len(whole)), [10, 11])
    grid = regular_grid(whole.to_numpy()[kept], np.array([len(kept)]))
    assert grid.places.tolist() == kept.tolist()


def test_rounded_times_and_last_working_days_are_on_their_grid():
    for whole in (1990 + np.arange(60) / 12).round(2), pd.date_range("2019", "2024", freq="BME"):
        grid = regular_grid(np.asarray(whole)[KEPT], np.array([len(KEPT)]))
        assert grid.places.tolist() == KEPT.tolist()


def test_each_sequence_keeps_its_own_ends():
    grid = regular_grid(np.array([1, 2, 4, 9, 3, 4, 5, 7]), np.array([3, 1, 4]))
    assert grid.times.tolist() == [1, 2, 3, 4, 9, 3, 4, 5, 6, 7]
    assert grid.lengths.tolist() == [4, 1, 5]
    assert grid.places.tolist() == [0, 1, 3, 4, 5, 6, 7, 9]


def test_uneven_times_only_order_the_steps():
    rng = np.random.default_rng(0)
    for times in (
        rng.uniform(0.7, 1.3, 200).cumsum(),
        rng.geometric(0.01, 200).cumsum(),
        rng.geometric(0.1, 200).cumsum().astype("M8[s]"),
        rng.geometric(0.1, 200).cumsum() + 1_700_000_000,
        np.array([1, 2, 2, 3]),
        np.array([3, 2, 1]),
        np.array([0, 8, 30]),
        np.array([0, 1, 300]),
        np.array([1, 2, np.nan]),
        np.array([0, 1e-300, 2e-300, 1e300]),
    ):
        assert regular_grid(times, np.array([len(times)])) is None
