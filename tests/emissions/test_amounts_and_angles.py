"""The kinds "gamma" and "von-mises", against quadrature and enumeration on plain grids."""

from itertools import product

import numpy as np
import oracles
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from plain import Plain
from scipy import special, stats

from vbhmm import Sequences, check, load
from vbhmm.cli import main
from vbhmm.common.errors import InputError

UNIFORM = {"start_prior": 1, "transition_prior": 1}
LOGS = np.linspace(-12, 8, 401)  # of the shape or the concentration
LOG_PRIOR = stats.norm.logpdf(LOGS, 0, 2.5) + np.log(LOGS[1] - LOGS[0])
# Each has two values that nearly agree, so that its resolution is too fine to show.
AMOUNTS = np.array([0.7, 0.0, 2.1, 0.70001, 9.3, 14.0, 0.0])
ANGLES = np.array([0.3, 0.30001, -0.4, 2.9, -3.0, 0.9, 2.5])


def one(values, kind, **options):
    return Sequences.from_channels({"x": values}, kind, **options)


def amounts_on_a_grid(values, smallest):
    """The log prior of each cell, its parameters, and each value's log-density above zero."""
    shape, log_mean = np.exp(LOGS)[:, None], np.linspace(-6, 44, 1001)
    mean, x = np.exp(log_mean), np.where(values > 0, values, 1)[:, None, None]
    of_mean = stats.gamma.logpdf(1 / mean, 0.1, scale=10 / smallest) - log_mean + np.log(0.05)
    densities = stats.gamma.logpdf(x, shape, scale=mean / shape) * (values > 0)[:, None, None]
    return LOG_PRIOR[:, None] + of_mean, (mean + 0 * shape, mean / np.sqrt(shape)), densities


def angles_on_a_grid(values):
    kappa, mean = np.exp(LOGS)[:, None], np.linspace(-np.pi, np.pi, 720, endpoint=False)
    densities = stats.vonmises.logpdf(values[:, None, None], kappa, mean)
    return LOG_PRIOR[:, None] - np.log(720), (mean + 0 * kappa, kappa + 0 * mean), densities


def on_a_grid(kind, values):
    return amounts_on_a_grid(values, 0.7) if kind == "gamma" else angles_on_a_grid(values)


def of_zeros(values, weights):
    """Under Jeffreys's prior: the log evidence of the zeros, and each value's ⟨log p⟩."""
    counts = 0.5 + np.array([weights @ (values == 0), weights @ (values != 0)])
    each = np.where(values == 0, *oracles.mean_log(counts))
    return special.betaln(*counts) - special.betaln(0.5, 0.5), each


CASES = [("gamma", AMOUNTS), ("von-mises", ANGLES)]


@pytest.mark.parametrize(("kind", "values"), CASES)
def test_one_state_has_the_evidence_and_the_intervals_of_quadrature(kind, values):
    model = Plain(1).fit(one([*values[:3], None, *values[3:]], kind))
    prior, parameters, densities = on_a_grid(kind, values)
    joint = prior + densities.sum(axis=0)
    zeros = of_zeros(values, np.ones(len(values)))[0] * (kind == "gamma")
    assert_allclose(-model.free_energy_, special.logsumexp(joint) + zeros, atol=1e-4)

    rows = model.credible_intervals(0.8, method="vb").query("parameter == 'emission'")
    weights = special.softmax(joint)
    for row, cells in zip(rows.itertuples(), parameters, strict=False):
        if (kind, row.outcome) == ("von-mises", "mean"):
            cells = (cells - row.mean + np.pi) % (2 * np.pi) + row.mean - np.pi
        below = [weights[cells < bound].sum() for bound in (row.lower, row.upper)]
        assert_allclose(below, [0.1, 0.9], atol=0.012)


@pytest.mark.parametrize(("kind", "values"), CASES)
def test_two_states_have_the_free_energy_of_enumeration(kind, values):
    """Known states keep both in use. Their posteriors come from the grid, given the fit's paths."""
    known, data = [0, None, 0, None, 1, 1, None], one(values, kind)
    model = Plain(2, tol=1e-10, **UNIFORM).fit(data, states=known)
    chain = model.start_posterior_, model.transition_posterior_
    prior, _, densities = on_a_grid(kind, values)
    visits = np.full((2, len(values)), 0.5)
    visits[:, [0, 2, 4, 5]] = np.eye(2).repeat(2, axis=1)
    every = np.array(list(product(*([0, 1] if each is None else [each] for each in known))))
    start, moves = map(oracles.mean_log, chain)
    of_chain = start[every[:, 0]] + moves[every[:, :-1], every[:, 1:]].sum(axis=1)
    prior, densities = (prior + 0 * densities[0]).ravel(), densities.reshape(len(values), -1)
    for _ in range(15):
        emitted, divergence = np.empty(visits.shape), 0.0
        for state, own in enumerate(visits):
            evidence = special.logsumexp(joint := prior + own @ densities)
            emitted[state] = densities @ np.exp(joint - evidence)
            if kind == "gamma":
                zeros, each = of_zeros(values, own)
                evidence, emitted[state] = evidence + zeros, emitted[state] + each
            divergence += own @ emitted[state] - evidence
        weights = of_chain + emitted[every, np.arange(len(values))].sum(axis=1)
        visits = np.array([special.softmax(weights) @ (every == state) for state in (0, 1)])
    of_tables = oracles.free_energy([], [], list(map(np.ones_like, chain)), chain)
    expected = of_tables + divergence - special.logsumexp(weights)
    assert_allclose(model.free_energy_, expected, atol=2e-3)


def test_a_narrow_posterior_is_integrated_as_well_as_a_wide_one():
    values = np.random.default_rng(0).vonmises(1.0, 300.0, 2000)
    data = one(values, "von-mises")
    data.counts = np.array([1e4])
    row = Plain(1).fit(data).credible_intervals(method="vb").iloc[-1]
    assert_allclose(row["mean"], stats.vonmises.fit(values, fscale=1)[0], rtol=1e-4)
    assert_allclose(np.log(row.upper / row.lower), 2 * 1.96 * np.sqrt(2 / 2e7), rtol=0.01)


@pytest.mark.parametrize("n", [0, 0.3, 1, 3, 10, 30, 100, 1e4])
@pytest.mark.parametrize(("kind", "values"), CASES)
def test_few_nodes_give_the_evidence_of_many(kind, values, n):
    family = Plain(1).fit(one(values, kind)).posterior_.parameters.emissions.families[0]
    statistics = n * family.statistics(family.column(values[2:5]))[0].mean(axis=0)
    logs = np.linspace(-15, 20, 70_001)
    joint = family.log_evidence_given(statistics, np.exp(logs)) + stats.norm.logpdf(logs, 0, 2.5)
    weights = special.softmax(joint)
    natural, kl = family.expected_natural_given(statistics, np.exp(logs))
    kl += np.log(weights / (logs[1] - logs[0]) + 1e-300) - stats.norm.logpdf(logs, 0, 2.5)
    expected = weights @ (natural @ statistics - kl)
    assert_allclose(family.log_evidence(statistics, family.usual_prior), expected, atol=1e-5)


def track(rng, n_steps=500):
    """An animal that rests and turns back, or travels straight on."""
    travels = np.repeat(np.arange(n_steps // 20) % 2, 20)
    steps = rng.gamma(np.where(travels, 3, 1.2), np.where(travels, 1, 0.2))
    steps *= rng.random(n_steps) > np.where(travels, 0, 0.15)
    turns = rng.vonmises(np.where(travels, 0, np.pi), np.where(travels, 3, 0.8))
    return {"step": steps, "angle": np.where(steps == 0, np.nan, turns)}


KINDS = {"step": "gamma", "angle": "von-mises"}


@pytest.fixture(scope="module")
def fitted():
    data = Sequences.from_channels(track(np.random.default_rng(0)), KINDS)
    return Plain().fit(data), data


@pytest.mark.slow
def test_a_track_has_its_two_states(fitted, tmp_path):
    model, data = fitted
    steps = model.emission_table("step").sort_values("mean")
    drawn = pd.Series(track(np.random.default_rng(0))["step"]).replace(0, np.nan)
    by_state = drawn.groupby(drawn.index // 20 % 2).agg(["mean", "std"])
    assert_allclose(steps[["mean", "sd"]], by_state, rtol=0.08)
    assert_allclose(steps["zero mass"], [0.15, 0], atol=0.05)
    turns = model.emission_table("angle").loc[steps.index]
    assert_allclose(np.cos(turns["mean"]), [-1, 1], atol=0.05)
    assert_allclose(turns.concentration, [0.8, 3], rtol=0.25)

    model.save(tmp_path / "model.json")
    assert load(tmp_path / "model.json").score(data) == pytest.approx(model.score(data))
    checks = check(model, data)
    assert checks.comparison.log_prob.idxmax() == "this HMM"
    assert "no clear misfit" in " ".join(checks.remarks)
    assert 0 < checks.criteria["log_likelihood"] - model.score(data) < 3


def test_the_score_is_that_of_scipys_densities(fitted):
    model = fitted[0]
    (mean, sd, zero), (direction, kappa) = (model.emission_table(c).values.T for c in KINDS)
    moving = (1 - zero) * stats.gamma.pdf(1.5, (mean / sd) ** 2, scale=sd**2 / mean)
    first = model.hmm_.start * moving * stats.vonmises.pdf(0.4, kappa, direction)
    found = model.score({"step": [1.5, 0.0], "angle": [0.4, None]})
    assert_allclose(found, np.log(first @ model.hmm_.transition @ zero))


def test_units_and_the_range_of_angles_change_no_path(fitted):
    model, data = fitted
    step, angle = track(np.random.default_rng(0)).values()
    other = Sequences.from_channels({"step": 1e6 * step, "angle": angle % (2 * np.pi)}, KINDS)
    again = Plain().fit(other)
    assert (again.decode(other)[0] == model.decode(data)[0]).all()
    shift = np.count_nonzero(step) * np.log(1e6)
    assert_allclose(again.free_energy_, model.free_energy_ + shift, atol=1e-2)
    assert min(turn for _, turn in again.sample(1, 200, 0)[0]) >= 0


def test_a_forecast_of_angles_goes_around_the_circle():
    rng = np.random.default_rng(0)
    data = one(rng.vonmises(np.tile(np.repeat([2.6, -2.6], 10), 20), 40), "von-mises")
    far_ahead = Plain(2).fit(data).forecast(data, 200).iloc[-1]
    assert np.cos(far_ahead["x", "mean"]) < -0.99 and 0.5 < far_ahead["x", "sd"] < 0.65


@pytest.mark.parametrize(("kind", "unit"), [("gamma", 1.0), ("von-mises", np.pi / 4)])
def test_rounded_values_earn_no_states_of_their_own(kind, unit):
    rng = np.random.default_rng(0)
    values = rng.gamma(9, 0.7, 600) if kind == "gamma" else rng.vonmises(1, 1.5, 600)
    assert Plain().fit(one(np.round(values / unit) * unit, kind)).n_states_ == 1


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "value"), [("gamma", 0.0), ("gamma", 2.5), ("von-mises", 0.0)])
def test_a_constant_channel_changes_no_path(kind, value):
    symbols = list("aaaaaaaabbbbbbbb" * 8)
    data = Sequences.from_channels({"s": symbols, "x": [value] * 128}, {"x": kind})
    model = Plain(2).fit(data)
    assert len(set(zip(symbols, model.decode(data)[0], strict=True))) == 2
    assert np.isfinite(check(model, data).criteria["log_likelihood"])


def test_clusters_differ_in_their_tracks():
    rng = np.random.default_rng(0)
    steps = rng.gamma(2, np.repeat([0.1, 1.0], 15)[:, None], (30, 12))
    data = Sequences.from_channels({"step": steps, "angle": rng.vonmises(0, 2, (30, 12))}, KINDS)
    found = Plain(1, n_clusters=2, effort=0).fit(data).cluster_probabilities(data).idxmax(axis=1)
    assert found[:15].nunique() == found[15:].nunique() == 1 and found.nunique() == 2


@pytest.mark.parametrize(
    ("kind", "value", "cause"), [("gamma", -0.2, "positive"), ("von-mises", 90.0, "radians")]
)
def test_a_bad_value_is_named_with_its_place(kind, value, cause, tmp_path, capsys):
    with pytest.raises(InputError, match=f"(?=.*'x')(?=.*position 2)(?=.*{cause})"):
        one([0.5, 1.0, value], kind)
    pd.DataFrame({"x": [0.5, 1.0, value]}).to_csv(file := tmp_path / "a.csv", index=False)
    assert main(["fit", str(file), "--channels", f"x:{kind}", "--out", str(tmp_path / "o")]) == 2
    assert cause in (error := capsys.readouterr().err) and "line 4, column 'x'" in error
