"""Continuous time, on paths that were simulated event by event and seen at uneven visits."""

from functools import cache
from itertools import product

import numpy as np
import pandas as pd
import pytest
from command_line import run
from numpy.testing import assert_allclose
from scipy import stats
from scipy.linalg import expm
from scipy.optimize import minimize
from scipy.special import logsumexp

from vbhmm import VBHMM, check, load, plots, read
from vbhmm.common.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore:rows with the same id and time")

FLIPS = np.array([[-0.3, 0.3], [0.6, -0.6]])
ILLNESS = np.array([[-0.35, 0.3, 0.05], [0.2, -0.5, 0.3], [0, 0, 0]])
CONTINUOUS, EXACT = "continuous-time", {"continuous-time": "exact-endings"}


def visits(rates, n, n_visits, seed=0, gap=lambda _: 1.0, factor=lambda _: 1.0):
    """A row for each visit, and one at the moment of a death. Both functions take the id."""
    rng, rows = np.random.default_rng(seed), []
    for patient in range(n):
        own, state = rates * factor(patient), 0
        change = rng.exponential(-1 / own[0, 0])
        for time in np.append(0, rng.lognormal(-0.4, 1, n_visits - 1).cumsum()) * gap(patient):
            while change < time and own[state, state]:
                state = rng.choice(len(own), p=own[state].clip(0) / -own[state, state])
                change += rng.exponential(-1 / own[state, state]) if own[state, state] else 0
            rows.append((patient, time if own[state, state] else change, state))
            if not own[state, state]:
                break
    frame = pd.DataFrame(rows, columns=["id", "time", "truth"])
    return frame.assign(x=rng.normal(3.0 * frame.truth).round(2), arm=frame.id % 2)


def measured(frame, **options):
    return read(frame, id="id", time="time", channels="x", **options)


def seen(frame):
    return read(frame, id="id", time="time", symbol="truth")


@cache
def flips():
    frame = visits(FLIPS, 40, 25)
    return VBHMM().fit(measured(frame)), frame


@cache
def illness():
    frame = visits(ILLNESS, 150, 8)
    allowed = {
        "transition_prior": 0.5 * (ILLNESS != 0) + np.diag([0, 0, 0.5]),
        "emission_prior": np.eye(3),
    }
    return VBHMM(3, structure=EXACT, start="first", **allowed).fit(seen(frame)), frame


def covers(rows, truth):
    return ((rows.lower < truth) & (truth < rows.upper)).all()


def test_a_default_fit_finds_the_rates():
    model, _ = flips()
    assert (model.n_states_, model.structure_) == (2, {CONTINUOUS: "visits"})
    rows = model.credible_intervals(0.99).query("parameter == 'rate'")
    assert covers(rows, [0.3, 0.6]) and (rows.upper / rows.lower < 2.5).all()
    assert_allclose(rows["mean"], -np.diag(model.rate_table()))
    assert_allclose(model.mean_stays(), 1 / rows["mean"])
    assert covers(model.structure_table(0.99).query("term == 'mean stay'"), [1 / 0.3, 1 / 0.6])
    assert_allclose(model.transition_table(time=2.5), expm(2.5 * model.rate_table().to_numpy()))
    assert_allclose(model.stationary_distribution() @ model.rate_table().to_numpy(), 0, atol=1e-9)


def test_steps_that_ignore_their_times_stay_steps():
    rng = np.random.default_rng(0)
    states = (rng.random(1500) < 0.2).cumsum() % 2
    frame = pd.DataFrame(
        {"id": 0, "time": rng.lognormal(0, 1, 1500).cumsum(), "x": rng.normal(3 * states)}
    )
    model = VBHMM().fit(measured(frame))
    assert not model.structure_ and CONTINUOUS in model.free_energy_by_structure_
    even = VBHMM().fit(measured(frame.assign(time=np.arange(1500))))
    assert CONTINUOUS not in even.free_energy_by_structure_


def test_the_likelihood_is_the_sum_over_paths():
    model, frame = flips()
    rows, rates, hmm = frame[frame.id == 3][:7], model.rate_table().to_numpy(), model.hmm_
    emitted = stats.norm.pdf(rows.x.to_numpy()[:, None], *hmm.emission["x"].T)
    moves = [expm(rates * gap) for gap in np.diff(rows.time)]
    weights = {
        path: hmm.start[path[0]]
        * emitted[range(7), path].prod()
        * np.prod([m[a, b] for m, a, b in zip(moves, path, path[1:], strict=False)])
        for path in product(range(2), repeat=7)
    }
    assert model.score(measured(rows)) == pytest.approx(np.log(sum(weights.values())), abs=1e-7)
    assert tuple(model.decode(measured(rows))[0]) == max(weights, key=weights.get)


def log_likelihood(rates, frame, is_exact=True):
    before, later = frame[:-1], frame[1:][np.diff(frame.id) == 0]
    before = before[np.diff(frame.id) == 0]
    moves = expm(rates * (later.time.to_numpy() - before.time.to_numpy())[:, None, None])
    if is_exact:
        moves[..., -1] = moves[..., :-1] @ rates[:-1, -1]
    return np.log(moves[range(len(moves)), before.truth, later.truth]).sum()


def test_exact_deaths_have_their_density_and_criteria_its_maximum():
    model, frame = illness()
    assert model.score(seen(frame)) == pytest.approx(
        log_likelihood(model.rate_table().to_numpy(), frame)
    )

    def minus(logs):
        rates = np.zeros((3, 3))
        rates[ILLNESS > 0] = np.exp(logs)
        return -log_likelihood(rates - np.diag(rates.sum(axis=1)), frame)

    best = minimize(minus, np.log(ILLNESS[ILLNESS > 0]))
    found = check(model, seen(frame))
    assert found.criteria["log_likelihood"] == pytest.approx(-best.fun, abs=0.01)
    assert found.criteria["parameters"] == 4 and not found.simulation.is_off.any()
    rows = model.credible_intervals().query("parameter == 'rate'")
    widths = 2 * 1.96 * np.exp(best.x) * np.sqrt(best.hess_inv.diagonal())
    assert_allclose(rows.upper - rows.lower, widths, rtol=0.25)


def test_predictions_of_a_death_are_probabilities():
    model, frame = illness()
    assert_allclose(model.predict_next(seen(frame)).sum(axis=1), 1)
    ahead = model.forecast(seen(frame[:1]), times=[0.5, 4.0])
    assert_allclose(
        ahead, [expm(t * model.rate_table().to_numpy())[0] for t in (0.5, 4)], atol=1e-9
    )
    assert ahead.index.get_level_values("time").tolist() == [0.5, 4.0]


def test_a_visit_with_no_value_changes_nothing():
    model, frame = illness()
    empty = frame[frame.time > 0].assign(time=lambda rows: rows.time - 1e-3, truth=None)
    assert model.score(seen(pd.concat([frame, empty]))) == pytest.approx(model.score(seen(frame)))


def test_death_needs_no_zeros_and_exact_endings_need_a_death():
    frame = illness()[1]
    model = VBHMM(structure=EXACT).fit(seen(frame))
    assert model.n_states_ == 3 and model.mean_stays().iloc[-1] == np.inf
    assert "plain" not in model.free_energy_by_structure_
    with pytest.raises(InputError, match="needs a state that is never left"):
        VBHMM(structure=EXACT, topology="forward").fit(measured(flips()[1]))


def test_a_forbidden_move_may_lie_between_two_visits():
    line = np.array([[-1.0, 1, 0], [0, -1, 1], [0, 0, 0]])
    frame = visits(line, 200, 5).query("truth < 2 or time > 0")
    assert (frame.groupby("id").truth.diff() == 2).any()
    model = VBHMM(3, structure=EXACT, topology="left-to-right", emission_prior=np.eye(3)).fit(
        seen(frame)
    )
    rows = model.credible_intervals(0.99).query("parameter == 'rate'")
    assert rows.outcome.tolist() == [1, 2] and covers(rows, 1.0)


def test_the_free_energy_is_a_close_bound_on_the_evidence():
    frame = visits(FLIPS, 6, 8)
    model = VBHMM(
        2, structure=CONTINUOUS, start="first", emission_prior=np.eye(2), transition_prior=2.0
    )
    model.fit(seen(frame))
    logs, unit = np.linspace(-6, 4, 121), model.posterior_.parameters.structure.clock.unit
    prior = (
        stats.gamma.logpdf(np.exp(logs), 2, scale=1 / 2 / unit) + logs + np.log(logs[1] - logs[0])
    )
    up, down = np.meshgrid(np.exp(logs), np.exp(logs), indexing="ij")
    total = prior[:, None] + prior
    for (_, a), (_, b) in zip(frame[:-1].iterrows(), frame[1:].iterrows(), strict=True):
        if a.id == b.id:
            changed = (
                (down if a.truth else up)
                / (up + down)
                * -np.expm1(-(up + down) * (b.time - a.time))
            )
            total = total + np.log(changed if a.truth != b.truth else 1 - changed)
    assert 0 < model.free_energy_ + logsumexp(total) < 1.0


@pytest.mark.parametrize("spelling", ["dates", "text", "digits", "seconds"])
def test_the_unit_of_time_is_the_data_s(spelling):
    frame = flips()[1].assign(time=lambda rows: (rows.time * 400).round())
    dates = pd.Timestamp("1990-01-01") + pd.to_timedelta(frame.time, "D")
    spelled = {
        "dates": dates,
        "text": dates.dt.strftime("%Y-%m-%d"),
        "digits": dates.dt.strftime("%Y%m%d").astype(int),
        "seconds": frame.time * 86400,
    }
    one, other = (
        VBHMM(2, structure=CONTINUOUS).fit(measured(frame.assign(time=t)))
        for t in (frame.time, spelled[spelling])
    )
    assert_allclose(
        other.rate_table() * (86400 if spelling == "seconds" else 1), one.rate_table(), rtol=1e-4
    )
    first = frame.assign(time=spelled[spelling])[:1]
    later = {"digits": 19900201, "seconds": 31 * 86400}.get(spelling, "1990-02-01")
    assert_allclose(
        other.forecast(measured(first), times=later),
        one.forecast(measured(frame[:1]), times=31),
        rtol=1e-4,
    )


def test_ties_and_huge_gaps_leave_the_rates_alone():
    model, frame = flips()
    joined = frame.assign(id=0, time=frame.time + 1e7 * frame.id)
    tied = pd.concat([joined, joined[::50].assign(x=lambda rows: rows.x + 0.1)])
    other = VBHMM().fit(measured(tied))
    assert other.structure_ == model.structure_ and other.converged_
    assert_allclose(other.rate_table(), model.rate_table(), rtol=0.1)
    rows = other.credible_intervals().query("parameter == 'rate'")
    assert covers(rows, [0.3, 0.6]) and (rows.upper / rows.lower < 2).all()


def test_one_who_outlives_a_huge_gap_slows_the_rates():
    model, frame = illness()
    survivor = pd.DataFrame({"id": -1, "time": [0, 1e5], "truth": 0})
    other = VBHMM(**model.get_params()).fit(seen(pd.concat([frame, survivor])))
    expected = np.log(expm(other.rate_table().to_numpy() * 1e5)[0, 0])
    assert other.log_prob(seen(pd.concat([frame, survivor])))[-1] == pytest.approx(expected)
    assert expected > -100  # the rates of the others give about −12,000


@pytest.mark.slow
def test_arms_differ_by_their_rates_and_not_by_their_schedule():
    alike = visits(FLIPS, 120, 25, gap=lambda id: 0.5 + 2 * (id % 2))
    assert VBHMM(structure="plain").fit(measured(alike, group="arm")).differing_rows_
    assert not VBHMM().fit(measured(alike, group="arm")).differing_rows_
    model = VBHMM().fit(
        measured(visits(FLIPS, 80, 25, factor=lambda id: 4.0 ** -(id % 2)), group="arm")
    )
    rows = model.group_differences(0.99).query("parameter == 'rate'").dropna(subset="hazard_ratio")
    assert (
        len(rows) == 2
        and (rows.hazard_ratio_lower < 0.25).all()
        and (rows.hazard_ratio_upper > 0.25).all()
    )
    assert_allclose(rows["mean"], -np.diag(model.rate_table(model.groups_[1])))


@pytest.mark.slow
def test_covariates_have_hazard_ratios():
    doses = np.random.default_rng(0).uniform(0, 2, 80)
    frame = visits(FLIPS, 80, 20, factor=lambda id: 0.4 * 2 ** doses[id]).assign(
        dose=lambda rows: doses[rows.id]
    )
    model = VBHMM().fit(measured(frame, transition_covariates="dose"))
    rows = model.transition_effects(0.99).query("parameter == 'rate'")
    assert covers(rows, np.log([0.12, 2, 0.24, 2])) and (rows.upper - rows.lower < 2).all()
    rates = model.credible_intervals().query("parameter == 'rate'")
    assert (rates.upper / rates.lower < 2).all()
    ratios = model.rate_table(transition_covariates={"dose": 1}) / model.rate_table(
        transition_covariates={"dose": 0}
    )
    assert_allclose(rows.hazard_ratio.dropna(), np.diag(ratios), rtol=1e-3)


def test_a_filter_and_a_forecast_agree_with_the_whole_sequence():
    model, frame = flips()
    rows, running = frame[frame.id == 0], model.filter()
    pieces = pd.concat([running.update(measured(rows[a:b])) for a, b in ((0, 1), (1, 9), (9, 25))])
    assert_allclose(pieces, model.state_probabilities(measured(rows), filtered=True), atol=1e-9)
    assert_allclose(running.log_prob, model.log_prob(measured(rows)))
    ahead = model.forecast(measured(rows[:9]), times=rows.time[9:10])
    assert_allclose(ahead, model.predict_next(measured(rows))[9:10])
    assert_allclose(
        model.forecast(
            measured(rows[:9]), times=model.forecast(measured(rows[:9]), 2).index.levels[-1]
        ),
        model.forecast(measured(rows[:9]), 2),
    )


def test_what_cannot_be_says_so():
    model, frame = flips()
    plain = VBHMM(2, structure="plain").fit(data := measured(frame[:25]))
    for call, message in (
        (lambda: model.forecast(data, times=[1e3, 1.0]), "must rise"),
        (lambda: model.forecast(data, times=["soon"]), "numbers or dates"),
        (lambda: model.forecast(data, times=["2024-01-01"]), "times are numbers"),
        (lambda: model.transition_table(time=-1), "at least 0"),
        (lambda: model.log_prob(data, average=True), "no closed form"),
        (plain.rate_table, "moves in steps"),
        (lambda: plain.forecast(data, times=[99]), "moves in steps"),
        (lambda: VBHMM(structure={CONTINUOUS: "yes"}).fit(data), "exact-endings"),
        (
            lambda: VBHMM(2, structure=CONTINUOUS, fixed={"transition": np.eye(2)}).fit(data),
            "fixed",
        ),
    ):
        with pytest.raises(InputError, match=message):
            call()
    with pytest.warns(UserWarning, match="these data have none"):
        model.score([0.1, 3.2])


COMBINED = {
    "pace": ({"subjects": "both"}, {}, {}),
    "cycle and trend": ({"cycle": 9, "trend": 1}, {}, {}),
    "noise and shapes": ({"autocorrelation": 1, "shapes": 2}, {}, {}),
    "durations": ({"durations": 3}, {}, {"group": "arm"}),
    "clusters": ({}, {"n_clusters": 2}, {"group": "arm"}),
    "covariates": (
        {"covariates": "shared", "durations": 2},
        {},
        {"emission_covariates": "z", "transition_covariates": "arm"},
    ),
    "lags": ({}, {"lags": 1}, {}),
}


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:the searches disagree")
@pytest.mark.parametrize("name", COMBINED)
def test_it_combines(name, tmp_path):
    structure, arguments, options = COMBINED[name]
    frame = flips()[1][:500].assign(z=np.random.default_rng(0).normal(size=500))
    data = measured(frame, **options)
    model = VBHMM(2, structure={CONTINUOUS: None} | structure, **arguments).fit(data)
    assert model.structure_.keys() == {CONTINUOUS, *structure}
    assert 1.2 < model.mean_stays() @ model.stationary_distribution() < 6
    model.save(tmp_path / "model.json")
    loaded = load(tmp_path / "model.json")
    assert_allclose(loaded.log_prob(data), model.log_prob(data))
    pd.testing.assert_frame_equal(loaded.structure_table(), model.structure_table())
    ahead = {
        role: {column: np.append(frame[column][:25], [0, 0])}
        for role, column in options.items()
        if role != "group"
    }
    assert np.isfinite(model.forecast(data[:1], times=[90, 91], **ahead)).all(axis=None)
    assert check(model, data).order_and_shape.is_clear["order"]
    for each in model.structure_:
        assert plots.structure(model, data, each).axes
    before = model.rate_table()
    assert_allclose(model.partial_fit(data).rate_table(), before, atol=0.4)


@pytest.mark.slow
def test_subjects_have_rates_of_their_own():
    paces = np.random.default_rng(0).normal(-1, 1, 30)
    model = VBHMM().fit(
        data := measured(visits(FLIPS, 30, 200, factor=lambda id: np.exp(paces[id])))
    )
    assert model.structure_ == {CONTINUOUS: "visits", "subjects": "pace"}
    assert np.corrcoef(model.subject_table(data)["mean"], paces)[0, 1] > 0.8


def test_a_sample_has_times_and_the_model_s_rates():
    model, frame = flips()
    again = VBHMM(2, structure=CONTINUOUS).fit(model.sample(100, 60, random_state=0))
    assert_allclose(again.rate_table(), model.rate_table(), rtol=0.2)
    descended = VBHMM().fit(measured(frame), init=model)
    assert descended.free_energy_ == pytest.approx(model.free_energy_, abs=0.01)


@pytest.mark.slow
def test_the_commands_take_it(tmp_path):
    frame = visits(ILLNESS, 120, 8, factor=lambda id: 4.0 ** -(id % 2))
    frame.drop(columns="x").to_csv(file := tmp_path / "visits.csv", index=False)
    options = "--symbol", "truth", "--group", "arm", "--structure", "continuous-time=exact-endings"
    run("fit", file, "--out", out := tmp_path / "out", *options)
    page = (out / "summary.html").read_text()
    assert "hazard ratio" in page and "mean stay, units of time" in page
    assert (out / "figures" / "continuous-time.pdf").exists()
    run("forecast", out, file, "--times", "200,300", "--out", tmp_path / "ahead.csv")
    rows = pd.read_csv(tmp_path / "ahead.csv").query("symbol == 2")
    assert set(rows.time) == {200, 300} and rows.probability.min() > 0.9
