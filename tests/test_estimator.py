import json
import pickle
from itertools import product

import numpy as np
import oracles
import pandas as pd
import pytest
from attributes import assert_same_attributes
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import beta, gamma
from sklearn.base import clone

from vbhmm import HMM, VBHMM, Sequences, load
from vbhmm.replication.resources import PROJECT

STICKY = HMM(
    [0.6, 0.3, 0.1],
    [[0.95, 0.03, 0.02], [0.08, 0.9, 0.02], [0.1, 0.1, 0.8]],
    [[0.85, 0.1, 0.05], [0.1, 0.8, 0.1], [0.05, 0.05, 0.9]],
    alphabet="abc",
)
DATA = STICKY.sample(100, 50, random_state=0)


@pytest.fixture(scope="module")
def model():
    return VBHMM().fit(DATA)


def test_the_size_is_chosen_and_the_truth_recovered_in_order_of_use(model):
    assert model.n_states_ == model.n_active_states_ == 3 and not model.hit_max_states_
    assert list(model.free_energy_by_size_) == [1, 2, 3, 4, 5]
    assert model.free_energy_ == min(model.free_energy_by_size_.values())
    assert_allclose(model.emission_table(), STICKY.emission, atol=0.05)
    assert_allclose(model.transition_table(), STICKY.transition, atol=0.05)
    assert_allclose(
        VBHMM(3, random_state=9).fit(DATA).hmm_.emission, model.hmm_.emission, atol=2e-3
    )


def test_hitting_the_bound_is_said():
    with pytest.warns(UserWarning, match="bound of 2 states"):
        assert VBHMM(max_states=2).fit(DATA).hit_max_states_


def test_states_that_last_thousands_of_steps_are_found():
    slow = HMM(
        [1, 0],
        [[0.9995, 0.0005], [0.0005, 0.9995]],
        [[0.3, 0.2, 0.2, 0.3], [0.22, 0.28, 0.28, 0.22]],
    )
    data, hidden = slow.sample_paths(1, 20_000, random_state=0)
    agreement = (VBHMM(2).fit(data).decode(data)[0] == hidden[0]).mean()
    assert max(agreement, 1 - agreement) > 0.9


@pytest.mark.parametrize("n_states", [None, 4])
def test_an_interrupted_fit_keeps_the_best_model_so_far(n_states):
    def interrupt(size, free_energy):
        if size == 3:
            raise KeyboardInterrupt

    model = VBHMM(n_states)
    with pytest.raises(KeyboardInterrupt):
        model.fit(DATA, progress=interrupt)
    assert not model.converged_ and model.n_active_states_ >= 2
    assert model.n_states_ == n_states or n_states is None
    assert model.free_energy_ < model.free_energy_by_size_[1] - 100


def test_hmmlearn_and_scikit_learn_forms(model):
    column = np.array([*"".join(map("".join, DATA))])[:, None]
    twin = clone(model).set_params(n_states=3).fit(column, DATA.lengths)
    assert twin.get_params() == model.get_params() | {"n_states": 3}
    assert_allclose(twin.score(column, DATA.lengths), model.log_prob(DATA).sum(), atol=0.5)
    assert repr(twin) == "VBHMM(n_states=3)"
    assert pickle.loads(pickle.dumps(twin)).free_energy_ == twin.free_energy_
    with pytest.raises(ValueError, match="call fit first"):
        clone(model).decode(DATA)


def test_credible_intervals_are_those_of_the_beta_marginals(model):
    table = model.credible_intervals(0.9, method="vb").query(
        "parameter == 'emission' and state == 1"
    )
    row = model.emission_posterior_[1]
    assert list(table.outcome) == ["a", "b", "c"]
    assert_allclose(table[["lower", "upper"]].T, beta.interval(0.9, row, row.sum() - row))


@pytest.mark.parametrize("alphabet", [["01", "1", "é"], [3, 1.5, (1, "x")], [False, True, "x"]])
def test_save_and_load_keep_everything(tmp_path, alphabet):
    data = Sequences.from_codes(DATA.codes[:500], DATA.lengths[:10], None, tuple(alphabet))
    model = VBHMM(2, transition_prior=np.array([[1, 0.5], [0, 1]])).fit(data)
    model.save(tmp_path / "model.json")
    loaded = load(tmp_path / "model.json")
    assert [(s, type(s)) for s in loaded.alphabet_] == [(s, type(s)) for s in alphabet]
    assert_same_attributes(loaded, model)
    assert_array_equal(loaded.log_prob(data), model.log_prob(data))


def test_a_model_of_format_1_still_opens():
    model = load(PROJECT / "tests" / "stored" / "model-format-1.json")
    assert model.alphabet_ == ("a", "b")
    assert_allclose(np.exp(model.log_prob("ab")), (4 / 6) * (2 / 6))


def test_a_model_of_format_2_still_opens():
    path = PROJECT / "tests" / "stored" / "model-format-2.json"
    model, stored = load(path), json.loads(path.read_text())
    assert (stored["format_version"], model.emission_prior) == (2, "auto")
    assert model.priors_ == stored["priors"]
    assert model.free_energy_by_search_ == stored["free_energy_by_search"]
    assert_array_equal(model.emission_posterior_, stored["posterior"]["emission"])
    assert (model.n_clusters_, model.groups_, model.channels_) == (1, (), {})


def test_a_symbol_that_json_cannot_hold_is_named(tmp_path):
    with pytest.raises(ValueError, match="symbol 1j cannot be saved"):
        VBHMM(1).fit([1j]).save(tmp_path / "model.json")


def test_a_save_that_fails_half_way_leaves_the_old_file(model, tmp_path):
    resource = pytest.importorskip("resource")
    path, limits = tmp_path / "model.json", resource.getrlimit(resource.RLIMIT_FSIZE)
    path.write_text("old")
    # The system takes the first 100 bytes of any file and refuses the rest, as a full disk would.
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        with pytest.raises(OSError, match=r"too large.*model\.json"):
            model.save(path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 7}, "needs a newer vbhmm"),
        ({"format": "other"}, "not a vbhmm model"),
        ({"alphabet": ["a"]}, "damaged"),
        ({"posterior": {}}, "damaged"),
        ({"prior": {"start": [1], "transition": [[1]], "emission": [[1, 1, 1]]}}, "damaged"),
        ({"inflation": {"shares": [[1]]}}, "damaged"),
    ],
)
def test_a_wrong_model_file_is_named(model, tmp_path, change, message):
    path = tmp_path / "model.json"
    model.save(path)
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(ValueError, match=f"model.json: .*{message}"):
        load(path)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"n_states": 0}, "n_states must be a whole number from 1 to 256"),
        ({"max_states": 2.5}, "max_states must be"),
        ({"start": "last"}, "start must be"),
        ({"transition_prior": 0}, "transition_prior must lie between"),
        ({"transition_prior": np.ones((2, 2))}, "needs n_states"),
        ({"n_states": 3, "emission_prior": np.ones((3, 2))}, r"shape \(3, 3\)"),
        ({"n_states": 2, "transition_prior": [[1, 1], [0, 0]]}, "forbids every entry in row 1"),
        ({"n_states": 1, "emission_prior": [[1, 0, 1]]}, "cannot produce sequence .* 'b'"),
    ],
)
def test_wrong_arguments_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        VBHMM(**arguments).fit(DATA)


# Each test below is a kind of input that has gone wrong in other HMM libraries.


@pytest.mark.parametrize("data", [[["a", "b", "a"]], pd.DataFrame({"x": list("aba")}).x])
def test_labels_are_kept(data):
    model = VBHMM().fit(data)
    assert list(model.emission_table()) == list(model.forecast(data)) == ["a", "b"]
    assert list(model.state_probabilities(data).index) == [(0, 0), (0, 1), (0, 2)]


def test_there_is_no_phantom_symbol():
    assert VBHMM(1).fit([[1, 2, 2, 4], [1, 3]]).alphabet_ == (1, 2, 3, 4)


@pytest.mark.parametrize("symbol", [2, -1])
def test_an_unseen_symbol_must_be_declared(symbol):
    declared = VBHMM(1).fit(Sequences([0, 1, 0], alphabet=[0, 1, symbol]))
    assert_allclose(declared.log_prob([symbol]), np.log(1 / 6))
    with pytest.raises(ValueError, match=f"symbol {symbol} is not in the alphabet"):
        VBHMM(1).fit([0, 1, 0]).log_prob([symbol])


def test_a_thousand_symbols():
    rng = np.random.default_rng(0)
    rows = [rng.integers(500, size=60) + 500 * (row % 2) for row in range(100)]
    model = VBHMM(2).fit(Sequences(rows, alphabet=range(1000)))
    assert (
        np.isfinite(model.free_energy_) and len({path[0] for path in model.decode(rows[:2])}) == 2
    )


def test_tiny_priors_do_not_underflow():
    rows = [[0, 0, 0, 1, 1], [0, 1, 1, 1], [2, 2, 0]]
    model = VBHMM(3, transition_prior=1e-4, emission_prior=1e-4, start_prior=1e-4).fit(rows)
    posterior = model.start_posterior_, model.transition_posterior_, model.emission_posterior_
    prior = [np.full_like(part, 1e-4) for part in posterior]
    assert_allclose(model.free_energy_, oracles.free_energy(rows, [1] * 3, prior, posterior))


@pytest.mark.slow
def test_convergence_is_reported_honestly_on_a_long_sequence(recwarn):
    data = STICKY.sample(1, 20_000, random_state=1)
    assert VBHMM(2, tol=0).fit(data).converged_
    assert not VBHMM(2, max_iter=1).fit(data).converged_
    assert not recwarn.list


def test_a_weight_of_two_is_the_sequence_twice():
    rows = list(DATA)[:20]
    weighted = VBHMM(2).fit(Sequences(rows, counts=[2] + [1] * 19))
    assert_allclose(weighted.free_energy_, VBHMM(2).fit(rows + rows[:1]).free_energy_, rtol=1e-12)


def test_a_forecast_is_the_distribution_of_the_next_symbols(model):
    joint = np.exp(model.log_prob([["c", "b", *rest] for rest in product("abc", repeat=2)]))
    joint = joint.reshape(3, 3) / joint.sum()
    assert_allclose(model.forecast("cb", horizon=2), [joint.sum(axis=1), joint.sum(axis=0)])
    assert_allclose(model.forecast([["a"], ["c", "b"]], 2).loc[1], model.forecast("cb", 2))


def test_lengths_two_and_three_together(model):
    rows = [["c", "c"], ["a", "b", "b"]]
    assert [path.tolist() for path in model.decode(rows)] == [
        model.decode(r)[0].tolist() for r in rows
    ]
    assert [len(path) for path in model.decode(rows)] == [2, 3]
    assert_allclose(model.log_prob(rows), [model.log_prob(row)[0] for row in rows])


def test_a_matrix_prior_is_honoured():
    cycle = HMM([0, 0, 1], [[0.7, 0, 0.3], [0.3, 0.7, 0], [0, 0.3, 0.7]], STICKY.emission)
    prior = np.where(cycle.transition > 0, 2.0, 0)
    data = cycle.sample(100, 30, random_state=0)
    model = VBHMM(3, transition_prior=prior, start_prior=[0, 0, 1]).fit(data)
    assert_array_equal(model.transition_posterior_ == 0, prior == 0)
    assert_allclose(model.transition_posterior_.sum(), prior.sum() + 100 * 29)
    assert_allclose(model.hmm_.emission, cycle.emission, atol=0.08)
    with pytest.raises(ValueError, match="not negative"):
        VBHMM(3, transition_prior=prior - 1).fit(data)


def test_a_sequence_that_the_fitted_model_forbids():
    model = VBHMM(2, emission_prior=np.eye(2), start="first", topology="left-to-right").fit("aabb")
    assert model.log_prob("aba")[0] == -np.inf
    with pytest.raises(ValueError, match=r"sequence 0.*position 2"):
        model.decode("aba")


@pytest.mark.parametrize("gap", [None, np.nan, pd.NA])
def test_a_gap_is_marginalised_and_keeps_its_step(model, gap):
    filled = np.exp(model.log_prob([["a", symbol, "b"] for symbol in "abc"])).sum()
    assert_allclose(np.exp(model.log_prob(["a", gap, "b"])), filled)
    assert len(model.decode(["a", gap, "b"])[0]) == 3


def test_more_than_memory_holds_is_refused_at_once():
    with pytest.raises(ValueError, match=r"would need about [\d.]+ GB; the limit is 4 GB"):
        VBHMM(60).fit(Sequences([0, 1], alphabet=range(50_000)))


def test_more_processes_give_the_same_fit():
    data = STICKY.sample(3000, 20, random_state=2)
    serial, parallel = (VBHMM(2, n_jobs=jobs).fit(data) for jobs in (1, 2))
    assert_array_equal(parallel.emission_posterior_, serial.emission_posterior_)


def test_intervals_of_huge_counts_against_the_gamma_limit():
    model = VBHMM(1, emission_prior=1).fit(Sequences([["a"], ["b"]], counts=[999, 1e9]))
    rare, common = model.credible_intervals().iloc[2:][["lower", "upper"]].to_numpy()
    expected = gamma(1000).ppf([0.025, 0.975]) / 1e9
    assert_allclose([rare, 1 - common[::-1]], [expected] * 2, rtol=1e-5)


@pytest.mark.parametrize("tol", ["0.1", None, [0.1], np.nan])
def test_a_tolerance_that_is_no_number(tol):
    with pytest.raises(ValueError, match="tol must be one number"):
        VBHMM(1, tol=tol).fit("ab")


def test_too_much_is_refused_before_any_work():
    with pytest.raises(ValueError, match="60,000,000 time steps"):
        VBHMM().fit(np.broadcast_to(0, 6 * 10**7))
    wide = HMM([1], [[1]], np.full((1, 50_000), 1 / 50_000))
    with pytest.raises(ValueError, match="the forecast would need about"):
        wide.forecast([[0]] * 50_000)


def test_a_forecast_after_a_long_sequence_starts_from_its_last_marginal():
    data = [*STICKY.sample(2, 3000, random_state=1), ["a"]]
    last = np.array([each[-1] for each in STICKY.marginals(data)])
    assert_allclose(STICKY.forecast(data)[:, 0], last @ STICKY.transition @ STICKY.emission)
