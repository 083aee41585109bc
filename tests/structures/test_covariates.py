"""Emission covariates on every family, against closed forms, quadrature and known truths."""

from functools import cache
from itertools import product

import numpy as np
import pandas as pd
import pytest
from command_line import run
from numpy.testing import assert_allclose
from scipy import stats
from scipy.optimize import minimize
from scipy.special import expit, logsumexp, softmax

from vbhmm import VBHMM, Sequences, check, load, plots
from vbhmm.common.errors import InputError

DRAW = {
    "poisson": lambda rng, eta: rng.poisson(3 * np.exp(eta)),
    "negative-binomial": lambda rng, eta: rng.negative_binomial(6 * np.exp(eta), 0.6),
    "gamma": lambda rng, eta: rng.gamma(5, np.exp(eta)),
    "student": lambda rng, eta: eta + rng.standard_t(4, len(eta)) / 2,
    "gaussian": lambda rng, eta: rng.normal(eta, 0.5).round(2),
    "von-mises": lambda rng, eta: rng.vonmises(eta, 6),
    "categorical": lambda rng, eta: (rng.random(len(eta)) < expit(2 * eta - 1.8)) * 1,
}
SLOPES, OF_THE_SITE = np.array([-0.2, 0.3]), 0.4
each_kind = pytest.mark.parametrize("kind", DRAW)


def made(kind, seed=0, n=1500):
    """Each state has its own effect of the dose, and they share that of the site."""
    rng = np.random.default_rng(seed)
    states, dose, is_north = (
        (rng.random(n) < 0.04).cumsum() % 2,
        rng.normal(3, 2, n),
        rng.random(n) < 0.4,
    )
    values = DRAW[kind](rng, 1.5 * states + SLOPES[states] * (dose - 3) + OF_THE_SITE * is_north)
    values = np.where(rng.random(n) < 0.03, np.nan, values)
    return Sequences.from_channels({"y": values}, kind), {
        "dose": dose,
        "site": np.where(is_north, "north", "east"),
    }


@cache
def fitted(kind):
    data, covariates = made(kind)
    return (
        VBHMM().fit(data, emission_covariates=covariates),
        data,
        {"emission_covariates": covariates},
    )


def first(side, n):
    return {
        "emission_covariates": {
            name: each[:n] for name, each in side["emission_covariates"].items()
        }
    }


@pytest.mark.slow
@each_kind
def test_the_free_energy_tells_own_effects_from_shared_ones(kind):
    model = fitted(kind)[0]
    assert (model.n_states_, model.structure_) == (
        2,
        {"covariates": {"dose": "own", "site": "shared"}},
    )
    rows, factor = model.credible_intervals(0.999), 2 if kind == "categorical" else 1
    for name, truth in (("dose", SLOPES), ("site", OF_THE_SITE)):
        own = rows[rows.outcome.astype(str).str.startswith(f"effect of {name}")].sort_values("mean")
        assert len(own) == 2 and ((own.lower < factor * truth) & (factor * truth < own.upper)).all()
        assert (own.upper - own.lower < 0.3 * factor**3).all()


@pytest.mark.slow
@each_kind
def test_predictions_and_samples_follow_the_covariates(kind, tmp_path):
    model, data, side = fitted(kind)
    start, ahead = data.stretch(slice(30)), model.predict_next(data, **side)
    assert_allclose(model.forecast(start, **first(side, 31)), ahead[30:31], rtol=1e-6)
    again = VBHMM(2, structure=model.structure_).fit(
        model.sample(1, 1500, random_state=0, **side), **side
    )
    ours, theirs = (each.structure_table().sort_values("mean")["mean"] for each in (model, again))
    assert_allclose(ours, theirs, atol=0.35 if kind == "categorical" else 0.08)
    model.save(tmp_path / "model.json")
    loaded = load(tmp_path / "model.json")
    assert loaded.score(data, **side) == pytest.approx(model.score(data, **side))
    pd.testing.assert_frame_equal(loaded.credible_intervals(), model.credible_intervals())
    with pytest.raises(InputError, match="needs the covariate 'dose'"):
        model.score(data)


def test_the_likelihood_is_the_sum_over_paths():
    model, data, side = fitted("poisson")
    table, (dose, site) = model.emission_table(), side["emission_covariates"].values()
    counts = data.columns[0].values
    inputs = np.column_stack([dose, site == "north"])
    inputs = inputs[:7] - inputs[~np.isnan(counts)].mean(axis=0)
    means = table["rate"].to_numpy() * np.exp(
        inputs @ table[["effect of dose", "effect of site = north"]].T.to_numpy()
    )
    emitted, hmm = np.nan_to_num(stats.poisson.pmf(counts[:7, None], means), nan=1), model.hmm_
    total = sum(
        hmm.start[path[0]]
        * emitted[range(7), path].prod()
        * hmm.transition[path[:-1], path[1:]].prod()
        for path in product(range(2), repeat=7)
    )
    assert model.score(data.stretch(slice(7)), **first(side, 7)) == pytest.approx(np.log(total))


@pytest.mark.parametrize("kind", ["poisson", "categorical"])
def test_the_free_energy_is_a_close_bound_on_the_evidence(kind):
    rng = np.random.default_rng(0)
    x = stats.zscore(rng.normal(size=40))
    y, grid = DRAW[kind](rng, 0.5 + 0.4 * x), np.linspace(-5, 5, 401)
    level, slope = (each[..., None] for each in np.meshgrid(grid, grid))
    if kind == "poisson":
        priors = {"channel_priors": {"y": {"mean": 4.0}}}
        logs, prior = (
            stats.poisson.logpmf(y, np.exp(level + slope * x)),
            stats.expon.logpdf(np.exp(level), scale=4) + level,
        )
    else:
        priors = {"emission_prior": 1.0}
        logs, prior = (
            stats.bernoulli.logpmf(y, expit(level + slope * x)),
            stats.logistic.logpdf(level),
        )
    evidence = logsumexp(
        logs.sum(axis=-1) + (prior + stats.norm.logpdf(slope, 0, 2.5))[..., 0]
    ) + 2 * np.log(0.025)
    model = VBHMM(1, **priors).fit(
        Sequences.from_channels({"y": y}, kind), emission_covariates={"x": x}
    )
    assert 0 < model.free_energy_ + evidence < 0.5


def test_one_state_of_three_symbols_is_a_multinomial_logit():
    rng = np.random.default_rng(0)
    x = rng.normal(10, 3, 800)
    y = (
        softmax(np.outer(x - 10, [0, 0.3, -0.2]), axis=1).cumsum(axis=1) < rng.random((800, 1))
    ).sum(axis=1)

    def minus(b):
        scores = np.pad(b[:2] + np.outer(x - 10, b[2:]), ((0, 0), (1, 0)))
        return (logsumexp(scores, axis=1) - scores[range(800), y]).sum()

    best, symbols = minimize(minus, np.zeros(4)), np.array(list("abc"))[y].tolist()
    model = VBHMM().fit(symbols, emission_covariates={"x": x})
    rows, found = (
        model.structure_table(),
        check(model, symbols, emission_covariates={"x": x}).criteria,
    )
    assert rows.term.tolist() == ["effect of x on 'b'", "effect of x on 'c'"]
    assert_allclose(rows["mean"], best.x[2:], atol=0.005)
    assert_allclose(
        (rows.upper - rows.lower) / 3.92, np.sqrt(best.hess_inv.diagonal()[2:]), rtol=0.15
    )
    assert (found["log_likelihood"], found["parameters"]) == (pytest.approx(-best.fun, abs=0.02), 4)


def test_a_shared_effect_leaves_a_gaussian_its_intercept():
    """Where the states are plain to see, the intervals are those of least squares."""
    rng = np.random.default_rng(0)
    states = (rng.random(600) < 0.05).cumsum() % 2
    x = rng.normal(5 + 4 * states)
    y = rng.normal(30.0 * states + 2 * x)
    model = VBHMM().fit(y, emission_covariates={"x1": x})
    assert model.structure_ == {"covariates": {"x1": "shared"}}
    assert model.emission_table().columns.tolist() == ["intercept", "effect of x1", "sd"]
    design = np.column_stack([1 - states, states, x])
    errors = np.sqrt(np.linalg.inv(design.T @ design).diagonal())
    rows = model.credible_intervals().query("outcome == 'intercept'")
    assert_allclose(rows["mean"], np.linalg.lstsq(design, y)[0][:2], atol=0.05)
    assert_allclose((rows.upper - rows.lower) / 3.92, errors[:2], rtol=0.1)


def test_states_may_differ_only_in_their_effects():
    rng = np.random.default_rng(0)
    states, x = (rng.random(1500) < 0.03).cumsum() % 2, rng.normal(size=1500)
    symbols = (rng.random(1500) < expit(np.where(states, 2, -2) * x)).tolist()
    model = VBHMM().fit(symbols, emission_covariates={"x": x})
    assert_allclose(np.sort(model.structure_table()["mean"]), [-2, 2], atol=0.5)


@pytest.mark.parametrize("kind", ["poisson", "negative-binomial"])
def test_counts_are_proportional_to_an_exposure(kind):
    rng = np.random.default_rng(0)
    states, hours = (rng.random(800) < 0.05).cumsum() % 2, rng.lognormal(2, 1, 800)
    data = Sequences.from_channels({"y": DRAW[kind](rng, np.log(hours / 10) + 1.5 * states)}, kind)
    model = VBHMM(exposure="hours").fit(data, emission_covariates={"hours": hours})
    assert (model.n_states_, model.structure_) == (2, {"covariates": {"hours": "exposure"}})
    means = (0.3 if kind == "poisson" else 0.4) * np.exp([0, 1.5])
    assert_allclose(model.emission_table().iloc[:, 0], means, rtol=0.08)
    ahead = [
        model.forecast(data, emission_covariates={"hours": np.append(hours, h)}).iloc[0, 0]
        for h in (1, 7)
    ]
    assert ahead[1] == pytest.approx(7 * ahead[0])


def test_what_cannot_be_says_so():
    data, covariates = made("poisson", n=60)
    many = np.random.default_rng(0).integers(20, size=60).astype(str).tolist()
    for arguments, given, message in (
        ({"exposure": "hours"}, data, "'hours' is not among the emission covariates"),
        ({"exposure": "site"}, data, "must be numbers"),
        ({"exposure": "dose"}, data, "a count needs one above 0"),
        ({"exposure": 3}, data, "must be the name"),
        ({"exposure": "dose"}, made("gamma", n=60)[0], "needs a channel of counts"),
        ({"structure": {"covariates": {"dose": "both"}}}, data, "must be one of"),
        ({}, many, "up to 16 symbols"),
    ):
        with pytest.raises(InputError, match=message):
            VBHMM(2, **arguments).fit(given, emission_covariates=covariates)
    with pytest.raises(InputError, match="no emission covariates"):
        VBHMM(structure="covariates").fit(data)


@pytest.mark.slow
def test_a_plain_fit_gives_each_state_its_own_effects():
    _, data, side = fitted("poisson")
    model = VBHMM(2, structure="plain").fit(data, **side)
    assert model.structure_ == {"covariates": {"dose": "own", "site": "own"}}
    before = model.emission_table()
    assert_allclose(VBHMM().fit(data, init=model, **side).emission_table(), before, atol=0.01)
    assert_allclose(model.partial_fit(data, **side).emission_table(), before, atol=0.02)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["gaussian", "student", "categorical"])
def test_they_combine_with_other_structures(kind):
    rng = np.random.default_rng(0)
    states, x = (rng.random((10, 80)) < 0.08).cumsum(axis=1) % 2, rng.normal(size=(10, 80))
    eta = 2 * states + 0.5 * x + rng.normal(0, 0.3, (10, 1))
    channels = {name: DRAW[k](rng, eta.ravel()) for name, k in (("y", kind), ("n", "poisson"))}
    data = Sequences.from_channels(channels, {"y": kind, "n": "poisson"}, lengths=[80] * 10)
    structure = {
        "covariates": "shared",
        "subjects": "both",
        "cycle": 7,
        "durations": 2,
        "shapes": 2,
    }
    structure |= {"autocorrelation": 1} if kind != "categorical" else {}
    side = {"emission_covariates": {"x": list(x)}}
    model = VBHMM(2, structure=structure).fit(data, **side)
    rows = model.structure_table().query("structure == 'covariates'")
    assert_allclose(rows["mean"], [1 if kind == "categorical" else 0.5, 0.5], rtol=0.3)
    assert check(model, data, **side).order_and_shape.is_clear["order"]
    assert len(plots.structure(model, data, "covariates", **side).axes) == 2


@pytest.mark.slow
def test_the_commands_take_them(tmp_path):
    data, covariates = made("poisson", n=600)
    frame = pd.DataFrame(
        covariates | {"y": data.columns[0].values, "hours": 1 + np.arange(600) % 2 / 100}
    )
    frame.assign(big=frame.y > 8).to_csv(file := tmp_path / "counts.csv", index=False)
    for number, options in enumerate(
        [("--channels", "y:poisson", "--exposure", "hours"), ("--symbol", "big")]
    ):
        run(
            "fit",
            file,
            "--out",
            out := tmp_path / str(number),
            "--emission-covariates",
            "dose,site",
            *options,
        )
        assert "effect of dose" in (out / "summary.html").read_text()
        run("decode", out, out / "paths.csv", "--out", tmp_path / "again.csv")
        assert pd.read_csv(tmp_path / "again.csv").state.equals(
            pd.read_csv(out / "paths.csv").state
        )
