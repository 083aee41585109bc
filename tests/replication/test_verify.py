import shutil
from functools import cache

import pandas as pd
import pytest

from vbhmm.cli import main
from vbhmm.replication.artifact import verify as verify_module
from vbhmm.replication.artifact.manifest import read_manifest
from vbhmm.replication.artifact.provenance import file_hash, locate
from vbhmm.replication.claims import judged
from vbhmm.replication.report import typesetting
from vbhmm.replication.report.tutor import answer
from vbhmm.replication.resources import PROJECT
from vbhmm.replication.stored.npz import load_arrays, save_arrays
from vbhmm.replication.stored.tables import Run

CELL = "cells/two-3_T5_K3_phi0.1_xi1.0_sampled.npz"


def remembered(rows):
    return cache(lambda *arguments, **named: list(rows(*arguments, **named)))


# These depend on the seed alone, so all the checks below can share one computation of each.
SLOW = ("equivalence_rows", "crossing_rows", "descent_rows", "singular_rows", "posterior_rows")
ONCE = {name: remembered(getattr(verify_module, name)) for name in SLOW}


@pytest.fixture
def run(smoke, tmp_path, monkeypatch):
    for name, rows in ONCE.items():
        monkeypatch.setattr(verify_module, name, rows)
    return shutil.copytree(smoke.run, tmp_path / "run")


def failures(run, capsys, *options):
    status = main(["verify", str(run), *options])
    lines = [line for line in capsys.readouterr().out.splitlines() if line.startswith("FAILED")]
    assert status == bool(lines)
    return "\n".join(lines)


def forge(run, name, edit):
    """Edit an artifact, and put its new hash wherever the old one stood."""
    old = file_hash(run / name)
    edit(run / name)
    replace_hash(run, old, file_hash(run / name))


def replace_hash(run, old, new):
    for path in [run / "manifest.json", *(run / "provenance").glob("*.json")]:
        if old in path.read_text():
            before = file_hash(path)
            path.write_text(path.read_text().replace(old, new))
            replace_hash(run, before, file_hash(path))


def set_value(column, change):
    def edit(path):
        table = pd.read_csv(path, dtype=str, keep_default_na=False)
        table.loc[0, column] = change(table.loc[0, column])
        table.to_csv(path, index=False)

    return edit


def nudge(text):
    return str(float(text) + 0.001)


def test_an_untouched_run_passes_and_matches_the_reference(run, capsys):
    assert main(["verify", str(run)]) == 0
    output = capsys.readouterr().out
    assert output.count(": matches") == 3
    claims = Run(run)["claims"].query("source != 'a control'")
    assert f"{(claims.verdict == 'not tested').sum()} not tested; controls" in output


@pytest.mark.slow
@pytest.mark.parametrize("name", ["figures/overview.pdf", CELL, "slopes.csv"])
def test_a_missing_file(run, capsys, name):
    (run / name).unlink()
    assert f"{name}: missing" in failures(run, capsys)


@pytest.mark.slow
def test_an_edited_file(run, capsys):
    set_value("slope", nudge)(run / "slopes.csv")
    found = failures(run, capsys)
    assert "slopes.csv: edited" in found and "claims.csv: stale" in found


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "column", "change"),
    [
        ("fits.csv", "free_energy", nudge),
        ("slopes.csv", "slope", nudge),
        ("claims.csv", "verdict", lambda _: "differs"),
        ("exceptions.csv", "cause", lambda _: "none"),
        ("equivalence.csv", "error", nudge),
        ("evidence.csv", "log_evidence", nudge),
        ("priors.csv", "error", nudge),
        ("ensemble_fits.csv", "free_energy", nudge),
        ("ensemble_fits.csv", "predicted_excess", lambda text: str(float(text) + 0.01)),
        ("ensemble_slopes.csv", "slope", nudge),
        ("ensemble_slopes.csv", "n_star", nudge),
        ("ensemble_slopes.csv", "finite_slope", nudge),
        ("drifts.csv", "gain", nudge),
        ("long_fits.csv", "fitted_log_prob", nudge),
    ],
)
def test_an_edited_number_with_every_hash_updated(run, capsys, name, column, change):
    forge(run, name, set_value(column, change))
    found = failures(run, capsys)
    assert f"{name}: line 2, {column}" in found and "hash" not in found


def test_an_edited_posterior_with_every_hash_updated(run, capsys):
    def edit(path):
        arrays = load_arrays(path)
        arrays["emission"][0, 0, 0] += 1
        save_arrays(path, arrays)

    forge(run, CELL, edit)
    assert "fits.csv: line 2, free_energy" in failures(run, capsys)


@pytest.mark.slow
@pytest.mark.parametrize("page", typesetting.PAGES)
def test_an_edited_report_with_every_hash_updated(run, capsys, page):
    forge(run, page, lambda path: path.write_bytes(path.read_bytes().replace(b"agrees", b"fails")))
    assert f"{page}: edited" in failures(run, capsys)


def test_a_report_that_another_typst_set_is_not_called_edited(run, capsys, monkeypatch):
    monkeypatch.setattr(typesetting, "version", lambda name: "9.0")
    monkeypatch.setattr(typesetting, "typeset", lambda run, names: dict.fromkeys(names, b"other"))
    assert main(["verify", str(run)]) == 0
    assert "the report, so it is checked by hash alone" in capsys.readouterr().out


def test_a_table_with_other_columns(run, capsys):
    forge(
        run, "slopes.csv", lambda path: path.write_text(path.read_text().replace("slope_se", "se"))
    )
    assert "slopes.csv: cannot be checked: the columns must be" in failures(run, capsys)


@pytest.mark.slow
def test_results_of_another_config(run, capsys):
    forge(
        run, "config.json", lambda path: path.write_text(path.read_text().replace("2005", "2006"))
    )
    assert f"{CELL}: stale: not made with the settings" in failures(run, capsys)


@pytest.mark.slow
def test_results_of_other_code(run, capsys, monkeypatch):
    newer = "src/vbhmm/search/sizes.py"
    monkeypatch.setattr(
        verify_module, "locate", lambda name: locate("Snakefile" if name == newer else name)
    )
    assert f"stale: made with another version of {newer}" in failures(run, capsys)
    assert failures(run, capsys, "--any-code") == ""


@pytest.mark.slow
def test_a_run_of_the_first_release_verifies_though_its_search_and_claims_were_others(
    tmp_path, capsys
):
    shutil.unpack_archive(PROJECT / "tests/stored/run-format-1.tar.xz", tmp_path, filter="data")
    assert main(["verify", str(tmp_path), "--any-code"]) == 0
    output = capsys.readouterr().out
    for recomputed in ("fits.csv (20 rows)", "evidence.csv (4 rows)", "priors.csv (18 rows)"):
        assert recomputed in output
    assert "verdicts are checked by hash alone" in output
    assert "note: slopes.csv: two-3_T5_K5_phi4.0_xi1.0_sampled has slope" in output
    answer(Run(tmp_path), "theorem1.pruned", "theorem1.at_threshold")  # its table lacks the second

    forge(tmp_path, "slopes.csv", set_value("slope", nudge))
    assert "slopes.csv: line 2, slope" in failures(tmp_path, capsys, "--any-code")


def test_a_run_of_format_1_with_every_section_opens_and_adds_up(tmp_path):
    """Its figures and pages were left out, to keep the sample small."""
    stored = PROJECT / "tests/stored/run-format-1-every-section.tar.xz"
    shutil.unpack_archive(stored, tmp_path, filter="data")
    outcome = verify_module.check(tmp_path, read_manifest(tmp_path), any_code=True)
    assert outcome.problems == []
    for name in ("fits", "ensemble_slopes", "long_fits", "channel_fits", "evidence", "priors"):
        assert outcome.recomputed_rows[name] > 0
    verdicts = {claim.id: claim.verdict for claim in judged(Run(tmp_path))}
    assert verdicts["theorem1.pruned"] == verdicts["channels.poisson"] == "agrees"


def test_a_folder_that_is_no_run(tmp_path, capsys):
    assert main(["verify", str(tmp_path)]) == 2
    assert "manifest.json: missing" in capsys.readouterr().err
