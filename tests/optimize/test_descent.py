import mpmath
import numpy as np
import oracles
import pytest
from hmmlearn.vhmm import VariationalCategoricalHMM
from numpy.testing import assert_allclose
from plain import Plain

from vbhmm import HMM, VBHMM, Sequences, theory
from vbhmm.emissions.emissions import Emissions
from vbhmm.inference import memory
from vbhmm.inference.layout import Counts
from vbhmm.inference.trellis import Trellis
from vbhmm.optimize.objective import Objective
from vbhmm.optimize.steps import em_step, extrapolated_step, newton_step
from vbhmm.priors.dirichlet import DirichletRows

TWO = HMM([1, 0], [[0.7, 0.3], [0.4, 0.6]], [[0.8, 0.15, 0.05], [0.1, 0.25, 0.65]])
LEFT_TO_RIGHT = HMM([1, 0], [[0.6, 0.4], [0, 1]], TWO.emission)


def posterior_of(model):
    return model.start_posterior_, model.transition_posterior_, model.emission_posterior_


def flat_prior(n_states, n_symbols, phi0):
    return Counts(
        np.ones(n_states), np.full((n_states, n_states), phi0), np.ones((n_states, n_symbols))
    )


@pytest.mark.parametrize("scale", [1e-3, 1, 199, 1e4, 1e10])
def test_dirichlet_arithmetic_against_fifty_digits(scale):
    prior, u = np.array([0.1, 1.0, 4.0]), np.array([0.1, 1.0, 4.0]) + scale * np.array([3, 0, 1.1])
    rows = DirichletRows(prior, np.zeros(3, dtype=int))
    with mpmath.workdps(50):
        a, b = [*map(mpmath.mpf, prior)], [*map(mpmath.mpf, u)]
        logs = [mpmath.digamma(x) - mpmath.digamma(sum(b)) for x in b]
        kl = mpmath.loggamma(sum(b)) - mpmath.loggamma(sum(a))
        kl += sum(
            mpmath.loggamma(p) - mpmath.loggamma(x) + (x - p) * m
            for p, x, m in zip(a, b, logs, strict=True)
        )
        fisher = np.diag([float(mpmath.psi(1, x)) for x in b]) - float(mpmath.psi(1, sum(b)))
    mean_log, ours = rows.mean_natural_and_kl(u - prior)
    assert_allclose(mean_log, np.array(logs, dtype=float), rtol=1e-14, atol=2e-15)
    assert_allclose(ours, float(kl), atol=1e-12)
    root = rows.fisher_root(u - prior)
    assert_allclose(root @ root.T, fisher, rtol=1e-9)


@pytest.mark.parametrize("topology", ["full", "left-to-right"])
@pytest.mark.parametrize("start", ["learn", "first"])
def test_free_energy_is_that_of_the_posterior_and_bounds_the_evidence(start, topology):
    rows = [[0, 0, 1], [1, None, 1], [0, 1]]
    priors = {"start_prior": 1, "transition_prior": 0.3, "emission_prior": 0.7}
    model = VBHMM(2, **priors, start=start, topology=topology).fit(rows)
    prior = [
        value * (part > 0) for value, part in zip([1, 0.3, 0.7], posterior_of(model), strict=True)
    ]
    assert (prior[0][1] == 0) == (start == "first")
    assert (prior[1][1, 0] == 0) == (topology == "left-to-right")
    assert_allclose(
        model.free_energy_, oracles.free_energy(rows, [1] * 3, prior, posterior_of(model))
    )
    assert model.free_energy_ > -oracles.log_evidence(rows, prior)


def test_one_state_has_a_closed_form():
    data = Sequences([[0, 1, 1], [2]], counts=[1000, 3.5])
    expected = oracles.log_beta(np.full(3, 0.5)) - oracles.log_beta(
        np.array([1000, 2000, 3.5]) + 0.5
    )
    assert_allclose(VBHMM(1, emission_prior=0.5).fit(data).free_energy_, expected, rtol=1e-13)


def test_bound_and_update_match_hmmlearn():
    rng = np.random.default_rng(0)
    data = Sequences([rng.integers(4, size=length) for length in (5, 40, 1500)])
    objective = Objective.plain(
        Trellis(data), Emissions.of_symbols(range(4)), flat_prior(3, 4, 0.4)
    )
    points = objective.evaluate(rng.uniform(0, 30, (1, objective.size)))
    peer = VariationalCategoricalHMM(3, n_features=4, n_iter=1, init_params="")
    names = ("startprob", "transmat", "emissionprob")
    for name, prior, counts in zip(
        names, objective.prior, objective.unpack(points.counts[0]), strict=True
    ):
        setattr(peer, f"{name}_prior_", prior)
        setattr(peer, f"{name}_posterior_", prior + counts)
    peer.fit(data.codes.astype(int)[:, None], data.lengths)
    assert_allclose(points.free_energy[0], -peer.monitor_.history[0], rtol=1e-12)
    updated = Counts(*(getattr(peer, f"{name}_posterior_") for name in names))
    assert_allclose(objective.prior.flat() + points.expected[0], updated.flat(), rtol=1e-10)


@pytest.mark.parametrize("step", [em_step, extrapolated_step, newton_step])
@pytest.mark.parametrize("phi0", [0.1, 4.0])
@pytest.mark.parametrize("n", [20, 10**5, 10**10])
def test_no_step_raises_the_free_energy_beyond_rounding(step, phi0, n):
    objective = Objective.plain(
        Trellis(TWO.sample_counts(n, 4, random_state=0)),
        Emissions.of_symbols(range(3)),
        flat_prior(3, 3, phi0),
    )
    points = objective.evaluate(np.random.default_rng(1).uniform(0, n, (3, objective.size)))
    stride, history = np.full(3, 10.0), [points.free_energy]
    for _ in range(60):
        points, stride, _ = step(objective, points, stride)
        history.append(points.free_energy)
    assert (np.diff(history, axis=0) <= objective.rounding(np.array(history[:-1]))).all()
    assert (history[-1] < history[0] - 1).all()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("truth", "topology", "phi0", "slope", "active"),
    [
        (TWO, "full", 0.1, 3.4, 2),
        pytest.param(TWO, "full", 4.0, 10.0, 4, marks=pytest.mark.slow),
        (LEFT_TO_RIGHT, "left-to-right", 2.0, 4.5, 2),
        (LEFT_TO_RIGHT, "left-to-right", 4.0, 5.5, 4),
    ],
)
def test_blind_fits_have_the_slope_derived_by_hand(truth, topology, phi0, slope, active):
    excess = []
    for n in (1e6, 1e8):
        data = truth.expected_counts(n, 5)
        priors = {"transition_prior": phi0, "emission_prior": 1}
        model = VBHMM(4, **priors, start="first", topology=topology).fit(data)
        assert model.converged_ and model.n_active_states_ == active
        excess.append(model.free_energy_ + data.counts @ truth.log_prob(data))
    assert_allclose(np.diff(excess) / np.log(100), slope, atol=0.05)


def test_the_same_seed_gives_the_same_fit():
    data = TWO.sample(30, 12, random_state=0)
    one, other = (VBHMM(3, random_state=7).fit(data) for _ in range(2))
    assert np.array_equal(one.emission_posterior_, other.emission_posterior_)


def test_coefficients_against_values_worked_by_hand():
    assert [theory.equation_8(2, 3, 3, phi0) for phi0 in (0.1, 1.5, 1.6)] == [3.2, 6.0, 6.0]
    assert theory.threshold(2, 3, 3) == 1.5 and theory.bic(4, 3) == 10
    assert theory.equation_2(2, 3, 3) == 5 and theory.equation_3(2, 3) == 3
    assert [theory.equation_14(2, K, 3) for K in (2, 4)] == [2.5, 3]
    assert [theory.corrected_left_to_right(2, 4, 3, p, T=6) for p in (0.1, 2, 4)] == [2.6, 4.5, 5.5]
    assert theory.corrected_left_to_right(2, 9, 3, 4, T=3) == 4
    with pytest.raises(ValueError, match="K must be a whole number of at least 3"):
        theory.equation_8(3, 2, 3, 1)


def test_large_models_go_in_groups_to_the_same_result(monkeypatch):
    data = TWO.sample(30, 12, random_state=0)
    whole = VBHMM(2).fit(data).free_energy_
    monkeypatch.setattr(memory, "STORED_FLOATS", 100)
    assert (
        len(
            Objective.plain(
                Trellis(data), Emissions.of_symbols(range(3)), flat_prior(2, 3, 1)
            ).batches(6)
        )
        == 3
    )
    assert_allclose(VBHMM(2).fit(data).free_energy_, whole, rtol=1e-9)


def test_a_fit_survives_an_eigensolver_that_does_not_converge(monkeypatch):
    data, failures = TWO.expected_counts(1e8, 4), []
    expected = Plain(2).fit(data).free_energy_

    def fail(_):
        failures.append(1)
        raise np.linalg.LinAlgError("Eigenvalues did not converge")

    monkeypatch.setattr(np.linalg, "eigh", fail)
    assert_allclose(Plain(2).fit(data).free_energy_, expected, rtol=0, atol=0.01)
    assert failures
