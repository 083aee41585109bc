"""The kinds "student" and "negative-binomial", against quadrature and enumeration on grids."""

from itertools import product

import numpy as np
import oracles
import pytest
from numpy.testing import assert_allclose
from plain import Plain
from scipy import optimize, special, stats

from vbhmm import Sequences, check, load
from vbhmm.common.errors import InputError

LOGS = np.linspace(-12, 12, 241)  # of the shape, or of ν − 1, over 4
LOG_PRIOR = stats.norm.logpdf(LOGS, 0, 2.5) + np.log(LOGS[1] - LOGS[0])
COUNTS = np.array([2, 0, 5, 1, 31, 12, 3])
# Two values nearly agree, so that the resolution is too fine to show.
MEASUREMENTS = np.array([0.3, 0.30001, -0.4, 1.1, 9.0, 6.5, 2.2])
CASES = [("negative-binomial", COUNTS), ("student", MEASUREMENTS)]


def one(values, kind):
    return Sequences.from_channels({"x": values}, kind)


class Counts:
    """A grid over r and p. The latent variable is the power of r in Γ(x + r)/Γ(r)."""

    def __init__(self, values, _):
        self.values, odds = values, np.linspace(-40, 90, 1301)
        self.shape, self.log_p, self.log_rest = (
            4 * np.exp(LOGS)[:, None],
            -np.logaddexp(0, -odds),
            -np.logaddexp(0, odds),
        )
        of_p = 0.5 * self.log_p + 0.25 * self.log_rest - special.betaln(0.5, 0.25) + np.log(0.1)
        self.prior = LOG_PRIOR[:, None] + of_p
        self.ways = [
            np.polynomial.polynomial.polyfromroots(-np.arange(x, dtype=float)) for x in values
        ]

    def _rest(self, x):
        return x * self.log_p + self.shape * self.log_rest - special.gammaln(x + 1)

    def evidence(self):
        each = (
            special.gammaln(x + self.shape) - special.gammaln(self.shape) + self._rest(x)
            for x in self.values
        )
        return special.logsumexp(self.prior + sum(each))

    def step(self, visits, posterior):
        """The log-weights of the values under it, and the next posterior with its divergence."""
        log_shape, weights, joint = (posterior * np.log(self.shape)).sum(), [], self.prior
        for x, ways, seen in zip(self.values, self.ways, visits, strict=True):
            terms = ways * np.exp(log_shape) ** np.arange(x + 1)
            weights.append(np.log(terms.sum()) + (posterior * self._rest(x)).sum())
            power = terms @ np.arange(x + 1) / terms.sum()
            joint = joint + seen * (power * np.log(self.shape) + self._rest(x))
        divergence = (special.xlogy(posterior, posterior) - posterior * self.prior).sum()
        return np.array(weights), divergence, special.softmax(joint)

    def first(self):
        return special.softmax(
            self.prior - np.log(self.shape) ** 2 - (self.log_p - self.log_rest) ** 2
        )


class Measurements:
    """Grids over ν, over μ and τ, and over each value's latent u."""

    def __init__(self, values, parameters):
        (family,), (_, _, weight, _, variance) = (
            parameters.emissions.families,
            parameters.prior.emission[0],
        )
        self.z, self.log_scale = (values - family.centre) / family.scale, np.log(family.scale)
        self.a = (1 + 4 * np.exp(LOGS)) / 2
        log_precision, even = np.linspace(-14, 14, 281)[:, None], np.linspace(-9, 9, 721)
        self.precision, self.mean = np.exp(log_precision), 0.3 * np.sinh(even)
        self.prior = stats.gamma.logpdf(self.precision, 0.5, scale=2 / variance) + log_precision
        self.prior = self.prior + stats.norm.logpdf(self.mean, 0, (weight * self.precision) ** -0.5)
        self.prior += np.log(0.1 * 0.025 * 0.3 * np.cosh(even))

    def evidence(self):
        t = (self.z[:, None, None] - self.mean) * np.sqrt(self.precision)
        base = self.prior + len(self.z) * (np.log(self.precision) / 2 - self.log_scale)
        given = [
            special.logsumexp(base + stats.t.logpdf(t, 2 * a).sum(axis=0)) for a in self.a[::10]
        ]
        return special.logsumexp(LOG_PRIOR[::10] + np.log(10) + given)

    def step(self, visits, posterior):
        (of_a, of_rest), log_u = posterior, np.linspace(-25, 6, 3101)
        u, joint_a, joint, weights = np.exp(log_u), LOG_PRIOR, self.prior, []
        of_u = stats.gamma.logpdf(u, self.a[:, None], scale=1 / self.a[:, None])
        for z, seen in zip(self.z, visits, strict=True):
            misfit, peak = (
                self.precision * (z - self.mean) ** 2 / 2,
                np.log(self.precision / 2 / np.pi) / 2,
            )
            logs = of_a @ of_u + 1.5 * log_u - u * (of_rest * misfit).sum() + (of_rest * peak).sum()
            weights.append(special.logsumexp(logs) + np.log(0.01) - self.log_scale)
            own = special.softmax(logs)
            joint_a, joint = joint_a + seen * of_u @ own, joint + seen * (peak - own @ u * misfit)
        pairs = zip(posterior, (LOG_PRIOR, self.prior), strict=True)
        divergence = sum((special.xlogy(q, q) - q * prior).sum() for q, prior in pairs)
        return np.array(weights), divergence, (special.softmax(joint_a), special.softmax(joint))

    def first(self):
        return special.softmax(-(LOGS**2)), special.softmax(
            -(self.mean**2) - np.log(self.precision) ** 2
        )


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "values"), CASES)
@pytest.mark.parametrize("known", [[0] * 7, [0, None, 0, None, 1, 1, None]])
def test_the_free_energy_is_that_of_enumeration_and_quadrature(kind, values, known):
    size = len(set(known) - {None})
    model = Plain(size, tol=1e-10, start_prior=1, transition_prior=1).fit(
        one(values, kind), states=known
    )
    parameters, chain = (
        model.posterior_.parameters,
        (model.start_posterior_, model.transition_posterior_),
    )
    grid = (Measurements if kind == "student" else Counts)(values, parameters)
    every = np.array(list(product(*([0, 1] if each is None else [each] for each in known))))
    start, moves = map(oracles.mean_log, chain)
    of_chain = start[every[:, 0]] + moves[every[:, :-1], every[:, 1:]].sum(axis=1)
    posteriors, shares = [grid.first()] * size, np.full(len(every), 1 / len(every))
    for _ in range(30):
        steps = (grid.step(shares @ (every == state), own) for state, own in enumerate(posteriors))
        emitted, divergences, posteriors = zip(*steps, strict=True)
        weights = of_chain + np.array(emitted)[every, np.arange(7)].sum(axis=1)
        shares = special.softmax(weights)
    of_tables = oracles.free_energy([], [], list(map(np.ones_like, chain)), chain)
    found = model.free_energy_ - parameters.price
    assert_allclose(found, of_tables + sum(divergences) - special.logsumexp(weights), atol=0.01)
    if size == 1:  # the latent variables loosen the bound
        assert 0 < found + grid.evidence() < 2


def drawn(kind, rng, n_steps=1000):
    is_high = np.arange(n_steps) // 50 % 2
    if kind == "student":
        return 3 * is_high + rng.standard_t(3, n_steps) * (0.5 + is_high / 2), [
            [0, 0.5, 3],
            [3, 1, 3],
        ]
    return rng.negative_binomial(3, 3 / (7 + 36 * is_high)), [[4, 3], [40, 3]]


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["negative-binomial", "student"])
def test_two_regimes_have_two_states(kind, tmp_path):
    values, truth = drawn(kind, np.random.default_rng(0))
    model = Plain().fit(data := one(values, kind))
    assert_allclose(model.emission_table(), truth, rtol=0.3, atol=0.1)
    assert stats.kstest(model.residuals(data)["x"], "norm").pvalue > 0.01
    model.save(tmp_path / "model.json")
    assert load(tmp_path / "model.json").score(data) == pytest.approx(model.score(data))
    checks = check(model, data)
    assert (
        checks.comparison.log_prob.idxmax() == checks.comparison.free_energy.idxmin() == "this HMM"
    )
    assert 0 < checks.criteria["log_likelihood"] - model.score(data) < 3

    held = Plain(2, fixed={"emission": {"x": truth}}).fit(data)
    assert (held.decode(data)[0] == model.decode(data)[0]).mean() > 0.98
    first, second = np.transpose(truth)[:2]
    peer = stats.t(3, first, second) if kind == "student" else stats.nbinom(3, 3 / (3 + first))
    density = peer.pdf(2) if kind == "student" else peer.pmf(2)
    assert_allclose(held.score({"x": [2]}), np.log(held.hmm_.start @ density))
    last = held.state_probabilities(data).iloc[-1] @ held.hmm_.transition
    mean, square = last @ peer.mean(), last @ (peer.var() + peer.mean() ** 2)
    assert_allclose(held.forecast(data).iloc[0], [mean, np.sqrt(square - mean**2)])


@pytest.mark.parametrize("kind", ["negative-binomial", "student"])
def test_corrected_intervals_follow_the_curvature_of_the_likelihood(kind):
    values = drawn(kind, np.random.default_rng(0), 8000)[0].reshape(-1, 100)[:, :50].ravel()
    rows = Plain(1).fit(one(values, kind)).credible_intervals().query("parameter == 'emission'")

    def log_likelihood(p):
        if kind == "student":
            return stats.t.logpdf(values, p[2], p[0], p[1]).sum()
        return stats.nbinom.logpmf(values, p[1], p[1] / (p[0] + p[1])).sum()

    def gradient(p):
        return optimize.approx_fprime(p, log_likelihood, 1e-4)

    hessian = optimize.approx_fprime(rows["mean"].to_numpy(), gradient, 1e-4)
    errors = np.sqrt(np.linalg.inv(-hessian).diagonal())
    assert_allclose((rows.upper - rows.lower) / 2 / 1.96, errors, rtol=0.05)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "draw"),
    [
        ("student", lambda rng: rng.normal(size=800)),
        ("student", lambda rng: rng.standard_t(1.5, 800)),
        ("student", lambda rng: rng.standard_t(4, 800).round()),
        ("student", lambda rng: np.full(50, 2.5)),
        ("negative-binomial", lambda rng: rng.poisson(6, 800)),
        ("negative-binomial", lambda rng: rng.negative_binomial(2, 1e-6, 800)),
        ("negative-binomial", lambda rng: rng.negative_binomial(0.05, 0.3, 800)),
        ("negative-binomial", lambda rng: np.zeros(50)),
    ],
)
def test_steps_in_no_order_have_one_state(kind, draw):
    data = one(draw(np.random.default_rng(0)), kind)
    model = Plain().fit(data)
    assert model.n_states_ == 1 and np.isfinite(check(model, data).criteria["log_likelihood"])


@pytest.mark.parametrize("kind", ["negative-binomial", "student"])
def test_many_sequences_with_gaps_and_weights_fall_into_their_clusters(kind):
    rng = np.random.default_rng(0)
    values = drawn(kind, rng, 4000)[0].reshape(80, 50)[:, :12].astype(float)
    values[rng.random(values.shape) < 0.1] = np.nan
    data = Sequences.from_channels({"x": values}, kind, counts=rng.integers(1, 3, 80))
    found = Plain(1, n_clusters=2, effort=0).fit(data).cluster_probabilities(data).idxmax(axis=1)
    assert found[::2].nunique() == found[1::2].nunique() == 1 and found.nunique() == 2


def test_a_bad_count_is_named_with_its_place():
    with pytest.raises(InputError, match=r"'x'.*position 2.*whole number"):
        one([1, 2, -3], "negative-binomial")
