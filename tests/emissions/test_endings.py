"""A symbol that ends every sequence that has it gets a state that is never left."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import cross_val_score

from vbhmm import HMM, VBHMM, Sequences, check, load

MOVES = [[0.8, 0.12, 0.06, 0.02], [0.1, 0.6, 0.1, 0.2], [0, 0, 1, 0], [0, 0, 0, 1]]
EMITS = [[0.9, 0.1, 0, 0], [0.1, 0.9, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]
TRUTH = HMM([0.9, 0.1, 0, 0], MOVES, EMITS, ["well", "ill", "moved", "dead"])


def patients(n=400, seed=0):
    """Each is followed for up to eight visits."""
    rows = []
    for row in TRUTH.sample(n, 8, seed):
        ends = [place for place, visit in enumerate(row) if visit in ("moved", "dead")]
        rows.append(row[: min(ends, default=8) + 1])
    return rows


def chance_of_staying_dead(model, prefix=("well", "dead")):
    return model.forecast([list(prefix)], horizon=5)["dead"].to_numpy()


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"n_states": 3},
        {"max_states": 20},
        {"start": "first"},
        {"topology": "left-to-right"},
        {"topology": "forward", "n_states": 4},
        {"n_states": 3, "n_clusters": 2},
    ],
    ids=str,
)
def test_the_dead_stay_dead(arguments):
    model = VBHMM(**arguments, effort=0).fit(patients(150))
    assert_allclose(chance_of_staying_dead(model), 1, rtol=1e-5)


def test_each_ending_has_its_own_state_and_its_own_hazards():
    model = VBHMM().fit(patients())
    assert model.emission_table().idxmax(axis=1).tolist() == ["well", "ill", "moved", "dead"]
    assert_allclose(model.hmm_.transition, MOVES, atol=0.07)
    assert len(model.credible_intervals().query("parameter == 'transition' and state < 2")) == 8


def test_it_outlasts_saving_groups_and_a_descent_on_few_data(tmp_path):
    VBHMM(4, effort=0).fit(patients(), groups=["a", "b"] * 200).save(tmp_path / "model.json")
    earlier = load(tmp_path / "model.json")
    later = VBHMM().fit([["well", "ill"], ["ill", "dead"]], init=earlier)
    assert_allclose([chance_of_staying_dead(each) for each in (earlier, later)], 1, rtol=1e-5)


def test_with_known_states_and_with_channels():
    rows, rng = patients(150), np.random.default_rng(0)
    assert_allclose(chance_of_staying_dead(VBHMM().fit(rows, states=rows)), 1, rtol=1e-5)
    firsts = [["healthy" if row[0] == "well" else None, *[None] * (len(row) - 1)] for row in rows]
    assert_allclose(
        chance_of_staying_dead(VBHMM(4, effort=0).fit(rows, states=firsts)), 1, rtol=1e-5
    )
    pulse = [rng.normal(70, 5, len(row)) for row in rows]
    model = VBHMM(4, effort=0).fit(Sequences.from_channels({"pulse": pulse, "seen": rows}))
    ahead = model.forecast({"pulse": [[70.5, None]], "seen": [["well", "dead"]]}, horizon=3)
    assert_allclose(ahead["seen", "dead"], 1, rtol=1e-5)


@pytest.mark.parametrize(
    "rows",
    [
        [list("abab"), list("babc"), list("aabc"), list("abba")],  # it may be chance
        [*patients(100), ["well", "dead", "well", "moved", "ill"]],
    ],
)
def test_a_symbol_that_is_not_clearly_an_end_can_be_followed(rows):
    model = VBHMM(3, effort=0).fit(rows)
    assert (model.hmm_.transition > 0).all() and (model.hmm_.emission > 0).all()


@pytest.mark.slow
def test_one_sequence_with_the_ending_inside_leaves_every_fold_finite():
    rng = np.random.default_rng(0)
    rows = [[*rng.choice(list("ab"), 10), *"x" * (n % 2)] for n in range(60)] + [list("abxab")]
    assert np.isfinite(cross_val_score(VBHMM(2, effort=0), Sequences(rows))).all()


@pytest.mark.parametrize(
    "arguments", [{}, {"topology": "left-to-right", "start": "first"}, {"n_clusters": 2}], ids=str
)
def test_an_exception_is_possible_in_a_saved_model_which_can_learn_from_it(arguments, tmp_path):
    odd = [["well", "dead", "ill", "well"], ["dead", "moved"], ["moved", "dead", "dead", "ill"]]
    VBHMM(4, effort=0, **arguments).fit(patients(150)).save(tmp_path / "model.json")
    model = load(tmp_path / "model.json")
    before = model.log_prob(odd)
    assert np.isfinite(before).all() and (model.partial_fit(odd).log_prob(odd) > before + 5).all()


def test_the_room_for_exceptions_neither_slows_nor_skews_the_intervals(monkeypatch):
    model = VBHMM(4, effort=0).fit(patients())
    monkeypatch.delattr("vbhmm.inference.arithmetic.Logarithmic")
    both = model.credible_intervals().query("parameter == 'emission' and state == 1")
    assert_allclose(both.lower, 1 - both.upper[::-1], atol=1e-6)


@pytest.mark.parametrize(
    "arguments",
    [{}, {"n_clusters": 2}, {"structure": {"durations": 2}}, {"structure": {"trend": 1}}],
    ids=str,
)
def test_a_prior_below_that_of_an_exception_has_intervals(arguments):
    rows = patients(200) + [list("ababab")] * 80
    model = VBHMM(4, emission_prior=1e-7, effort=0, **arguments).fit(rows)
    intervals = model.credible_intervals()
    assert intervals.lower.between(0, intervals.upper).all()


def test_the_room_for_exceptions_adds_no_parameter():
    model = VBHMM(4, effort=0).fit(rows := patients(150))
    assert check(model, rows).criteria["parameters"] == 3 + 2 * 3 + 2 * 1
    assert len(model.credible_intervals().query("parameter == 'emission' and state < 2")) == 4
