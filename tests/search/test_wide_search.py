"""Large models, and priors that are chosen by free energy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from searching import search_of

from vbhmm import HMM, VBHMM, load, log_evidence
from vbhmm.cli import main
from vbhmm.emissions.emissions import Emissions
from vbhmm.inference.layout import Counts
from vbhmm.search import edits, merges, wide

AUTO = dict.fromkeys(("start_prior", "transition_prior", "emission_prior"), "auto")
UNIFORM = dict.fromkeys(AUTO, 1)
CYCLE = HMM(
    [1, 0, 0],
    [[0.2, 0.8, 0], [0, 0.3, 0.7], [0.9, 0, 0.1]],
    [[0.9, 0.1, 0, 0, 0], [0, 0.2, 0.8, 0, 0], [0, 0, 0.1, 0.5, 0.4]],
)


def ring(n_states):
    """Each state has a symbol of its own, emits the next one's at times, and may skip a state."""
    own = np.eye(n_states)
    moves = 0.7 * np.roll(own, 1, axis=1) + 0.3 * np.roll(own, 2, axis=1)
    return HMM(own[0], moves, 0.9 * own + 0.1 * np.roll(own, 1, axis=1))


@pytest.fixture(scope="module")
def sparse():
    data = CYCLE.sample(150, 12, random_state=0)
    return data, VBHMM(**AUTO).fit(data)


def test_auto_finds_a_sparse_truth_and_reports_the_priors_of_its_free_energy(sparse):
    data, model = sparse
    plain, given = VBHMM(**UNIFORM).fit(data), VBHMM(3, **model.priors_).fit(data)
    assert model.n_states_ == 3 and np.max(model.priors_["emission_prior"]) < 0.5
    assert 10 < plain.auto_gain_ <= plain.free_energy_ - model.free_energy_
    assert model.auto_gain_ < 0.01 and model.get_params()["emission_prior"] == "auto"
    assert_allclose(
        given.free_energy_ + model.posterior_.parameters.price, model.free_energy_, atol=0.1
    )
    assert model.free_energy_ == min(model.free_energy_by_size_.values())


def test_chosen_priors_are_saved(sparse, tmp_path):
    sparse[1].save(tmp_path / "model.json")
    loaded = load(tmp_path / "model.json")
    assert (loaded.priors_, loaded.get_params()) == (sparse[1].priors_, sparse[1].get_params())


@pytest.mark.parametrize(
    "arguments",
    [
        {"n_states": 3, "topology": "left-to-right"},
        {"n_states": 3, "transition_prior": CYCLE.transition > 0},
        {"n_states": 5, "start": "first"},
        {"max_states": 2},
    ],
)
@pytest.mark.filterwarnings("ignore:the free energy is lowest at the bound")
def test_auto_is_no_worse_than_1_whatever_the_structure(sparse, arguments):
    plain = VBHMM(**UNIFORM | arguments).fit(sparse[0])
    model = VBHMM(**UNIFORM | arguments | {"emission_prior": "auto"}).fit(sparse[0])
    assert model.n_states_ == plain.n_states_
    assert model.free_energy_ <= plain.free_energy_ + 0.1
    assert_allclose(model.priors_["transition_prior"], plain.priors_["transition_prior"])


@pytest.mark.slow
def test_a_large_truth_is_found_under_a_larger_bound():
    truth = ring(24)
    model = VBHMM(max_states=100, **AUTO).fit(truth.sample(300, 30, random_state=0))
    held_out = truth.sample(300, 30, random_state=1)
    assert model.n_states_ == 24
    assert (truth.log_prob(held_out) - model.log_prob(held_out)).mean() < 0.3


@pytest.mark.slow
@pytest.mark.parametrize("size", [14, 70])
def test_a_given_size_is_kept(size):
    model = VBHMM(size, transition_prior=0.1).fit(ring(16).sample(100, 20, random_state=0))
    assert (model.n_states_, model.n_active_states_) == (size, min(size, 16))


def test_an_interrupted_wide_search_keeps_its_model_with_its_priors():
    data, model = ring(8).sample(100, 20, random_state=0), VBHMM(max_states=100, **AUTO)

    def interrupt(size, free_energy):
        if size > 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        model.fit(data, progress=interrupt)
    assert model.n_states_ > 3 and not model.converged_
    observed = model.emission_posterior_ - model.priors_["emission_prior"]
    assert_allclose(observed.sum(), 2000, rtol=1e-3)


def test_twins_are_the_likeliest_merge_and_merges_at_once_are_merges_in_turn():
    rng = np.random.default_rng(0)
    counts = Counts(*(100 * rng.exponential(size=shape) for shape in (5, (5, 5), (5, 4))))
    twinned = edits.duplicate(counts, [1, 3])
    assert sorted(
        merges.likeliest(Emissions.of_symbols(range(twinned.layout.width)), twinned, 2)
    ) == [
        (1, 2),
        (4, 5),
    ]
    assert_allclose(edits.merge(twinned, np.array([1, 4]), np.array([2, 5])).flat(), counts.flat())
    assert merges.disjoint([(0, 1), (1, 2), (2, 3)]) == [(0, 1), (2, 3)]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda data: VBHMM(65, topology="left-to-right").fit(data), "need full transitions"),
        (lambda data: log_evidence(data, 2, transition_prior="auto"), "cannot choose priors"),
        (lambda data: VBHMM(2, transition_prior="best").fit(data), "transition_prior"),
    ],
)
def test_what_cannot_be_done_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call([[0, 1, 1], [1, 0]])


@pytest.mark.slow
def test_the_command_suggests_auto_and_then_names_the_priors(tmp_path, capsys):
    codes = ring(8).sample(100, 20, random_state=0).codes.reshape(100, 20)
    (tmp_path / "ring.txt").write_text("".join(" ".join(map(str, row)) + "\n" for row in codes))
    command = ["fit", str(tmp_path / "ring.txt"), "--states", "4", "--out", str(tmp_path / "out")]
    assert main([*command, "--priors", "1"]) == 0
    assert "--priors auto would lower" in capsys.readouterr().out
    assert main([*command, "--priors", "Auto", "--start-prior", "2"]) == 0
    assert "Priors chosen by free energy: transition 0." in capsys.readouterr().out
    assert load(tmp_path / "out").priors_["start_prior"] == 2


def test_many_states_with_few_moves_get_a_smaller_prior_for_each():
    data, states = ring(25).sample_paths(300, 30, random_state=0)
    model = VBHMM(25, structure="plain").fit(data, states=states)
    assert np.unique(model.priors_["transition_prior"]).tolist() == [0.5 / 25]


def test_a_fit_that_has_not_converged_loses_no_real_state_to_a_merge():
    truth = ring(16)
    data = truth.sample(300, 30, random_state=0)
    search = search_of(data, 1)
    parts = truth.start, truth.transition, truth.emission
    counts = Counts(*(0.8 * part + 0.2 / 16 for part in parts)).times(9000 / 16)
    objective = search.objective(16)
    rough = objective.as_fit(objective.pack(counts), objective.free_energy(counts))
    assert len(wide._reduce(search, rough, 16).counts.start) == 16
