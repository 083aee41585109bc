"""Transition covariates, from a file to a page and on to other files."""

import io

import numpy as np
import pandas as pd
import pytest
from command_line import run
from numpy.testing import assert_allclose

from vbhmm import VBHMM, check, load, plots, read


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    rng, folder = np.random.default_rng(0), tmp_path_factory.mktemp("effects")
    table = pd.DataFrame({"id": np.repeat(list("abcd"), 80), "day": np.tile(np.arange(80), 4)})
    table["light"], table["=site"] = rng.integers(9, size=320), np.repeat([7, 3, 7, 3], 80)
    is_awake = rng.random(320) < 1 / (1 + np.exp(4 - table.light))
    table["act"] = np.where(is_awake, "walk", "rest")
    table = table.drop([5, 6])  # days that are not in the file
    table.to_csv(file := folder / "days.csv", index=False)
    given = "--symbol", "act", "--transition-covariates", "light,=site:categorical"
    assert run("fit", file, *given, "--quiet", "--out", folder / "out") == 0
    return file, folder / "out"


@pytest.mark.slow
def test_the_command_fits_what_the_library_does(fitted):
    file, out = fitted
    model = load(out)
    data = read(file, symbol="act", transition_covariates="light,=site:categorical")
    assert model.alphabet_ == ("rest", "walk") and model.n_states_ == 2
    assert_allclose(model.free_energy_, VBHMM().fit(data).free_energy_)
    effects = pd.read_csv(out / "effects.csv")
    assert_allclose(effects.upper, model.transition_effects().upper)
    assert not effects.term.str.startswith("=").any()
    page = (out / "summary.html").read_text()
    assert "clearly depend on &#39;light" in page and "is shown to depend on &#39;=site" in page
    assert "<td>0 → 1<td>0 → 0" in page and "<td>start in 1" in page
    assert (out / "figures" / "effects.pdf").exists()


@pytest.mark.slow
def test_a_saved_model_finds_its_covariates_in_a_file_and_in_its_own_paths(fitted, capsys):
    file, out = fitted
    data = read(file, symbol="act", transition_covariates="light,=site:categorical")
    for words in ([file, "--symbol", "act"], [file], [out / "paths.csv"]):
        assert run("score", out, *words) == 0
        found = pd.read_csv(io.StringIO(capsys.readouterr().out)).log_prob
        assert_allclose(found, load(out).log_prob(data))


@pytest.mark.slow
def test_a_later_fit_without_them_leaves_no_effects_behind(fitted, tmp_path):
    file, out = fitted
    assert run("summary", out, file, "--no-checks", "--quiet", "--out", tmp_path) == 0
    assert (tmp_path / "effects.csv").read_text() == (out / "effects.csv").read_text()
    assert run("fit", file, "--symbol", "act", "--no-checks", "--quiet", "--out", tmp_path) == 0
    assert not list(tmp_path.rglob("effects.*"))


@pytest.mark.slow
def test_commands_that_would_need_new_values_say_so(fitted, capsys):
    file, out = fitted
    assert run("forecast", out, file) and "'light' at the steps ahead" in capsys.readouterr().err
    assert run("sample", out) and "needs the covariate 'light'" in capsys.readouterr().err


@pytest.mark.slow
def test_a_plain_model_can_start_a_fit_with_them_and_is_checked_without(fitted, tmp_path):
    file, _ = fitted
    plain, rich = (read(file, symbol="act", transition_covariates=own) for own in (None, "light"))
    (model := VBHMM(2).fit(plain, states=plain)).save(saved := tmp_path / "plain.json")
    pd.testing.assert_frame_equal(check(model, rich).comparison, check(model, plain).comparison)
    given = "--symbol", "act", "--transition-covariates", "light", "--no-checks", "--quiet"
    assert run("fit", file, "--init", saved, *given, "--out", tmp_path / "out") == 0
    assert load(tmp_path / "out").free_energy_ < model.free_energy_ - 50


@pytest.mark.parametrize(
    ("footer", "covariate", "message"),
    [
        ("Total,3,5.5,9\n", "w", "line 4 looks like a total"),
        ("", "z", "csv: --transition-covariates: no column is named 'z'"),
    ],
)
def test_a_row_of_totals_and_a_missing_column_are_named(parse, footer, covariate, message):
    text = "id,day,x,w\nA,1,2.5,4\nA,2,3.0,5\n" + footer
    with pytest.raises(ValueError, match=message):
        parse("days.csv", text, channels="x", transition_covariates=covariate)


@pytest.mark.slow
def test_groups_clusters_known_states_and_updates_go_with_them(tmp_path, capsys):
    rng, n, length = np.random.default_rng(0), 60, 12
    age, is_walking = rng.integers(20, 60, n), rng.random((n, length)) < 0.5
    is_fast = rng.logistic(size=n) < (age - 40) / 3
    table = pd.DataFrame({"id": np.arange(n), "age": age, "arm": ["p", "q"] * (n // 2)})
    table = table.loc[table.index.repeat(length)].assign(
        speed=rng.normal(5 * is_walking + 12 * is_fast[:, None]).ravel().round(2),
        seen=np.where(
            rng.random(n * length) < 0.3, np.where(is_walking, "walk", "rest").ravel(), ""
        ),
    )
    table.to_csv(file := tmp_path / "data.csv", index=False)
    out, shared = tmp_path / "out", ["--known=seen", "--no-checks", "--quiet"]
    given = "--channels=speed", "--transition-covariates=age", "--group=arm", "--clusters=2"
    assert run("fit", file, *given, "--states=2", "--effort=0", *shared, "--out", out) == 0
    printed = capsys.readouterr().out
    assert "(walk, cluster 1)" in printed and "clusters clearly depend on 'age'" in printed
    assert "<td>age<td>all<td>start in walk" in (out / "summary.html").read_text()
    model = load(out)
    titles = [axes.get_title("left") for axes in plots.transition_effects(model).axes]
    assert "shares of the clusters, in group q" in titles
    assert run("cluster", out, file, "--known=seen") == 0
    assert capsys.readouterr().out == (out / "clusters.csv").read_text()
    assert run("fit", file, "--init", out, "--update", *shared, "--out", out) == 0
    assert load(out).free_energy_ > 1.8 * model.free_energy_
    means = load(out).emission_table()
    assert run("fit", file, "--init", out, "--fixed=emission", *shared, "--out", out) == 0
    pd.testing.assert_frame_equal(load(out).emission_table(), means)
