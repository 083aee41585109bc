"""Full covariance, lags and covariates, against closed forms, enumeration and hmmlearn."""

from itertools import product

import numpy as np
import oracles
import pandas as pd
import pytest
from hmmlearn.vhmm import VariationalGaussianHMM
from numpy.testing import assert_allclose
from plain import Plain
from scipy import special, stats

from vbhmm import Sequences, check, load
from vbhmm.common.errors import InputError
from vbhmm.emissions.measured import WEIGHTS
from vbhmm.emissions.outcome_table import OutcomeTable
from vbhmm.emissions.products import as_matrix
from vbhmm.inference.trellis import Trellis

UNIFORM = {"start_prior": 1, "transition_prior": 1}


def covariance(correlation, size):
    return np.where(np.eye(size), 1.0, correlation)


def correlated(n_steps=650, seed=0, gaps=0.0):
    """Three states that last 25 steps, in three channels."""
    rng, states = np.random.default_rng(seed), np.arange(n_steps) // 25 % 3
    values = rng.multivariate_normal(np.zeros(3), covariance(0.85, 3), n_steps)
    values += 2 * np.eye(3)[states]
    values[rng.random(values.shape) < gaps] = np.nan
    return pd.DataFrame(values, columns=list("xyz")), states


def dosed(n_steps=600, seed=0):
    """Two states with opposite lags, of which one responds to a dose."""
    rng, states, x = np.random.default_rng(seed), np.arange(n_steps) // 50 % 2, [0.0]
    dose, site = rng.uniform(0, 10, n_steps), rng.choice(["north", "south"], n_steps)
    for t in range(1, n_steps):
        mean = 0.8 * x[-1] + 1 if states[t] else -0.5 * x[-1] + 0.3 * dose[t] - 2
        x.append(rng.normal(mean + (site[t] == "south"), 0.5))
    return np.array(x), {"dose": dose, "site": site}


def in_standard_units(model, y, x):
    """With the log of the Jacobian for one step, and the prior's weight and variances."""
    parameters = model.posterior_.parameters
    (family,) = parameters.emissions.families
    centres, scales = np.array([each[1:3] for each in family.channels]).T
    standard = [
        (own - centre) / scale for own, (_, centre, scale) in zip(x.T, family.inputs, strict=True)
    ]
    prior = as_matrix(parameters.prior.emission[0]).diagonal()
    x = np.column_stack([np.ones(len(y)), *standard])
    return (y - centres) / scales, x, np.log(scales).sum(), prior[0], prior[x.shape[1] :]


def finely(values):
    """Two rows nearly agree, so that no channel's resolution shows."""
    values[-1] = values[0] + 1e-7
    return values


@pytest.mark.parametrize(("n_channels", "lags", "n_covariates"), [(3, 0, 0), (1, 2, 0), (2, 1, 2)])
def test_one_state_has_the_evidence_of_a_matrix_t(n_channels, lags, n_covariates):
    rng = np.random.default_rng(0)
    y, u = finely(rng.normal(5, 3, (14, n_channels))), rng.normal(size=(14, n_covariates))
    covariates = {f"u{place}": each for place, each in enumerate(u.T)}
    data = Sequences.from_channels(y, "gaussian")
    model = Plain(1, covariance="full", lags=lags).fit(data, emission_covariates=covariates)
    x = np.column_stack([*(np.roll(y, back + 1, axis=0) for back in range(lags)), u])[lags:]
    z, x, jacobian, weight, variances = in_standard_units(model, y[lags:], x)
    n, rows = len(z), np.eye(len(z)) + x @ x.T / weight
    scatter = np.diag(variances) + z.T @ np.linalg.solve(rows, z)
    evidence = (
        special.multigammaln((n + n_channels) / 2, n_channels)
        - special.multigammaln(n_channels / 2, n_channels)
        + n_channels
        / 2
        * (np.log(variances).sum() - np.linalg.slogdet(rows)[1] - n * np.log(np.pi))
        - (n + n_channels) / 2 * np.linalg.slogdet(scatter)[1]
    )
    found = model.free_energy_ - model.posterior_.parameters.price
    assert_allclose(found, n * jacobian - evidence, atol=1e-6)


def test_the_bound_is_hmmlearns():
    values = finely(correlated(200)[0].to_numpy().copy())
    model = Plain(3, covariance="full", tol=1e-9, **UNIFORM).fit(values)
    z, _, jacobian, weight, variances = in_standard_units(model, values, np.empty((200, 0)))
    peer = VariationalGaussianHMM(3, init_params="", n_iter=50, tol=1e-10)
    peer.n_features = 3
    peer.startprob_prior_, peer.transmat_prior_ = np.ones(3), np.ones((3, 3))
    peer.means_prior_, peer.beta_prior_ = np.zeros((3, 3)), np.full(3, weight)
    peer.dof_prior_, peer.scale_prior_ = np.full(3, 3.0), np.tile(np.diag(variances), (3, 1, 1))
    peer.startprob_posterior_ = model.start_posterior_.copy()
    peer.transmat_posterior_ = model.transition_posterior_.copy()
    visits = model.state_probabilities(values).to_numpy()
    peer.beta_posterior_, peer.dof_posterior_ = visits.sum(axis=0), 3 + visits.sum(axis=0)
    peer.means_posterior_ = visits.T @ z / visits.sum(axis=0)[:, None]
    peer.covars_ = np.array([np.cov(z.T, aweights=own) for own in visits.T])
    peer.scale_posterior_ = peer.covars_ * peer.dof_posterior_[:, None, None]
    found = model.free_energy_ - model.posterior_.parameters.price
    jacobian += 3 / 2 * np.log(2 * np.pi)  # hmmlearn leaves this constant out
    assert_allclose(found, 200 * jacobian - peer.fit(z).monitor_.history[-1], atol=1e-5)


@pytest.mark.slow
def test_two_states_with_a_lag_and_gaps_have_the_free_energy_of_enumeration():
    """The weight of a step with a gap is integrated on a grid."""
    y = finely(np.random.default_rng(3).normal(size=(9, 2)))
    y[4, 0] = y[7, 1] = np.nan
    known = [None, 0, 0, None, None, None, 1, 1, None]
    model = Plain(2, covariance="full", lags=1, tol=1e-10, **UNIFORM)
    parameters = model.fit(
        Sequences.from_channels(y, "gaussian"), states=known
    ).posterior_.parameters
    z, x, jacobian, weight, variances = in_standard_units(model, y, np.roll(y, 1, axis=0))
    scales = [each[2] for each in parameters.emissions.families[0].channels]
    emitted, divergence, grid = np.zeros((2, 9)), 0.0, np.linspace(-60, 60, 120_001)
    for state, (sums, own) in enumerate(
        zip(
            as_matrix(parameters.posterior.emission),
            parameters.components[0].statistics,
            strict=True,
        )
    ):
        covariances, freedom = np.linalg.inv(sums[:3, :3]), 2 + own[0]
        slopes = covariances @ sums[:3, 3:]
        scale = np.linalg.inv(sums[3:, 3:] - sums[3:, :3] @ slopes)
        mean_log = (
            special.digamma((freedom - np.arange(2)) / 2).sum() + np.linalg.slogdet(2 * scale)[1]
        )
        for step in (1, 2, 3, 4, 6, 7):
            residual = np.where(np.isnan(z[step]), grid[:, None], z[step]) - x[step] @ slopes
            squares = (
                freedom * np.vecdot(residual @ scale, residual)
                + 2 * x[step] @ covariances @ x[step]
            )
            logs = (mean_log - squares) / 2 - np.log(2 * np.pi) - jacobian
            width = [1e-3 * scales[each] for each in np.flatnonzero(np.isnan(z[step]))]
            emitted[state, step] = special.logsumexp(logs, b=width) if width else logs[0]
        of_prior = stats.wishart.logpdf(np.eye(2), 2, np.diag(1 / variances)) + variances.sum() / 2
        of_prior -= (mean_log + freedom * scale.diagonal() @ variances) / 2
        divergence += -stats.wishart(freedom, scale).entropy() - of_prior
        divergence += weight * (
            np.trace(covariances) + freedom * np.trace(slopes @ scale @ slopes.T) / 2
        )
        divergence -= 3 + np.linalg.slogdet(weight * covariances)[1]
    chain = model.start_posterior_, model.transition_posterior_
    start, moves = map(oracles.mean_log, chain)
    every = np.array(list(product(*([0, 1] if each is None else [each] for each in known))))
    weights = start[every[:, 0]] + moves[every[:, :-1], every[:, 1:]].sum(axis=1)
    weights += emitted[every, np.arange(9)].sum(axis=1)
    divergence += oracles.free_energy([], [], list(map(np.ones_like, chain)), chain)
    expected = divergence - special.logsumexp(weights) + parameters.price
    assert_allclose(model.free_energy_, expected, atol=1e-5)


@pytest.mark.parametrize("kinds", ["gaussian", "student", "negative-binomial"])
def test_the_statistics_of_what_is_hidden_are_the_gradient_of_its_weight(kinds):
    values = correlated(40, gaps=0.3)[0].abs().mul(5).round()
    data = Sequences.from_channels(values, kinds)
    parameters = Plain(1, covariance="full").fit(data).posterior_.parameters
    table = OutcomeTable(parameters.emissions, outcomes := Trellis(data).outcomes)
    natural = parameters.emissions.natural_of_numbers(parameters.posterior.emission)
    visits, steps = (
        np.random.default_rng(0).random((1, len(outcomes) + 1)),
        1e-6 * np.eye(natural.size),
    )
    change = table.log_weights(natural + steps) - table.log_weights(natural - steps)
    assert_allclose(
        table.completed(visits, natural)[0], change @ visits[0] / 2e-6, rtol=1e-5, atol=1e-5
    )


def test_intervals_are_those_of_least_squares_and_of_a_wishart():
    rng = np.random.default_rng(0)
    dose = rng.uniform(100, 110, 400)
    y = rng.multivariate_normal([0, 0], [[4, 1.2], [1.2, 1]], 400) + np.outer(dose, [0.5, -1])
    model = Plain(1, covariance="full").fit(y, emission_covariates={"dose": dose})
    rows = model.credible_intervals().set_index(["channel", "outcome"])[["lower", "upper"]]
    line = stats.linregress(dose, y[:, 0])
    for outcome, value, error in (
        ("effect of dose", line.slope, line.stderr),
        ("intercept", line.intercept, line.intercept_stderr),
    ):
        assert_allclose((rows.loc["x0", outcome] - value) / error, [-1.96, 1.96], atol=0.03)
    z, x, _, weight, variances = in_standard_units(model, y, dose[:, None])
    scatter = np.diag(variances) + z.T @ np.linalg.solve(np.eye(400) + x @ x.T / weight, z)
    scales = np.array([each[2] for each in model.hmm_.emissions.families[0].channels])
    drawn = stats.invwishart.rvs(402, scatter * np.outer(scales, scales), 100_000, random_state=0)
    for outcome, values in (
        ("sd", np.sqrt(drawn[:, 0, 0])),
        ("correlation with x1", drawn[:, 0, 1] / np.sqrt(drawn[:, 0, 0] * drawn[:, 1, 1])),
    ):
        assert_allclose(rows.loc["x0", outcome], np.quantile(values, [0.025, 0.975]), rtol=0.003)


@pytest.mark.slow
@pytest.mark.parametrize("gaps", [0.0, 0.15])
def test_correlated_channels_have_their_three_states(gaps, tmp_path):
    table, states = correlated(gaps=gaps)
    model = Plain(max_states=5).fit(table)
    assert (model.n_states_, model.covariance_) == (3, "full")
    assert pd.crosstab(model.decode(table)[0], states).max().sum() > 0.98 * len(states)
    assert_allclose(model.correlation_table(), np.tile(covariance(0.85, 3), (3, 1)), atol=0.06)
    assert list(model.emission_table("y")) == ["mean", "sd"]

    model.save(tmp_path / "model.json")
    again = load(tmp_path / "model.json")
    assert again.score(table) == pytest.approx(model.score(table))
    assert_allclose(again.credible_intervals().upper, model.credible_intervals().upper)
    checks = check(model, table)
    assert checks.comparison.log_prob.idxmax() == "this HMM"
    assert 0 < checks.criteria["log_likelihood"] - model.score(table) < 4
    assert checks.criteria["parameters"] == 2 + 6 + 3 * 9


def test_independent_channels_keep_a_diagonal_covariance_and_pay_for_the_choice():
    values = np.random.default_rng(0).normal(np.arange(300)[:, None] // 30 % 2 * [3, -3])
    chosen, given = Plain().fit(values), Plain(covariance="diagonal").fit(values)
    assert (chosen.n_states_, chosen.covariance_) == (2, "diagonal")
    assert_allclose(chosen.free_energy_, given.free_energy_ + np.log(2))
    assert_allclose(chosen.correlation_table(), np.tile(np.eye(2), (2, 1)))


@pytest.mark.parametrize("seed", range(3))
def test_a_form_that_takes_over_another_s_states_ends_as_low_as_its_own_search(seed):
    rng = np.random.default_rng(seed)
    states = ((rng.random(900) > 0.92) * rng.integers(1, 3, 900)).cumsum() % 3
    values = rng.normal(rng.normal(0, 1.5, (3, 3))[states]).round(1)
    chosen, given = Plain(effort=0).fit(values), Plain(covariance="diagonal").fit(values)
    assert (chosen.n_states_, chosen.covariance_) == (given.n_states_, "diagonal")
    assert chosen.free_energy_ == pytest.approx(given.free_energy_ + np.log(2), abs=0.05)


def test_units_and_the_order_of_channels_change_no_path():
    table = correlated(300)[0]
    other = (table * [1e6, 1e-3, -1] + [0, 7, 1e4])[list("zxy")]
    one, two = (Plain(3, covariance="full").fit(each) for each in (table, other))
    assert len(set(zip(one.decode(table)[0], two.decode(other)[0], strict=True))) == 3
    assert_allclose(two.free_energy_, one.free_energy_ + 300 * np.log(1e3), atol=0.01)


@pytest.mark.parametrize("third", ["copy", "sum", "constant", "rounded"])
def test_a_channel_that_says_nothing_new_earns_no_state(third):
    table, states = correlated(300)
    table["z"] = {
        "copy": table.x,
        "sum": table.x + table.y,
        "constant": 1.5,
        "rounded": table.x.round(),
    }[third]
    data = Sequences.from_channels(table, "gaussian")
    model = Plain(max_states=5, covariance="full").fit(data)
    assert model.n_states_ == 3 and np.isfinite(model.score(data))
    assert pd.crosstab(model.decode(data)[0], states).max().sum() > 0.95 * len(states)


def test_the_score_and_the_next_step_are_those_of_scipys_densities():
    table = correlated(200)[0][["x", "y"]].assign(s=list("ab") * 100)[["x", "s", "y"]]
    model = Plain(2, covariance="full", lags=1, effort=0).fit(table)
    rows = np.stack([model.emission_table(each).to_numpy() for each in "xy"], axis=1)
    means, deviations = rows[..., :3] @ [1, 0.5, -1], rows[..., 3]
    matrices = (
        model.correlation_table().to_numpy().reshape(2, 2, 2)
        * deviations[:, None]
        * deviations[..., None]
    )
    states = model.hmm_.start @ model.hmm_.transition
    both = [
        stats.multivariate_normal.pdf([1, 2], *each) for each in zip(means, matrices, strict=True)
    ]
    for x, densities in ((1.0, both), (None, stats.norm.pdf(2, means[:, 1], deviations[:, 1]))):
        new = {"x": [0.5, x], "s": [None, None], "y": [-1.0, 2.0]}
        assert_allclose(model.score(new), np.log(states @ densities))
        predicted = model.predict_next(new)
        assert_allclose(predicted["y", "mean"], [np.nan, states @ means[:, 1]])
    assert list(model.channels_) == ["x", "s", "y"]


@pytest.fixture(scope="module")
def regressed():
    x, covariates = dosed()
    return Plain(lags=1).fit(x, emission_covariates=covariates), x, covariates


@pytest.mark.slow
def test_lags_and_covariates_have_their_two_states(regressed, tmp_path):
    model, x, covariates = regressed
    found = model.emission_table()
    assert list(found) == ["intercept", "lag 1", "effect of dose", "effect of site = south", "sd"]
    assert_allclose(found, [[-2, -0.5, 0.3, 1, 0.5], [1, 0.8, 0, 1, 0.5]], atol=0.2)
    score = model.score(x, emission_covariates=covariates)
    model.save(tmp_path / "model.json")
    assert load(tmp_path / "model.json").score(
        pd.DataFrame({"x": x} | covariates)
    ) == pytest.approx(score)

    residuals = model.residuals(x, emission_covariates=covariates)["x"]
    assert np.isnan(residuals.iloc[0]) and stats.kstest(residuals[1:], "norm").pvalue > 0.01
    checks = check(model, x, emission_covariates=covariates)
    assert checks.comparison.log_prob.idxmax() == "this HMM" and checks.criteria["steps"] == 599
    # Its stays all last 50 steps, which is a structure.
    assert not any("far better" in each and "--structure" not in each for each in checks.remarks)


def test_a_sample_has_the_parameters_of_its_model(regressed):
    model, covariates = regressed[0], dosed(20_000, seed=1)[1]
    drawn = model.sample(1, 20_000, 0, emission_covariates=covariates)
    again = Plain().fit(drawn, init=model)
    assert_allclose(again.emission_table(), model.emission_table(), atol=0.06)


@pytest.mark.parametrize("form", ["full", "diagonal"])
def test_a_forecast_has_the_moments_of_drawn_continuations(form):
    table, dose = (
        correlated(300)[0][["x", "y"]].cumsum().diff(3).dropna() + 1e4,
        np.arange(303.0) % 7,
    )
    model = Plain(2, lags=2, covariance=form, effort=0).fit(
        table, emission_covariates={"dose": dose[:297]}
    )
    found = model.forecast(table, 6, emission_covariates={"dose": dose})
    predictor = model.posterior_.predictor
    data, future = predictor.with_future(table, 6, emission_covariates={"dose": dose})
    drawn = predictor.drawn_ahead(data, 6, future, 40_000, np.random.default_rng(0))
    for name, values in drawn.items():
        assert_allclose(
            (values.mean(axis=0) - found[name, "mean"]) / found[name, "sd"], 0, atol=0.02
        )
        assert_allclose(values.std(axis=0), found[name, "sd"], rtol=0.02)
    longer = pd.concat([table, table[:1]], ignore_index=True)
    assert_allclose(
        model.predict_next(longer, emission_covariates={"dose": dose[:298]}).iloc[-1], found.iloc[0]
    )


def test_a_covariate_may_have_one_value_for_each_sequence_and_goes_by_label():
    rng = np.random.default_rng(0)
    age = pd.Series(rng.uniform(20, 60, 30), index=[f"p{i}" for i in range(30)])
    wide = pd.DataFrame(rng.normal(0.1 * age.to_numpy()[:, None], 0.3, (30, 8)), index=age.index)
    data = Sequences.from_channels({"x": wide})
    each = Plain(1).fit(data, emission_covariates={"age": age[::-1]})
    by_step = Plain(1).fit(
        data, emission_covariates={"age": np.repeat(age.to_numpy()[:, None], 8, 1)}
    )
    assert each.free_energy_ == by_step.free_energy_
    assert_allclose(each.emission_table()["effect of age"], 0.1, atol=0.005)
    ahead = each.forecast(data[:2], 3, emission_covariates={"age": [30, 50]})["x", "mean"]
    assert_allclose(ahead, np.repeat([3, 5], 3), atol=0.1)


def test_no_lag_reaches_into_another_sequence_and_a_count_is_a_repeat():
    rows = list(dosed(120)[0].reshape(3, 40))
    weighted, repeated, reordered = (
        Plain(1, lags=2).fit(Sequences.from_channels({"x": own}, counts=counts)).emission_table()
        for own, counts in ((rows, [2, 1, 1]), ([*rows, rows[0]], None), (rows[::-1], [1, 1, 2]))
    )
    assert_allclose(weighted, repeated, rtol=1e-6)
    assert_allclose(weighted, reordered, rtol=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("gaps", [0.0, 0.1])
def test_clusters_and_groups_may_differ_in_nothing_but_a_correlation(gaps):
    rng, signs = np.random.default_rng(0), np.repeat([1, -1], 40)[:, None]
    x = rng.normal(size=(80, 15))
    y = np.where(rng.random(x.shape) < gaps, np.nan, signs * x + rng.normal(0, 0.5, x.shape))
    data = Sequences.from_channels({"x": x, "y": y}, padded=False)
    model = Plain(1, n_clusters=2, effort=0).fit(data, groups=signs.ravel())
    found = model.cluster_probabilities(data).idxmax(axis=1)
    assert found[:40].nunique() == found[40:].nunique() == 1 and found.nunique() == 2
    assert_allclose(
        sorted(model.credible_intervals().query("outcome == 'correlation with y'")["mean"]),
        [-0.89, 0.89],
        atol=0.03,
    )


def test_an_earlier_model_keeps_its_form_and_may_gain_a_lag():
    table = correlated(300, gaps=0.05)[0]
    first = Plain(3, covariance="full").fit(table)
    again, lagged = Plain().fit(table, init=first), Plain(lags=1).fit(table, init=first)
    assert again.covariance_ == "full"
    assert_allclose(again.free_energy_, first.free_energy_, atol=0.01)
    rows = lagged.credible_intervals(0.999)
    rows = rows[rows.outcome.astype(str).str.startswith("lag")]
    assert len(rows) == 27 and (rows.lower < 0).all() and (rows.upper > 0).all()
    held = Plain(3, fixed={"emission": {"x, y, z": first.hmm_.tables[0]}}).fit(table)
    assert_allclose(held.correlation_table(), first.correlation_table())
    assert (held.decode(table)[0] == first.decode(table)[0]).mean() > 0.98
    assert Plain(3, fixed={"emission": first.hmm_.emission}).fit(table).covariance_ == "diagonal"


X = [0.5, 1.5, 0.7, 2.5, 0.1]


@pytest.mark.parametrize(
    ("arguments", "data", "covariates", "cause"),
    [
        ({"lags": 1}, list("abab"), None, "lags need a channel of the kind 'gaussian'"),
        ({}, list(range(20)), {"u": range(20)}, "cannot act on these symbols"),
        ({"lags": 5}, X, None, "no sequence has more steps"),
        ({"lags": -1}, X, None, "lags must be"),
        ({"lags": 2}, [0.5, None, 0.7, None, 0.1], None, "use fewer lags"),
        ({"covariance": "spherical"}, X, None, "covariance must be"),
        ({}, X, [1, 2, 3, 4, 5], "must be a dict"),
        ({}, X, {"u": [1, 2, 3]}, "covariate 'u'.* 3 steps"),
        ({}, X, {"u": [1, 2, None, 4, 5]}, "covariate 'u' has a gap.*position 2"),
        ({}, X, {"u": [1, 2, np.inf, 4, 5]}, "covariate 'u'.*position 2"),
        ({}, X, {"u": [1, 2, "1o", 4, 5]}, "covariate 'u'.*position 2.*'1o'.*categorical"),
        ({}, X, {"x": X}, "also a channel"),
        ({}, X * 20, {"u": list(map(str, range(100)))}, "99 inputs"),
        ({}, Sequences.from_channels(np.eye(201), "gaussian"), None, "up to 200"),
    ],
)
def test_what_cannot_be_fitted_is_refused_by_name(arguments, data, covariates, cause):
    with pytest.raises(InputError, match=cause):
        Plain(1, **arguments).fit(data, emission_covariates=covariates)


def test_what_cannot_be_predicted_is_refused_by_name(regressed):
    model, given = regressed[0], {"dose": 1.0, "site": "north"}
    for cause, call in (
        ("needs the covariate 'dose'", lambda: model.score(X)),
        ("needs the covariate 'dose'", lambda: model.sample(1, 5)),
        (
            "'east' is not one of",
            lambda: model.decode(X, emission_covariates=given | {"site": "east"}),
        ),
        (
            "'a lot' is not a number",
            lambda: model.score(X, emission_covariates=given | {"dose": "a lot"}),
        ),
        ("steps ahead too", lambda: model.forecast(X)),
        (
            "go on for the steps ahead",
            lambda: model.forecast(X, emission_covariates=given | {"dose": X}),
        ),
        ("must end in 1 step", lambda: model.forecast([0.5, None], emission_covariates=given)),
        ("has no emission covariates", lambda: Plain(1).fit(X).score(X, emission_covariates=given)),
    ):
        with pytest.raises(InputError, match=cause):
            call()


@pytest.mark.parametrize("correlation", [0.0, 0.85, 0.9999])
def test_the_chosen_prior_is_within_a_nat_of_the_best_on_its_grid(correlation):
    rng, states = np.random.default_rng(0), np.arange(400) // 25 % 2
    values = rng.multivariate_normal([0, 0], covariance(correlation, 2), 400) + np.outer(
        states, [3, 30]
    )
    ((family, posterior, prior, _),) = (
        Plain(2, covariance="full").fit(values).posterior_.parameters.components
    )
    (variances, prices), statistics = family._variances, posterior - prior
    weight, one, other = np.indices((len(WEIGHTS.values), *[len(variances)] * 2)).reshape(3, -1)
    every = family._prior(WEIGHTS.values[weight, None], variances[np.column_stack([one, other])])
    net = family.log_evidence(statistics, every[:, None]).sum(axis=1)
    net -= WEIGHTS.prices[weight] + prices[0, one] + prices[1, other]
    chosen, price = family.tuned(statistics, prior, None, None)
    assert 0 <= net.max() - (family.log_evidence(statistics, chosen).sum() - price) + 1e-6 < 1


def test_levels_that_json_lacks_are_saved_as_text_and_found_by_it(tmp_path):
    given = {"quarter": pd.date_range("2020", periods=200).to_period("Q").to_numpy()}
    model = Plain(1).fit(x := dosed(200)[0], emission_covariates=given)
    model.save(tmp_path / "model.json")
    found = load(tmp_path / "model.json").score(x, emission_covariates=given)
    assert found == pytest.approx(model.score(x, emission_covariates=given))
