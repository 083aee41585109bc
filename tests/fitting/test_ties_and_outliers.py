"""Rounding adds no state, and a few equal or wild values change nothing but their own."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from plain import Plain
from scipy.signal import lfilter

from vbhmm import Sequences, check, load
from vbhmm.common.errors import InputError
from vbhmm.emissions.emissions import Emissions
from vbhmm.emissions.outcome_table import OutcomeTable
from vbhmm.inference.trellis import Trellis
from vbhmm.search.odd_values import odd_states


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def blocks(n_steps, length, n_states=2):
    return np.arange(n_steps) // length % n_states


def fit(values, kind="gaussian", **arguments):
    data = Sequences.from_channels(values if isinstance(values, dict) else {"x": values}, kind)
    model = Plain(effort=0, random_state=0, **arguments).fit(data)
    return model, model.decode(data)[0]


def assert_same_states(before, after, is_other):
    """Assert that the states of the other steps match one to one, and their estimates too."""
    (old, path), (new, later) = before, after
    match = [np.bincount(later[is_other & (path == k)]).argmax() for k in range(old.n_states_)]
    assert (np.take(match, path) == later)[is_other].mean() > 0.98
    assert len(set(match)) == old.n_states_ and set(match).isdisjoint(later[~is_other])
    for one, other in zip(old.hmm_.tables, new.hmm_.tables, strict=True):
        assert_allclose(other[match, :2], one[:, :2], rtol=0.1, atol=0.1)


@pytest.mark.parametrize("code", [0, -999, 2**31 - 1, 9.97e36])
@pytest.mark.parametrize("number", [1, 2, 12])
def test_a_code_gets_a_state_and_leaves_the_levels(rng, code, number):
    values, is_code = rng.normal(20 + 3 * blocks(600, 50)), rng.permutation(600) < number
    after = fit(np.where(is_code, code, values))
    assert after[0].n_states_ == 3
    assert_same_states(fit(values), after, ~is_code)


@pytest.mark.parametrize("kind", ["student", "gamma", "poisson", "negative-binomial"])
def test_a_code_gets_a_state_in_any_kind(rng, kind):
    means, is_code = 5 + 15 * blocks(300, 30), rng.permutation(300) < 4
    values = rng.gamma(20, means / 20)
    values = values if kind in ("student", "gamma") else rng.poisson(means)
    (model, path), (coded, later) = fit(values, kind), fit(np.where(is_code, 9999, values), kind)
    assert (model.n_states_, coded.n_states_) == (2, 3)
    assert (later == np.where(is_code, 2, path)).mean() > 0.99 and (later[is_code] == 2).all()
    assert_allclose(coded.hmm_.tables[0][:2, 0], model.hmm_.tables[0][:, 0], rtol=0.02)


def test_a_huge_code_is_proposed_as_a_state(rng):
    data = Sequences.from_channels({"x": np.append(rng.normal(size=100), [9.97e36] * 3)}, "student")
    table = OutcomeTable(Emissions.for_data(data), Trellis(data).outcomes)
    assert [n_steps for n_steps, _ in odd_states(Trellis(data), table)] == [3]


@pytest.mark.parametrize("form", ["diagonal", "full"])
def test_a_code_leaves_correlations(rng, form):
    values = (
        rng.multivariate_normal([0, 0], [[1, 0.6], [0.6, 1]], 400) + 5 * blocks(400, 40)[:, None]
    )
    coded, is_code = values.copy(), rng.permutation(400) < 4
    coded[is_code, 0] = -999
    before, after = (fit({"a": a, "b": b}, covariance=form) for a, b in (values.T, coded.T))
    assert_same_states(before, after, ~is_code)


@pytest.mark.parametrize("number", [1, 6])
def test_a_code_is_no_lag(rng, number, tmp_path):
    values = lfilter([1], [1, -0.2], rng.normal(5 * blocks(600, 50)))
    is_code = rng.permutation(600) < number
    after = fit(coded := np.where(is_code, -999, values), lags=1)
    assert_same_states(fit(values, lags=1), after, ~is_code)
    assert after[0].n_states_ == 3 and (after[0].emission_table()["lag 1"][1:] > 0.1).all()
    after[0].save(tmp_path / "model.json")
    assert load(tmp_path / "model.json").score(coded) == pytest.approx(after[0].score(coded))
    if number > 1:
        drawn = after[0].sample(1, 3000, 0).columns[0].values
        assert ((np.abs(drawn) < 15) | (np.abs(drawn + 999) < 1)).all()


def test_a_run_of_codes_keeps_its_state_with_lags(rng):
    is_off = np.isin(np.arange(600) // 15, [7, 19, 31])
    model, path = fit(np.where(is_off, 0, rng.normal(100, 2, 600)), lags=1)
    assert model.n_states_ == 2 and ((path == 0) == is_off).mean() > 0.99


@pytest.mark.parametrize(("level", "code"), [(5, -999), (0, -999), (20, 0), (1000, 9999)])
def test_a_code_leaves_a_constant(rng, level, code):
    model, _ = fit(np.where(rng.permutation(400) < 4, float(code), level))
    assert_allclose(model.emission_table()["mean"], sorted([level, code]), rtol=0.01, atol=0.3)


def test_a_device_that_is_off_keeps_its_two_settings(rng):
    states = blocks(600, 50, 3)
    model, path = fit(rng.normal(np.array([0, 100, 110])[states], 2) * (states > 0))
    assert_allclose(model.emission_table(), [[0, 0], [100, 2], [110, 2]], atol=0.3)
    assert (path == states).mean() > 0.99


@pytest.mark.parametrize(
    ("kind", "draw", "truth"),
    [
        ("gaussian", lambda r: r.normal(20, 0.4, 2000).round(), [20, 0.4]),
        ("gaussian", lambda r: r.normal(20.5, 0.3, 2000).round(), [20.5]),
        ("student", lambda r: (20 + 0.5 * r.standard_t(4, 2000)).round(), [20, 0.5]),
        ("gamma", lambda r: r.gamma(0.7, 5, 3650).round(1), [3.5, 5 * 0.7**0.5]),
        ("von-mises", lambda r: (r.vonmises(1, 8, 2000) / np.pi * 4).round() * np.pi / 4, [1, 8]),
        ("poisson", lambda r: (r.poisson(40, 2000) / 15).round() * 15, [40]),
    ],
)
def test_rounded_noise_has_one_state_with_its_own_parameters(rng, kind, draw, truth):
    (found,) = fit(draw(rng), kind)[0].emission_table().to_numpy()
    assert_allclose(found[: len(truth)], truth, rtol=0.1)


@pytest.mark.parametrize("arguments", [{}, {"lags": 1}])
def test_rounded_noise_has_one_state_with_correlations_and_lags(rng, arguments):
    a, b = rng.multivariate_normal([0, 0], [[0.3, 0.2], [0.2, 0.3]], 400).round().T
    model, _ = fit({"a": a, "b": b}, max_states=3, **arguments)
    assert (model.n_states_, model.covariance_) == (1, "full")
    assert_allclose(model.emission_table("a").sd, 0.3**0.5, rtol=0.1)


@pytest.mark.slow
def test_rounded_amounts_beat_independent_steps(rng):
    states = np.cumsum(rng.random(1500) < 0.05) % 2
    data = Sequences.from_channels({"x": rng.gamma(1, 1 + 7 * states).round()}, "gamma")
    model = Plain(2, effort=0).fit(data)
    table = model.emission_table()
    assert_allclose(table["mean"] * (1 - table["zero mass"]), [1, 8], rtol=0.1)
    found = check(model, data).comparison
    assert found.log_prob.idxmax() == found.free_energy.idxmin() == "this HMM"


@pytest.mark.parametrize("digits", [1, 9])
def test_a_dry_state_has_no_amounts(rng, digits):
    is_wet = np.cumsum(rng.random(600) < 0.1) % 2
    table = fit((rng.gamma(2, 3, 600) * is_wet).round(digits), "gamma")[0].emission_table()
    dry = table["zero mass"] > 0.95
    assert table[dry][["mean", "sd"]].isna().all(axis=None) and dry.sum() == 1
    assert_allclose(table[~dry]["mean"], 6, rtol=0.15)


@pytest.mark.parametrize("kind", ["gamma", "von-mises"])
def test_amounts_and_angles_can_be_fixed_as_they_were_fitted(rng, kind):
    values = rng.gamma(30, (1 + 2 * blocks(200, 20)) / 30)
    model, path = fit(values, kind, n_states=2)
    again, later = fit(values, kind, n_states=2, fixed={"emission": {"x": model.emission_table()}})
    assert (later == path).all()
    assert 0 < model.free_energy_ - again.free_energy_ < 30  # it pays for no parameters


def test_a_state_that_never_sees_a_channel_has_no_estimate_for_it(rng):
    states = blocks(200, 20)
    model, _ = fit(
        {"a": rng.normal(9 * states), "b": np.where(states, rng.normal(size=200), np.nan)},
        covariance="diagonal",
    )
    assert (
        model.emission_table("b")["mean"].isna() == (model.emission_table("a")["mean"] < 4)
    ).all()


@pytest.mark.parametrize("kind", ["gaussian", "gamma", "poisson"])
def test_a_rounded_model_is_saved_whole(rng, kind, tmp_path):
    values = (rng.poisson(8 + 30 * blocks(300, 30)) / 9).round() * 9
    model, _ = fit({"a": values, "b": values[::-1] + 9}, kind, n_states=2, covariance="full")
    model.save(tmp_path / "model.json")
    data, again = {"a": values, "b": values}, load(tmp_path / "model.json")
    assert again.hmm_.emissions.marginals[0].is_coarse
    assert again.score(data) == pytest.approx(model.score(data))


@pytest.mark.parametrize(
    ("kind", "code"), [("gaussian", -999), ("gaussian", 9.97e36), ("gamma", 999), ("poisson", 999)]
)
def test_an_update_takes_a_wild_value_as_a_gap(rng, kind, code):
    first, later = (rng.gamma(50, (10 + 30 * blocks(n, 25)) / 50) for n in (600, 300))
    if kind == "poisson":
        first, later = first.round(), later.round()
    model, other = (fit(first, kind, n_states=2)[0] for _ in range(2))
    with pytest.warns(UserWarning, match="no state explains 1 of the new values"):
        model.partial_fit({"x": np.append(later, code)})
    other.partial_fit({"x": np.append(later, np.nan)})
    assert_allclose(model.emission_table(), other.emission_table(), rtol=1e-6)


def test_an_update_gives_a_known_code_to_its_state(rng):
    first, later = (np.where(rng.random(600) < 0.02, -999, rng.normal(size=600)) for _ in range(2))
    table = fit(first)[0].partial_fit({"x": later}).emission_table()
    assert_allclose(table, [[-999, 0], [0, 1]], atol=0.1)


def test_an_update_of_nothing_but_wild_values_is_refused(rng):
    model, _ = fit(rng.normal(size=100))
    before = model.emission_table()
    with pytest.raises(InputError, match="fit all the data"):
        model.partial_fit({"x": rng.normal(100, 1, 100)})
    assert model.emission_table().equals(before)


@pytest.mark.parametrize(("level", "sd"), [(0, 1), (20, 1), (1e6, 1), (0, 100), (5, 1e-3)])
def test_an_update_after_equal_values_learns_their_spread(rng, level, sd):
    model = fit(np.full(50, float(level)))[0].partial_fit({"x": rng.normal(level, sd, 5000)})
    assert_allclose(model.emission_table().sd, sd, rtol=0.04)


def test_an_update_after_exact_levels_learns_their_spread(rng):
    model, _ = fit(100.0 * blocks(300, 25), n_states=2)
    model.partial_fit({"x": rng.normal(100 * blocks(3000, 25))})
    assert_allclose(model.emission_table(), [[0, 0.95], [100, 0.95]], atol=0.07)
