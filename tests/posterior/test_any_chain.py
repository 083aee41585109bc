"""Predictions agree with each other and with closed forms, for sub-states and for side data."""

from itertools import product

import numpy as np
import pytest
from command_line import run
from numpy.testing import assert_allclose
from plain import Plain

from vbhmm import VBHMM, check
from vbhmm.dynamics.entries import NEVER, Entries
from vbhmm.dynamics.form import STRUCTURES
from vbhmm.dynamics.rows import Rows
from vbhmm.posterior.sub_states import between_states

N, LENGTH = 60, 25
GROUPS = ["calm", "restless"] * (N // 2)
LIGHT = np.random.default_rng(1).integers(2, size=(N, LENGTH))


def settling(prior):
    """A state's first step has moves of its own."""
    first, later = (prior.transition._replace(name=n) for n in ("first_move", "later_move"))
    entries, (start, first, later) = Entries.of(prior.start, first, later)
    size = len(start)
    table = np.full((1 + 2 * size, 2 * size), NEVER)
    table[0, ::2], table[1::2, ::2], table[2::2, ::2] = start, first, later
    for row in range(2 * size):
        table[1 + row, row // 2 * 2 + 1], table[1 + row, row // 2 * 2] = (
            table[1 + row, row // 2 * 2],
            NEVER,
        )
    return Rows(entries, table[None], np.repeat(np.arange(size), 2))


@pytest.fixture(scope="module", autouse=True)
def registered():
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(STRUCTURES, "first-step", settling)
        yield


def drawn():
    rng, states = np.random.default_rng(0), np.zeros((N, LENGTH), int)
    states[:, 0], is_new = rng.integers(2, size=N), np.ones(N, bool)
    for step in range(1, LENGTH):
        leaving = np.where(is_new, 0.02, 0.15 + 0.35 * (np.arange(N) % 2) + 0.3 * LIGHT[:, step])
        is_new = rng.random(N) < leaving
        states[:, step] = states[:, step - 1] ^ is_new
    return states, np.where(rng.random(states.shape) < 0.05, 2, states)


STATES, SYMBOLS = drawn()


def side_data(names, rows=slice(None), steps=slice(None)):
    found = {"groups": GROUPS[rows], "transition_covariates": {"light": LIGHT[rows, steps]}}
    return {name: found[name] for name in names}


@pytest.fixture(scope="module")
def alone():
    return VBHMM(2, structure="first-step", effort=0).fit(SYMBOLS)


@pytest.fixture(scope="module", params=[["groups"], ["groups", "transition_covariates"]], ids=len)
def fitted(request):
    model = VBHMM(2, structure="first-step", effort=0).fit(SYMBOLS, **side_data(request.param))
    assert model.differing_rows_
    return model, request.param


def tables_of(model):
    means = model.credible_intervals(method="vb").groupby("parameter")["mean"]
    names = "start", "first_move", "later_move"
    start, first, later = (means.get_group(name).to_numpy() for name in names)
    return start, first.reshape(2, 2), later.reshape(2, 2)


def test_scores_paths_and_probabilities_are_those_of_enumeration(alone):
    (start, first, later), emission = tables_of(alone), alone.hmm_.emission
    data, paths = [0, 2, 1, 2, 2, 0, 0], np.array(list(product(range(2), repeat=7)))
    is_new = np.diff(paths, prepend=-1)[:, :-1] != 0
    moves = np.where(is_new, *(each[paths[:, :-1], paths[:, 1:]] for each in (first, later)))
    joint = start[paths[:, 0]] * moves.prod(axis=1) * emission[paths, data].prod(axis=1)
    assert_allclose(alone.log_prob([data]), np.log(joint.sum()))
    assert alone.decode([data])[0].tolist() == paths[joint.argmax()].tolist()
    joint *= paths[:, 3] == 0
    found = alone.state_probabilities([data], states=[[None] * 3 + [0] + [None] * 3])
    assert_allclose(found[1], joint @ paths / joint.sum(), atol=1e-12)


def test_stays_and_shares_have_a_closed_form_and_samples_have_them(alone):
    _, first, later = tables_of(alone)
    stays = 1 + first.diagonal() / (1 - later.diagonal())
    assert_allclose(alone.mean_stays(), stays)
    assert_allclose(alone.stationary_distribution(), stays / stays.sum())
    data, states = alone.posterior_.predictor.sample(200, 200, 0)
    runs = np.diff(np.flatnonzero(np.diff(states.astype(int))))
    assert_allclose(runs.mean(), stays.mean(), rtol=0.03)
    assert (runs == 1).mean() < 0.05  # a plain chain with these stays has over 0.25
    assert_allclose(
        np.bincount(data.codes[states == 1]) / states.sum(), alone.hmm_.emission[1], atol=0.01
    )


def test_a_stay_that_is_never_repeated_counts_all_its_stages():
    table = np.array([[1, 0, 0], [0.5, 0.5, 0], [0, 0.75, 0.25], [0, 0, 1]])
    found = between_states(table, np.array([0, 0, 1]))
    assert_allclose(found, [[1, 0], [5 / 6, 1 / 6], [0, 1]])


def test_a_forecast_is_a_ratio_of_scores(fitted):
    (model, names), rows = fitted, slice(2)
    given = side_data(names, rows, slice(7))
    found = model.forecast(SYMBOLS[rows, :5], 2, **given).to_numpy().reshape(2, 2, 3)
    prefixes = SYMBOLS[rows, :5].tolist()
    before = model.log_prob([[*each, None, None] for each in prefixes], **given)
    for symbol in range(3):
        after = model.log_prob([[*each, None, symbol] for each in prefixes], **given)
        assert_allclose(found[:, 1, symbol], np.exp(after - before))
    next_ones = model.predict_next(SYMBOLS[rows, :7], **given).to_numpy().reshape(2, 7, 3)
    assert_allclose(found[:, 0], next_ones[:, 5])


def test_a_filter_keeps_each_group_and_each_sub_state_between_pieces(fitted):
    (model, names), rows = fitted, slice(4)
    running = model.filter(groups=GROUPS[rows])
    for steps in slice(3), slice(3, 5), slice(5, None):
        found = running.update(SYMBOLS[rows, steps], **side_data(names[1:], rows, steps))
    whole = model.state_probabilities(SYMBOLS[rows], filtered=True, **side_data(names, rows))
    assert_allclose(found, whole.loc[found.index], atol=1e-12)
    assert_allclose(running.log_prob, model.log_prob(SYMBOLS[rows], **side_data(names, rows)))


def test_each_group_has_its_stays_in_tables_and_in_samples(fitted):
    model, names = fitted
    given = {name: {"light": 1} for name in names[1:]}
    stays = {group: model.mean_stays(group, **given).mean() for group in model.groups_}
    assert stays["calm"] > 1.2 * stays["restless"]
    for group, stay in stays.items():
        sample = model.sample(50, 400, 0, group=group, **given)
        path = np.concatenate(model.decode(sample))
        assert_allclose(len(path) / np.count_nonzero(np.diff(path)), stay, rtol=0.04)


@pytest.mark.slow
def test_the_checks_see_the_stays_that_a_plain_chain_misses(fitted):
    model, names = fitted
    given = side_data(names)
    found = check(model, SYMBOLS, **given)
    assert not found.simulation.is_off.any()
    assert found.order_and_shape.is_clear["order"]
    plain = check(Plain(2, effort=0).fit(SYMBOLS, **given), SYMBOLS, **given)
    assert plain.simulation.query("statistic == 'run'").is_off.any()


def test_a_forecast_of_lags_follows_the_sub_states():
    values = 3 * STATES + np.random.default_rng(2).normal(0, 0.5, STATES.shape).round(2)
    model = VBHMM(2, structure="first-step", lags=1, effort=0).fit(values.ravel(), [LENGTH] * N)
    expected = model.predict_next([[0.1, 0.2, 3.1, 0.0]]).iloc[-1]
    assert_allclose(model.forecast([[0.1, 0.2, 3.1]]).iloc[0], expected)
    assert expected["x", "mean"] > 2.7  # a state that was just entered lasts
    assert abs(model.residuals(values.ravel(), [LENGTH] * N)["x"].std() - 1) < 0.05


def test_the_page_names_the_rows_of_such_a_chain(alone, tmp_path):
    alone.save(tmp_path / "model.json")
    np.savetxt(data := tmp_path / "data.txt", SYMBOLS, "%d")
    assert run("summary", tmp_path, data, "--no-checks", "--quiet", "--out", tmp_path / "out") == 0
    page = (tmp_path / "out" / "summary.html").read_text()
    assert "<td>later move: 0 → 1" in page and "plain Markov chain" not in page
    assert f"<td>{alone.mean_stays()[1]:.1f}" in page
