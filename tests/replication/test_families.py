"""Truths with counts and measurements: their data, their fits and their claims."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from vbhmm.replication.claims.channels import claims
from vbhmm.replication.estimates.channel_tables import channel_cells, rows_of_cell
from vbhmm.replication.experiments.channels import fit_channel_cell
from vbhmm.replication.plan.cells import seed_for
from vbhmm.replication.plan.channel_truth import ChannelTruth
from vbhmm.replication.plan.config import read_config, resolve
from vbhmm.replication.plan.jobs import ConfigError
from vbhmm.replication.resources import PROJECT
from vbhmm.replication.stored.tables import Run

MIXED = {
    "transition": [[0.7, 0.3], [0.4, 0.6]],
    "categorical": [[[0.7, 0.3], [0.25, 0.75]]],
    "poisson": [[2, 10]],
    "gaussian": [{"mean": [-1, 2], "sd": [1, 1.5]}],
}
TRUTH = ChannelTruth.from_spec({"name": "mixed"} | MIXED)


def plan_of(truth=MIXED, top=None, **changes):
    own = truth | {"T": 4, "K": 3, "phi0": 0.5} | changes
    return resolve({"channel_experiments": {"mine": own}} | (top or {}))


def by_listing_paths(steps, change=np.zeros(10)):  # noqa: B008
    """log p of one sequence, with the parameters moved in the order of `scores`."""
    onward, symbol, rate, mean, sd = change.reshape(5, 2)
    moves = np.array(MIXED["transition"]) + np.outer(onward, [-1, 1])
    symbols, counts, x = steps.T[..., None]
    densities = (
        stats.bernoulli.pmf(symbols, np.add([0.3, 0.75], symbol))
        * stats.poisson.pmf(counts, [2, 10] * np.exp(rate))
        * stats.norm.pdf(x, np.add([-1, 2], mean * [1, 1.5]), [1, 1.5] * np.exp(sd))
    )
    paths = ((0, *rest) for rest in product((0, 1), repeat=len(steps) - 1))
    each = (moves[p[:-1], p[1:]].prod() * densities[range(len(p)), p].prod() for p in paths)
    return np.log(sum(each))


def test_the_likelihood_and_its_gradient_are_those_of_listing_the_paths():
    values = TRUTH.sample(3, 4, seed_for(1)).values
    assert_allclose(TRUTH.log_probs(values), list(map(by_listing_paths, values)))
    steps = 1e-6 * np.eye(10)
    slopes = [[by_listing_paths(x, h) - by_listing_paths(x, -h) for h in steps] for x in values]
    assert_allclose(TRUTH.scores(values), np.divide(slopes, 2e-6), atol=1e-6)


def test_samples_have_the_moments_of_the_truth_and_grow_at_their_end():
    values = TRUTH.sample(20_000, 3, seed_for(2)).values
    states = [np.linalg.matrix_power(MIXED["transition"], step)[0] for step in range(3)]
    means = states @ np.array([[0.3, 2, -1], [0.75, 10, 2]])
    assert_allclose(values.mean(axis=0), means, rtol=0.02, atol=0.04)
    assert_allclose(values[:, 0].var(axis=0), [0.21, 2, 1], rtol=0.04)
    assert_array_equal(TRUTH.sample(7, 3, seed_for(2)).values, values[:7])


@pytest.mark.parametrize("n", [5, 200])
def test_the_score_statistic_has_half_the_parameters_as_its_mean_at_any_n(n):
    halves = [TRUTH.half_score(TRUTH.sample(n, 4, seed_for(n, each))) for each in range(600)]
    assert abs(np.mean(halves) - 10 / 2) < 3 * stats.sem(halves) < 0.5


def test_a_cell_is_fitted_under_the_priors_of_its_config():
    truth = {"transition": [[1]], "gaussian": [{"mean": [3], "sd": [2]}]}
    priors = {"channel_priors": {"gaussian": {"mean": -1, "sd": 0.5, "weight": 2}}}
    plan = plan_of(truth, priors, T=3, K=1, n=[50, 100], replicates=2)
    (cell,) = plan.channel_cells.values()
    first = next(rows_of_cell(cell, stored := fit_channel_cell(cell)))
    x = cell.truth.sample(50, 3, seed_for(cell.seed, "channels", "mine", 3, 0)).values.ravel()
    evidence = stats.multivariate_t(np.full(150, -1), 0.25 * (np.eye(150) + 1 / 2), df=1)
    assert_allclose([first["free_energy"], stored["free_energy"][0]], -evidence.logpdf(x), 1e-6)
    assert_allclose(first["true_log_prob"], stats.norm.logpdf(x, 3, 2).sum())
    fitted = stats.norm((x.sum() - 2) / 152, 2 * first["narrowest"])
    assert_allclose(first["fitted_log_prob"], fitted.logpdf(x).sum())


@pytest.mark.slow
def test_blind_fits_of_a_mixed_truth_have_the_slope_of_the_law(tmp_path):
    plan = plan_of(n=[1000, 4000], replicates=2, phi0=0.25)
    (cell,) = plan.channel_cells.values()
    stored = fit_channel_cell(cell)
    (found,) = channel_cells(run_of(plan, rows_of_cell(cell, stored), tmp_path)).itertuples()
    assert found.predicted == 5.5 and found.diagnosis == ""
    assert_allclose([found.slope, found.penalty], 5.5, atol=0.2)
    alone = fit_channel_cell(replace(cell, n=(1000,), replicates=1))  # as the check refits it
    assert alone["free_energy"][0] == stored["free_energy"][0]


def test_a_sampled_truth_gets_a_ladder_within_reach_and_more_replicates_above_the_threshold():
    own = {"channel_priors": {"poisson": {"mean": 8}}, "active_replicates": 9}
    below, above = plan_of(phi0=[2, 2.1], **own).channel_cells.values()
    assert (below.n, below.replicates, above.replicates) == ((1000, 3000, 10_000), 4, 9)
    assert below.channel_priors() == {"1": {"mean": 8}, "2": {"mean": 0, "sd": 1, "weight": 0.1}}


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"truth": {"transition": [[1]]}}, "mine.*needs a channel"),
        ({"n": [1000, 1e6]}, "mine.n.*sampled.*at most 100,000"),
        ({"n": [1000, 1e5], "T": 20}, "mine.n.*at most 33,333"),
        ({"gaussian": [{"mean": [0, 1], "sd": [1]}]}, "mine.gaussian.*each of 2 states"),
        ({"gaussian": [{"mean": [0, 1], "sd": [1, 0]}]}, "mine.gaussian.0.sd"),
        ({"gaussian": [{"mean": [5000, 5002], "sd": [1, 1]}]}, "set channel_priors.gaussian"),
        ({"channel_priors": {"gaussian": {"sd": 1}}}, "channel_priors.gaussian.*required"),
        ({"poisson": [[2, 5000]]}, "mine.poisson.*maximum of 1000"),
        ({"categorical": [[[0.05] * 20] * 2] * 8}, "312 parameters"),
        ({"n": [10, 1000]}, "not well separated at n = 10"),
    ],
)
def test_a_truth_beyond_the_limits_is_refused_by_name(changes, named):
    with pytest.raises(ConfigError, match=named):
        plan_of(**changes)


def run_of(plan, rows, folder):
    plan.write(folder / "config.json")
    Run(folder).write("channel_fits", rows)
    return Run(folder)


def verdicts_if(folder, slope, gain=0.0, narrowest=1.0):
    """On the cells of the large run, whose penalty has this slope, and whose fits gain so much."""
    plan, rows = read_config(PROJECT / "config" / "families.yaml"), []
    for cell in plan.channel_cells.values():
        prediction = cell.prediction()
        for n, replicate in cell.data_sets():
            fitted = gain * np.log(n) * (prediction.active_states > cell.truth.K0)
            own = {"n": n, "replicate": replicate, "true_log_prob": 0, "half_score": 0}
            own |= {"free_energy": slope(cell) * np.log(n) - fitted, "fitted_log_prob": fitted}
            own |= {"active_states": prediction.active_states, "converged": True}
            rows.append(cell.columns() | own | {"narrowest": narrowest})
    return {claim.id: claim for claim in claims(run_of(plan, rows, folder))}


def differing(found):
    return {id for id, claim in found.items() if claim.verdict != "agrees"}


def law(cell):
    return cell.prediction().corrected


CONTROLS = {"control.joined_channels", "control.poisson_variance", "control.gaussian_mean_only"}


def test_each_side_of_the_threshold_and_each_slope_can_fail_alone(tmp_path):
    def off_below(cell):
        return law(cell) + 0.3 * (cell.phi0 < 1 and cell.truth.family == "poisson")

    assert differing(verdicts_if(tmp_path, law)) == CONTROLS
    assert differing(verdicts_if(tmp_path, off_below)) == CONTROLS | {"channels.poisson"}
    drifting = verdicts_if(tmp_path, law, gain=0.3, narrowest=0.01)
    active = {f"channels.{each}_active" for each in ("categorical", "poisson", "gaussian")}
    assert differing(drifting) == CONTROLS | active
    case = drifting["channels.gaussian_active"].exceptions[0]
    assert case.verdict == "differs" and "collapse" in case.cause and "0.30" in case.cause


def test_the_gaussian_control_would_agree_if_an_sd_cost_nothing(tmp_path):
    def without_sd(cell):
        K0, K, P = cell.truth.K0, cell.K, cell.truth.P - bool(cell.truth.gaussian)
        return min(K0 * (K0 - 1 + P) / 2 + K0 * (K - K0) * cell.phi0, K * (K - 1 + P) / 2)

    gaussian = {f"channels.gaussian{each}" for each in ("", "_active", "_penalty")}
    found = differing(verdicts_if(tmp_path, without_sd))
    assert found == CONTROLS - {"control.gaussian_mean_only"} | gaussian
