"""A start and transitions that depend on covariates, against quadrature and enumeration."""

import json
import pickle
from itertools import product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from plain import Plain
from scipy.optimize import minimize
from scipy.special import digamma, gammaln, log_expit, logsumexp, softmax, zeta
from scipy.stats import multivariate_normal

from vbhmm import VBHMM, Sequences, check, load, plots
from vbhmm.common.errors import InputError
from vbhmm.posterior import predictor
from vbhmm.priors.logit import Logit, LogitPrior
from vbhmm.search import settings

pytestmark = pytest.mark.filterwarnings("ignore:the searches disagree")
INTERCEPTS = np.array([[0.0, 0.0], [0.0, -2.0], [-1.5, 0.0]])
SLOPES = np.array([[0.0, 1.5], [0.0, 1.5], [-1.0, 0.0]])


def walked(dose, rng, intercepts=INTERCEPTS, slopes=SLOPES):
    states, row = np.empty(dose.shape, int), np.zeros(len(dose), int)
    for step in range(dose.shape[1]):
        below = softmax(intercepts[row] + slopes[row] * dose[:, step, None], axis=1).cumsum(axis=1)
        states[:, step] = (below[:, :-1] < rng.random((len(dose), 1))).sum(axis=1)
        row = 1 + states[:, step]
    return states


@pytest.fixture(scope="module")
def trial():
    rng = np.random.default_rng(0)
    dose = rng.normal(size=(40, 25))
    values = rng.normal(2.5 * (states := walked(dose, rng)), 1)
    values[rng.random(values.shape) < 0.05] = np.nan
    given = {"dose": 100 + 10 * dose, "site": rng.choice(["north", "south"], 40)}
    data = Sequences.from_channels({"x": values}, padded=False)
    return VBHMM().fit(data, transition_covariates=given), data, given, states, values


@pytest.fixture(scope="module")
def symbols():
    rng = np.random.default_rng(1)
    dose = rng.normal(size=(30, 20))
    data = np.array(list("ab"))[walked(dose, rng) ^ (rng.random(dose.shape) < 0.1)]
    return VBHMM(2).fit(data, transition_covariates={"dose": dose}), data, dose


def test_the_size_and_the_effects_are_found_in_the_data_s_own_units(trial):
    model = trial[0]
    assert model.n_states_ == 2 and model.converged_
    effects = model.transition_effects(0.999)
    dose = effects.query("covariate == 'dose'")
    assert (dose.lower < [0.15, 0.15, -0.1]).all() and (dose.upper > [0.15, 0.15, -0.1]).all()
    assert dose.is_clear[1:].all() and not effects.query("covariate == 'site'").is_clear.any()
    # A table at one dose follows from the effects.
    table = model.transition_table(transition_covariates={"dose": 112, "site": "south"})
    own = effects.query("state == 0").set_index("term")["mean"]
    odds = own["intercept"] + 112 * own["dose"] + own["site = south"]
    assert_allclose(np.log(table.loc[0, 1] / table.loc[0, 0]), odds)
    stays = model.mean_stays(transition_covariates={"dose": 112, "site": "south"})
    assert_allclose(stays, 1 / (1 - np.diag(table)))


def test_with_known_paths_the_free_energy_is_just_above_the_evidence_by_quadrature():
    rng = np.random.default_rng(2)
    states = walked(dose := rng.normal(size=(30, 8)), rng)
    model = VBHMM(2, emission_prior=1).fit(states, states=states, transition_covariates={"d": dose})
    x, before = (dose - dose.mean()) / dose.std(), np.pad(states + 1, ((0, 0), (1, 0)))[:, :-1]
    grid = np.stack(np.meshgrid(*[np.linspace(-9, 9, 241)] * 2), axis=-1).reshape(-1, 2)
    log_prior = multivariate_normal([0, 0], np.diag([2 * zeta(2, 0.5), 2.5**2])).logpdf(grid)
    evidence = -np.log(np.bincount(states.ravel()) + 1).sum()  # each state has its own symbol
    effects = model.transition_effects().query("covariate == 'd'")
    for row, found in enumerate(effects.itertuples()):
        sign, own = 2 * states[before == row] - 1, x[before == row]
        joint = log_prior + log_expit(sign * (grid[:, :1] + grid[:, 1:] * own)).sum(axis=1)
        evidence += logsumexp(joint) + 2 * np.log(18 / 240)
        slope = grid[:, 1] / dose.std() * (-1 if row == 2 else 1)
        mean = softmax(joint) @ slope
        deviation = np.sqrt(softmax(joint) @ (slope - mean) ** 2)
        assert abs(found.mean - mean) < 0.5 * deviation
        assert_allclose((found.upper - found.lower) / 2 / 1.96, deviation, rtol=0.15)
    assert 0 < model.free_energy_ + evidence < 3  # half a nat for each coefficient


def test_the_weights_of_a_posterior_lie_below_its_mean_log_probabilities():
    rng = np.random.default_rng(3)
    prior, inputs = LogitPrior.like(np.array([[1, 1, 1.0], [2, 0, 1]]), 2), rng.normal(size=(6, 2))
    rows = Logit(prior, inputs).rows(rng.normal(0, 2, (2, 3, 3, 2)))
    for row, allowed in enumerate(prior.allowed):
        posterior = multivariate_normal(rows.means[row].ravel(), rows.covariance[row])
        drawn = posterior.rvs(100_000, random_state=rng)
        scores = (drawn.reshape(-1, 3, 2) @ inputs.T)[:, allowed]
        logs = scores - logsumexp(scores, axis=1, keepdims=True)
        gap = logs.mean(axis=0) - rows.log_weights[row, allowed]
        assert -4 * logs.std() / 300 < gap.min() and gap.min() < 0.02
        vague = multivariate_normal(prior.means[row].ravel(), np.linalg.inv(prior.precision[row]))
        assert_allclose(
            rows.kl[row], (posterior.logpdf(drawn) - vague.logpdf(drawn)).mean(), atol=0.05
        )


def weights_of_paths(row, tables, emission):
    """`tables` has the log-weights of the start and the moves at each step."""
    paths = np.array(list(product(range(len(emission)), repeat=len(row))))
    before = np.pad(paths + 1, ((0, 0), (1, 0)))[:, :-1]
    each = tables[np.arange(len(row)), before, paths] + emission[paths, row]
    return paths, each.sum(axis=1)


@pytest.mark.slow
def test_the_free_energy_equals_that_of_enumerated_paths():
    rng = np.random.default_rng(4)
    data = walked(dose := rng.normal(size=(25, 6)), rng) ^ (rng.random((25, 6)) < 0.1)
    counts = rng.integers(1, 4, 25)
    model = VBHMM(3, emission_prior=1).fit(
        Sequences(data, counts), transition_covariates={"d": dose}
    )
    logits, emitted = model.posterior_.parameters.dynamics, model.emission_posterior_
    rows = Logit(logits.logit_prior, logits.design.rows(dose.reshape(-1, 1))).rows(
        logits.split(model.posterior_.parameters.chain)[1]
    )
    emission = digamma(emitted) - digamma(emitted.sum(axis=1, keepdims=True))
    kl = rows.kl.sum() + ((emitted - 1) * emission - gammaln(emitted)).sum()
    tables = rows.log_weights.transpose(2, 0, 1).reshape(25, 6, 4, 3)
    each = [
        logsumexp(weights_of_paths(*own, emission)[1]) for own in zip(data, tables, strict=True)
    ]
    assert_allclose(model.free_energy_, kl + gammaln(emitted.sum(axis=1)).sum() - counts @ each)


def tables_at(model, doses):
    effects = model.transition_effects(method="vb")
    intercepts, slopes = effects["mean"].to_numpy().reshape(3, 2).T
    odds = (intercepts + slopes * np.array(doses)[:, None]) * [1, 1, -1]
    return np.stack([log_expit(-odds), log_expit(odds)], axis=-1)


@pytest.mark.parametrize("width", [2, 3, 100])
def test_predictions_equal_those_of_enumerated_paths(symbols, monkeypatch, width):
    monkeypatch.setattr(predictor, "MOST_STEPS", width)  # a long sequence comes in windows
    model, dose = symbols[0], [0.3, -2.0, 1.5, 0.0, 2.0, -1.0, 0.7]
    emission = np.log(np.column_stack([model.hmm_.emission, np.ones(2)]))
    tables, row, data = tables_at(model, dose), [0, 1, 2, 1, 0], ["a", "b", None, "b", "a"]
    given = {"transition_covariates": {"dose": dose[:5]}}
    paths, each = weights_of_paths(row, tables, emission)
    assert_allclose(model.log_prob(data, **given), logsumexp(each))
    assert_array_equal(model.decode(data, **given)[0], paths[each.argmax()])
    assert_allclose(model.state_probabilities(data, **given)[1], softmax(each) @ paths)

    def state_at_end(codes):
        paths, each = weights_of_paths(codes, tables, emission)
        return softmax(each) @ np.eye(2)[paths[:, -1]]

    filtered = [state_at_end(row[: n + 1]) for n in range(5)]
    assert_allclose(model.state_probabilities(data, filtered=True, **given), filtered)
    coming = np.array([state_at_end([*row[:n], 2]) for n in range(5)]) @ model.hmm_.emission
    assert_allclose(model.predict_next(data, **given), coming)
    ahead = np.array([state_at_end(row + [2] * n) for n in (1, 2)]) @ model.hmm_.emission
    assert_allclose(model.forecast(data, 2, transition_covariates={"dose": dose}), ahead)
    running = model.filter()
    pieces = [
        running.update(data[own], transition_covariates={"dose": dose[own]})
        for own in (slice(2), slice(2, 5))
    ]
    assert_allclose(pd.concat(pieces), filtered)
    assert_allclose(running.log_prob, logsumexp(each))


def test_each_sequence_is_forecast_with_its_own_covariates(trial):
    model, values = trial[0], trial[4][:2]
    dose = np.array([[100.0] * 25 + [130] * 3, [100] * 25 + [70] * 3])
    both = model.forecast({"x": values}, 3, transition_covariates={"dose": dose, "site": "south"})
    for place in range(2):
        own = {"dose": dose[place], "site": "south"}
        alone = model.forecast({"x": values[place]}, 3, transition_covariates=own)
        assert_allclose(both.loc[place], alone)
    assert both.iloc[2, 0] > 2 and both.iloc[5, 0] < 0.5
    given = {"dose": dose, "site": "south"}
    band = plots.forecast_band(model, {"x": values}, 3, transition_covariates=given)
    assert_allclose(band.axes[0].patches[-1].get_data().values[-1], both.iloc[2, 0], atol=0.15)


def test_samples_follow_the_covariates(symbols):
    model, dose = symbols[0], [2.0, -2.0, 1.0]
    drawn = model.sample(20_000, 3, 0, transition_covariates={"dose": np.tile(dose, (20_000, 1))})
    seen = np.bincount(drawn.codes.reshape(-1, 3) @ [4, 2, 1]) / 20_000
    tables, emission = tables_at(model, dose), np.log(model.hmm_.emission)
    rows = product(range(2), repeat=3)
    expected = [np.exp(logsumexp(weights_of_paths(r, tables, emission)[1])) for r in rows]
    assert_allclose(seen, expected, atol=0.012)


@pytest.mark.slow
def test_the_maximum_and_the_intervals_agree_with_a_likelihood_written_anew(trial):
    values, dose = trial[4], trial[2]["dose"] / 10 - 10
    model = VBHMM(2).fit(trial[1], transition_covariates={"dose": dose})

    def loss(at):
        means, logs, alpha = at[:2], at[2:4], None
        for step in range(25):
            odds = (at[4::2] + at[5::2] * dose[:, step, None]) * [1, 1, -1]
            table = np.stack([log_expit(-odds), log_expit(odds)], axis=-1)
            alpha = (
                np.logaddexp.reduce(alpha[..., None] + table[:, 1:], axis=1)
                if step
                else table[:, 0]
            )
            z = (values[:, step, None] - means) / np.exp(logs)
            alpha = alpha + np.nan_to_num(-(z**2) / 2 - logs - np.log(2 * np.pi) / 2)
        return -logsumexp(alpha, axis=1).sum()

    best = minimize(loss, [0, 2.5, 0, 0, 0, 1, -2, 1, -2, -1])
    checks = check(model, trial[1], transition_covariates={"dose": dose})
    assert_allclose(checks.criteria["log_likelihood"], -best.fun, atol=0.02)
    assert checks.criteria["parameters"] == 10 and not checks.simulation.is_off.any()
    steps = 1e-3 * np.eye(10)
    hessian = [
        [loss(best.x + a + b) - loss(best.x + a) - loss(best.x + b) + best.fun for a in steps]
        for b in steps
    ]
    deviations = np.sqrt(np.linalg.inv(hessian).diagonal())[6:] * 1e-3
    ours, narrow = (model.transition_effects(method=m)[2:] for m in ("corrected", "vb"))
    assert_allclose((ours.upper - ours.lower) / 2 / 1.96, deviations, rtol=0.1)
    assert ((narrow.upper - narrow.lower) / 2 / 1.96 < 0.85 * deviations).all()


def test_a_count_stands_for_copies(symbols):
    _, data, dose = symbols
    weighted = Sequences(data, [2] * 10 + [0] * 5 + [1] * 15)
    chosen = [*range(10), *range(10), *range(15, 30)]
    one = VBHMM(2).fit(weighted, transition_covariates={"dose": dose})
    other = VBHMM(2).fit(data[chosen], transition_covariates={"dose": dose[chosen]})
    assert_allclose(one.free_energy_, other.free_energy_, atol=0.01)


@pytest.mark.slow
def test_intervals_shrink_with_the_root_of_the_weights_and_follow_the_units(trial):
    widths = []
    for weight, unit in ((1e3, 1.0), (1e8, 1e-200)):
        data = Sequences.from_channels({"x": trial[4]}, counts=np.full(40, weight), padded=False)
        model = Plain(2, effort=0).fit(data, transition_covariates={"d": trial[2]["dose"] * unit})
        effects = model.transition_effects().query("covariate == 'd'")
        widths.append((effects.upper - effects.lower) * unit * np.sqrt(weight))
    assert_allclose(*widths, rtol=0.02)


def test_a_gap_in_a_covariate_takes_the_last_value_where_nothing_was_observed(symbols):
    model, data = symbols[0], [[None, "a", None, None, "b"], [None, "b"]]
    gaps, filled = [[None, 1, None, 2, 3], [None, -1]], [[1, 1, 1, 2, 3], [-1, -1]]
    one, other = (model.log_prob(data, transition_covariates={"dose": d}) for d in (gaps, filled))
    assert_allclose(one, other)
    with pytest.raises(InputError, match="'dose' has a gap in sequence 1, position 1"):
        model.log_prob(data, transition_covariates={"dose": [[1] * 5, [1, None]]})


@pytest.mark.slow
@pytest.mark.parametrize("part", [5000, 600])
def test_states_that_only_stand_for_a_covariate_are_merged(monkeypatch, part):
    monkeypatch.setattr(settings, "PART_WITH_RICHER_CHAIN", part)
    monkeypatch.setattr(settings, "SMALLER_WITH_RICHER_CHAIN", 0)  # so that only merges can do it
    rng = np.random.default_rng(5)
    is_restless = np.arange(20) % 2
    slopes = np.array([[0, 0], [0, 4.0], [4, 0]])
    states = walked(np.repeat(is_restless, 100).reshape(20, -1), rng, INTERCEPTS * 2, slopes)
    values = Sequences.from_channels({"x": rng.normal(5.0 * states)})
    assert VBHMM().fit(values).n_states_ > 2
    assert VBHMM().fit(values, transition_covariates={"kind": is_restless}).n_states_ == 2


@pytest.mark.slow
def test_a_covariate_gives_the_shares_of_clusters():
    rng = np.random.default_rng(6)
    age = rng.normal(size=120)
    cluster = rng.random(120) < 1 / (1 + np.exp(-0.8 - 2 * age))
    data = np.where(
        cluster[:, None], rng.choice(list("aab"), (120, 12)), rng.choice(list("bcc"), (120, 12))
    )
    given = {"transition_covariates": {"age": age}}
    model = VBHMM(n_clusters="auto", max_states=2).fit(data, **given)
    assert (model.n_clusters_, model.n_states_) == (2, 2)
    (effect,) = model.transition_effects().query("covariate == 'age'").itertuples()
    assert effect.lower < -2 < effect.upper and effect.is_clear
    assert_array_equal(model.cluster_probabilities(data, **given).idxmax(axis=1), ~cluster)
    shares = model.credible_intervals().query("parameter == 'share'")
    assert shares.lower.iloc[0] < cluster.mean() < shares.upper.iloc[0]


def test_death_ends_sequences_at_a_rate_that_depends_on_a_covariate():
    rng = np.random.default_rng(7)
    age = rng.normal(size=300)
    lives = rng.geometric(1 / (1 + np.exp(2 - age)))
    data = [["well"] * min(n, 12) + ["dead"] * int(n < 12) for n in lives]
    model = VBHMM().fit(data, transition_covariates={"age": age})
    moves = model.transition_effects().query("parameter == 'transition' and covariate == 'age'")
    assert len(moves) == 1 and moves.lower.item() < 1 < moves.upper.item()
    assert not check(model, data, transition_covariates={"age": age}).simulation.is_off.any()


@pytest.mark.slow
def test_it_goes_with_lags_emission_covariates_a_topology_and_labels(trial):
    _, data, given, states, _ = trial
    known = np.where(np.arange(25) < 2, np.array(["low", "high"])[states], None)
    both = {"emission_covariates": {"dose": given["dose"]}, "transition_covariates": given}
    model = VBHMM(2, lags=1, effort=0).fit(data, states=known, **both)
    assert model.state_labels_ == ("high", "low")
    assert model.transition_effects().query("state == 1 and covariate == 'dose'").lower.item() > 0
    longer = {"dose": np.pad(given["dose"][0], (0, 2), "edge"), "site": "north"}
    roles = {"emission_covariates": {"dose": longer["dose"]}, "transition_covariates": longer}
    assert np.isfinite(model.forecast(np.nan_to_num(trial[4][0]), 2, **roles)).all(axis=None)
    onward = VBHMM(2, topology="left-to-right", start="first").fit(
        data, transition_covariates=given
    )
    assert set(onward.transition_effects().state) == {0}


def test_a_saved_model_keeps_its_effects_and_can_start_another_fit(trial, tmp_path):
    model, data, given, *_ = trial
    model.save(path := tmp_path / "model.json")
    for other in (load(path), pickle.loads(pickle.dumps(model))):
        pd.testing.assert_frame_equal(other.transition_effects(), model.transition_effects())
        scores = (each.score(data, transition_covariates=given) for each in (other, model))
        assert_allclose(*scores)
    again = VBHMM().fit(data, transition_covariates=given, init=load(path))
    assert_allclose(again.free_energy_, model.free_energy_, atol=0.01)
    document = json.loads(path.read_text())
    document["logits"]["scales"].pop()
    path.write_text(json.dumps(document))
    with pytest.raises(InputError, match="damaged"):
        load(path)


def test_an_interrupted_fit_has_its_covariates(symbols):
    _, data, dose = symbols

    def stop(size, free_energy):
        if size == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        (model := VBHMM()).fit(data, transition_covariates={"dose": dose}, progress=stop)
    assert not model.converged_
    assert -model.score(data, transition_covariates={"dose": dose}) < model.free_energy_


def test_the_figure_draws_the_probabilities_of_the_tables(trial):
    model = trial[0]
    axes = plots.transition_effects(model, "site").axes[0]
    drawn = np.transpose([line.get_ydata() for line in axes.lines])
    at = (
        {"dose": trial[2]["dose"][~np.isnan(trial[4])].mean(), "site": s}
        for s in ("north", "south")
    )
    assert_allclose(drawn, [model.transition_table(transition_covariates=own).loc[0] for own in at])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m, x, g: m.score(x), "needs the covariate 'dose': pass transition_covariates"),
        (lambda m, x, g: m.sample(2, 3), "needs the covariate 'dose'"),
        (lambda m, x, g: m.forecast(x), "covariates of the steps ahead"),
        (lambda m, x, g: m.forecast(x, **g), "go on for the steps ahead"),
        (lambda m, x, g: VBHMM().fit(x, init=m), "init has transition covariates"),
        (lambda m, x, g: VBHMM(1).fit(x).score(x, **g), "has no transition covariates"),
        (lambda m, x, g: VBHMM(1).fit(x).transition_effects(), "has no transition covariates"),
        (lambda m, x, g: VBHMM(start_prior=0.01).fit(x, **g), "below 0.1"),
        (lambda m, x, g: VBHMM().fit(x, transition_covariates={"k": 3}), "'k' has the same value"),
        (
            lambda m, x, g: VBHMM().fit(x, transition_covariates={"k": "a"}),
            "'k' has the same value",
        ),
        (lambda m, x, g: VBHMM().fit(x, transition_covariates=[1]), "transition_covariates must"),
        (lambda m, x, g: m.score(x, transition_covariates={"dose": "high"}), "is not a number"),
    ],
)
def test_what_cannot_be_done_is_refused_by_name(symbols, call, message):
    model, data, dose = symbols
    with pytest.raises(InputError, match=message):
        call(model, data, {"transition_covariates": {"dose": dose}})
