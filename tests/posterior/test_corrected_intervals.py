"""On much data, a corrected interval is the one from the curvature of the log-likelihood."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from plain import Plain
from scipy import stats
from scipy.special import logsumexp

from vbhmm import HMM, VBHMM, Sequences, load
from vbhmm.common.errors import InputError
from vbhmm.posterior import linear_response

EMISSION = [[0.8, 0.2], [0.3, 0.7]]
TRUTH = HMM([0.6, 0.4], [[0.85, 0.15], [0.25, 0.75]], EMISSION)
Z = stats.norm.ppf(0.975)


def standard_errors(log_likelihood, at, step=1e-4):
    def second(one, other):
        signs = ((a, b) for a in (1, -1) for b in (1, -1))
        return sum(a * b * log_likelihood(at + a * one + b * other) for a, b in signs) / 4 / step**2

    steps = step * np.eye(len(at))
    return np.sqrt(np.linalg.inv([[-second(a, b) for a in steps] for b in steps]).diagonal())


def half_widths(rows):
    return (rows.upper - rows.lower).to_numpy() / 2 / Z


def two_states(start, stay, enter, first, second):
    return HMM(
        [start, 1 - start],
        [[stay, 1 - stay], [enter, 1 - enter]],
        [[first, 1 - first], [second, 1 - second]],
    )


def test_symbols():
    data = TRUTH.sample_counts(10**7, 5, 0)
    model = VBHMM(2, tol=1e-8).fit(data)
    own, corrected = (model.credible_intervals(method=each)[::2] for each in ("vb", "corrected"))
    exact = standard_errors(
        lambda p: two_states(*p).log_prob(data) @ data.counts, own["mean"].to_numpy()
    )
    assert_allclose(half_widths(corrected), exact, rtol=0.01)
    assert (half_widths(own) < exact / 2).all()


@pytest.mark.parametrize("kind", ["poisson", "gaussian"])
def test_numbers(kind):
    """Sequences of one step make a plain mixture."""
    rng = np.random.default_rng(0)
    states = rng.random(4000) < 0.4
    x = rng.poisson(2 + 4 * states) if kind == "poisson" else rng.normal(50 + 3 * states)
    data = Sequences.from_channels(
        {"x": x}, {"x": kind}, lengths=[1] * len(x), counts=[50] * len(x)
    )
    model = Plain(2, tol=1e-8, effort=0).fit(data)
    rows = model.credible_intervals(data=data).query("parameter != 'transition'")[1:]

    def log_likelihood(p):
        density = stats.poisson.logpmf if kind == "poisson" else stats.norm.logpdf
        each = density(x[:, None], *p[1:].reshape(2, -1).T) + np.log([1 - p[0], p[0]])
        return 50 * logsumexp(each, axis=1).sum()

    assert_allclose(
        half_widths(rows), standard_errors(log_likelihood, rows["mean"].to_numpy()), 0.02
    )


def test_groups():
    other = HMM([0.6, 0.4], [[0.6, 0.4], [0.25, 0.75]], EMISSION)
    parts = [hmm.sample_counts(10**6, 5, seed) for seed, hmm in enumerate((TRUTH, other))]
    data = Sequences([*parts[0], *parts[1]], np.concatenate([each.counts for each in parts]))
    groups = np.repeat([0, 1], 32)
    model = VBHMM(2, tol=1e-8, effort=0, max_iter=5000).fit(data, groups=groups, init=TRUTH)
    assert model.differing_rows_ == [("transition", 0)]
    rows = model.group_differences(data=data, groups=groups).query("outcome == 0")
    start, _, *rest = model.credible_intervals()["mean"][::2]

    def log_likelihood(p):
        hmms = (two_states(p[2], stay, *p[3:]) for stay in p[:2])
        return sum(hmm.log_prob(own) @ own.counts for hmm, own in zip(hmms, parts, strict=True))

    exact = standard_errors(log_likelihood, np.array([*rows["mean"], start, *rest]))
    assert_allclose(half_widths(rows), exact[:2], rtol=0.02)


@pytest.mark.slow
def test_the_shares_of_clusters():
    patterns = HMM([0.3, 0.7], np.eye(2), [[0.7, 0.3], [0.4, 0.6]]).sample_counts(10**6, 4, 0)
    model = VBHMM(1, n_clusters=2, tol=1e-8, effort=0, max_iter=5000).fit(patterns)
    rows = model.credible_intervals(data=patterns).query("lower < 1")[::2]

    def log_likelihood(p):
        return two_states(p[0], 1, 0, *p[1:]).log_prob(patterns) @ patterns.counts

    assert_allclose(
        half_widths(rows), standard_errors(log_likelihood, rows["mean"].to_numpy()), 0.03
    )


def test_known_states_leave_nothing_to_correct_and_other_data_are_refused():
    data, states = TRUTH.sample_paths(30, 6, 0)
    model = VBHMM(2).fit(data, states=states)
    corrected = model.credible_intervals(data=data, states=states)
    assert_allclose(
        half_widths(corrected), half_widths(model.credible_intervals(method="vb")), rtol=1e-4
    )
    with pytest.raises(InputError, match="the data of the fit"):
        model.credible_intervals(data=data)


def test_the_correction_is_stored_and_the_data_are_not(tmp_path):
    data = TRUTH.sample(40, 20, 0)
    VBHMM(2).fit(data).save(tmp_path / "model.json")
    pickled = pickle.dumps(model := VBHMM(2).fit(data))
    assert data.codes.tobytes() not in pickled
    with_data = half_widths(model.credible_intervals(0.9, data))
    assert (with_data > half_widths(model.credible_intervals(0.9, method="vb"))).all()
    for stored in (load(tmp_path / "model.json"), pickle.loads(pickled)):
        assert_allclose(half_widths(stored.credible_intervals(0.9)), with_data)


@pytest.mark.parametrize(("far", "unit"), [(1e3, 1), (1e4, 1), (1e5, 1e-3)])
def test_a_far_and_wide_state_leaves_the_intervals_of_two_near_ones(far, unit):
    rng = np.random.default_rng(0)
    near = unit * rng.normal(1.5 * TRUTH.sample_paths(40, 25, rng)[1])
    both = np.vstack([near, rng.normal(far * unit, far * unit / 10, (60, 25))])
    given = {"transition_prior": 0.5, "start_prior": 1, "tol": 1e-6}
    models = [
        VBHMM(k, **given).fit(Sequences.from_channels({"x": x})) for k, x in ((2, near), (3, both))
    ]
    alone, beside = (each.credible_intervals().dropna(subset="channel")[:4] for each in models)
    assert_allclose(half_widths(beside), half_widths(alone), rtol=0.1)
    assert (
        half_widths(alone) > 1.2 * half_widths(models[0].credible_intervals(method="vb").tail(4))
    ).all()


def test_rare_symbols_one_at_a_time_get_nearly_their_joint_correction(monkeypatch):
    rng = np.random.default_rng(0)
    truth = HMM([0.5, 0.5], [[0.9, 0.1], [0.1, 0.9]], rng.dirichlet(np.ones(100), 2))
    data = truth.sample(300, 30, rng)
    model = VBHMM(2, emission_prior=1).fit(data, init=truth)
    joint, own = (
        half_widths(model.credible_intervals(0.95, data, method=m)) for m in ("corrected", "vb")
    )
    monkeypatch.setattr(linear_response, "_JOINTLY", 100)
    apart = half_widths(model.credible_intervals(data=data))
    assert np.median(joint / own) > 1.15
    assert np.median(np.abs(apart / joint - 1)) < 0.03
