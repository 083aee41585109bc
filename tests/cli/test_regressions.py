"""Lags, covariates and a full covariance, from a file to a page and on to other files."""

import io

import numpy as np
import pandas as pd
import pytest
from command_line import run
from numpy.testing import assert_allclose

from vbhmm import VBHMM, load, read


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    rng, folder = np.random.default_rng(0), tmp_path_factory.mktemp("regression")
    table = pd.DataFrame({"id": np.repeat(list("abc"), 80), "day": np.tile(np.arange(80), 3)})
    table["dose"], table["site"] = rng.integers(4, size=240), np.repeat([7, 3, 7], 80)
    table["x"] = rng.normal(table.day // 20 % 2 * 6 + table.dose + (table.site == 7))
    table["y"] = table.x + rng.normal(0, 0.3, 240)
    table.to_csv(file := folder / "trial.csv", index=False)
    given = "--channels", "x,y", "--emission-covariates", "dose,site:categorical", "--lags", 1
    assert run("fit", file, *given, "--states", 2, "--quiet", "--out", folder / "out") == 0
    return table, file, folder / "out"


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:the searches disagree")
def test_the_command_fits_what_the_library_does(fitted):
    table, file, out = fitted
    model = load(out)
    assert model.covariance_ == "full" and "effect of site = 7" in model.emission_table("x")
    covariates = table[["dose", "site"]].astype({"site": "category"})
    own = VBHMM(2, lags=1).fit(table[["x", "y"]], [80] * 3, emission_covariates=covariates)
    assert_allclose(model.free_energy_, own.free_energy_, atol=0.01)
    data = read(file, channels="x,y", emission_covariates="dose,site:categorical")
    assert_allclose(model.score(data), own.score(table, [80] * 3), atol=0.1)
    page = (out / "summary.html").read_text()
    assert all(each in page for each in ("correlation with y", "mean stay", "2 covariates"))
    figures = {each.stem for each in (out / "figures").iterdir()}
    assert figures > {"sequences", "densities", "residuals"} and "forecast" not in figures


@pytest.mark.slow
def test_a_saved_model_finds_its_covariates_in_a_file_and_in_its_own_paths(fitted, capsys):
    table, file, out = fitted
    for each in (file, out / "paths.csv"):
        assert run("score", out, each) == 0
        found = pd.read_csv(io.StringIO(capsys.readouterr().out)).log_prob
        assert_allclose(found, load(out).log_prob(table, [80] * 3))
    assert run("predict", out, file) == 0
    found = pd.read_csv(io.StringIO(capsys.readouterr().out)).value
    assert_allclose(found, load(out).predict_next(table, [80] * 3).to_numpy().ravel())


@pytest.mark.slow
def test_fixed_emissions_keep_their_correlations(fitted, tmp_path):
    _, file, out = fitted
    assert (
        run("fit", file, "--init", out, "--fixed", "emission", "--no-checks", "--out", tmp_path)
        == 0
    )
    assert_allclose(load(tmp_path).correlation_table(), load(out).correlation_table())


@pytest.mark.slow
def test_what_the_commands_lack_is_named(fitted, tmp_path, capsys):
    table, file, out = fitted
    table.drop(columns="dose").to_csv(without := tmp_path / "without.csv", index=False)
    mistyped = table.assign(dose=table.dose.astype(str).where(table.index != 5, "1o"))
    mistyped.to_csv(typo := tmp_path / "typo.csv", index=False)
    for cause, *words in (
        (
            "'1o' is not",
            "fit",
            typo,
            "--channels",
            "x",
            "--emission-covariates",
            "dose",
            "--out",
            tmp_path,
        ),
        ("steps ahead", "forecast", out, file),
        ("covariate 'dose'", "sample", out),
        ("'dose'", "score", out, without),
        ("needs --channels", "fit", file, "--emission-covariates", "dose", "--out", tmp_path),
        (
            "both a channel",
            "fit",
            file,
            "--channels",
            "x",
            "--emission-covariates",
            "x",
            "--out",
            tmp_path,
        ),
    ):
        assert run(*words) == 2 and cause in capsys.readouterr().err


@pytest.mark.slow
def test_an_update_adds_a_file_to_what_the_model_has_learned(fitted, tmp_path, capsys):
    table, file, out = fitted
    assert run("fit", file, "--init", out, "--update", "--out", tmp_path) == 0
    expected = load(out).partial_fit(table, [80] * 3)
    assert_allclose(load(tmp_path).emission_posterior_, expected.emission_posterior_)
    assert pd.read_csv(tmp_path / "intervals.csv").corrected.all()
    for cause, *words in (("needs --init",), ("takes no --states", "--init", out, "--states", 3)):
        assert run("fit", file, "--update", *words, "--out", tmp_path) == 2
        assert cause in capsys.readouterr().err
