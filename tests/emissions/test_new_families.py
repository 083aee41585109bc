"""Families from outside the package: the guide's, and one for each part of the interface."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from plain import Plain
from scipy import integrate, special, stats

from vbhmm import Sequences, check, load
from vbhmm.common.arrays import stack, unstack
from vbhmm.common.errors import InputError
from vbhmm.data.columns import KINDS, MEASUREMENTS, Column, Support
from vbhmm.data.regressors import Regressors
from vbhmm.emissions import gamma
from vbhmm.emissions.emissions import Emissions
from vbhmm.emissions.family import FAMILIES, Family, register
from vbhmm.emissions.gaussian import Gaussian
from vbhmm.emissions.on_grid import OnGrid
from vbhmm.emissions.outcome_table import OutcomeTable
from vbhmm.inference.trellis import Trellis

GUIDE = Path(__file__).parents[2] / "CONTRIBUTING.md"


@pytest.fixture(autouse=True)
def _forgotten():
    known = set(FAMILIES)
    yield
    for kind in set(FAMILIES) - known:
        del FAMILIES[kind], KINDS[kind]


def test_the_guides_family_is_short_and_does_all_that_it_says(tmp_path):
    family, use = re.findall(r"```python\n(.*?)```", GUIDE.read_text(), re.DOTALL)[:2]
    assert len(family.splitlines()) <= 60
    exec(family + use, names := {"__name__": __name__})
    model, data, waits = names["model"], names["data"], names["waits"]
    assert_allclose(sorted(model.emission_table("wait")["rate"]), [0.2, 10], rtol=0.15)

    model.save(tmp_path / "model.json")
    assert load(tmp_path / "model.json").score(data) == pytest.approx(model.score(data))
    assert model.forecast(data, 3).notna().all(axis=None)
    assert check(model, data).comparison.log_prob.idxmax() == "this HMM"

    few = Sequences.from_channels({"wait": [*waits[:6], None]}, "exponential")
    one = Plain(1).fit(few)
    prior = stats.expon(scale=1 / one.posterior_.parameters.prior.emission[0, 1])

    def joint(rate):
        return prior.pdf(rate) * stats.expon.pdf(waits[:6], scale=1 / rate).prod()

    assert_allclose(one.free_energy_, np.log(7) - np.log(integrate.quad(joint, 0, 50)[0]))


SHAPES = np.arange(1.0, 9.0)


@dataclass
class Erlang(OnGrid):
    kind, parameter_names, signed = "erlang", ("shape", "rate"), (2,)
    support = Support("a number above 0", lambda x: x > 0)
    usual_prior = np.array([1.0, 1.0, 0.0])

    @classmethod
    def for_data(cls, column, weights):
        return cls(column.name)

    def statistics(self, column):
        return stack(1.0, column.values, np.log(column.values)), -np.log(column.values)

    def expected_natural_given(self, statistics, prior):
        shape, rate = 1 + SHAPES * statistics[..., 0], 1 + statistics[..., 1]
        mean_log, kl = gamma.mean_log_and_kl(shape, rate, 1.0, 1.0)
        return stack(SHAPES * mean_log - special.gammaln(SHAPES), -shape / rate, SHAPES), kl

    def quantile_given(self, statistics, prior, probability):
        shape, rate = 1 + SHAPES * statistics[..., 0], 1 + statistics[..., 1]
        return stack(SHAPES, special.gammaincinv(shape, probability) / rate)

    def log_density(self, parameters, column):
        shape, rate = unstack(parameters)
        return stats.gamma.logpdf(column.values, shape, scale=1 / rate)

    def sample(self, parameters, column, rng):
        return rng.gamma(parameters[0], 1 / parameters[1], len(column.values))

    def moments(self, parameters):
        shape, rate = parameters.T
        return shape / rate, shape / rate**2


def test_a_parameter_on_a_grid_is_summed_over_and_tells_states_apart():
    register(Erlang)
    values = [0.7, 2.1, 1.3, 0.9]

    def joint(rate):
        each = stats.gamma.pdf(values, SHAPES[:, None], scale=1 / rate).prod(axis=1)
        return np.exp(-rate) * each.mean()

    one = Plain(1).fit(Sequences.from_channels({"x": values}, "erlang"))
    assert_allclose(one.free_energy_, -np.log(integrate.quad(joint, 0, 60)[0]))

    rng = np.random.default_rng(0)
    shapes = np.repeat(np.tile([1.0, 7.0], 8), 80)  # the means are equal
    model = Plain().fit(Sequences.from_channels({"x": rng.gamma(shapes, 1 / shapes)}, "erlang"))
    assert_allclose(sorted(model.emission_table("x")["shape"]), [1, 7], rtol=0.15)


@dataclass
class Normal(Gaussian):
    """It has `natural`, and leaves its `conditional` to the default."""

    kind, conditional = "normal", Family.conditional


@pytest.mark.parametrize("row", [(None, 2.0), (1.0, None)])
def test_a_family_that_has_its_eta_can_fix_one_of_two_parameters(row):
    register(Normal)
    values = np.random.default_rng(0).normal(1, 2, 20)
    data = Sequences.from_channels({"x": values}, "normal")
    model = Plain(1, fixed={"emission": {"x": [row]}}).fit(data)
    family = model.posterior_.parameters.emissions.families[0]
    nothing = np.zeros((1, 3)), family.usual_prior[None]
    below, median, above = (family.quantile(*nothing, p)[0] for p in (0.25, 0.5, 0.75))
    logs = np.linspace(-10, 10, 20_001)[:, None]
    mean = row[0] or median[0] + (above - below)[0] * np.sinh(logs) / 5.2
    sd = row[1] or family.least_sd + (median[1] - family.least_sd) * np.exp(logs)
    joint = stats.norm.logpdf(values, mean, sd).sum(axis=1) + stats.norm.logpdf(logs[:, 0], 0, 2.5)
    assert_allclose(model.free_energy_, -special.logsumexp(joint) - np.log(1e-3), atol=1e-3)
    expected = special.softmax(joint) @ np.hstack(np.broadcast_arrays(mean, sd))
    assert_allclose(model.emission_table("x").iloc[0], expected, rtol=0.05)


def test_a_family_without_its_eta_says_so_when_it_is_fixed():
    register(Erlang)
    with pytest.raises(InputError, match="'erlang' cannot be fixed, as it defines no `natural`"):
        Plain(1, fixed={"emission": {"x": [[2, None]]}}).fit(
            Sequences.from_channels({"x": [0.7, 2.1]}, "erlang")
        )


@dataclass
class Slope(Family):
    """x ~ N(slope · u, 1), with a standard normal slope and a covariate u."""

    kind, support, parameter_names, signed = "slope", MEASUREMENTS, ("slope",), (1,)
    usual_prior, lowest = np.array([0.0, 0.0, 1.0]), np.array([-np.inf])

    @classmethod
    def for_data(cls, column, weights):
        return cls(column.name)

    def gathered(self, columns, inputs):
        return columns[0]._replace(covariates=inputs)

    def _input(self, column):
        return column.covariates[:, 0]

    def statistics(self, column):
        u, x = self._input(column), column.values
        return stack(1.0, u * x, u**2), stats.norm.logpdf(x)

    def expected_natural(self, statistics, prior):
        _, product, precision = unstack(statistics + prior)
        mean = product / precision
        square = mean**2 + 1 / precision
        return stack(0.0, mean, -square / 2), (square - 1 + np.log(precision)) / 2

    def quantile(self, statistics, prior, probability):
        _, product, precision = unstack(statistics + prior)
        return stack(stats.norm.ppf(probability, product / precision, precision**-0.5))

    def log_density(self, parameters, column):
        return stats.norm.logpdf(column.values, parameters[..., 0] * self._input(column))

    def sample(self, parameters, column, rng):
        return rng.normal(parameters[0] * self._input(column))

    def moments(self, parameters):
        return 0 * parameters[:, 0], 1 / (1 - parameters[:, 0] ** 2)


def test_a_family_sees_covariates():
    x, dose = np.array([1.0, 1.0, np.nan, 1.0]), np.array([[2.0], [-3.0], [5.0], [2.0]])
    data = Sequences.from_columns([Column("x", "slope", (), x)], np.array([4]))
    codes = (outcomes := Trellis(data.replace(inputs=dose)).outcomes).codes
    table = OutcomeTable(Emissions([Slope("x")], regressors=Regressors(("x",))), outcomes)
    assert len(outcomes) == 2
    assert_allclose(table.sufficient_statistics(np.ones(4), codes), [3, 1, 17])
    found = table.log_weights(np.array([[0.0, 0.5, -0.125]]))[0, codes]
    assert_allclose(found, np.nan_to_num(stats.norm.logpdf(x, 0.5 * dose[:, 0])))
