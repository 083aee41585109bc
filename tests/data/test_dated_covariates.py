"""Covariates go by date in a forecast, as they do in a fit."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

from vbhmm import VBHMM, Sequences
from vbhmm.common.errors import InputError

RNG = np.random.default_rng(0)
DAYS = pd.date_range("2024-01-01", periods=103, name="date")
DOSE = pd.DataFrame({"dose": RNG.uniform(0, 10, 103)}, DAYS)
PULSE = (2 * DOSE.dose + RNG.normal(0, 0.01, 103)).rename("pulse")[:100]


@pytest.fixture(scope="module")
def model():
    return VBHMM(1).fit(PULSE, emission_covariates=DOSE[::-1])


def means(model, prefix, covariates):
    return model.forecast(prefix, 3, emission_covariates=covariates)["pulse", "mean"]


@pytest.mark.parametrize(
    "form",
    [
        lambda own: own,
        lambda own: own[::-1],
        lambda own: {"dose": own.dose.sample(frac=1, random_state=0)},
        lambda own: own[::-1].reset_index(),
        lambda own: pl.from_pandas(own[::-1].reset_index()),
        lambda own: own.set_axis(own.index.strftime("%d %b %Y"))[::-1],
        lambda own: own.reindex(pd.date_range("2023-12-01", "2024-06-01"), fill_value=1.0),
    ],
)
@pytest.mark.parametrize("missing", [[], [50]])
def test_a_forecast_matches_its_covariates_by_date(model, form, missing):
    prefix, covariates = PULSE.drop(DAYS[missing]), form(DOSE.drop(DAYS[missing]))
    for own in (prefix, prefix[::-1]):
        assert_allclose(means(model, own, covariates), 2 * DOSE.dose[100:], atol=0.05)


def test_covariates_without_dates_follow_the_rows_as_they_were_given(model):
    rows = np.delete(np.arange(100), 50)[::-1]
    dose = DOSE.dose.to_numpy()[[*rows, 100, 101, 102]]
    assert_allclose(means(model, PULSE.iloc[rows], {"dose": dose}), 2 * dose[-3:], atol=0.05)


def test_other_dates_and_a_missing_day_ahead_are_refused(model):
    with pytest.raises(InputError, match="no time in common"):
        means(model, PULSE, DOSE.shift(365, "D"))
    with pytest.raises(InputError, match="no time in common"):
        VBHMM(1).fit(PULSE, emission_covariates=DOSE[:100].shift(365, "D"))
    later = DOSE.set_axis(DAYS[:100].append(DAYS[100:].shift(1)))
    with pytest.raises(InputError, match="steps ahead: covariate 'dose' has a gap"):
        means(model, PULSE, later)


def test_a_time_with_nothing_beside_it_is_a_covariate():
    table = pd.DataFrame({"id": np.repeat(["p", "q"], 50), "day": np.tile(np.arange(50), 2)})
    model = VBHMM(1).fit(table.assign(y=PULSE.to_numpy()), emission_covariates=table)
    assert "effect of day" in model.emission_table()


def test_the_covariates_of_a_long_frame_go_by_id_and_time(model):
    table = pd.DataFrame({"id": np.repeat(["p", "q"], 50), "day": np.tile(np.arange(50), 2)})
    table = table.assign(pulse=PULSE.to_numpy(), dose=DOSE.dose.to_numpy()[:100])
    past, shuffled = table[table.day < 47], table.sample(frac=1, random_state=0)
    found = means(model, past, shuffled[["id", "day", "dose"]])
    assert_allclose(found, 2 * table.dose[table.day >= 47], atol=0.05)
    assert_allclose(model.score(shuffled), model.score(PULSE, emission_covariates=DOSE))
    data = Sequences(shuffled[["id", "day", "pulse"]])
    for dose in (table[["dose"]], {"dose": shuffled.dose.to_numpy()}):
        assert_allclose(model.score(data, emission_covariates=dose), model.score(table))
