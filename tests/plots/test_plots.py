"""What the figures show."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.patches import Circle, FancyArrowPatch
from numpy.testing import assert_allclose
from scipy.spatial.distance import pdist

from vbhmm import HMM, VBHMM, check, plots
from vbhmm.display.style import as_bytes
from vbhmm.plots.colour_rows import aggregated
from vbhmm.plots.graph import supported_moves

RUNS = [list("aaaabbbb")] * 50


@pytest.fixture(scope="module")
def model():
    return VBHMM(2, effort=0).fit(RUNS)


def texts(figure):
    return {each.get_text() for each in figure.findobj(lambda each: hasattr(each, "get_text"))}


@pytest.mark.parametrize("n_rows", [1, 240])
def test_a_cycle_keeps_its_shares_in_a_path_plot(n_rows):
    image = aggregated([np.tile([0, 1, 2], 4000)] * n_rows, 3)
    assert_allclose(np.bincount(image.astype(int).ravel()) / image.size, 1 / 3, atol=0.005)


def test_short_paths_are_drawn_step_by_step_with_gaps_left_blank():
    image = aggregated([np.array([0, 2, 1]), np.array([1])], 2)
    assert_allclose(image[[0, -1]], [[0, np.nan, 1], [1, np.nan, np.nan]])


def test_only_moves_that_the_data_make_are_drawn(model):
    figure, last = plots.transition_graph(model), model.hmm_.emission[:, 1].argmax()
    (arrow,), circles = figure.axes[0].findobj(FancyArrowPatch), figure.axes[0].findobj(Circle)
    (ring,) = [circle for circle in circles if not circle.get_fill()]
    assert arrow.patchB is ring and "never left" in texts(figure)
    assert_allclose(ring.center, [circle for circle in circles if circle.get_fill()][last].center)


def test_a_rare_move_is_drawn_if_it_is_the_only_way():
    data, copies = (
        list("ab" * 100 + "cd" * 50 + "ab" * 50),
        HMM(np.full(4, 0.25), np.full((4, 4), 0.25), np.eye(4), "abcd"),
    )
    is_drawn, is_final = supported_moves(
        VBHMM(emission_prior=1e-3).fit(data, init=copies).posterior_
    )
    assert np.argwhere(is_drawn).tolist() == [[0, 1], [1, 0], [1, 2], [2, 3], [3, 0], [3, 2]]
    assert not is_final.any()


def test_thirty_states_do_not_overlap():
    rng = np.random.default_rng(0)
    truth = HMM(np.full(30, 1 / 30), rng.dirichlet(np.full(30, 0.1), 30), np.eye(30))
    data = truth.sample(50, 40, rng)
    axes = plots.transition_graph(VBHMM().fit(data, init=truth)).axes[0]
    circles = [circle for circle in axes.findobj(Circle) if circle.get_fill()]
    assert pdist([circle.center for circle in circles]).min() > 2.5 * circles[0].radius
    assert len(axes.findobj(FancyArrowPatch)) <= 4 * 30


def test_shares_over_time_are_those_of_each_group(model):
    data, groups = [list("aab"), list("abb"), list("bbb")] * 20, ["x", "x", "y"] * 20
    figure = plots.over_time(model, data, by="group", groups=groups)
    assert [axes.get_title() for axes in figure.axes[:2]] == ["x (67%)", "y (33%)"]
    of_b = figure.axes[0].collections[0].get_paths()[0]
    inside = of_b.contains_points([(0, 0.1), (1, 0.45), (1, 0.55), (2, 0.9)])
    assert inside.tolist() == [False, True, False, True]


@pytest.mark.slow
def test_names_and_times_reach_every_figure_as_plain_text(model):
    data = pd.DataFrame(RUNS, columns=[f"{year} $x^$" for year in range(1990, 1998)])
    states, symbols = {"state_names": [r"$\frac{$", "_b"]}, {"symbol_names": {"a": "$^$"}}
    for figure, wanted in [
        (plots.observed_and_decoded(model, data, **states, **symbols), {"_b", "$^$", "1990 $x^$"}),
        (plots.over_time(model, data, **states, **symbols), {"_b", "$^$", "1990 $x^$"}),
        (plots.emission_heatmap(model, **states, **symbols), {"_b", "$^$"}),
        (plots.start_probabilities(model, **states), {"_b"}),
        (plots.transition_graph(model, **states), {r"$\frac{$"}),
        (plots.simulation_check(check(model, data), **symbols), {"$^$", "1990 $x^$"}),
    ]:
        assert as_bytes(figure, "pdf").startswith(b"%PDF") and wanted <= texts(figure)


@pytest.mark.parametrize(
    ("levels", "wanted"),
    [
        ([768.2, 845.1, 940.3, 1101.5, 1250.5], "(940, 1100]"),
        ([-0.5741, -0.1212, 0.2223, 0.6964, 1.5], "(-0.574, -0.121]"),
    ],
)
def test_ranges_of_numbers_are_named_in_full(levels, wanted):
    series = pd.Series(np.random.default_rng(0).permutation(np.repeat(levels, 20)))
    model = VBHMM(1, effort=0).fit(series)
    shown = " ".join(texts(plots.simulation_check(check(model, series))))
    assert wanted in shown and "…" not in shown and "e+" not in shown


def test_a_files_times_come_with_its_data(parse):
    assert parse("x.csv", "id,Jul.93,Aug.93\np,a,b\nq,b,a\n").times == ["Jul.93", "Aug.93"]
    long = "id,time,symbol\np,1991,a\np,1990,b\nq,1990,a\n"
    assert parse("x.csv", long).times == ["1990", "1991"]
    assert parse("x.csv", long.replace("q,1990", "q,1991")).times is None


def test_the_state_of_a_symbol_that_ends_its_sequences_is_never_left():
    lives = [list("a" * length + "x" * (length % 2)) for length in range(3, 43)]
    model = VBHMM(2, effort=0).fit(lives)
    assert list(supported_moves(model.posterior_)[1]) == list(model.emission_table()["x"] > 0.5)
