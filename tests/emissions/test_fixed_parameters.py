"""States of which only some parameters are fixed, against integrals over the others."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, stats
from scipy.spatial.distance import squareform
from scipy.special import expit, logsumexp

from vbhmm import VBHMM, Sequences, check, load
from vbhmm.common.errors import InputError
from vbhmm.data.columns import Column
from vbhmm.emissions.emissions import Emissions
from vbhmm.emissions.family import FAMILIES
from vbhmm.emissions.fixed import parse_fixed
from vbhmm.emissions.partly_fixed import given
from vbhmm.inference.trellis import Trellis
from vbhmm.optimize.objective import Objective
from vbhmm.optimize.priors import Priors
from vbhmm.posterior.settings import Settings

WIDE = stats.lognorm(2.5)  # the prior of every parameter that is integrated out


def integral(size, parameters, log_likelihood):
    """Return the log evidence, and each parameter's 2.5% and 97.5% quantiles.

    `parameters` maps `size` uniform variables to a draw from the prior. The grid closes in on them.
    """
    ends = [(-25.0, 25.0)] * size
    for _ in range(3):
        axes = [np.linspace(*each, 3000 if size == 1 else 150) for each in ends]
        logits = np.array([each.ravel() for each in np.meshgrid(*axes)])
        steps = [each[1] - each[0] for each in axes]
        values = np.array(np.broadcast_arrays(*parameters(iter(expit(logits)))))
        with np.errstate(all="ignore"):
            joint = np.nan_to_num(log_likelihood(*values[..., None]), nan=-np.inf).sum(axis=-1)
        joint += stats.logistic.logpdf(logits).sum(axis=0) + np.log(steps).sum()
        inside = logits[:, joint > joint.max() - 16]
        ends = [(x.min() - step, x.max() + step) for x, step in zip(inside, steps, strict=True)]
    weights, bounds = np.exp(joint - logsumexp(joint)), []
    for each in values:
        distinct, which = np.unique(each, return_inverse=True)
        shares = np.bincount(which, weights)
        bounds.append(np.interp([0.025, 0.975], shares.cumsum() - shares / 2, distinct))
    return logsumexp(joint), np.array(bounds)


def either(fixed, draw):
    return draw() if fixed is None else fixed


def normal_prior(family, prior, uniform, mean, sd, *freedom):
    weight, _, variance = prior[-3:]
    sd = either(sd, lambda: family.scale * np.sqrt(variance / stats.chi2.isf(next(uniform), 1)))
    mean = either(mean, lambda: stats.norm.ppf(next(uniform), family.centre, sd / np.sqrt(weight)))
    return mean, sd, *(either(v, lambda: 1 + 4 * WIDE.ppf(next(uniform))) for v in freedom)


def counts_prior(family, prior, uniform, mean, shape):
    shape = either(shape, lambda: 4 * WIDE.ppf(next(uniform)))
    return either(mean, lambda: shape * stats.betaprime.ppf(next(uniform), 0.5, 0.25)), shape


def amounts_prior(family, prior, uniform, mean, sd, zero_mass):
    if None in (mean, sd):
        root = np.sqrt(WIDE.ppf(next(uniform)))
        if mean is None and sd is None:
            mean = 0.1 * family.smallest / stats.gamma.isf(next(uniform), 0.1)
        mean, sd = either(mean, lambda: sd * root), either(sd, lambda: mean / root)
    return mean, sd, either(zero_mass, lambda: np.sin(np.pi / 2 * next(uniform)) ** 2)


def angles_prior(family, prior, uniform, mean, concentration):
    mean = either(mean, lambda: 2 * np.pi * next(uniform))
    return mean, either(concentration, lambda: WIDE.ppf(next(uniform)))


class Amounts:
    def __init__(self, mean, sd, zero_mass):
        self.above, self.zero_mass = stats.gamma((mean / sd) ** 2, scale=sd**2 / mean), zero_mass

    def logpdf(self, x):
        above = np.log1p(-self.zero_mass) + self.above.logpdf(x)
        return np.where(x == 0, np.log(self.zero_mass), above)

    def cdf(self, x):
        return (x > 0) * self.zero_mass + (1 - self.zero_mass) * self.above.cdf(x)

    def rvs(self, size, random_state):
        return self.above.rvs(size, random_state) * (random_state.random(size) > self.zero_mass)


# The distribution, the prior, and the parameters of two states.
KINDS = {
    "gaussian": (stats.norm, normal_prior, [[10.1, 1.3], [15.0, 2.0]]),
    "student": (lambda m, s, v: stats.t(v, m, s), normal_prior, [[10.1, 1.3, 4.0], [19, 2, 6]]),
    "negative-binomial": (
        lambda mean, shape: stats.nbinom(shape, shape / (shape + mean)),
        counts_prior,
        [[3.3, 2.5], [30.0, 8.0]],
    ),
    "gamma": (Amounts, amounts_prior, [[2.2, 1.3, 0.3], [12.0, 4.0, 0.05]]),
    "von-mises": (lambda m, k: stats.vonmises(k, m), angles_prior, [[2.1, 4.0], [4.6, 9.0]]),
}
LATENT = "student", "negative-binomial"
CASES = [
    pytest.param(kind, row, id=f"{kind}-{row}")
    for kind, (*_, (truth, _)) in KINDS.items()
    for row in product(*[(each, None) for each in truth])
    if 0 < row.count(None) < len(row)
]


def draw(kind, state, size, rng):
    distribution, _, truth = KINDS[kind]
    values = distribution(*truth[state]).rvs(size=size, random_state=rng)
    return values % (2 * np.pi) if kind == "von-mises" else values.astype(float)


def fit(kind, values, rows, **options):
    data = Sequences.from_channels({"x": values}, kind)
    return VBHMM(len(rows), fixed={"emission": {"x": rows}}, **options).fit(data)


def exact(model, kind, row, log_likelihood):
    """Return the free energy of a model of one state, and its intervals."""
    fitted = model.posterior_.parameters
    family, prior = fitted.emissions.families[0], fitted.prior.emission[0]
    distribution, of_prior, _ = KINDS[kind]
    log_evidence, bounds = integral(
        row.count(None),
        lambda uniform: of_prior(family, prior, uniform, *row),
        lambda *parameters: log_likelihood(distribution(*parameters)),
    )
    return fitted.price - log_evidence, bounds[[each is None for each in row]]


def intervals(model, **options):
    return model.credible_intervals(**options).query("parameter == 'emission'")


@pytest.mark.parametrize(("kind", "row"), CASES)
def test_one_state_with_a_gap_has_the_evidence_and_the_intervals_of_quadrature(kind, row):
    values = draw(kind, 0, 30, np.random.default_rng(0))
    model = fit(kind, np.insert(values, 3, np.nan), [row])
    method = "logpmf" if kind == "negative-binomial" else "logpdf"
    free_energy, bounds = exact(model, kind, row, lambda each: getattr(each, method)(values))
    table, listed = model.emission_table("x").iloc[0], intervals(model, method="vb")
    assert [x for x in row if x is not None] == [*table[[x is not None for x in row]]]
    assert [*listed.outcome] == [*table.index[[x is None for x in row]]]
    assert_array_equal(listed["mean"], table[listed.outcome])
    assert ((bounds[:, 0] < listed["mean"]) & (listed["mean"] < bounds[:, 1])).all()
    if kind == "student" or (kind == "negative-binomial" and row[1] is None):
        # VB takes the latent variables to be independent of the parameters
        assert 0 < model.free_energy_ - free_energy < 2
    else:
        assert_allclose(model.free_energy_, free_energy, rtol=0, atol=1e-3)
        assert (np.abs(listed[["lower", "upper"]] - bounds) < 0.01 * np.diff(bounds)).all(axis=None)


@pytest.mark.parametrize(
    ("kind", "row", "step"),
    [
        ("gaussian", (10.1, None), 2.0),
        ("gaussian", (None, 1.3), 2.0),
        ("student", (10.1, None, 4.0), 2.0),
        ("gamma", (None, 1.3, 0.3), 1.0),
        ("gamma", (2.2, None, 0.3), 1.0),
        ("von-mises", (2.1, None), np.pi / 4),
        ("von-mises", (None, 4.0), np.pi / 4),
    ],
)
def test_rounded_values_have_a_close_bound_on_the_probability_of_their_intervals(kind, row, step):
    values = (draw(kind, 0, 200, np.random.default_rng(1)) / step).round() * step
    model, (x, seen) = fit(kind, values, [row]), np.unique(values, return_counts=True)
    assert model.posterior_.parameters.emissions.families[0].is_coarse
    widths = np.where((x == 0) & (kind == "gamma"), 1.0, step)

    def log_likelihood(each):
        return seen * np.log((each.cdf(x + step / 2) - each.cdf(x - step / 2)) / widths)

    free_energy, _ = exact(model, kind, row, log_likelihood)
    assert 0 < model.free_energy_ - free_energy < 0.5


@pytest.mark.parametrize(("kind", "row"), CASES)
def test_the_mean_of_eta_is_the_slope_of_the_evidence_and_no_candidate_beats_the_prior(kind, row):
    """With these two, no step of EM can raise the free energy."""
    family, statistics = summed(kind, draw(kind, 0, 25, np.random.default_rng(2)))
    assert_best(family, np.array([row], float), statistics)


def summed(kind, values):
    """Return the family for these values, and their statistics as those of one state."""
    family = FAMILIES[kind].for_data(Column("x", kind, (), values), np.ones(len(values)))
    return family, family.statistics(family.column(values))[0].sum(axis=0)[None]


def assert_best(family, fixed, statistics):
    posterior, usual = given(family, fixed), family.usual_prior[None]
    prior, price = posterior.best_prior(statistics, usual)
    steps = 1e-4 * np.eye(family.width)[:, None]
    above, below = (posterior.log_evidence(statistics + each, prior) for each in (steps, -steps))
    natural = posterior.expected_natural(statistics, prior)[0]
    assert_allclose((above - below).T / 2e-4, natural, rtol=1e-4, atol=1e-5)
    for factor in (0.0, 0.1, 0.5, 3.0):
        other, its_price = posterior.best_prior(factor * statistics, usual)
        gain = posterior.log_evidence(statistics, prior) - posterior.log_evidence(statistics, other)
        assert gain >= price - its_price - 1e-9


def two_states(kind, seed, size=600):
    rng = np.random.default_rng(seed)
    states = np.cumsum(rng.random(size) < 0.05) % 2
    values = np.choose(states, [draw(kind, state, size, rng) for state in (0, 1)]).round(1)
    return np.where(rng.random(size) < 0.05, np.nan, values)


# The first state has its last parameter fixed, and the second its first.
@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_two_states_are_recovered_stored_counted_and_updated(kind, tmp_path):
    truth = np.array(KINDS[kind][2], float)
    is_free = np.ones(truth.shape, bool)
    is_free[0, -1] = is_free[1, 0] = False
    rows, first, later = (
        np.where(is_free, None, truth).tolist(),
        *map(two_states, [kind] * 2, (0, 1)),
    )
    model = fit(kind, first, rows, effort=0)
    own, wider = (intervals(model, level=0.999, method=m) for m in ("vb", "corrected"))
    assert ((wider.lower < truth[is_free]) & (truth[is_free] < wider.upper)).all()
    assert (wider.lower <= own.lower).all() and (own.upper <= wider.upper).all()
    data = Sequences.from_channels({"x": first}, kind)
    assert check(model, data).criteria["parameters"] == 3 + is_free.sum()

    model.save(tmp_path / "model.json")
    loaded = load(tmp_path / "model.json")
    assert loaded.score(data) == model.score(data)
    assert intervals(loaded, level=0.999, method="corrected").equals(wider)

    loaded.partial_fit(Sequences.from_channels({"x": later}, kind))
    both = fit(kind, [first, later], rows, effort=0)
    assert_array_equal(loaded.emission_table("x").to_numpy()[~is_free], truth[~is_free])
    assert intervals(loaded)["mean"].between(*intervals(both)[["lower", "upper"]].T.values).all()
    assert_allclose(loaded.free_energy_, both.free_energy_, atol=2)


# Regressions, and correlated channels.


def regression(seed=3, size=25):
    rng = np.random.default_rng(seed)
    dose = rng.normal(5, 2, size)
    return dose, 1 + 0.5 * dose + rng.normal(0, 0.7, size)


@pytest.mark.parametrize(
    "row",
    [row for row in product((1.0, None), (0.5, None), (0.7, None)) if 0 < row.count(None) < 3],
)
def test_a_regression_has_the_evidence_and_the_intervals_of_quadrature(row):
    dose, y = regression()
    data = Sequences.from_channels({"y": y}, "gaussian")
    model = VBHMM(1, fixed={"emission": {"y": [row]}}).fit(data, emission_covariates={"dose": dose})
    fitted = model.posterior_.parameters
    family, (weight, *_, variance) = fitted.emissions.families[0], fitted.prior.emission[0]
    (_, centre, scale, *_), (_, of_dose, per_dose) = family.channels[0], family.inputs[0]
    # The prior of the intercept and the slope, for an sd of 1.
    mixing = np.array([[1, -of_dose / per_dose], [0, 1 / per_dose]]) / np.sqrt(weight)
    middle, covariance = np.array([centre, 0.0]), mixing @ mixing.T

    def parameters(uniform):
        sd = either(row[2], lambda: scale * np.sqrt(variance / stats.chi2.isf(next(uniform), 1)))
        one, other = (1, 0) if row[1] is not None else (0, 1)
        found, slope = [None, None], covariance[other, one] / covariance[one, one]
        found[one] = either(
            row[one],
            lambda: stats.norm.ppf(next(uniform), middle[one], sd * covariance[one, one] ** 0.5),
        )
        left = sd * np.sqrt(covariance[other, other] - slope * covariance[one, other])
        expected = middle[other] + slope * (found[one] - middle[one])
        found[other] = either(row[other], lambda: stats.norm.ppf(next(uniform), expected, left))
        return *found, sd

    log_evidence, bounds = integral(
        row.count(None), parameters, lambda a, b, sd: stats.norm.logpdf(y, a + b * dose, sd)
    )
    assert_allclose(model.free_energy_, fitted.price - log_evidence, rtol=0, atol=1e-3)
    is_free = np.array([x is None for x in row])
    listed, bounds = intervals(model, method="vb"), bounds[is_free]
    assert (np.abs(listed[["lower", "upper"]] - bounds) < 0.01 * np.diff(bounds)).all(axis=None)
    assert [*model.emission_table("y").iloc[0][~is_free]] == [x for x in row if x is not None]
    assert_best(family, np.array([row], float), (fitted.posterior.emission - fitted.prior.emission))


def correlated(seed=4, size=40):
    noise = np.random.default_rng(seed).normal(size=(2, size))
    return 3 + 2 * noise[0], -1 + 0.5 * (0.8 * noise[0] + 0.6 * noise[1])


# The mean and the sd of x, those of y, and their correlation.
@pytest.mark.parametrize(
    "row",
    [
        (3, None, None, None, None),
        (None, None, -1, None, None),
        (3, None, -1, None, None),
        (None, None, None, 0.5, None),
        (3, 2, None, None, None),
        (3, 2, -1, None, None),
        (None, 2, None, 0.5, 0.8),
        (None, 2, -1, 0.5, 0.8),
    ],
)
def test_correlated_channels_are_one_regression_after_another(row):
    x, y = values = correlated()
    data = Sequences.from_channels({"x": x, "y": y}, "gaussian")
    model = VBHMM(1, fixed={"emission": {"x, y": [row]}}).fit(data)
    fitted = model.posterior_.parameters
    family, (weight, _, one, _, _, other) = fitted.emissions.families[0], fitted.prior.emission[0]
    centres, scales = np.array([each[1:3] for each in family.channels]).T
    means, sds = np.array(row[:4], float).reshape(2, 2).T
    is_free, ones = np.isnan(means), np.ones((len(x), len(x)))
    u = np.array(values) - np.where(is_free, centres, means)[:, None]

    # The values are jointly normal, or Student's t, once the parameters are integrated out.
    if row[-1]:
        covariance = np.outer(sds, sds) * [[1, row[-1]], [row[-1], 1]]
        of_means = np.zeros((2, 2))
        free = np.ix_(is_free, is_free)
        of_means[free] = np.linalg.inv(np.linalg.inv(covariance)[free]) / weight
        joint = np.kron(covariance, np.eye(len(x))) + np.kron(of_means, ones)
        expected = stats.multivariate_normal.logpdf(u.ravel(), cov=joint)
    else:
        expected, earlier = 0.0, 0.0
        for d in sorted((0, 1), key=lambda d: (np.isnan(sds[d]), is_free[d])):
            shape = np.eye(len(x)) + (ones * is_free[d] + earlier) / weight
            if np.isnan(sds[d]):
                shape *= (one, other)[d] * scales[d] ** 2
                expected += stats.multivariate_t.logpdf(u[d], shape=shape, df=1)
            else:
                expected += stats.multivariate_normal.logpdf(u[d], cov=shape * sds[d] ** 2)
            earlier = np.outer(u[d], u[d]) / scales[d] ** 2
    assert_allclose(model.free_energy_, fitted.price - expected, rtol=0, atol=1e-3)
    assert_best(family, np.array([row], float), fitted.posterior.emission - fitted.prior.emission)


FREE = None, None, None


# The intercept, the slope and the sd of x, y and z, and then the correlations xy, xz and yz.
@pytest.mark.parametrize(
    "row",
    [
        (*FREE, 0, 1, None, None, 1, None, *FREE),
        (*FREE, *FREE, None, None, 1.4, *FREE),
        (0, None, 1, None, 1, 1.4, *FREE, 0.7, None, None),
        (None, 1, None, *FREE, 0, None, None, None, 0, None),
        (0, None, None, None, 1, 1.4, None, None, 1.4, 0, 0, 0.5),
    ],
)
def test_the_intervals_of_correlated_regressions_are_those_of_the_likelihood(row):
    """With so many values, the posterior is normal around the constrained maximum."""
    dose, *noise = np.random.default_rng(0).normal(size=(4, 3000))
    values = 2 + dose + np.array([noise[0], noise[0] + noise[1], noise[1] + noise[2]])
    data = Sequences.from_channels(dict(zip("xyz", values, strict=True)), "gaussian")
    model = VBHMM(1, fixed={"emission": {"x, y, z": [row]}})
    model.fit(data, emission_covariates={"dose": 2 + dose})
    listed, full, is_free = intervals(model, method="vb"), np.array(row, float), np.equal(row, None)

    def misfit(free):
        full[is_free] = free
        intercepts, slopes, sds = full[:9].reshape(3, 3).T
        covariance = np.outer(sds, sds) * (np.eye(3) + squareform(full[9:]))
        residuals = values.T - intercepts - np.outer(2 + dose, slopes)
        return -stats.multivariate_normal.logpdf(residuals, cov=covariance).sum()

    best = listed["mean"].to_numpy()
    steps = 1e-4 * np.eye(len(best))

    def slope(free):
        return np.array([misfit(free + each) - misfit(free - each) for each in steps]) / 2e-4

    covariance = np.linalg.inv(optimize.approx_fprime(best, slope, 1e-5))
    errors = np.sqrt(covariance.diagonal())
    assert (np.abs(covariance @ slope(best)) < 0.15 * errors).all()
    assert_allclose(listed.upper - listed.lower, 2 * 1.96 * errors, rtol=0.03)
    fitted = model.posterior_.parameters
    assert_best(fitted.emissions.families[0], np.array([row], float), fitted.fit.emission / 100)


def test_zeros_that_leave_a_chain_of_four_correlated_channels_are_refused():
    data = Sequences.from_channels(
        dict(zip("abcd", np.random.default_rng(0).normal(size=(4, 9)), strict=True))
    )
    row = [None] * 8 + [None, 0, 0, None, 0, None]
    with pytest.raises(InputError, match=r"no conjugate prior.*has a correlation fixed at 0"):
        VBHMM(1, fixed={"emission": {"a, b, c, d": [row]}}).fit(data)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ((None, 2, None, 0.5, None), "whole block of a covariance"),
        ((None, None, None, None, 0.8), "whole block of a covariance"),
        ((None, 2, -1, None, None), "no conjugate prior.*'y' has a fixed mean.*for 'x'"),
        ((None, -2, None, None, None), "sd must be above 0"),
    ],
)
def test_what_has_no_conjugate_prior_is_refused_with_the_reason(row, cause):
    data = Sequences.from_channels(dict(zip("xy", correlated(), strict=True)), "gaussian")
    with pytest.raises(InputError, match=cause):
        VBHMM(1, fixed={"emission": {"x, y": [row]}}).fit(data)


@pytest.mark.parametrize(
    ("kind", "row", "cause"),
    [
        ("gaussian", (None, 0), "sd must be above 0"),
        ("gaussian", (1e200, None), "on the scale of the data"),
        ("student", (1e200, None, None), "out of range"),
        ("student", (None, None, 0.5), "at least 1"),
        ("negative-binomial", (0, None), "above 0"),
        ("gamma", (None, None, 1.5), "between 0 and 1"),
        ("von-mises", (None, -1), "not be negative"),
    ],
)
def test_a_value_out_of_range_is_refused_with_its_channel(kind, row, cause):
    with pytest.raises(InputError, match=f"'x'.*{cause}"):
        fit(kind, draw(kind, 0, 20, np.random.default_rng(0)), [row])


@pytest.mark.parametrize("size", [0.01, 0.3, 1, 3, 100])
@pytest.mark.parametrize(("mean", "spread"), [(1, 0.5), (5, 1), (12, 3), (1000, 1), (1000, 7)])
def test_amounts_far_above_their_fixed_sd_have_both_peaks_integrated(mean, spread, size):
    values = stats.gamma.ppf([0.1, 0.5, 0.9], (mean / spread) ** 2, scale=spread**2 / mean)
    family = FAMILIES["gamma"]("x", mean, values.min(), 1e-9)
    statistics = size * family.statistics(family.column(values))[0].mean(axis=0)
    logs = np.linspace(-15, 20, 200_001)[:, None]
    of_amounts = stats.gamma.logpdf(values, np.exp(logs), scale=np.exp(-logs / 2)) + np.log(values)
    joint = size * of_amounts.mean(axis=1) + stats.norm.logpdf(logs[:, 0], 0, 2.5)
    found = family.conditional(np.array([np.nan, 1.0, 0.0])).log_evidence(
        statistics, 0 * statistics
    )
    assert_allclose(found, logsumexp(joint) + np.log(35 / 200_000), rtol=0, atol=2e-3)


@pytest.mark.parametrize(("kind", "row"), [each for each in CASES if each.values[0] not in LATENT])
def test_with_overwhelming_data_the_estimate_is_the_constrained_maximum(kind, row):
    values = draw(kind, 0, 200, np.random.default_rng(5))
    family, statistics = summed(kind, values)
    fixed, is_free = np.array([row], float), np.equal(row, None)
    (found,) = given(family, fixed).estimate(5e9 * statistics, family.usual_prior[None])

    def misfit(free):
        fixed[0, is_free] = free
        return -KINDS[kind][0](*fixed[0]).logpdf(values).sum()

    best = optimize.minimize(misfit, 1.01 * found[is_free], method="Nelder-Mead", tol=1e-6)
    assert_allclose(found[is_free], best.x, rtol=1e-5)


def test_no_step_raises_the_free_energy_while_the_priors_are_tuned():
    """Every family at once, with rounding and gaps, from random starts."""
    rng, channels = np.random.default_rng(0), {kind: two_states(kind, 0, 120) for kind in KINDS}
    channels["other"] = (channels["gaussian"] / 3 + rng.normal(size=120)).round()
    channels["other"][::7] = np.nan
    data = Sequences.from_channels(channels, {kind: kind for kind in KINDS} | {"other": "gaussian"})
    fixed = {
        kind: [[*one[:-1], None], [None, *other[1:]], None]
        for kind, (*_, (one, other)) in KINDS.items()
    }
    del fixed["gaussian"]
    fixed["gaussian, other"] = [[10.1, None, None, None, None], [None, None, None, 1.2, None], None]
    emissions = Emissions.for_data(data, "full")
    priors = Priors.parse(emissions, start="learn", topology="full", **Settings().priors())
    priors = replace(priors, fixed=parse_fixed({"emission": fixed}, emissions, [3]))
    objective = priors.objective(Objective, Trellis(data), 3)
    pooled = objective.unpack(objective.evaluate(objective.pack(objective.prior)[None]).expected[0])
    starts = [
        pooled._replace(emission=emissions.random_states(pooled.emission.sum(axis=0), 3, rng))
        for _ in range(4)
    ]
    points = first = objective.evaluate(objective.pack_all(starts))
    for _ in range(40):
        before, points = points.free_energy, objective.evaluate(points.expected)
        assert (points.free_energy <= before + 1e-6).all()
    assert (points.free_energy < first.free_energy - 100).all()


def test_a_corrected_interval_is_that_of_the_true_posterior():
    """The states overlap, so VB's own interval of the one learned parameter is too narrow."""
    rng, chain = np.random.default_rng(0), {"start": [0.5, 0.5], "transition": [[0.5, 0.5]] * 2}
    x = rng.normal(0, rng.choice([1.0, 2.0], 2000))
    fixed = chain | {"emission": {"x": [[0, None], [0, 2]]}}
    model = VBHMM(2, fixed=fixed).fit(Sequences.from_channels({"x": x}))
    sds = np.linspace(0.7, 1.3, 601)
    joint = np.log(stats.norm.pdf(x, 0, sds[:, None]) + stats.norm.pdf(x, 0, 2)).sum(axis=1)
    true = np.interp([0.025, 0.975], np.exp(joint - logsumexp(joint)).cumsum(), sds)
    own, wider = (
        intervals(model, method=m)[["lower", "upper"]].iloc[0] for m in ("vb", "corrected")
    )
    assert_allclose(wider, true, atol=0.05 * np.ptp(true))
    assert np.ptp(own) < 0.75 * np.ptp(true)


@pytest.mark.parametrize(("kind", "row"), [("gaussian", (11, None)), ("gamma", (None, 1.0, None))])
def test_the_criteria_take_the_maximum_among_models_with_the_fixed_value(kind, row):
    values = draw(kind, 0, 40, np.random.default_rng(0))
    model, full, is_free = fit(kind, values, [row]), np.array(row, float), np.equal(row, None)

    def misfit(free):
        full[is_free] = free
        return -KINDS[kind][0](*full).logpdf(values).sum()

    best = optimize.minimize(misfit, intervals(model)["mean"], method="Nelder-Mead", tol=1e-8)
    found = check(model, Sequences.from_channels({"x": values}, kind)).criteria
    assert_allclose(found["AIC"], 2 * best.fun + 2 * is_free.sum(), rtol=0, atol=1e-3)


def test_each_cluster_has_the_fixed_values():
    rng = np.random.default_rng(0)
    values = [rng.normal(mean, 1.5, 20) for mean in [0] * 10 + [6] * 10]
    model = fit("gaussian", values, [[None, 1.5]], n_clusters=2, effort=0)
    table = model.emission_table("x")
    assert [*table["sd"]] == [1.5, 1.5]
    assert_allclose(sorted(table["mean"]), np.reshape(values, (2, -1)).mean(axis=1), atol=0.01)


@pytest.mark.parametrize(
    ("row", "spread"), [((0, None), 0), ((1000, None), 0.01), ((None, 0.01), 0.01)]
)
def test_the_prior_of_a_partly_fixed_state_suits_it_however_narrow_it_is(row, spread):
    rng = np.random.default_rng(0)
    narrow = rng.normal(1000 * (row[0] != 0), spread, 200)
    table = fit(
        "gaussian", [*narrow, *rng.normal(50, 20, 200)], [row, None], effort=0
    ).emission_table()
    assert_allclose(table.iloc[0], [narrow.mean(), narrow.std()], rtol=0, atol=5e-4)


def test_a_zero_that_no_state_may_emit_is_refused():
    with pytest.raises(InputError, match="'x': with the fixed values, no state can emit 0"):
        fit("gamma", [1.31, 0.0, 2.74, 0.9], [[None, None, 0]] * 2)
    model = fit("gamma", [1.31, 0.0, 2.74, 0.9], [[None, None, 0], [None, None, 1]], effort=0)
    assert [*model.decode(Sequences.from_channels({"x": [1.5, 0]}, "gamma"))[0]] == [0, 1]


def test_an_update_at_a_finer_resolution_keeps_the_fixed_value():
    earlier, later = np.tile([4.0, 6.0], 5), np.random.default_rng(0).normal(5, 1, 200)
    model = fit("gaussian", earlier, [[7, None]])
    model.partial_fit(Sequences.from_channels({"x": later}))
    both = fit("gaussian", [earlier, later], [[7, None]])
    assert_allclose(model.emission_table(), both.emission_table(), rtol=0.01)
    # The update has paid for choosing its prior twice.
    found = (each.free_energy_ - each.posterior_.parameters.price for each in (model, both))
    assert_allclose(*found, atol=1.5)
