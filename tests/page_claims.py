"""What each page of the manual says that its examples give.

A function is named after its page, and runs in the folder that the examples wrote to. It gets the
names that their Python defined, and all that they printed.
"""

import re
from pathlib import Path

import numpy as np
import pandas as pd
from pytest import approx

from vbhmm import __version__, load


def _numbers(printed):
    return [float(each) for each in re.findall(r"-?\d+\.\d+", printed)]


def _means(model, *channel):
    return model.emission_table(*channel).iloc[:, 0].tolist()


def readme(page, printed):
    assert load("river").n_states_ == 3 and Path("river.png").stat().st_size > 10_000
    assert page.model.n_states_ == 2 and set(page.model.structure_) == {"subjects", "cycle"}


def channels(page, printed):
    assert sorted(_means(page.model, "errors")) == approx([1, 3], abs=0.4)
    (mean, sd), (last,) = _numbers(printed)[-2:], re.findall(r"^\d", printed, re.M)[-1:]
    assert last == "0" and (mean, sd) == approx((20, 0.4), abs=0.03)


def checking(page, printed):
    one, two = _numbers(printed)[-2:]
    assert two > one + 3 and "gains from the order" in printed


def commands(page, printed):
    assert pd.read_csv("drawn.csv").water.tolist() == pd.read_csv("coming.csv").water.tolist()


def correlations(page, printed):
    model = page.model
    assert (model.n_states_, model.covariance_, model.ranks_) == (2, "low-rank", (2, 2))


def covariates(page, printed):
    modes = {"wind": "shared", "warmth": "own", "hours": "exposure"}
    assert page.model.structure_ == {"covariates": modes}
    assert page.model.structure_table()["mean"].tolist() == approx([-0.1, 0, 0.15], abs=0.02)


def data(page, printed):
    assert list(page.returns.channels.values()) == ["gaussian"] and not page.letters.channels
    times = page.model.state_probabilities(page.level).index.get_level_values("time")
    assert list(times) == [2001, 2002, 2003, 2004, 2005]


def exact_bayes(page, printed):
    one, two = (float(line.split()[1]) for line in printed.splitlines()[1:3])
    assert two > one and 1 <= page.result.value < 3  # half of 2 parameters, and half of all 6


def files(page, printed):
    assert set(pd.read_csv("decoded.csv").state) == {0, 1, 2}
    assert "flood" in Path("river/summary.html").read_text(encoding="utf-8")
    assert load("letters").n_states_ == 2 and load("careers").n_states_ > 1
    assert load("results/mine/datasets/careers").n_states_ <= 5


def groups(page, printed):
    assert page.model.differing_rows_ and load("regions").differing_rows_
    clusters = page.mixture.cluster_probabilities(page.songs)
    assert sorted(clusters.sum()) == approx([20, 30], abs=0.01)


def install(page, printed):
    assert __version__ in printed


def known_states(page, printed):
    assert set(page.weather.state_labels_) == {"wet", "dry"}
    assert not np.tril(page.stages.transition_table(), -1).any()
    assert page.later.n_states_ == 2 and _means(page.coins)[0] == 0.5
    (calm, _), (_, sd) = page.sensor.emission_table("signal").to_numpy()
    assert (calm, sd, _means(page.centred, "y")[0]) == approx((0, 0.8, 0), abs=1e-6)


def law(page, printed):
    assert _numbers(printed) == approx([8 - 3 * 0.4])


def library(page, printed):
    of_the_chain, of_the_hmm = _numbers(printed)
    assert of_the_chain == approx(of_the_hmm)


def migrating(page, printed):
    assert (page.states == np.arange(300) // 30 % 2).mean() > 0.98
    assert _means(page.pipeline[-1]) == approx([-0.9, 0.9], abs=0.1)


def prediction(page, printed):
    later = page.theory.free_energy(page.truth, n=10**8, length=5, n_states=3, transition_prior=1)
    assert later - _numbers(printed)[0] == approx(5 * np.log(100), abs=0.1)  # Theorem 1's slope


def priors(page, printed):
    rows = np.reshape(_numbers(printed), (2, 3))
    assert rows[0, 1] == rows[1, 2] == 0 and rows.sum(axis=1) == approx(1, abs=1e-3)


def regression(page, printed):
    table = page.model.emission_table().sort_values("lag 1")
    assert table[["lag 1", "effect of dose"]].to_numpy() == approx(
        np.array([[0, 2], [0.8, 0]]), abs=0.15
    )


def structures(page, printed):
    assert page.model.n_states_ == 2
    assert page.model.structure_ == page.given.structure_ == {"subjects": "levels", "cycle": 24}
    assert _numbers(printed)[-1] > 100


def tables(page, printed):
    assert printed.count("4 sequences, 800 steps, channels 'step', 'angle'") == 2


def transitions(page, printed):
    near, far = (page.model.mean_stays(transition_covariates={"water": at}) for at in (0.5, 2))
    assert near.iloc[0] < far.iloc[0] and near.iloc[1] > far.iloc[1]


def tutorial_analysis(page, printed):
    first, second, third = map(load, ("first", "second", "third"))
    assert first.n_states_ == second.n_states_ == third.n_states_ == 2
    assert list(first.structure_) == ["shapes"] and not second.structure_
    assert first.free_energy_ - second.free_energy_ == approx(120, abs=5)
    assert second.free_energy_ - third.free_energy_ == approx(18, abs=1)
    text = Path("docs/tutorial-analysis.md").read_text(encoding="utf-8")
    quoted = "".join(re.findall(r"```text\n(.*?)```", text, re.S))
    assert quoted.count("\n") == 3 and "plain HMM that was tried is 378" in printed
    assert all(line.removesuffix(" ...") in printed for line in quoted.splitlines())
    assert "(travelling)  step: mean 3" in printed and "clearly depend on 'water'" in printed
    effects = third.transition_effects().query("covariate == 'water'")[1:].round(1)
    assert effects[["mean", "lower", "upper"]].values.tolist() == [
        [-1.2, -1.7, -0.6],
        [1.4, 0.8, 2],
    ]
    at = (
        page.model.stationary_distribution(transition_covariates={"water": d}) for d in (0.5, 2.5)
    )
    assert [shares[0] for shares in at] == approx([1 / 11, 0.9], abs=0.02)


def tutorial_replication(page, printed):
    assert "measured: 4.0\nTheorem 1: 4.0" in printed and "verified" in printed
    small, sweep = page.claims.loc["limits.shared_symbols.printed"], page.slopes
    assert (round(float(small.measured.split()[0]), 1), small.verdict) == (4.8, "differs")
    assert list(sweep.predicted) == [3.2, 4, 5, 6] and set(sweep.verdict_predicted) == {"agrees"}


def updating(page, printed):
    assert sorted(page.model.emission_table()["sd"]) == approx([0.5, 2], rel=0.1)
    volatile = page.model.emission_table()["sd"].argmax()
    assert np.ravel(page.running.update([3.1]))[volatile] > 0.99


def visits(page, printed):
    model = page.model
    assert model.n_states_ == 3 and model.mean_stays().iloc[-1] == float("inf")
    assert model.rate_table().iloc[1, [0, 2]].tolist() == approx([2e-3, 1e-3], rel=0.2)
    falling_ill = model.group_differences().dropna(subset="hazard_ratio").iloc[0]
    assert falling_ill.hazard_ratio_lower < 1 / 3 < falling_ill.hazard_ratio_upper < 0.6
