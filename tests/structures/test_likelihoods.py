"""Each structure's likelihood, against its definition summed over all paths."""

from itertools import product

import numpy as np
import pytest
from made import as_data, emitted, fitted, lingering, paths
from numpy.polynomial.legendre import legval
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import expit, logit, logsumexp

from vbhmm import VBHMM
from vbhmm.dynamics.durations import stay_probabilities
from vbhmm.posterior.stays import sub_state_table

X = np.array([0.3, 2.5, 3.4, np.nan, 2.2, -0.5, 0.4])


def over_paths(model, length, log_emitted, moves=None):
    """`log_emitted` takes a path. `moves` has a table for each step, the start first."""
    if moves is None:
        moves = [np.vstack([model.hmm_.start, model.hmm_.transition])] * length
    weights = {
        path: log_emitted(np.array(path))
        + sum(np.log(moves[t][1 + path[t - 1] if t else 0, path[t]]) for t in range(length))
        for path in product(range(model.n_states_), repeat=length)
    }
    return logsumexp(list(weights.values())), max(weights, key=weights.get)


def normal(model, shift=0.0, x=X):
    mean, sd = model.emission_table().to_numpy().T
    return lambda path: np.nansum(stats.norm(mean[path] + shift, sd[path]).logpdf(x))


def coefficients(model, key):
    return model.posterior_.parameters.effects[key][0]


def scale(model):
    return model.posterior_.parameters.emissions.marginals[0].base.scale


def wave(model, key, period, length):
    cosines, sines = np.split(coefficients(model, key), 2)
    numbers = np.arange(1, len(cosines) + 1)
    angles = 2 * np.pi * np.arange(length)[:, None] * numbers / period
    return np.sqrt(2) * (np.cos(angles) / numbers @ cosines + np.sin(angles) / numbers @ sines)


@pytest.mark.slow
def test_a_trend_is_a_sum_of_legendres_polynomials():
    model = fitted("trend")[0]
    weights = coefficients(model, "trend: x")[:, 0] * scale(model)
    degrees = np.arange(1, len(weights) + 1)
    weights = np.append(0, weights * np.sqrt(2 * degrees + 1) / degrees)
    total, best = over_paths(model, 7, normal(model, legval(2 * np.arange(7) / 1199 - 1, weights)))
    assert_allclose(model.score(X), total)
    assert tuple(model.decode(X)[0]) == best


LAWS = {
    "gaussian": lambda p, o, s: stats.norm(p[0] + o * s, p[1]).logpdf,
    "student": lambda p, o, s: stats.t(p[2], p[0] + o * s, p[1]).logpdf,
    "poisson": lambda p, o, s: stats.poisson(p[0] * np.exp(o)).logpmf,
    "negative-binomial": lambda p, o, s: (
        stats.nbinom(p[1] * np.exp(o), p[1] / (p[0] + p[1])).logpmf
    ),
    "gamma": lambda p, o, s: (
        lambda x: np.where(
            x == 0,
            np.log(p[2]),
            np.log1p(-p[2])
            + stats.gamma((p[0] / p[1]) ** 2, scale=p[1] ** 2 / p[0] * np.exp(o)).logpdf(x),
        )
    ),
    "von-mises": lambda p, o, s: stats.vonmises(p[1], p[0] + o).logpdf,
}


@pytest.mark.slow
@pytest.mark.parametrize("kind", LAWS)
def test_a_cycle_acts_on_each_family_through_its_link(kind):
    rng = np.random.default_rng(1)
    values = emitted(kind, paths(1, 900, rng), np.sin(2 * np.pi * np.arange(900) / 12), rng)
    model = VBHMM(n_jobs=1).fit(as_data(values, kind))
    assert (model.n_states_, model.structure_) == (2, {"cycle": 12})
    offsets, table, x = wave(model, "cycle: x", 12, 6)[:, 0], model.emission_table(), values[0, :6]
    unit = scale(model) if kind in ("gaussian", "student") else 1.0
    law = lambda path: LAWS[kind](table.to_numpy()[path].T, offsets, unit)(x).sum()  # noqa: E731
    assert_allclose(model.score(as_data([x], kind)), over_paths(model, 6, law)[0])
    amplitude = model.structure_table(0.999).set_index("term").loc["amplitude"]
    assert (
        amplitude.lower
        < {"gaussian": 1, "student": 1, "von-mises": 1 / 3}.get(kind, 0.5)
        < amplitude.upper
    )


def test_a_cycle_tilts_the_probabilities_of_symbols():
    rng = np.random.default_rng(1)
    shift = 0.6 * np.sin(2 * np.pi * np.arange(3000) / 12)
    values = emitted("categorical", paths(1, 3000, rng, 0.03), shift, rng)[0].tolist()
    model = VBHMM(2, structure={"cycle": 12}).fit(values)
    chances = model.emission_table().to_numpy()[:, None] * np.exp(
        wave(model, "cycle: symbols", 12, 6)
    )
    chances, codes = chances / chances.sum(axis=2, keepdims=True), np.equal(values[:6], "b") * 1
    total, _ = over_paths(model, 6, lambda path: np.log(chances[path, range(6), codes]).sum())
    assert_allclose(model.score(values[:6]), total)


def test_a_cycle_tilts_the_moves():
    model = fitted("moves")[0]
    assert model.posterior_.parameters.structure.harmonics[0] == 0
    moves = (
        np.vstack([model.hmm_.start, model.hmm_.transition])
        * np.exp(wave(model, "cycle: ", 20, 7))[:, None]
    )
    total, _ = over_paths(model, 7, normal(model), moves / moves.sum(axis=2, keepdims=True))
    assert_allclose(model.score(X), total)


@pytest.mark.parametrize("covariance", ["auto", "tied"])
@pytest.mark.parametrize("order", [1, 2])
def test_noise_is_hamiltons_and_begins_afresh_after_a_gap(order, covariance):
    model = VBHMM(2, structure={"autocorrelation": order}, covariance=covariance)
    mean, sd = model.fit(fitted("autocorrelation")[1]).emission_table().to_numpy().T
    phi = model.structure_table()["mean"].to_numpy()
    widening = np.exp(-coefficients(model, "restart: x").item() / 2)
    assert 1.0 < widening < 1.6  # 1 / √(1 − 0.6²) is 1.25

    def law(path):
        total, earlier = 0.0, []
        for x, state in zip(X, path, strict=True):
            if np.isnan(x):
                earlier = []
                continue
            expected = mean[state] + sum(map(np.multiply, phi, earlier))
            total += stats.norm(expected, sd[state] * (1 if earlier else widening)).logpdf(x)
            earlier = [x - mean[state], *earlier]
        return total

    total, best = over_paths(model, 7, law)
    assert_allclose(model.score(X), total, atol=1e-3)
    assert tuple(model.decode(X)[0]) == best
    assert (sd[0] == sd[1]) == (covariance == "tied")


@pytest.mark.slow
def test_correlated_channels_have_noise_of_their_own():
    rng = np.random.default_rng(0)
    states, noise = paths(1, 1500, rng)[0], lingering((2, 1500), rng)
    values = np.column_stack([3 * states + noise[0], -2 * states + 0.7 * (noise[0] + noise[1])])
    model = VBHMM(n_jobs=1).fit(values)
    assert (model.n_states_, model.structure_, model.covariance_) == (
        2,
        {"autocorrelation": 1},
        "full",
    )
    phi, x = model.structure_table()["mean"].to_numpy(), values[:5]
    means, sds = np.transpose([model.emission_table(c) for c in model.channels_], (2, 1, 0))
    covariances = (
        model.correlation_table().to_numpy().reshape(2, 2, 2) * sds[:, None] * sds[..., None]
    )
    wider = np.exp([-coefficients(model, f"restart: {c}").item() / 2 for c in model.channels_])

    def law(path):
        noise = x - means[path]
        new = np.vstack([noise[0] / wider, noise[1:] - phi * noise[:-1]])
        each = (
            stats.multivariate_normal.logpdf(e, cov=covariances[k])
            for e, k in zip(new, path, strict=True)
        )
        return sum(each) - np.log(wider).sum()

    assert_allclose(model.score(x), over_paths(model, 5, law)[0], atol=1e-3)
    assert_allclose(phi, 0.6, atol=0.06)


def test_shapes_are_a_mixture_in_each_state():
    model = fitted("shapes")[0]
    shares, means, sds = (
        model.structure_table()["mean"].to_numpy().reshape(2, -1, 3).transpose(2, 0, 1)
    )

    def law(path):
        return np.nansum(
            np.log((shares[path] * stats.norm(means[path], sds[path]).pdf(X[:, None])).sum(1))
        )

    assert_allclose(
        model.score(X), over_paths(model, 7, law)[0], atol=0.02
    )  # it allows for rounding
    assert_allclose(model.emission_table()["mean"], (shares * means).sum(axis=1), atol=0.01)


def test_stages_make_a_semi_markov_chain_in_which_no_stay_is_impossible():
    model = fitted("durations")[0]
    table, state_of = (
        sub_state_table(model.posterior_.parameters),
        model.posterior_.predictor.state_of,
    )
    later = np.array([stay_probabilities(table, state_of, k, 400) for k in (0, 1)])
    assert (later[:, :100] > 0).all()
    assert_allclose(later.sum(axis=1), 1)
    assert_allclose(later @ np.arange(1, 401), model.mean_stays())
    assert (
        np.abs(later[:, :30] - stats.poisson(7, 1).pmf(np.arange(1, 31))).sum(axis=1).max() < 0.35
    )

    # A known change of state begins a fresh stay, so what follows depends on `later` alone.
    mean, sd = model.emission_table().to_numpy().T
    x = np.array([0.2, 2.9, 3.4, np.nan, 2.2, -0.5, 0.4])

    def weight(path):
        stays = np.diff(np.flatnonzero(np.diff([0, *path, -1])))
        states = (1 + np.arange(len(stays))) % 2
        chances = [*later[states[:-1], stays[:-1] - 1], later[states[-1], stays[-1] - 1 :].sum()]
        return np.prod(chances) * np.nanprod(
            stats.norm(mean[list(path)], sd[list(path)]).pdf(x[1:])
        )

    weights = {path: weight(path) for path in product((0, 1), repeat=6) if path[0] == 1}
    expected = np.average(list(weights), axis=0, weights=list(weights.values()))
    found = model.state_probabilities(x, states=[0, 1, *[None] * 5])
    assert_allclose(found[1].to_numpy()[1:], expected)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["levels", "pace"])
def test_a_new_subject_is_integrated_out(name):
    model, data, _ = fitted(name)
    (spread,), hmm = model.structure_table()["mean"], model.hmm_
    mean, sd = model.emission_table().to_numpy().T
    grid = np.linspace(-6, 6, 1201) * spread

    def log_likelihood(x):
        leaving = expit(logit(1 - hmm.transition.diagonal()) + grid[:, None] * (name == "pace"))
        states, total = np.tile(hmm.start, (len(grid), 1)), 0.0
        for value in x:
            density = stats.norm(mean + grid[:, None] * (name == "levels"), sd).pdf(value)
            states = states * np.nan_to_num(density, nan=1.0)
            total, states = (
                total + np.log(states.sum(axis=1)),
                states / states.sum(1, keepdims=True),
            )
            states = states * (1 - leaving) + (states * leaving)[:, ::-1]
        return total + stats.norm(0, spread).logpdf(grid)

    joint = np.array(list(map(log_likelihood, data.columns[0].values.reshape(30, -1))))
    errors = model.log_prob(data) - logsumexp(joint, axis=1) - np.log(grid[1] - grid[0])
    assert np.abs(errors).mean() < 0.08
    chances = np.exp(joint - logsumexp(joint, axis=1, keepdims=True))
    means, rows = chances @ grid, model.subject_table(data)
    sds = np.sqrt(chances @ grid**2 - means**2)
    assert np.median(np.abs(rows["mean"] - means) / sds) < 0.15
    assert_allclose(np.median((rows.upper - rows.lower) / (2 * 1.96 * sds)), 1, atol=0.08)
