"""No bar or band reaches values that a channel cannot have."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from vbhmm import VBHMM, Sequences, plots
from vbhmm.plots.parameters import draw_emissions
from vbhmm.plots.ranges import range_of
from vbhmm.plots.series import draw_forecast
from vbhmm.posterior.decoding import decoding
from vbhmm.summary.summary import states_table


def rain(rng):
    return rng.gamma(0.6, 6, 300) * (rng.random(300) < 0.4)


def fitted(values, kind):
    data = Sequences.from_channels({"x": values}, kind)
    return VBHMM(1).fit(data).posterior_, data


def bars(figure):
    pieces = (each for lines in figure.axes[0].collections for each in lines.get_segments())
    return np.array([each[:, 0] for each in pieces])


def bands(figure):
    ends = (patch.get_data()[::2] for patch in figure.axes[0].patches)
    return np.concatenate([each for pair in ends for each in pair if each is not None])


@pytest.mark.parametrize("kind", ["gamma", "negative-binomial", "poisson"])
def test_bars_end_at_zero_where_the_kind_does(kind):
    model, _ = fitted((rain(np.random.default_rng(0)) / 4).round(), kind)
    ((low, high),) = bars(plots.emission_heatmap(model))
    assert low == 0 < high


@pytest.mark.parametrize("side", [1, -1])
def test_on_the_page_gaussian_bars_and_bands_end_at_zero_if_the_data_do(side):
    model, data = fitted(side * rain(np.random.default_rng(0)), "gaussian")
    assert (side * bars(plots.emission_heatmap(model))).min() < 0
    assert (side * bars(draw_emissions(model, data, None, None))).min() == 0
    forecast = draw_forecast(model, data, None, 5, np.random.default_rng(0), data)
    assert (side * bands(forecast)).min() == 0


@pytest.mark.parametrize(("others", "lowest"), [([], 0), ([-999] * 3, 0), ([-1, -2], -np.inf)])
def test_a_code_for_missing_values_does_not_open_the_range(others, lowest):
    model, data = fitted(np.append(rain(np.random.default_rng(0)), others), "gaussian")
    assert range_of(model.parameters.emissions.marginals[0], data).lowest == lowest


def test_angles_go_on_at_the_other_end():
    model, data = fitted(np.random.default_rng(0).vonmises(3, 2, 300), "von-mises")
    found = bars(plots.emission_heatmap(model))
    assert len(found) == 2 and np.abs(found).max() == np.pi
    assert_allclose(np.diff(found).sum(), 2 * model.forecast(data)["x", "sd"].item())
    assert np.abs(bands(plots.forecast_band(model, data, 5))).max() == np.pi


def test_nothing_is_drawn_or_listed_for_values_that_a_state_never_has():
    rng, is_wet = np.random.default_rng(0), np.arange(400) // 20 % 2 == 1
    channels = {"rain": rng.gamma(4, 2, 400) * is_wet, "x": np.where(is_wet, rng.random(400), None)}
    data = Sequences.from_channels(channels, {"rain": "gamma", "x": "gaussian"})
    model = VBHMM(2, effort=0).fit(data).posterior_
    dry = model.emission_table("rain")["zero mass"].idxmax()
    assert np.isnan(plots.emission_heatmap(model).axes[1].lines[0].get_xdata()[dry])
    listed = model.credible_intervals().query(f"parameter == 'emission' and state == {dry}")
    assert listed.outcome.tolist() == ["zero mass"]
    row = states_table(model, data, decoding(model, data), ["0", "1"], None)[dry]
    assert row["emits most"] == "rain: zero mass 0.9975; x: no values"
