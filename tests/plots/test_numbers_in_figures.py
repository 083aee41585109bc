"""The figures of numbers show the numbers."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from vbhmm import VBHMM, Sequences, plots, read
from vbhmm.common.errors import InputError
from vbhmm.display.style import as_bytes
from vbhmm.plots.distributions import autocorrelation

IS_HIGH = np.arange(400) // 40 % 2


@pytest.fixture(scope="module")
def flow():
    values = np.random.default_rng(0).normal(10 + 8 * IS_HIGH)
    series = pd.Series(values, range(1600, 2000), name="$flow$")
    return VBHMM(2).fit(series), series


def test_a_series_is_a_line_over_its_own_times_shaded_by_state(flow):
    model, series = flow
    above, below = plots.observed_and_decoded(model, series).axes
    assert_allclose(above.lines[0].get_ydata(), series)
    assert (above.images[0].get_array() == IS_HIGH).all()
    assert above.get_ylim()[0] < series.min() < series.max() < above.get_ylim()[1] < 25
    assert [each.get_text() for each in below.get_xticklabels()][:2] == ["1600", "1650"]


def test_each_density_is_its_states_and_together_they_hold_the_histogram(flow):
    model, series = flow
    (axes,) = plots.state_densities(model, series).axes
    for line, (mean, sd) in zip(axes.lines, model.emission_table().to_numpy(), strict=False):
        assert_allclose(
            line.get_ydata(), 200 * stats.norm.pdf(line.get_xdata(), mean, sd), atol=0.1
        )
    heights, edges, _ = axes.patches[0].get_data()
    assert_allclose(heights @ np.diff(edges), 400)


@pytest.mark.slow
@pytest.mark.parametrize(
    "kind", ["poisson", "negative-binomial", "student", "gamma", "von-mises", "lagged"]
)
def test_the_densities_of_every_kind_hold_the_values_that_are_shown(kind):
    values = np.random.default_rng(0).poisson(1 + 4 * IS_HIGH) % 7 * 1.0
    values *= 2 * np.pi / 7 if kind == "von-mises" else 1
    values[::17] = np.nan
    data = Sequences.from_channels(
        {"x": values, "s": IS_HIGH}, {"x": kind.replace("lagged", "gaussian")}
    )
    model = VBHMM(2, lags=int(kind == "lagged"), effort=0).fit(data)
    (axes,) = plots.state_densities(model, data).axes
    (heights, edges, _), (places, total) = axes.patches[0].get_data(), axes.lines[-1].get_data()
    assert_allclose(np.nansum(total) * np.diff(places).mean(), heights @ np.diff(edges), rtol=0.1)
    for draw in (plots.observed_and_decoded, plots.residual_check, plots.forecast_band):
        assert as_bytes(draw(model, data), "pdf").startswith(b"%PDF")


def test_residuals_are_drawn_against_normal_quantiles(flow):
    model, series = flow
    x, y = plots.residual_check(model, series).axes[0].lines[1].get_data()
    own = np.sort(model.residuals(series).to_numpy().ravel())
    assert_allclose(y, own[(400 * stats.norm.cdf(x)).astype(int)])
    assert (y.min(), y.max()) == (own[0], own[-1])


def test_an_autocorrelation_skips_gaps_and_the_ends_of_sequences():
    values = np.array([1, -1, np.nan, -1, -1, 1, -1, 1, 1])
    lags, found, n_pairs = autocorrelation(values, np.array([0, 1, 2, 3, 0, 1, 2, 3, 0]))
    assert (lags.tolist(), found.tolist(), n_pairs.tolist()) == ([1, 2, 3], [-1, 1, -1], [4, 3, 2])


def test_a_forecasts_band_holds_nine_tenths_of_its_mixture(flow):
    model, series = flow
    (axes,) = plots.forecast_band(model, series, 30).axes
    high, _, low = axes.patches[0].get_data()
    states = model.state_probabilities(series).iloc[-1] @ np.linalg.matrix_power(
        model.hmm_.transition, 30
    )
    below = [
        states @ stats.norm.cdf(each[-1], *model.emission_table().to_numpy().T)
        for each in (low, high)
    ]
    assert_allclose(below, [0.05, 0.95], atol=0.012)
    assert "2020" in [each.get_text() for each in axes.get_xticklabels()]


@pytest.mark.parametrize("draw", [plots.state_densities, plots.residual_check, plots.forecast_band])
def test_symbols_are_refused_by_name(draw):
    with pytest.raises(InputError, match="needs a channel of numbers"):
        draw(VBHMM(1).fit(list("abba")), list("abba"))


def test_amounts_of_very_different_sizes_get_a_logarithmic_axis():
    values = np.random.default_rng(0).gamma(2, 1000.0**IS_HIGH) * (np.arange(400) % 10 > 0)
    data = Sequences.from_channels({"x": values}, "gamma")
    (axes,) = plots.state_densities(VBHMM(2).fit(data), data).axes
    assert (axes.get_xscale(), axes.get_title()) == ("log", "not shown: 10.0% zeros")
    places, total = axes.lines[-1].get_data()
    assert_allclose(np.trapezoid(total, np.log(places)), 360, rtol=0.03)


def test_a_forecast_goes_on_in_the_years_of_a_file(flow, tmp_path):
    model, series = flow
    series.rename_axis("year").to_csv(file := tmp_path / "flow.csv")
    (axes,) = plots.forecast_band(model, read(file), 30).axes
    assert "2020" in [each.get_text() for each in axes.get_xticklabels()]
