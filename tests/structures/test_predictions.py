"""All that a fitted model does, under each structure and together with the other options."""

import json

import numpy as np
import pandas as pd
import pytest
from command_line import run
from made import DEPARTURES, STRUCTURE_OF, as_data, emitted, fitted, lingering, paths, values_of
from numpy.testing import assert_allclose
from scipy import stats

from vbhmm import VBHMM, Sequences, check, load, plots
from vbhmm.common.errors import InputError
from vbhmm.diagnostics import alternatives

each_departure = pytest.mark.parametrize("name", DEPARTURES)


def first_of(name, length):
    return values_of(name, seed=1)[0][0, :length]


@each_departure
def test_a_prediction_uses_only_the_steps_before_it(name):
    model, x = fitted(name)[0], first_of(name, 50)
    changed = np.append(x[:30], x[30:] + 2)
    for method in (
        model.predict_next,
        lambda each: model.state_probabilities(each, filtered=True).shift(),
    ):
        assert_allclose(method(x)[:31], method(changed)[:31], atol=1e-9)
    assert not np.allclose(model.predict_next(x)[32:], model.predict_next(changed)[32:])


@each_departure
def test_a_filter_and_a_forecast_agree_with_the_whole_sequence(name):
    model, x = fitted(name)[0], first_of(name, 39)  # a subject is inferred anew after 38 steps
    running = model.filter()
    pieces = pd.concat([running.update(as_data([each])) for each in np.split(x, [1, 2, 17])])
    assert_allclose(pieces, model.state_probabilities(x, filtered=True), atol=1e-9)
    is_subject = name in ("levels", "pace")
    assert_allclose(running.log_prob, model.log_prob(x), atol=4 if is_subject else 1e-9)
    assert_allclose(
        model.forecast(x[:38]), model.predict_next(x)[38:], atol=0.1 if is_subject else 1e-3
    )


@each_departure
def test_residuals_of_fresh_data_are_normal_and_independent(name):
    residuals = fitted(name)[0].residuals(as_data(values_of(name, seed=1)[0]))["x"]
    assert stats.kstest(residuals.dropna(), "norm").statistic < 0.05
    assert abs(residuals.autocorr()) < 0.08


@each_departure
def test_a_fit_of_its_samples_finds_it_again(name):
    model, data, _ = fitted(name)
    sample = model.sample(len(data) * (1 + (len(data) > 1)), data.lengths[0], random_state=0)
    again = VBHMM(2, structure=model.structure_).fit(sample)
    assert again.free_energy_ < again.free_energy_by_structure_["plain"] - 10
    rows, true = (
        again.structure_table(0.999).dropna(subset="lower"),
        model.structure_table().dropna(subset="lower"),
    )
    if name != "shapes":  # whose parts have no order
        assert ((rows.lower < true["mean"]) & (true["mean"] < rows.upper)).all()


@each_departure
def test_a_forecast_has_the_moments_of_its_draws(name):
    model, x = fitted(name)[0], first_of(name, 40)
    predictor = model.posterior_.predictor
    drawn = predictor.drawn_ahead(predictor.encode(x), 12, None, 40_000, np.random.default_rng(0))[
        "x"
    ]
    assert_allclose(model.forecast(x, 12).T, [drawn.mean(axis=0), drawn.std(axis=0)], atol=0.04)


def test_a_forecast_of_noise_of_a_higher_order_is_exact_too():
    data = fitted("autocorrelation")[1]
    model = VBHMM(2, structure={"autocorrelation": 3, "durations": 2, "cycle": 7}).fit(data)
    for x in ([0.5, 2.9, 3.8, 4.4], [0.5, np.nan, 4.4], [0.5, 4.4, np.nan]):
        predictor, rng = model.posterior_.predictor, np.random.default_rng(0)
        drawn = predictor.drawn_ahead(predictor.encode(x), 5, None, 100_000, rng)["x"]
        assert_allclose(model.forecast(x, 5).T, [drawn.mean(axis=0), drawn.std(axis=0)], atol=0.02)
        assert_allclose(model.forecast(x), model.predict_next([*x, 0.0])[-1:], atol=1e-3)


@each_departure
def test_users_see_only_states(name):
    model, data, _ = fitted(name)
    rows = model.credible_intervals()
    assert rows.parameter.tolist() == ["start"] * 2 + ["transition"] * 4 + ["emission"] * 4
    assert model.emission_table().columns.tolist() == ["mean", "sd"]
    assert model.state_probabilities(data).shape[1] == len(model.transition_table()) == 2


@each_departure
def test_a_saved_model_gives_the_same_answers(name, tmp_path):
    model, data, _ = fitted(name)
    model.save(tmp_path / "model.json")
    loaded = load(tmp_path / "model.json")
    assert (loaded.structure_, loaded.free_energy_by_structure_) == (
        model.structure_,
        model.free_energy_by_structure_,
    )
    assert_allclose(loaded.log_prob(data), model.log_prob(data))
    for method in ("structure_table", "credible_intervals"):
        pd.testing.assert_frame_equal(getattr(loaded, method)(), getattr(model, method)())
    pd.testing.assert_frame_equal(
        loaded.structure_table(data=data), model.structure_table(), rtol=1e-3
    )


@pytest.mark.parametrize(
    "damage", [{"effects": {}}, {"effects": {"trend: x": [[1.0]]}}, {"trend": 99}]
)
def test_a_damaged_structure_is_refused(damage, tmp_path):
    fitted("trend")[0].save(path := tmp_path / "model.json")
    document = json.loads(path.read_text())
    path.write_text(json.dumps(document | {"structure": document["structure"] | damage}))
    with pytest.raises(InputError, match="damaged"):
        load(path)


@each_departure
def test_init_and_an_update_keep_the_structure(name):
    model, data, _ = fitted(name)
    again = VBHMM(n_jobs=1).fit(data, init=model)
    assert again.structure_ == model.structure_
    assert again.free_energy_ == pytest.approx(model.free_energy_, abs=0.1)
    before = again.credible_intervals().query("outcome == 'sd'")
    after = (
        again.partial_fit(as_data(values_of(name, seed=1)[0]))
        .credible_intervals()
        .query("outcome == 'sd'")
    )
    assert again.structure_ == model.structure_
    assert (after.upper - after.lower < before.upper - before.lower).all()
    assert_allclose(after["mean"], before["mean"], rtol=0.12)
    assert not VBHMM(structure="plain").fit(data, init=model).structure_


def test_what_needs_another_model_says_so():
    model, data, _ = fitted("trend")
    for call, message in (
        (lambda: model.subject_table(data), "has no subjects"),
        (lambda: model.log_prob(data, average=True), "no closed form under the structure trend"),
        (lambda: plots.structure(model, data, "cycle"), "name one of 'trend'"),
    ):
        with pytest.raises(InputError, match=message):
            call()


def _panel():
    rng = np.random.default_rng(0)
    states, shift = paths(12, 60, rng), rng.normal(size=(12, 1)) + np.sin(np.arange(60))
    noise = lingering((12, 60), rng)
    channels = {
        "x": 3.0 * states + shift + noise,
        "y": emitted("gaussian", states, shift, rng) + noise,
    }
    channels |= {
        "n": emitted("poisson", states, shift, rng),
        "s": emitted("categorical", states, shift, rng),
    }
    channels["y"][rng.random((12, 60)) < 0.05] = np.nan
    data = Sequences.from_channels(
        {name: list(each) for name, each in channels.items()}, {"n": "poisson"}
    )
    return data, states, {"z": list(rng.normal(size=(12, 60)))}


DATA, STATES, COVARIATE = _panel()
ALL = {"subjects": "both", "trend": 1, "cycle": 2 * np.pi, "durations": 2}
OPTIONS = {
    "all six": ({"structure": ALL | {"autocorrelation": 1, "shapes": 2}}, {}),
    "full": ({"structure": ALL | {"autocorrelation": 1}, "covariance": "full"}, {}),
    "tied": ({"structure": ALL | {"autocorrelation": 1}, "covariance": "tied"}, {}),
    "groups": ({"structure": ALL}, {"groups": ["a", "b"] * 6}),
    "clusters": ({"structure": ALL, "n_clusters": 2}, {}),
    "lags": ({"structure": ALL, "lags": 1}, {}),
    "emission covariates": ({"structure": ALL}, {"emission_covariates": COVARIATE}),
    "transition covariates": (
        {"structure": ALL | {"subjects": "levels"}},
        {"transition_covariates": COVARIATE},
    ),
    "known states": (
        {"structure": ALL},
        {"states": np.where(np.arange(60) % 9, None, STATES).tolist()},
    ),
    "fixed": ({"structure": ALL, "fixed": {"start": [0.5, 0.5]}}, {}),
    "forward": ({"structure": ALL, "topology": "forward"}, {}),
}


@pytest.mark.filterwarnings("ignore:the searches disagree")
@pytest.mark.slow
@pytest.mark.parametrize("option", OPTIONS)
def test_structures_combine_with(option, tmp_path, monkeypatch):
    if option != "groups":  # each other kind of channel would be fitted anew
        monkeypatch.setattr(alternatives, "better", lambda *_: [])
    arguments, side = OPTIONS[option]
    model = VBHMM(2, effort=0, **{"covariance": "diagonal"} | arguments).fit(DATA, **side)
    found = dict(model.structure_)
    assert ("emission_covariates" in side) == bool(found.pop("covariates", None))
    assert found == pytest.approx(arguments["structure"])
    given = {key: each for key, each in side.items() if key != "states"}
    if option not in ("clusters", "forward"):
        agreement = (np.array(model.decode(DATA, **side)) == STATES).mean()
        assert max(agreement, 1 - agreement) > 0.97
    model.save(tmp_path / "model.json")
    assert_allclose(
        load(tmp_path / "model.json").log_prob(DATA, **given), model.log_prob(DATA, **given)
    )
    rows = pd.concat(
        [model.structure_table().dropna(subset="lower"), model.subject_table(DATA, **side)]
    )
    assert (rows.lower <= rows.upper).all()
    covariates = {key: each for key, each in side.items() if key.endswith("covariates")}
    assert model.sample(12, 60, 0, **covariates).channels == DATA.channels
    prefix = DATA.take(np.flatnonzero(np.arange(720) % 60 < 57), np.full(12, 57))
    prefix = prefix.replace(
        columns=tuple(c._replace(values=np.nan_to_num(c.values)) for c in prefix.columns)
    )
    assert np.isfinite(model.forecast(prefix, 3, **given)).all(axis=None)
    running = model.filter(groups=side.get("groups")).update(DATA, **covariates)
    assert_allclose(running, model.state_probabilities(DATA, filtered=True, **given), atol=0.01)
    assert np.isfinite(check(model, DATA, **side).criteria["BIC"])
    assert np.isfinite(model.partial_fit(DATA, **side).free_energy_)


@pytest.mark.slow
@each_departure
def test_the_command_says_what_it_found_and_writes_a_table_and_a_figure(name, tmp_path, capsys):
    values, structure = values_of(name)[0], STRUCTURE_OF.get(name, name)
    ids, times = np.indices(values.shape).reshape(2, -1)
    pd.DataFrame({"id": ids, "time": times, "x": values.ravel()}).to_csv(
        tmp_path / "data.csv", index=False
    )
    out = tmp_path / "fit"
    assert (
        run("fit", tmp_path / "data.csv", "--out", out, "--no-checks", "--structure", structure)
        == 0
    )
    said = {
        "levels": "subjects differ in level, with sd ",
        "pace": "subjects switch at their own pace",
        "trend": "the levels drift, from first to last by ",
        "cycle": "the levels have a cycle of 24 steps",
        "moves": "the moves have a cycle of 20 steps",
        "autocorrelation": "the noise is autoregressive of order 1, with 0.",
        "durations": "stays are more regular than geometric ones",
        "shapes": "each state is a mixture of ",
    }[name]
    assert f"Found: 2 states; {said}" in capsys.readouterr().out
    page = (out / "summary.html").read_text(encoding="utf-8")
    assert said in page and "What else was tried" in page and f"figures/{structure}.pdf" in page
    assert set(pd.read_csv(out / "structures.csv").structure) == {structure}
    assert (out / "subjects.csv").exists() == (structure == "subjects")
    assert (
        run(
            "fit",
            tmp_path / "data.csv",
            "--out",
            out,
            "--no-checks",
            "--structure",
            "plain",
            "--states",
            "1",
        )
        == 0
    )
    assert not [*out.glob("s*ct*s.csv"), *out.glob(f"figures/{structure}.pdf")]


@pytest.mark.slow
@pytest.mark.parametrize("groups", [None, ["a", "a", "b", "b"] * 4])
def test_effects_on_regular_stays_are_tabled_for_the_states(groups):
    rng, is_slow, sequences = np.random.default_rng(3), np.arange(16) % 2, []
    for mean in np.where(is_slow, 12, 6):
        states = np.repeat(np.arange(60) % 2, 1 + rng.poisson(mean - 1, 60))[:200]
        sequences.append(rng.normal(5.0 * states))
    model = VBHMM(2, structure={"durations": 5}, effort=0)
    model.fit(sequences, groups=groups, transition_covariates={"slow": list(is_slow)})
    effects = model.transition_effects()
    assert set(effects.parameter) == {"start", "transition"}
    moves = effects.query("parameter == 'transition' and covariate == 'slow'")
    assert len(moves) == 2 and moves.is_clear.all()
    assert_allclose(moves["mean"], np.log(5 / 11), atol=0.15)  # the odds of leaving are 1/5, 1/11
    assert (moves.upper - moves.lower).between(0.2, 1).all()
    assert len(plots.transition_effects(model).axes) == 3


def test_a_filter_goes_on_from_the_last_date_if_the_next_steps_have_none():
    x = values_of("cycle", seed=1)[0][0]
    x = pd.Series(x, pd.date_range("2024-03-01 05:00", periods=len(x), freq="h"))
    model = VBHMM(2, structure={"cycle": 24}, effort=0).fit(x)
    running = model.filter()
    running.update(x[3:10])
    whole = model.state_probabilities(x[3:40], filtered=True)
    assert_allclose(running.update(x[10:40].to_numpy()), whole[7:], atol=1e-9)
    running = model.filter()
    running.update(x[:10].to_numpy())
    with pytest.raises(InputError, match="those before them had none"):
        running.update(x[10:40])
