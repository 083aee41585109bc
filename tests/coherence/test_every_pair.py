"""What every model must do. Each case is fitted once, to data that `reference.py` draws.

A statistical test may fail by chance with a probability of about `_CHANCE` in each case.
After a failure, `Trial(case, seed)` gives other truths, which tell chance from a fault.
"""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from coherence.design import CASES, EMISSIONS, EVERYTHING, ONLY_SHARES, has_closed_form, name_of
from coherence.free_energy import free_energy
from coherence.members import ALPHABET, KINDS, registered
from coherence.reference import GROUPS, TWIN, K
from coherence.trial import EMISSION_PRIOR, Trial, saved
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from scipy import stats
from scipy.optimize import linear_sum_assignment

from vbhmm import VBHMM, load
from vbhmm.inference.layout import Counts
from vbhmm.optimize.steps import FIRST_STRIDE, em_step, extrapolated_step

_CHANCE = 2e-4


def _trials(is_wanted=bool):
    """All the tests of a case go to one worker. Every fourth case is among the quick tests."""
    return pytest.mark.parametrize(
        "trial",
        [
            pytest.param(
                case,
                id=name_of(case),
                marks=[pytest.mark.xdist_group(f"coherence{n}"), *[pytest.mark.slow] * (n % 4 > 0)],
            )
            for n, case in enumerate([*CASES, ONLY_SHARES, EVERYTHING])
            if is_wanted(case)
        ],
        indirect=True,
    )


@pytest.fixture(scope="module")
def fits():
    with registered():
        yield {}


@pytest.fixture
def trial(request, fits):
    if request.param not in fits:
        fits[request.param] = Trial(request.param).fit()
    return fits[request.param]


def _new_batches(trial):
    rng, shapes = trial.rng(2), [(40, 5), (3, 1), *[(1, 600)] * ("long sequence" in trial.case)]
    return [trial.observed(*each, rng) for each in shapes]


@pytest.mark.slow
@_trials()
def test_its_predictions_are_the_sums_over_all_paths(trial):
    model, batches = trial.model, _new_batches(trial)
    data, keywords = trial.given(batches, use_known=False)
    unaided = [trial.fitted.paths(each, use_known=False) for each in batches]
    expected = [each.log_total() for each in unaided]
    assert_allclose(
        model.log_prob(data, **keywords), np.concatenate(expected), rtol=1e-7, atol=1e-7
    )
    firsts = np.vstack([each.state_probabilities()[:, 0] for each in unaided])
    expected = firsts.reshape(len(firsts), -1, K).sum(axis=2)
    assert_allclose(model.cluster_probabilities(data, **keywords), expected, atol=1e-6)

    (data, keywords), paths = trial.given(batches), list(map(trial.fitted.paths, batches))
    expected = [row for each in paths for row in each.state_probabilities()]
    assert_allclose(model.state_probabilities(data, **keywords), np.vstack(expected), atol=1e-6)
    expected = [row for each in paths for row in each.filtered()]
    found = model.state_probabilities(data, filtered=True, **keywords)
    assert_allclose(found, np.vstack(expected), atol=1e-6)

    decoded = iter(model.decode(data, **keywords))
    for batch, each in zip(batches, paths, strict=True):  # two paths may tie
        found = each.weight_of([next(decoded) for _ in batch.group])
        assert_allclose(found, each.best(), rtol=1e-9)


@pytest.mark.slow
@_trials(lambda case: any(KINDS[each].memories == 1 for each in case & {*KINDS}))
def test_its_table_of_transitions_is_the_one_that_it_predicts_with(trial):
    batch = trial.blank(1, 1, trial.rng(2))
    group = GROUPS[batch.group[0]] if trial.has_groups else None
    wind = {"wind": batch.wind.item()} if trial.has_logits else None
    found = trial.model.transition_table(group, transition_covariates=wind)
    assert_allclose(found, np.exp(trial.fitted.chain.tables(batch)[0, 0, 1:]), atol=1e-12)


@pytest.mark.slow
@_trials(lambda case: "fixed emission" in case)
def test_each_cluster_keeps_its_fixed_emissions(trial):
    """The reference model has the chain's fixed values built in, so the sums check those."""
    for channel in set(trial.truth.emissions.tables) - {TWIN}:
        given, *_ = trial.truth.emissions.tables[channel][0].values()
        assert_allclose(trial.model.emission_table(channel).iloc[::K, 0], given, rtol=1e-12)


@pytest.mark.slow
@_trials(lambda case: "array priors" in case)
def test_each_cluster_has_the_priors_that_were_given(trial):
    stored, given = saved(trial.model)["prior"], trial.arguments
    start, transition = np.array(stored["start"]), np.array(stored["transition"])
    expected = np.vstack([given["start_prior"], given["transition_prior"]])[trial.is_learned]
    for at in np.arange(len(start)).reshape(-1, K):
        found = np.vstack([start[at], transition[np.ix_(at, at)]])
        assert_array_equal(found[trial.is_learned], expected)
        if trial.case & {"symbols", "categorical"}:  # they come first, and may have a fixed entry
            found = np.array(stored["emission"])[at, 1 : len(ALPHABET)]
            assert_array_equal(found, EMISSION_PRIOR[:, 1:])


@pytest.mark.slow
@_trials(has_closed_form)
def test_its_free_energy_is_the_sum_over_all_paths(trial):
    assert trial.model.free_energy_ == pytest.approx(free_energy(trial), abs=1e-4)


@_trials(has_closed_form)
def test_a_posterior_with_more_or_fewer_counts_is_no_better(trial):
    """Wrong counts leave the sum above right, but not at its minimum."""
    assert min(free_energy(trial, each) for each in (0.95, 1.05)) > trial.model.free_energy_ - 0.01


@pytest.mark.slow
@_trials()
def test_its_free_energy_is_that_of_its_parameters(trial):
    model = (trial.before or trial.model).posterior_
    data, keywords = trial.given(trial.halves[0] if trial.before else trial.batches)
    objective = model.parameters.objective(model.with_data(data, **keywords).correction._training)
    (found,) = objective.evaluate(objective.pack(model.parameters.fit)[None]).free_energy
    assert found + model.parameters.price == pytest.approx(model.free_energy, abs=1e-5)


@_trials()
@pytest.mark.parametrize("step", [em_step, extrapolated_step])
def test_no_step_raises_the_free_energy(trial, step):
    objective, rng, fit = trial.objective, trial.rng(3), trial.model.posterior_.parameters.fit
    size, starts = len(fit.emission), []
    for visits in (3, 300):
        chain = rng.exponential(visits, (1 + size, size))
        emission = rng.dirichlet(np.full(size, 0.3), size) @ fit.emission * visits / 300
        starts.append(objective.pack(Counts.of(chain, emission)))
    stretched = fit.chain * rng.uniform(0.1, 8, fit.chain.shape)  # with far too strong effects
    starts.append(objective.pack(replace(fit, chain=stretched)))
    first = points = objective.evaluate(np.array(starts))
    stride = np.full(len(starts), FIRST_STRIDE)
    # Effects take steps of Newton's method, which are only held to the default tolerance of a fit.
    slack = 1e-3 if fit.effects else 1e-6
    for _ in range(8 if step is em_step else 3):
        before, (points, stride, _) = points.free_energy, step(objective, points, stride)
        assert (points.free_energy <= before + slack).all()
    assert (points.free_energy < first.free_energy).all()


@cache
def _true_states(trial, model):
    """Return the true state that each of the model's stands for."""
    batch = trial.batches[0]
    found = trial.read(model).paths(batch).state_probabilities()
    agreement = np.tensordot(found, np.eye(found.shape[-1])[batch.states], ([0, 1], [0, 1]))
    return linear_sum_assignment(-agreement)[1]


@cache
def _intervals(trial, level):
    """Return the lower end, the true value and the upper end of all that is learned."""
    true, found = _true_states(trial, trial.model), []

    def true_outcome(name, outcome):
        if name == "share":
            return true[K * outcome] // K
        return outcome if name in trial.kind.not_over_states else true[outcome]

    for (name, owner), groups, line in trial.chain_estimates(trial.model, level):
        outcome = true_outcome(name, line.outcome)
        key = trial.key_of(name, None if name in ("share", "start") else true[owner], outcome)
        row, at = trial.rows[key], trial.rows[key].free.index(outcome)
        for group in groups:
            if trial.has_logits:
                against = row.free.index(true_outcome(name, line.against))
                values = trial.coefficients[key, group][:, ["intercept", "wind"].index(line.term)]
                value = values[at] - values[against]
            else:
                value = np.exp(trial.truth.chain.weights[key, group](np.zeros(1))[0, at])
                value *= row.left_over
            found.append((line.lower, value, line.upper, line))
    for line in trial.model.credible_intervals(level).query("parameter == 'emission'").itertuples():
        row = trial.truth.emissions.tables[getattr(line, "channel", None)][true[line.state]]
        value = 0.0 if trial.is_linked(line) else row[line.outcome]
        found.append((line.lower, value, line.upper, line))
    return found


def _has_only_symbols(case):
    return case & {*EMISSIONS} <= {"symbols", "categorical"}


@pytest.mark.slow
@_trials(lambda case: not ("clusters" in case and _has_only_symbols(case)))
def test_the_truth_lies_in_its_intervals(trial):
    """Clusters of mere symbols are left to the next test. With so little data for each state, VB
    takes short stays for rare symbols, and about one in ten of their 95% intervals misses."""
    narrow = _intervals(trial, 0.2)
    wide = _intervals(trial, 1 - _CHANCE / len(narrow))
    assert not [each for each in wide if not each[0] - 1e-9 <= each[1] <= each[2] + 1e-9]
    # Intervals that are far too wide would pass that. At least a third of them are independent.
    inside = np.mean([a < value < b for a, value, b, _ in narrow if b - a > 1e-9])
    assert inside <= stats.binom.isf(_CHANCE, n := len(narrow) // 3, 0.2) / n


@_trials()
def test_it_fits_the_data_as_the_truth_does(trial):
    """By Wilks's theorem, twice the gain is χ². The priors take back a nat or two."""
    gain = trial.fitted.log_likelihood(trial.batches) - trial.truth.log_likelihood(trial.batches)
    at_least_the_free_parameters = len(_intervals(trial, 0.2))
    assert -2 < gain < stats.chi2.isf(_CHANCE, at_least_the_free_parameters) / 2


@_trials(lambda case: "groups" in case)
def test_it_finds_the_rows_in_which_the_groups_differ(trial):
    """Another row passes the margin with a chance well below 5%, so two seldom do."""
    true = _true_states(trial, trial.model)
    found = {
        (name, true[K * at] // K if name == "start" else true[at])
        for name, at in trial.model.differing_rows_
    }
    assert found >= trial.differing - {("share", None)} and len(found - trial.differing) <= 1
    assert not found or trial.case != ONLY_SHARES  # a row that differs would bypass its E-step


@_trials()
def test_its_samples_are_like_those_of_its_likelihood(trial):
    """Any function of a sequence has the same mean in both. These would show most faults."""
    model, rng = trial.model, trial.rng(4)
    blank = trial.blank(n := 1000, length := 3, rng)
    blank.group[:] = trial.has_groups
    group = GROUPS[1] if trial.has_groups else None
    drawn = model.sample(n, length, rng, group=group, **trial.covariates([blank]))
    steps = np.array(list(drawn), object).reshape(n, length, -1)
    values = {
        name: np.vectorize(ALPHABET.index if name in (None, "categorical") else float)(each) * 1.0
        for name, each in zip(model.channels_ or [None], np.moveaxis(steps, -1, 0), strict=True)
    }
    medians = [x[1] for each in saved(model).get("channels", []) for x in each.get("channels", [])]
    ours = trial.fitted.drawn(blank, rng, medians or 0.0)

    def statistics(batch):
        paths = trial.fitted.paths(batch)
        states = paths.state_probabilities()
        moves = (states[:, :-1, :, None] * states[:, 1:, None]).reshape(n, length - 1, -1)
        ranks = [np.arctan(x / np.abs(ours.values[c]).mean()) for c, x in batch.values.items()]
        by_wind = (moves * batch.wind[:, 1:, None]).sum(axis=1)
        return np.column_stack(
            [paths.log_total(), states[:, 0], *moves.swapaxes(0, 1), by_wind, *ranks]
        )

    differences = statistics(replace(blank, values=values)) - statistics(ours)
    scores = differences.sum(axis=0) / np.sqrt((differences**2).sum(axis=0) + 1)
    assert np.abs(scores).max() < stats.norm.isf(_CHANCE / 2 / len(scores))


@pytest.mark.slow
@_trials()
def test_it_answers_and_saves_the_same_after_loading(trial, tmp_path):
    model, batches = trial.model, _new_batches(trial)
    model.save(tmp_path / "model.json")
    loaded = load(tmp_path / "model.json")
    assert saved(loaded) == saved(model)
    data, keywords = trial.given(batches, use_known=False)
    assert_array_equal(loaded.log_prob(data, **keywords), model.log_prob(data, **keywords))
    data, keywords = trial.given(batches)
    assert_frame_equal(*(each.state_probabilities(data, **keywords) for each in (loaded, model)))
    tables = ["credible_intervals", "transition_table", "cluster_table"]
    tables += ["group_differences"] * trial.has_groups + ["transition_effects"] * trial.has_logits
    for name in tables:
        assert_frame_equal(getattr(loaded, name)(), getattr(model, name)(), rtol=1e-9)


@pytest.mark.slow
@_trials(lambda case: "partial_fit" in case)
def test_an_update_comes_near_a_fit_of_all_the_data(trial):
    """The update trusts the first half as if its paths were known, where the second half shows only
    a share r of that information. So it keeps ((1 − r)/(1 + r))² of the loss of the model before
    it. That is less than half, for any r above 1/6."""
    data, keywords = trial.given(trial.batches)
    whole = VBHMM(**trial.arguments, tol=0.05).fit(data, **keywords, init=trial.model)
    best, updated, first = (
        trial.read(each).log_likelihood(trial.batches)
        for each in (whole, trial.model, trial.before)
    )
    assert best - updated < 0.5 + (best - first) / 2


@pytest.mark.slow
@_trials(lambda case: "init" in case)
def test_it_keeps_the_order_of_the_states_of_its_init(trial):
    earlier = _true_states(trial, trial.init)
    assert_array_equal(_true_states(trial, trial.model), earlier)
