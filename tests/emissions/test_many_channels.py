"""Many correlated channels: the low rank, the vectors that stand for products, and their search."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from command_line import run
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import gammaln, logsumexp

from vbhmm import VBHMM, Sequences, check, load
from vbhmm.common.errors import InputError
from vbhmm.diagnostics.part import part_of
from vbhmm.diagnostics.simulation import simulated
from vbhmm.emissions import factors
from vbhmm.emissions.emissions import Emissions
from vbhmm.emissions.products import as_statistics


def made(size, n, ranks=(2, 3), gaps=0.0, seed=0, stay=0.97):
    """The states differ only in their correlations."""
    rng, n_states = np.random.default_rng(seed), len(ranks)
    states = ((rng.random(n) > stay) * rng.integers(1, max(n_states, 2), n)).cumsum() % n_states
    values, correlations = np.empty((n, size)), []
    for state, rank in enumerate(ranks):
        loadings = rng.normal(size=(size, rank)) * 1.2 / np.sqrt(max(rank, 1))
        covariance = loadings @ loadings.T + np.diag(rng.uniform(0.3, 2, size))
        correlations.append(covariance / np.sqrt(np.outer(*[covariance.diagonal()] * 2)))
        values[states == state] = rng.multivariate_normal(
            np.zeros(size), correlations[-1], (states == state).sum()
        )
    return (
        np.where(rng.random(values.shape) < gaps, np.nan, (50 + 10 * values).round(1)),
        states,
        correlations,
    )


def as_data(values, **others):
    return Sequences.from_channels({f"c{d}": each for d, each in enumerate(values.T)} | others)


def share_right(model, data, states, **side):
    path = np.concatenate(model.decode(data, **side))
    return sum(np.bincount(path[states == each]).max() for each in set(states)) / len(states)


@cache
def fitted():
    values, states, correlations = made(70, 1200, gaps=0.02)
    return VBHMM().fit(as_data(values)), values, states, correlations


@pytest.mark.slow
def test_states_that_differ_in_their_correlations_are_found():
    model, values, states, correlations = fitted()
    assert (model.n_states_, model.covariance_, sorted(model.ranks_)) == (2, "low-rank", [2, 3])
    assert share_right(model, as_data(values), states) > 0.99 and model.converged_
    found = model.correlation_table().to_numpy().reshape(2, 70, 70)[np.argsort(model.ranks_)]
    assert np.abs(found - correlations).mean() < 0.035
    rows = model.credible_intervals().query("outcome == 'mean'")
    assert ((rows.lower < 50) & (rows.upper > 50)).mean() > 0.85


def test_the_density_is_scipy_s_with_the_gaps_integrated_out():
    model, values, *_ = fitted()
    rows, hmm = values[:6].copy(), model.hmm_
    rows[1, 5:], means = np.nan, np.transpose([each[:, 0] for each in hmm.emission.values()])
    for row, is_seen in zip(rows, ~np.isnan(rows), strict=True):
        each = [
            stats.multivariate_normal.logpdf(
                row[is_seen], mean[is_seen], covariance[np.ix_(is_seen, is_seen)]
            )
            for mean, covariance in zip(means, hmm.regression.covariance, strict=True)
        ]
        assert model.score(as_data(row[None])) == pytest.approx(logsumexp(each, b=hmm.start))


def test_vectors_give_what_the_table_of_products_gives():
    data = as_data(made(6, 200, gaps=0.3)[0])
    emissions = Emissions.for_data(data, "full")
    (family,), (column,) = emissions.families, emissions.by_family(data)
    visits = np.random.default_rng(0).random((2, 3, 200)) ** 40
    natural = emissions.natural_of_numbers(visits**0.02 @ family.observed_statistics(column)[0])
    table, vectors = family.hidden(column), family.on_vectors(column)
    assert_allclose(vectors.log_weights(natural), table.log_weights(natural), atol=1e-4)
    assert_allclose(
        vectors.statistics(natural, visits), table.statistics(natural, visits), atol=1e-4
    )
    assert_allclose(
        family.summed(visits, column), visits @ family.observed_statistics(column)[0], atol=1e-4
    )


@pytest.mark.parametrize("rank", [0, 1])
def test_the_bound_of_factors_lies_close_below_the_evidence(rank):
    """The evidence of two channels is sampled from a wide t around its posterior, in logarithms."""
    rng = np.random.default_rng(0)
    y = rng.multivariate_normal([0.3, -0.2], [[1, 0.7], [0.7, 1]], 12)
    w = np.column_stack([np.ones(12), y])
    found = factors.fitted(w.T @ w, 2, rank)
    bound = found.natural @ as_statistics(w.T @ w) - found.kl + np.log(2) - 12 * np.log(2 * np.pi)

    def log_joint(x):
        means, logs, loadings = x[:, :2], x[:, 2:4], np.pad(x[:, 4:], ((0, 0), (0, 2 - 2 * rank)))
        precisions = np.exp(logs)
        # v and each α are integrated out in closed form.
        total = logs.sum(axis=1) / 2 - np.log(2 * np.pi) + _mixed(precisions.sum(axis=1) / 2, 0.5)
        for each in (means, loadings)[: 1 + rank]:
            total += (
                logs.sum(axis=1) / 2
                - np.log(2 * np.pi)
                + _mixed((precisions * each**2).sum(axis=1) / 2, 0.01)
            )
        covariance = loadings[:, :, None] * loadings[:, None] + np.eye(2) / precisions[:, None]
        apart = y - means[:, None]
        squares = np.einsum("snd,sde,sne->s", apart, np.linalg.inv(covariance), apart)
        return total - squares / 2 - 6 * np.linalg.slogdet(2 * np.pi * covariance)[1]

    sds = np.array([0.35, 0.35, 1.5, 1.5, 0.7, 0.7])[: 4 + 2 * rank]
    centre = np.append(y.mean(axis=0), [0.5 + rank] * 2 + [0] * 2 * rank)
    draws = np.clip(rng.standard_t(5, (200_000, len(sds))), -15, 15)
    logs = log_joint(centre + sds * draws) - (stats.t.logpdf(draws, 5) - np.log(sds)).sum(axis=1)
    assert 0 < logsumexp(logs) - np.log(len(logs)) - bound < (1.0, 5.0)[rank]


def _mixed(half_sum, rate):
    """log of the mean of h · exp(−h · half_sum), if h is Gamma(½, rate)."""
    return np.log(rate) / 2 - gammaln(0.5) + gammaln(1.5) - 1.5 * np.log(rate + half_sum)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("size", "n", "ranks", "form"),
    [
        (12, 300, (1, 2), "low-rank"),
        (31, 4000, (31, 31), "full"),
        (40, 500, (0,), "diagonal"),
        (200, 500, (2, 2), "low-rank"),
    ],
)
def test_the_free_energy_chooses_the_form(size, n, ranks, form):
    values, states, _ = made(size, n, ranks)
    model = VBHMM().fit(as_data(values))
    assert (model.n_states_, model.covariance_) == (len(ranks), form)
    assert share_right(model, as_data(values), states) > 0.95


def test_a_shift_of_one_channel_is_found_beneath_common_noise():
    values, states = (
        made(40, 1500, (3,))[0],
        (np.random.default_rng(0).random(1500) < 0.03).cumsum() % 2,
    )
    values[:, 7] += 25 * states
    model = VBHMM().fit(as_data(values))
    assert model.n_states_ == 2 and share_right(model, as_data(values), states) > 0.97


def test_odd_channels_and_values_leave_the_states_alone():
    values, states, _ = made(35, 900)
    values[:, 0], values[:, 1], values[100:105, 3] = 1.5, values[:, 2], -999
    model = VBHMM().fit(as_data(values))
    assert model.n_states_ == 3 and share_right(model, as_data(values), states) > 0.98


@pytest.mark.slow
def test_a_saved_model_keeps_its_ranks(tmp_path):
    model, values, *_ = fitted()
    model.save(tmp_path / "model.json")
    loaded, data = load(tmp_path / "model.json"), as_data(values)
    assert loaded.ranks_ == model.ranks_ and loaded.score(data) == pytest.approx(model.score(data))
    assert loaded.partial_fit(data).ranks_ == model.ranks_
    again = VBHMM().fit(model.sample(1, 1200, random_state=0), init=model)
    assert (again.covariance_, again.ranks_) == ("low-rank", model.ranks_)


def test_a_limit_is_a_refusal():
    values = made(201, 30, (0,))[0]
    with pytest.raises(InputError, match="up to 200 Gaussian channels can be correlated, not 201"):
        VBHMM().fit(as_data(values))
    assert VBHMM(1, covariance="diagonal", structure="plain").fit(as_data(values)).n_states_ == 1
    held = {"emission": {"c0, c1": [[0, 1, None, None, None]]}}
    with pytest.raises(InputError, match="cannot be fixed"):
        VBHMM(1, covariance="low-rank", fixed=held).fit(as_data(values[:, :2]))


@pytest.mark.slow
@pytest.mark.parametrize(
    "arguments",
    [
        {"structure": {"autocorrelation": 1, "trend": 1}, "covariance": "low-rank"},
        {"structure": ["continuous-time", "durations"]},
        {"structure": {"covariates": "shared"}},
        {"topology": "forward", "n_states": 4},
        {"covariance": "tied"},
        {"lags": 1},
    ],
    ids=str,
)
def test_they_combine(arguments):
    values, states, _ = made(32, 600, stay=0.995, seed=3)
    side = {"emission_covariates": {"z": (z := np.random.default_rng(0).normal(size=600))}}
    side = side if "covariates" in str(arguments) else {}
    data = as_data(
        values + 6 * states[:, None] * (-1) ** np.arange(32) + 5 * z[:, None] * bool(side),
        s=states.astype(str).tolist(),
    )
    model = VBHMM(**{"n_states": 2} | arguments).fit(data, **side)
    assert share_right(model, data, states, **side) > 0.98 or model.n_states_ == 4
    assert np.isfinite(model.credible_intervals()[["lower", "upper"]]).all(axis=None)
    assert (
        model.free_energy_
        < VBHMM(1, **{k: v for k, v in arguments.items() if k != "n_states"})
        .fit(data, **side)
        .free_energy_
    )


@pytest.mark.slow
def test_the_checks_and_the_page_take_them(tmp_path):
    values = made(32, 500)[0]
    pd.DataFrame(values).add_prefix("c").to_csv(file := tmp_path / "many.csv", index=False)
    run("fit", file, "--out", tmp_path / "out", "--no-checks", "--format", "long")
    assert "correlated through 2 to 3 factors" in (tmp_path / "out" / "summary.html").read_text()
    found = check(load(tmp_path / "out"), as_data(values))
    assert found.criteria["parameters"] == 3 + 2 * 64 + (2 * 32 - 1) + (3 * 32 - 3)
    assert found.order_and_shape.is_clear["order"]


def test_holding_the_chosen_rank_changes_nothing():
    """Or a fitted model would not know its own data. No rank is clear where factors fade."""
    for seed in range(30):
        rng = np.random.default_rng(seed)
        loadings = rng.normal(size=(60, 60)) * np.arange(1, 61)[:, None] ** -0.8
        values = rng.normal(size=(600, 60)) @ loadings + rng.normal(size=(600, 60))
        values = np.column_stack([np.ones(600), values / values.std(axis=0)])
        chosen = factors.fitted(sums := values.T @ values, 60)
        held = factors.fitted(sums, 60, chosen.rank)
        assert held.kl == chosen.kl and (held.natural == chosen.natural).all()


@pytest.mark.slow
def test_thousands_of_small_counts_raise_no_false_alarm():
    alarms = 0
    for seed in range(10):
        rng = np.random.default_rng(seed)
        values = rng.normal(size=(600, 2)) @ rng.normal(size=(2, 36)) + rng.normal(size=(600, 36))
        data = Sequences.from_channels(values, "gaussian")
        model = VBHMM(1, structure="plain").fit(data).posterior_
        data = model.predictor.encode(data)
        alarms += simulated(model, data, part_of(model, data, rng), rng, lambda: None)[
            0
        ].is_off.any()
    assert alarms <= 2
