"""Known states, fixed parameters, and fits that start from an earlier model."""

import numpy as np
import oracles
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.special import logsumexp

from vbhmm import HMM, VBHMM, Sequences, load
from vbhmm.common.errors import InputError

TRUTH = HMM([0.6, 0.4], [[0.85, 0.15], [0.3, 0.7]], [[0.7, 0.2, 0.1], [0.1, 0.2, 0.7]])
FLAT = {"start_prior": 1, "transition_prior": 1, "emission_prior": 1}


def draw(n, length, seed=0, known=1.0):
    rng = np.random.default_rng(seed)
    data, states = TRUTH.sample_paths(n, length, rng)
    return list(data), np.where(rng.random(states.shape) < known, states, None).tolist()


def posterior_of(model):
    return model.start_posterior_, model.transition_posterior_, model.emission_posterior_


def through(known, sequence, *logs):
    """The paths that pass through the known states, and their log-weights."""
    every, weight = oracles.paths(sequence, *logs)
    fits = [all(k in (None, s) for k, s in zip(known, path, strict=True)) for path in every]
    return every[fits], weight[fits]


def test_with_every_state_known_the_fit_counts_and_is_exact():
    data, states = draw(20, 8)
    model = VBHMM(**FLAT).fit(data, states=states)
    counts = sum(
        oracles.path_counts(np.array(p), s, 2, 3) for p, s in zip(states, data, strict=True)
    )
    assert_allclose(np.concatenate([part.ravel() for part in posterior_of(model)]), 1 + counts)
    rows = [row for part in posterior_of(model) for row in np.atleast_2d(part)]
    exact = sum(oracles.log_beta(np.ones(len(row))) - oracles.log_beta(row) for row in rows)
    assert_allclose(model.free_energy_, exact)


def test_with_some_known_the_free_energy_sums_over_the_paths_through_them():
    data, states = draw(12, 5, known=0.3)
    data[0][1], states[0][1] = None, 1
    model = VBHMM(3, **FLAT).fit(data, states=states)
    posterior = posterior_of(model)
    logs = list(map(oracles.mean_log, posterior))
    kl = oracles.free_energy([], [], list(map(np.ones_like, posterior)), posterior)
    total = sum(logsumexp(through(k, s, *logs)[1]) for k, s in zip(states, data, strict=True))
    assert_allclose(model.free_energy_, kl - total)


def test_a_few_labels_name_the_states_and_survive_saving(tmp_path):
    data, states = draw(60, 20, known=0.05)
    names = [[{0: "wet", 1: "dry"}.get(state) for state in row] for row in states]
    VBHMM(effort=0, **FLAT).fit(data, states=names).save(tmp_path / "model.json")
    model = load(tmp_path / "model.json")
    assert model.state_labels_ == ("dry", "wet")
    assert_allclose(model.hmm_.emission, TRUTH.emission[::-1], atol=0.1)
    assert model.decode([0, 0, 0], states=[None, "dry", None])[0][1] == 0


@pytest.mark.parametrize(
    ("structure", "labels"),
    [
        ({}, ("dead", "healthy", "ill")),
        ({"start": "first"}, ("healthy", "dead", "ill")),
        ({"topology": "forward"}, ("healthy", "ill", "dead")),
        ({"topology": "left-to-right", "start": "first"}, ("healthy", "ill", "dead")),
    ],
)
def test_labels_take_an_order_that_the_structure_allows(structure, labels):
    data = [list("aabb"), list("abbcc")]
    states = [["healthy", None, "ill", None], [None, "ill", None, None, "dead"]]
    model = VBHMM(3, effort=0, **structure).fit(data, states=states)
    assert model.state_labels_ == labels
    numbers = [[label and labels.index(label) for label in row] for row in states]
    same = VBHMM(3, effort=0, **structure).fit(data, states=numbers)
    assert_allclose(model.emission_posterior_, same.emission_posterior_)


def test_labels_that_no_order_allows_are_named():
    with pytest.raises(InputError, match=r"'ill', 'well' have no order.*never go back"):
        VBHMM(topology="forward").fit(list("aba"), states=["well", "ill", "well"])


def test_a_sequence_that_does_not_count_rules_nothing_out():
    states = [[1, 1], [0, 1]]
    arguments = {"n_states": 2, "start": "first"}
    model = VBHMM(**arguments).fit(Sequences([[*"cb"], [*"ab"]], counts=[0, 1]), states=states)
    alone = VBHMM(**arguments).fit(Sequences([[*"ab"]], alphabet="abc"), states=states[1:])
    assert_allclose(model.free_energy_, alone.free_energy_)


def test_a_group_may_have_nothing_but_gaps():
    data, states = [list("ab"), [None, None]], [[0, 1], [None, None]]
    model = VBHMM(2, effort=0).fit(data, states=states, groups=["seen", "lost"])
    assert_allclose(model.emission_posterior_, 1 + np.eye(2))


@pytest.mark.slow
def test_states_beyond_the_known_ones_are_found():
    truth = HMM(np.full(3, 1 / 3), 0.7 * np.eye(3) + 0.1, 0.85 * np.eye(3) + 0.05)
    data, states = truth.sample_paths(50, 20, 0)
    known = np.where((states == 2) & (np.arange(20) % 10 == 0), 0, None).tolist()
    model = VBHMM(effort=0).fit(data, states=known)
    assert model.n_states_ == 3 and model.hmm_.emission[0].argmax() == 2


def test_predictions_pass_through_known_states():
    model = VBHMM(2, effort=0).fit(draw(30, 10)[0])
    sequence, known, hmm = [0, 0, None, 2, 0], [1, None, None, 0, None], model.hmm_
    every, weight = through(
        known, sequence, *map(np.log, (hmm.start, hmm.transition, hmm.emission))
    )
    assert_array_equal(model.decode(sequence, states=known)[0], every[weight.argmax()])
    shares = model.state_probabilities(sequence, states=known)[1]
    assert_allclose(shares, np.exp(weight - logsumexp(weight)) @ every, atol=1e-12)


def test_known_states_work_with_channels_and_groups():
    rng = np.random.default_rng(0)
    states = np.array([[0] * 5 + [1] * 5] * 20 + [[0, 1] * 5] * 20)
    values = rng.normal(10 * states, 8)
    data = Sequences.from_channels({"x": values}, {"x": "gaussian"})
    model = VBHMM(2, **FLAT).fit(data, states=states, groups=["slow"] * 20 + ["fast"] * 20)
    means = [values[states == state].mean() for state in (0, 1)]
    assert_allclose(model.emission_table()["mean"], means, atol=0.05)  # the prior draws them in
    assert model.differing_rows_ == [("transition", 0), ("transition", 1)]
    assert_allclose(model.transition_table("fast").loc[0], [1 / 102, 101 / 102])


def test_with_everything_fixed_the_free_energy_is_the_log_likelihood():
    data = draw(10, 6)[0]
    fixed = {name: getattr(TRUTH, name) for name in ("start", "transition", "emission")}
    model = VBHMM(2, fixed=fixed).fit(data)
    logs = list(map(np.log, fixed.values()))
    assert_allclose(model.free_energy_, -sum(logsumexp(oracles.paths(s, *logs)[1]) for s in data))
    assert model.credible_intervals().empty


def test_the_other_entries_of_a_row_share_what_a_fixed_one_leaves(tmp_path):
    model = VBHMM(1, fixed={"emission": [[0.5, None, None]]}, **FLAT).fit("aabbbc")
    model.save(tmp_path / "model.json")
    model = load(tmp_path / "model.json")
    assert_allclose(model.hmm_.emission, [[0.5, 0.5 * 4 / 6, 0.5 * 2 / 6]])
    assert_allclose(model.free_energy_, -6 * np.log(0.5) - oracles.log_beta(np.array([4, 2])))
    assert_allclose(model.credible_intervals().upper.iloc[-1], stats.beta.ppf(0.975, 2, 4) / 2)
    assert_allclose(VBHMM(**model.get_params()).fit("aabbbc").free_energy_, model.free_energy_)


def test_a_fixed_row_decides_which_state_is_which():
    model = VBHMM(2, fixed={"emission": [TRUTH.emission[1], None]}).fit(draw(80, 20)[0])
    assert_allclose(model.hmm_.emission[0], TRUTH.emission[1])
    assert_allclose(model.hmm_.transition, TRUTH.transition[::-1, ::-1], atol=0.08)


def test_rates_and_normal_distributions_can_be_fixed():
    x, hits = [0.3, 1.9, -2.2, 0.71], [0, 4, 2, 1]
    kinds = {"x": "gaussian", "hits": "poisson"}
    fixed = {"emission": {"x": [[1, 2]], "hits": [3]}}
    model = VBHMM(1, fixed=fixed, **FLAT).fit(
        Sequences.from_channels({"x": x, "hits": hits}, kinds)
    )
    assert_allclose(model.emission_table("x"), [[1, 2]])
    rounding = len(x) * model.hmm_.emissions.families[0].resolution ** 2 / 12 / (2 * 2**2)
    exact = stats.norm.logpdf(x, 1, 2).sum() + stats.poisson.logpmf(hits, 3).sum()
    assert_allclose(model.free_energy_, rounding - exact)


def test_a_fit_from_an_earlier_model_keeps_its_states_and_reaches_the_optimum():
    data, swapped = draw(80, 20)[0], HMM([0.5, 0.5], np.full((2, 2), 0.5), TRUTH.emission[::-1])
    blind, model = VBHMM(2).fit(data), VBHMM().fit(data, init=swapped)
    assert_allclose(model.free_energy_, blind.free_energy_, atol=0.01)
    assert_allclose(model.hmm_.emission, blind.hmm_.emission[::-1], atol=0.01)
    assert_allclose(model.fit(data, init=model).free_energy_, blind.free_energy_, atol=0.01)


@pytest.mark.parametrize(
    ("options", "given", "cause"),
    [
        ({}, {"states": [0, 1]}, "states: sequence 0 has 2 steps, but 3"),
        ({}, {"states": [0, -1, 1]}, "leave a gap"),
        ({"n_states": 2}, {"states": [0, 1, 2]}, "need a model of 3"),
        ({"topology": "forward"}, {"states": [0, 1, 0]}, "known state"),
        ({"n_states": 2, "start": "first"}, {"states": [1, None, None]}, "known state"),
        ({"fixed": {"start": [1, 0]}}, {}, "need n_states"),
        ({"n_states": 2, "fixed": {"begin": [1, 0]}}, {}, "some of the keys"),
        ({"n_states": 2, "fixed": {"start": [0.7, 0.7]}}, {}, "sums to 1.4"),
        ({"n_states": 2, "fixed": {"start": [1]}}, {}, "shape"),
        ({"n_states": 1, "fixed": {"emission": [[1, 0, 0]]}}, {}, "no path|cannot produce|forbid"),
        (
            {"n_states": 2, "topology": "forward", "fixed": {"transition": TRUTH.transition}},
            {},
            "forbid",
        ),
        ({"n_states": 3}, {"init": TRUTH}, "init has 2 states"),
        ({}, {"init": "model.json"}, "init must be"),
    ],
)
def test_what_cannot_be_is_refused_by_name(options, given, cause):
    with pytest.raises(InputError, match=cause):
        VBHMM(**options).fit([0, 1, 2], **given)


@pytest.mark.parametrize("states", [[1, 1, 2, 2], [1.0, 1.0, 2.0, 2.0], ["1", "1", "2", "2"]])
@pytest.mark.parametrize("n_states", [None, 2])
def test_states_1_and_2_are_two_states_with_those_labels(states, n_states):
    model = VBHMM(n_states, emission_prior=1).fit("aabb", states=states)
    assert model.n_states_ == 2 and model.state_labels_ == (states[0], states[2])
    assert_allclose(model.emission_table().loc[states[2]], [1 / 4, 3 / 4])
    assert_allclose(model.state_probabilities("a", states=[2])[states[2]], 1)


def test_numbers_are_indices_where_a_larger_size_or_a_table_makes_them_so():
    for given in ({}, {"transition_prior": np.ones((3, 3))}):
        model = VBHMM(3, effort=0, **given).fit("aabb", states=[1, 1, 2, 2])
        assert not model.state_labels_ and model.hmm_.emission[1:].argmax(axis=1).tolist() == [0, 1]
    further = VBHMM(3, effort=0).fit("aabb", states=[1, 1, 3, 3])
    assert list(further.transition_table()) == [1, 3, 4]


def test_a_whole_sequence_may_be_unlabelled():
    data = [list("ab"), list("abb")]
    short, full = (VBHMM(2).fit(data, states=[[0, 1], row]) for row in (None, [None] * 3))
    assert short.free_energy_ == full.free_energy_


def test_there_are_as_many_states_as_known_labels():
    tags = list("abcdefghijklmnopq") * 3
    assert VBHMM().fit(tags, states=tags).state_labels_ == tuple(tags[:17])


def test_a_fit_from_a_mixture_takes_its_clusters():
    data = [list("aaaaaa")] * 10 + [list("bbbbbb")] * 10
    mixture = VBHMM(1, n_clusters=2, effort=0).fit(data)
    model = VBHMM().fit(data, init=mixture)
    assert model.n_clusters_ == 2
    assert_allclose(model.free_energy_, mixture.free_energy_, atol=0.01)


def test_a_grouped_model_takes_its_own_sample():
    data = [list("aaaabbbb")] * 20 + [list("abababab")] * 20
    model = VBHMM(2, effort=0).fit(data, groups=["slow"] * 20 + ["fast"] * 20)
    drawn, pooled = model.sample(5, 8, 0, group="fast"), model.sample(5, 8, 0)
    assert model.score(drawn) == model.score(list(drawn), groups=["fast"] * 5)
    assert model.score(drawn) > model.score(list(drawn))
    assert_allclose(model.log_prob(pooled), model.hmm_.log_prob(pooled))
