"""A default fit finds the states and the structure, and plain data stay plain."""

import gc
import weakref
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from made import (
    DEPARTURES,
    STRUCTURE_OF,
    as_data,
    emitted,
    fitted,
    lingering,
    paths,
    regular,
    values_of,
)
from numpy.testing import assert_allclose
from scipy.signal import lfilter

from vbhmm import VBHMM, Sequences, check
from vbhmm.common.errors import InputError
from vbhmm.emissions.rounding import InPieces
from vbhmm.fitting import run
from vbhmm.search import settings, trades
from vbhmm.search.choice.signs import SIGNS, Proposal

TRUTHS = {
    "levels": {"sd of the levels": 1.0},
    "pace": {"sd of the pace": 1.5},
    "trend": {"change in all": 3.0},
    "cycle": {"amplitude": 1.5, "peak": 6.0},
    "autocorrelation": {"lag 1": 0.6},
    "durations": {"mean stay": 8.0, "sd of the stays": np.sqrt(7)},
}


@pytest.mark.parametrize("name", DEPARTURES)
def test_each_departure_gets_its_structure_and_no_further_state(name):
    model, data, states = fitted(name)
    assert (model.n_states_, list(model.structure_)) == (2, [STRUCTURE_OF.get(name, name)])
    assert (np.concatenate(model.decode(data)) == states.ravel()).mean() > 0.93
    assert model.converged_
    tried = model.free_energy_by_structure_
    assert tried[STRUCTURE_OF.get(name, name)] == model.free_energy_ < tried["plain"] - np.log(20)
    assert tried["plain"] == VBHMM(structure="plain", n_jobs=1).fit(data).free_energy_
    rows = model.structure_table(0.99)
    for term, true in TRUTHS.get(name, {}).items():
        own = rows[rows.term == term]
        assert len(own) and ((own.lower < true) & (true < own.upper)).all()


@pytest.mark.slow
@pytest.mark.parametrize("name", DEPARTURES)
def test_the_checks_approve_of_it_and_name_the_cause_for_a_plain_fit(name):
    model, data, _ = fitted(name)
    assert (
        not any("would fit far better" in each for each in check(model, data).remarks)
        or name == "shapes"
    )
    remarks = check(VBHMM(2, structure="plain").fit(data), data).remarks
    assert any(f"--structure {STRUCTURE_OF.get(name, name)}." in each for each in remarks)


@pytest.mark.parametrize("kind", ["gaussian", "poisson", "categorical"])
@pytest.mark.parametrize("n", [1, 20])
def test_plain_data_get_the_very_fit_that_a_plain_search_finds(kind, n):
    rng = np.random.default_rng(n)
    data = as_data(emitted(kind, paths(n, 1200 // n, rng), 0.0, rng), kind)
    model, plain = VBHMM().fit(data), VBHMM(structure="plain").fit(data)
    assert (model.structure_, model.free_energy_) == ({}, plain.free_energy_)
    assert not len(model.structure_table()) and not plain.free_energy_by_structure_


@pytest.mark.slow
def test_two_departures_at_once():
    rng = np.random.default_rng(0)
    values = 3.0 * regular(1500, rng) + lingering((1, 1500), rng)
    model = VBHMM().fit(values[0])
    assert (model.n_states_, list(model.structure_)) == (2, ["autocorrelation", "durations"])


def test_counts_with_extra_zeros():
    rng = np.random.default_rng(0)
    counts = emitted("poisson", paths(1, 1500, rng), 1.0, rng) * (rng.random(1500) > 0.2)
    model = VBHMM().fit(as_data(counts, "poisson"))
    assert (model.n_states_, model.structure_) == (2, {"shapes": 2})
    assert_allclose(model.emission_table()["rate"], 0.8 * np.exp(0.5) * np.array([3, 20]), rtol=0.1)


@pytest.mark.slow
def test_a_code_keeps_a_state_of_its_own_and_spoils_no_mean():
    values = values_of("shapes")[0]
    values[np.random.default_rng(0).random(values.shape) < 0.05] = -999
    model = VBHMM().fit(as_data(values))
    assert list(model.structure_) == ["shapes"]
    assert_allclose(model.emission_table()["mean"], [-999, 0, 3], atol=0.15)


def test_a_code_beside_a_constant_keeps_a_state_too():
    model = VBHMM().fit(
        as_data([np.where(np.random.default_rng(0).permutation(400) < 4, -999.0, 5.0)])
    )
    assert_allclose(model.emission_table()["mean"], [-999, 5], rtol=0.01)


def test_stays_that_are_more_varied_than_geometric():
    rng = np.random.default_rng(0)
    stays = rng.geometric(np.where(rng.random(300) < 0.6, 0.7, 0.03))
    model = VBHMM().fit(rng.normal(np.repeat(np.arange(300) % 2 * 5.0, stays)))
    assert (model.n_states_, model.structure_) == (2, {"durations": 2})


@pytest.mark.slow
def test_stays_of_hundreds_of_steps():
    rng = np.random.default_rng(0)
    stays = rng.normal(300, 50, 40).astype(int)
    model = VBHMM(2).fit(rng.normal(np.repeat(np.arange(40) % 2 * 3.0, stays)))
    rows = model.structure_table().groupby("term")["mean"].mean()
    assert_allclose(rows[["mean stay", "sd of the stays"]], [300, 50], rtol=0.3)


@pytest.mark.slow
def test_the_calendar_gives_the_period_and_dates_the_phase():
    rng, days = np.random.default_rng(0), pd.date_range("2020-03-01", periods=1200)
    season = 4 * np.cos(2 * np.pi * days.day_of_year / 365.25)
    series = pd.Series(rng.normal(3.0 * paths(1, 1200, rng)[0] + season), days)
    model = VBHMM().fit(series[:1000])
    assert (model.n_states_, model.structure_) == (2, {"cycle": pytest.approx(365.2425)})
    assert model.score(series[1000:]) / 200 > model.score(series[:1000]) / 1000 - 0.2
    with pytest.warns(UserWarning, match="follows the dates"):
        assert model.score(series[:1000].to_numpy()) == pytest.approx(model.score(series[:1000]))


def test_the_held_out_end_of_a_series_keeps_its_phase():
    model, data, _ = fitted("cycle")
    first, last = data.split(0.21)
    assert model.score(first) + model.score(last) == pytest.approx(model.score(data), abs=3)


def test_the_units_of_the_data_change_nothing():
    model = fitted("levels")[0]
    other = VBHMM(n_jobs=1).fit(as_data(1e3 * values_of("levels")[0] + 5e4))
    assert_allclose(
        other.structure_table()["mean"], 1e3 * model.structure_table()["mean"], rtol=1e-2
    )


def test_intervals_of_the_populations_means_allow_for_the_subjects():
    model = fitted("levels")[0]
    rows = model.credible_intervals().query("outcome == 'mean'")
    (spread,) = model.structure_table()["mean"]
    assert_allclose(rows.upper - rows.lower, 2 * 1.96 * np.sqrt(spread**2 / 30 + 1 / 900), rtol=0.1)


def test_a_count_stands_for_so_many_subjects():
    values = values_of("levels")[0][:12]
    counted = as_data(values)
    counted.set_counts([2] * 12)
    one, other = (
        VBHMM(2, structure={"subjects": "levels"}).fit(each)
        for each in (counted, as_data([*values, *values]))
    )
    assert one.free_energy_ == pytest.approx(other.free_energy_, abs=0.05)


@pytest.mark.parametrize(
    "given",
    [
        {"transition_prior": 1.0},
        {"channel_priors": {"x": {"mean": 1, "sd": 1, "weight": 0.1}}},
        {"fixed": {"start": [0.5, 0.5]}},
    ],
)
def test_a_fit_with_given_parts_stays_plain_unless_asked(given):
    data = fitted("cycle")[1]
    assert not (plain := VBHMM(2, **given).fit(data)).structure_
    assert not VBHMM().fit(data, init=plain).structure_
    assert VBHMM(2, structure=["Cycle "], **given).fit(data).structure_ == {"cycle": 24}
    assert VBHMM(structure="cycle=24").fit(data, init=plain).structure_ == {"cycle": 24}


def test_what_is_asked_for_is_held_and_auto_adds_to_it():
    data = fitted("cycle")[1]
    assert VBHMM(2, structure={"trend": 3}).fit(data).structure_ == {"trend": 3}
    assert VBHMM(2, structure="trend=1,auto").fit(data).structure_ == {"trend": 1, "cycle": 24}


def test_data_past_the_limit_stay_plain_and_say_so(monkeypatch):
    monkeypatch.setattr(settings, "MOST_STEPS_WITH_SIGNS", 1000)
    with pytest.warns(UserWarning, match="no structure is chosen for over 1,000 steps"):
        assert not VBHMM(2).fit(fitted("cycle")[1]).structure_


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"structure": "seasons"}, "must be one of 'auto', 'plain', .*'subjects'"),
        ({"structure": None}, "must be one of"),
        ({"structure": ""}, "must be one of"),
        ({"structure": [3]}, "not 3"),
        ({"structure": {"cycle": 1}}, "period of the cycle"),
        ({"structure": "cycle=daily"}, "period of the cycle"),
        ({"structure": {"autocorrelation": 1.5}}, "value of 'autocorrelation'"),
        ({"structure": {"shapes": 1}}, "value of 'shapes'"),
        ({"structure": {"subjects": "all"}}, "'levels', 'pace', 'both'"),
        ({"structure": "subjects"}, "the data have only one"),
        ({"structure": "autocorrelation", "lags": 1}, "with no lags"),
        ({"structure": "trend", "lags": 1}, "no channel has levels"),
        ({"structure": "shapes", "covariance": "tied"}, "tied covariance"),
        ({"structure": {"autocorrelation": 6}, "n_states": 3}, "over 256 sub-states"),
        (
            {"structure": "durations", "n_states": 2, "fixed": {"transition": [[0.9, 0.1]] * 2}},
            "are fixed",
        ),
    ],
)
def test_bad_arguments_are_refused_with_their_cause(arguments, message):
    with pytest.raises(InputError, match=message):
        VBHMM(**arguments).fit(fitted("cycle")[1].beginning(100))


def test_symbols_have_no_noise_and_no_covariance_to_tie():
    with pytest.raises(InputError, match="needs a Gaussian or Student channel"):
        VBHMM(structure="autocorrelation").fit("abab")
    with pytest.raises(InputError, match="needs a Gaussian channel"):
        VBHMM(covariance="tied").fit("abab")


@pytest.mark.slow
def test_proportions_that_pile_up_at_their_bounds():
    rng = np.random.default_rng(5)
    means = np.where(np.cumsum(rng.random(1500) < 0.1) % 2, 0.9, 0.1)
    model = VBHMM(effort=0).fit(rng.beta(6 * means, 6 * (1 - means)).round(3))
    assert model.n_states_ == 2 and list(model.structure_) == ["shapes"]


@pytest.mark.slow
def test_a_random_walk_with_momentum_gets_its_second_lag():
    steps = lfilter([1], [1, -0.5], np.random.default_rng(2).normal(size=300))
    model = VBHMM(effort=0).fit(steps.cumsum())
    assert (model.n_states_, model.structure_) == (1, {"autocorrelation": 2})
    assert model.structure_table()["mean"].tolist() == pytest.approx([1.5, -0.5], abs=0.12)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("structure", "kind", "covariance"),
    [
        (["trend", "autocorrelation"], "student", "auto"),
        (["subjects", "shapes"], "gaussian", "diagonal"),
        (["cycle", "durations"], "gaussian", "full"),
    ],
)
def test_steps_leave_no_arrays_for_the_collector_of_cycles(structure, kind, covariance):
    values = np.random.default_rng(0).normal(3.0 * (np.arange(60) // 10 % 2), size=(2, 4, 60))
    values[0, :, ::7] = np.nan
    data = Sequences.from_channels({"a": list(values[0]), "b": list(values[1].round())}, kind)
    model = VBHMM(2, structure=structure, covariance=covariance, effort=0).fit(data)
    parameters = model.posterior_.parameters
    objective = parameters.objective(model.posterior_.predictor.encode(data))
    vector = objective.pack(parameters.fit)[None]
    gc.collect()
    gc.disable()
    try:
        for _ in range(5):
            vector = objective.evaluate(vector).expected
        assert gc.collect() == 0
        alive, objective = weakref.ref(objective), None
        assert alive() is None
    finally:
        gc.enable()


def test_a_step_holds_the_pieces_of_rounded_values_only_once(monkeypatch):
    rng, alive, at_once = np.random.default_rng(0), weakref.WeakSet(), []
    data = rng.normal(6.0 * (np.arange(600) // 30 % 2), 0.6).round()
    model = VBHMM(2, structure={"trend": 1}, effort=0).fit(
        Sequences.from_channels({"x": data}, "gaussian")
    )
    parameters, real = model.posterior_.parameters, InPieces.__init__

    def counted(own, *given):
        alive.add(own)
        at_once.append(len(alive))
        real(own, *given)

    monkeypatch.setattr(InPieces, "__init__", counted)
    objective = parameters.objective(model.posterior_.predictor.encode({"x": data}))
    objective.evaluate(objective.pack(parameters.fit)[None])
    assert at_once == [1, 1]


def test_the_stored_free_energy_is_that_of_the_stored_parameters():
    model, data = fitted("cycle")[:2]
    parameters = model.posterior_.parameters
    objective = parameters.objective(model.posterior_.predictor.encode(data))
    found = objective.evaluate(objective.pack(parameters.fit)[None]).free_energy[0]
    assert found + parameters.price == pytest.approx(model.free_energy_, abs=1e-8)


@pytest.mark.slow
def test_one_slow_wave_is_no_cycle():
    rng = np.random.default_rng(0)
    wave = 2 * np.sin(2 * np.pi * np.arange(900) / 800)
    model = VBHMM().fit(rng.normal(3.0 * paths(1, 900, rng)[0] + wave))
    assert (model.n_states_, list(model.structure_)) == (2, ["trend"])


@pytest.mark.parametrize("seed", range(3))
def test_what_happens_only_at_the_start_of_each_sequence_is_no_cycle(seed):
    rng = np.random.default_rng(seed)
    lengths = np.minimum(rng.geometric(1 / 10, 300), 90)
    values = [
        rng.normal(3 * np.sin(np.arange(n) * np.pi / 6) * (np.arange(n) < 12)) for n in lengths
    ]
    assert "cycle" not in VBHMM(1).fit(data := as_data(values, "gaussian")).structure_
    assert "cycle" in VBHMM(1, structure="cycle").fit(data).structure_


def test_a_structure_that_small_fits_show_is_tried_with_all_the_states(monkeypatch):
    """The sixth state gains more than the regular stays of five do."""

    def at_five(view, given, rng):
        if view.size == 5 and not view.structure.held:
            yield Proposal(view.structure._replace(durations=4), 1e6)

    monkeypatch.setitem(SIGNS, "durations", at_five)
    monkeypatch.setattr(settings, "FIRM_GAIN", np.inf)
    rng = np.random.default_rng(0)
    states = np.repeat(rng.integers(1, 6, 300).cumsum() % 6, 1 + rng.poisson(5, 300))
    model = VBHMM(max_states=8).fit(rng.normal(5.0 * states))
    assert (model.n_states_, list(model.structure_)) == (6, ["durations"])


def test_long_plain_data_call_for_no_trial_of_shapes():
    rng = np.random.default_rng(0)
    model = VBHMM(2).fit(rng.normal(3.0 * paths(1, 40_000, rng)[0]))
    assert not any("shapes" in name for name in model.free_energy_by_structure_)


@pytest.mark.parametrize("lag", [0.0, -0.1])
def test_doubt_about_the_states_is_no_sign_of_alternating_noise(lag):
    rng = np.random.default_rng(0)
    states = (rng.random(20_000) < 0.04).cumsum() % 2
    values = 2 * states + lfilter([1], [1, -lag], rng.normal(size=len(states)))
    model = VBHMM(2, effort=0).fit(values)
    assert ("autocorrelation" in model.free_energy_by_structure_) == bool(lag)
    assert list(model.structure_) == ["autocorrelation"] * bool(lag)


def six_levels():
    rng = np.random.default_rng(0)
    return rng.normal(4.0 * np.repeat(rng.integers(6, size=150), rng.geometric(0.1, 150)))


def count_as_large(monkeypatch):
    monkeypatch.setattr(run, "STEPS_TO_STOP_EARLY", 0)
    monkeypatch.setattr(settings, "STATES_TO_STOP_EARLY", 4)


def sizes_searched(values, monkeypatch, **arguments):
    """Return a default fit that counts as large, and the sizes that its progress named."""
    count_as_large(monkeypatch)
    sizes = set()
    model = VBHMM(effort=0, **arguments).fit(values, progress=lambda size, _: sizes.add(size))
    return model, sizes


def test_states_that_stand_in_for_a_structure_end_a_large_search(monkeypatch):
    values = values_of("trend")[0][0]
    monkeypatch.setattr(settings, "FIRM_GAIN", 1.0)
    model, sizes = sizes_searched(values, monkeypatch)
    assert (model.n_states_, list(model.structure_), max(sizes)) == (2, ["trend"], 4)
    assert not model.hit_max_states_
    assert max(sizes_searched(values, monkeypatch, structure="plain")[1]) > 5


def test_true_states_that_gain_little_are_still_found_after_an_early_stop(monkeypatch):
    values = six_levels()
    whole = VBHMM(effort=0).fit(values)
    monkeypatch.setattr(settings, "FIRM_GAIN", 1.0)
    model, _ = sizes_searched(values, monkeypatch)
    assert (model.n_states_, dict(model.structure_)) == (6, {})
    assert model.free_energy_ == whole.free_energy_


def test_an_interrupted_second_search_keeps_the_lower_fit_of_the_first(monkeypatch):
    values = six_levels()
    count_as_large(monkeypatch)
    monkeypatch.setattr(settings, "FIRM_GAIN", 1.0)
    reported = {}

    def interrupt(size, free_energy):
        if size == 1 and 4 in reported:
            raise KeyboardInterrupt
        reported[size] = free_energy

    model = VBHMM(effort=0)
    with pytest.raises(KeyboardInterrupt):
        model.fit(values, progress=interrupt)
    assert model.n_states_ == 4 and model.free_energy_ < reported[4] + 1
    assert not model.converged_ and not model.hit_max_states_


@pytest.mark.slow
def test_a_second_search_that_ends_higher_leaves_the_fit_of_the_first(monkeypatch):
    monkeypatch.setattr(settings, "FIRM_GAIN", 1.0)
    lowest, made = run._lowest, []

    def poorer_the_second_time(problems, *given):
        made.append(lowest([replace(e, largest=2) if made else e for e in problems], *given))
        return made[-1]

    monkeypatch.setattr(run, "_lowest", poorer_the_second_time)
    model, _ = sizes_searched(six_levels(), monkeypatch)
    first, second = (posterior.free_energy for _, posterior, _ in made)
    assert model.free_energy_ == first < second - 1
    assert model.n_states_ == 4 and model.converged_


def test_a_search_that_reaches_its_bound_still_makes_its_trades(monkeypatch):
    traded = []
    monkeypatch.setattr(settings, "FIRM_GAIN", 1.0)
    monkeypatch.setattr(trades, "trade", lambda _, size: traded.append(size))
    sizes_searched(values_of("trend")[0][0], monkeypatch, max_states=4)
    assert traded == [4]


@pytest.mark.slow
def test_much_data_of_skewed_states_give_more_parts_and_no_more_states():
    rng = np.random.default_rng(0)
    states = paths(1, 40_000, rng)[0]
    model = VBHMM().fit((3.0 * states + rng.gamma(2.0, 0.7, len(states))).round(2))
    assert (model.n_states_, list(model.structure_)) == (2, ["shapes"])
