import json
import os
import re
import signal
import time
from importlib.metadata import version

import nbformat
import pypdf
import pytest
import yaml
from slurm_site import needs_plugin

from vbhmm.replication.stored.schemas import tables_of as table_names
from vbhmm.replication.stored.tables import Run

UP_TO_TABLES = "results/smoke/claims.csv"


def tables_of(checkout):
    return {
        name: (checkout.run / f"{name}.csv").read_bytes()
        for name in table_names(Run(checkout.run).plan)
    }


def test_smoke_run_reaches_the_expected_verdicts(smoke):
    run = Run(smoke.run)
    assert run["slopes"].slope.tolist() == pytest.approx([3.2, 6, 3.5, 2], rel=0.04)
    verdicts = run["claims"].set_index("id").verdict
    for name in (
        "theorem1.pruned",
        "theorem2.corrected",
        "mackay.equivalence",
        "proof.descent",
        "channels.categorical",
        "channels.poisson",
        "bayes.equation4",
    ):
        assert verdicts[name] == "agrees"
    for name in ("theorem2.printed", "control.bic", "control.wrong_eigenvector"):
        assert verdicts[name] == "differs"
    assert verdicts["theorem1.figure2"] == "not tested"
    assert smoke.pending() == {}


def test_a_job_runs_when_the_interpreter_has_an_awkward_path(awkward):
    awkward.snakemake("results/smoke/config.json")
    assert json.loads((awkward.run / "config.json").read_text())


def test_pages_need_no_network_and_name_no_local_path(smoke):
    pages = [*smoke.run.glob("*.html"), *(smoke.run / "notebooks").glob("*.html")]
    assert len(pages) >= 5
    for page in pages:
        html = page.read_text(encoding="utf-8")
        assert not re.search(r"""(src|href)=["']?(https?:)?//|<script""", html)
        assert str(smoke.folder.parent) not in html and "output_stderr" not in html
    assert "<mfrac>" in (smoke.run / "notebooks" / "2-theorem-1.html").read_text(encoding="utf-8")


@pytest.mark.slow
def test_snakemake_report_has_captions(smoke, tmp_path):
    smoke.snakemake("--report", str(tmp_path / "report.html"))
    assert "The shaded band" in (tmp_path / "report.html").read_text("utf-8")


def test_a_killed_run_on_one_core_resumes_to_the_same_tables(smoke, fresh):
    process = fresh.start(UP_TO_TABLES, "--cores", "1", start_new_session=True)
    for line in process.stdout:
        if "(Rule: fit_" in line:
            break
    time.sleep(1.5)  # into the next job
    os.killpg(process.pid, signal.SIGKILL)
    process.communicate()
    finished = {path: path.stat().st_mtime_ns for path in (fresh.run / "cells").glob("*.npz")}
    assert finished and not (fresh.run / "claims.csv").exists()

    fresh.snakemake(UP_TO_TABLES, "--cores", "1")
    first = min(finished, key=finished.get)
    assert first.stat().st_mtime_ns == finished[first]
    assert tables_of(fresh) == tables_of(smoke)


def test_the_cluster_executor_gives_the_same_tables(smoke, awkward):
    arguments = "--profile", "profiles/local-cluster", "--config", "notebooks=False"
    assert "Submitted group job" in awkward.snakemake(*arguments)
    assert tables_of(awkward) == tables_of(smoke)
    assert (awkward.run / "manifest.json").is_file()


@needs_plugin
def test_the_full_config_plans_on_slurm(fresh):
    jobs = fresh.pending("--profile", "profiles/slurm", config="config/full.yaml")
    assert 1113 / 12 <= jobs["fit"] < 1113 / 8


@pytest.mark.slow
@pytest.mark.parametrize(
    ("edited", "rerun", "kept"),
    [
        ("src/vbhmm/optimize/steps.py", "fit", "sample"),
        ("src/vbhmm/replication/experiments/sampling.py", "sample", "equivalence"),
        ("src/vbhmm/display/style.py", "figures", "slopes"),
        ("workflow/scripts/fit.py", "fit", "sample"),
        ("src/vbhmm/replication/report/article/style.typ", "render_report", "figures"),
        ("notebooks/1-tour.ipynb", "render_notebook", "figures"),
    ],
)
def test_editing_code_reruns_what_depends_on_it(smoke, tmp_path, edited, rerun, kept):
    checkout = smoke.copy(tmp_path / "copy")
    with open(checkout.folder / edited, "a") as file:
        file.write("\n")
    jobs = checkout.pending()
    assert rerun in jobs and kept not in jobs
    assert kept in checkout.pending("--forceall")


@pytest.mark.slow
def test_new_dates_on_all_of_the_code_rerun_nothing(smoke, tmp_path):
    checkout = smoke.copy(tmp_path / "copy")
    for name in ("src", "workflow", "config", "docs", "notebooks", "results/reference"):
        for path in (checkout.folder / name).rglob("*"):
            path.touch()
    assert checkout.pending() == {}


@pytest.mark.slow
def test_a_new_numba_reruns_what_uses_it(smoke, tmp_path):
    checkout = smoke.copy(tmp_path / "copy")
    record = json.loads(min(checkout.run.glob("provenance/fit.*.json")).read_text())
    assert record["code"]["libraries"]["numba"] == version("numba")
    (newer := checkout.folder / "src" / "numba-9.0.dist-info").mkdir()  # first on the path
    (newer / "METADATA").write_text("Name: numba\nVersion: 9.0\n")
    jobs = checkout.pending()
    assert "fit" in jobs and "seal" in jobs


@pytest.mark.slow
def test_adding_a_cell_runs_that_cell_and_the_summaries(smoke, tmp_path):
    checkout = smoke.copy(tmp_path / "copy")
    file = checkout.folder / "config" / "smoke.yaml"
    settings = yaml.safe_load(file.read_text())
    settings["experiments"]["full"]["phi0"].append(0.5)
    file.write_text(yaml.safe_dump(settings, sort_keys=False))
    jobs = checkout.pending()
    assert jobs["fit"] == 1 and jobs["render_report"] == 1
    assert not {"sample", "equivalence", "illustrations", "exact", "trial"} & set(jobs)

    def fitted(*arguments):
        for log in (logs := checkout.run / "logs").glob("fit_*.log"):
            log.unlink()
        checkout.snakemake("results/smoke/fits.csv", *arguments)
        return sum(log.read_text().count("finished") for log in logs.glob("fit_*.log"))

    assert (fitted(), fitted("--forceall")) == (1, 5)


def test_a_wrong_config_starts_no_job(fresh):
    (fresh.folder / "wrong.yaml").write_text(
        "experiments: {a: {truth: two-3, T: 5, K: 0, phi0: 1}}"
    )
    assert "experiments.a.K" in fresh.snakemake(config="wrong.yaml", succeeds=False)
    assert not (fresh.folder / "results" / "wrong").exists()


@pytest.mark.slow
def test_a_failed_check_fails_the_run_and_shows_in_the_report(smoke, tmp_path):
    checkout = smoke.copy(tmp_path / "copy")
    with open(checkout.run / "figures" / "overview.pdf", "ab") as file:
        file.write(b" ")
    assert "figures/overview.pdf: edited" in checkout.snakemake(succeeds=False).splitlines()[-2]
    assert "The artifact check failed" in (checkout.run / "report.html").read_text("utf-8")
    assert json.loads((checkout.run / "manifest.json").read_text())["artifacts"]


def test_a_config_with_its_own_cells_runs_only_those_and_their_report(fresh):
    (fresh.folder / "mine.yaml").write_text(
        "experiments: {a: {truth: one-2, T: 3, K: 2, phi0: 0.5, title: <b>R&D</b>}}"
    )
    assert set(fresh.pending(config="mine.yaml")) == {
        *("config", "sample", "fit", "collect", "slopes", "claims", "figures"),
        *("check", "render_report", "seal", "verified", "all", "total"),
    }
    fresh.snakemake(config="mine.yaml")
    page = (fresh.folder / "results" / "mine" / "report.html").read_text("utf-8")
    assert "&lt;b>R&amp;D" in page and "Boltzmann chain is an HMM" not in page
    assert "notebooks/" not in page and "random-truths" not in page


def test_the_article_is_a_pdf_too_and_the_notebooks_keep_their_outputs(smoke):
    pages = pypdf.PdfReader(smoke.run / "supplement.pdf").pages
    text = " ".join(" ".join(page.extract_text() for page in pages).split())
    assert "slopes.csv from rule slopes" in text and "K₀" in text
    assert sum(len(page["/Resources"].get("/XObject", ())) for page in pages) >= 10  # the figures
    notebook = nbformat.read(smoke.run / "notebooks" / "4-boltzmann-chains.ipynb", as_version=4)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert all(cell.outputs for cell in code) and "image/png" in str(code)
