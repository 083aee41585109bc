"""What is said of small states, impossible values, near ties and known states."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from vbhmm import HMM, VBHMM, Sequences, check
from vbhmm.diagnostics import remarks


def one(values, kind="gaussian"):
    return Sequences.from_channels({"x": values}, {"x": kind})


def words(model, data, **given):
    return " ".join(check(model.fit(data, **given), data, **given).remarks)


def levels(n_steps):
    return np.random.default_rng(0).normal(5 * (np.arange(n_steps) // 20 % 2))


def test_an_outliers_state_is_named_with_its_time():
    values = pd.Series(levels(80), pd.date_range("2020-01-01", periods=80))
    values["2020-02-03"] = 9999
    said = words(VBHMM(effort=0), one(values))
    assert "State 2 is an outlier's state" in said and "(at 2020-02-03)" in said
    assert "prior" not in said and "Fewer" not in said


def test_a_few_outliers_are_named_with_their_places():
    counts = np.random.default_rng(0).poisson(3, (2, 50))
    counts[0, 7], counts[1, 3], counts[1, 40] = 500, 510, 490
    said = words(VBHMM(effort=0), one(counts, "poisson"))
    assert "outlier's state: it holds only 3 steps" in said
    assert "position 7 of sequence 0, position 3 of sequence 1, position 40 of sequence 1" in said


@pytest.mark.slow
def test_a_rare_state_is_neither_empty_nor_an_outliers():
    values = np.random.default_rng(0).normal(size=10_000)
    values[500:508] += 20
    said = words(VBHMM(2, effort=0), one(values))
    assert "rare state 1 (about 8 of the steps)" in said
    assert "prior" not in said and "outlier" not in said


def test_an_empty_state_is_called_so():
    said = words(VBHMM(3, effort=0), one(levels(200)))
    assert "next to nothing to state 2" in said and "outlier" not in said


@pytest.mark.parametrize(
    ("draw", "where"),
    [
        (lambda rng: one(rng.exponential(size=300)), "are negative"),
        (lambda rng: one(-rng.exponential(size=300)), "are positive"),
        (lambda rng: one(rng.uniform(5, 6, 600)), "are above 5.99"),
        (lambda rng: one(rng.binomial(4, 0.7, 300), "poisson"), "are above 4,"),
    ],
)
def test_simulated_values_beyond_the_range_of_the_data_are_a_misfit(draw, where):
    said = words(VBHMM(1), draw(np.random.default_rng(0)))
    assert where in said and "no clear misfit" not in said


@pytest.mark.parametrize("digits", [0, 1, 9])
def test_a_right_model_keeps_to_the_range_even_of_rounded_values(digits):
    values = np.random.default_rng(0).normal(20, 0.5, 3000).round(digits)
    assert "no clear misfit" in words(VBHMM(1), one(values))


def test_a_near_tie_of_sizes_is_said_if_the_size_was_chosen_by_a_finished_search():
    noise, step = np.random.default_rng(0).normal(size=100), np.arange(100) >= 50
    fits = [VBHMM(effort=0).fit(one(noise + shift * step)) for shift in (0, 0.6, 0.8, 1)]
    is_near = [abs(m.free_energy_by_size_[2] - m.free_energy_by_size_[1]) < 3 for m in fits]
    is_said = ["near tie" in " ".join(remarks.on_search(model.posterior_)) for model in fits]
    assert is_said == is_near and any(is_said) and not all(is_said)
    tied = fits[is_said.index(True)].posterior_
    tied = replace(tied, search=tied.search._replace(converged=False))
    assert list(remarks.on_search(tied)) == ["The fit has not converged."]
    assert not list(remarks.on_search(VBHMM(2, effort=0).fit(one(noise)).posterior_))


def test_a_near_tie_of_clusters_is_said():
    model = VBHMM(1, n_clusters="auto", effort=0).fit([list("aaab" * 5), list("cccb" * 5)] * 10)
    for above, is_near in ((1.5, True), (9, False)):
        by_clusters, own = {2: model.free_energy_, 3: model.free_energy_ + above}, model.posterior_
        tied = replace(own, search=own.search._replace(free_energy_by_clusters=by_clusters))
        assert ("clusters is a near tie" in " ".join(remarks.on_search(tied))) == is_near


def test_known_states_go_by_their_labels_and_stay_out_of_the_free_energies():
    rng = np.random.default_rng(0)
    data = HMM([1], [[1]], [[0.5, 0.5]]).sample(30, 20, 0)
    states = np.array(["dry", "wet"])[rng.integers(2, size=(30, 20))].astype(object)
    states[3, 4] = "snow"
    model = VBHMM(3).fit(data, states=states)
    found = check(model, data, states=states)
    said = " ".join(found.remarks)
    assert "rare state 'snow'" in said and "descent" not in said and "init" not in said
    labels = 600 * np.log(2)
    assert model.free_energy_ - found.comparison.free_energy["this HMM"] > 0.95 * labels


@pytest.mark.parametrize("has_channels", [False, True])
def test_simulated_sequences_do_not_go_on_after_death(has_channels):
    moves = [[0.8, 0.15, 0.05], [0.1, 0.7, 0.2], [0, 0, 1]]
    paths = HMM([0.7, 0.3, 0], moves, np.eye(3)).sample_paths(300, 10, 0)[1].tolist()
    rows = [row[: row.index(2) + 1] if 2 in row else row for row in paths]
    data = rows
    if has_channels:
        channels = {"n": [[1] * len(row) for row in rows], "x": rows}
        data = Sequences.from_channels(channels, {"n": "categorical", "x": "categorical"})
    found = check(VBHMM(3, effort=0).fit(data), data)
    assert not found.simulation.is_off.any()
    deaths = found.simulation.query("statistic == 'run' and symbol == 2")
    assert deaths[["lowest", "highest"]].values.tolist() == [[sum(2 in row for row in rows)] * 2]


@pytest.mark.slow
@pytest.mark.parametrize("n_outliers", [5, 6, 20])
def test_outliers_are_named_however_many_come_alone(n_outliers):
    values = levels(600)
    values[7::29][:n_outliers] += 999
    said = words(VBHMM(3, effort=0), one(values))
    assert f"outlier's state: it holds only {n_outliers} steps" in said


def test_a_size_that_only_adds_an_inactive_state_is_no_tie():
    flow = pd.read_csv(Path(__file__).parents[2] / "docs/examples/river.csv")["flow"].to_numpy()
    model = VBHMM().fit(flow)
    assert model.n_states_ == 3 and model.free_energy_by_size_[4] < model.free_energy_ + 3
    assert not list(remarks.on_search(model.posterior_))
