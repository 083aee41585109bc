"""The folder of a fit, and the commands that follow a sequence step by step."""

import contextlib
import io
import os
import pty
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from vbhmm import HMM, load, read
from vbhmm.cli import main

TRUTH = HMM([0.5, 0.5], [[0.95, 0.05], [0.05, 0.95]], [[0.8, 0.2], [0.2, 0.8]], "AC")


def run(capsys, *arguments):
    assert main(list(map(str, arguments))) == 0
    return capsys.readouterr().out


def table_from(capsys, *arguments):
    return pd.read_csv(io.StringIO(run(capsys, *arguments)))


def track(text):
    return pd.read_csv(io.StringIO(text), sep="\t", header=None, skiprows=1)


@pytest.fixture(scope="module")
def genome(tmp_path_factory):
    file = tmp_path_factory.mktemp("genome") / "genome.fa"
    file.write_text(
        "".join(f">chr{n} x\n{''.join(r)}\n" for n, r in enumerate(TRUTH.sample(2, 300, 0)))
    )
    assert main(["fit", str(file), "--out", str(file.parent / "out"), "--states", "2"]) == 0
    return file, file.parent / "out"


@pytest.mark.slow
def test_shares_and_confidence_come_from_the_posterior(genome):
    file, out = genome
    posterior = load(out).state_probabilities(read(file)).to_numpy()
    paths, segments = (pd.read_csv(out / f"{name}.csv") for name in ("paths", "segments"))
    assert_allclose(paths.confidence, posterior[paths.index, paths.state], atol=5e-4)
    means = paths.confidence.groupby(np.repeat(segments.index, segments.length)).mean()
    assert_allclose(segments.confidence, means, atol=6e-4)
    page = (out / "summary.html").read_text("utf-8")
    assert f"<td>{posterior.mean(axis=0)[0]:.1%}" in page and "Markov chain of order 3" in page


def test_the_intervals_are_the_corrected_ones_and_each_figure_is_a_pdf(genome):
    file, out = genome
    expected = load(out).credible_intervals(data=read(file))
    assert_allclose(load(out).credible_intervals().upper, expected.upper)
    assert_allclose(pd.read_csv(out / "intervals.csv").upper, expected.upper)
    figures = list((out / "figures").iterdir())
    assert len(figures) == (out / "summary.html").read_text("utf-8").count("data:image/png") == 7
    assert all(each.read_bytes().startswith(b"%PDF") for each in figures)


def test_tracks_hold_the_segments_and_the_probabilities(genome, capsys):
    file, out = genome
    segments, bed = pd.read_csv(out / "segments.csv"), track((out / "segments.bed").read_text())
    assert list(bed[0]) == list(segments.sequence) and list(bed[1]) == list(segments.start)
    assert_allclose([bed[2] - bed[1], bed[4] / 1000], [segments.length, segments.confidence])
    assert run(capsys, "decode", out, file, "--to", "bed") == (out / "segments.bed").read_text()
    graph = track(run(capsys, "states", out, file, "--bedgraph", 1, "--bin-size", 10))
    posterior = load(out).state_probabilities(read(file))[1]
    assert_allclose(np.repeat(graph[3], (graph[2] - graph[1]) // 10), posterior, atol=0.005)
    assert graph.groupby(0)[2].max().tolist() == [3000, 3000]


@pytest.mark.slow
def test_commands_give_what_the_library_does(genome, capsys):
    file, out = genome
    model, data = load(out), read(file)
    filtered = table_from(capsys, "states", out, file, "--filtered")
    assert_allclose(filtered.iloc[:, 2:], model.state_probabilities(data, filtered=True))
    ahead = table_from(capsys, "predict", out, file)
    assert_allclose(ahead.probability, model.predict_next(data).to_numpy().ravel())
    decoded = table_from(capsys, "decode", out, file, "--method", "posterior")
    assert list(decoded.state) == list(np.concatenate(model.decode(data, method="posterior")))


def test_a_summary_names_the_states_and_spares_other_peoples_files(genome, tmp_path, capsys):
    file, out = genome
    (tmp_path / "figures").mkdir()
    theirs = [tmp_path / "figures" / "start.pdf", tmp_path / "segments.bed"]
    for each in theirs:
        each.write_text("mine")
    stale = tmp_path / "figures" / "simulation.pdf"
    stale.write_bytes((out / "figures" / stale.name).read_bytes())
    names = "--state-names", "<i>,rich,spare", "--symbol-names", "A=adenine", "--no-checks"
    assert "(rich)" in run(capsys, "summary", out, file, "--out", tmp_path, *names)
    page = (tmp_path / "summary.html").read_text("utf-8")
    assert "&lt;i&gt;" in page and "adenine" in page and "too narrow" not in page
    assert [each.read_text() for each in theirs] == ["mine"] * 2 and not stale.exists()
    assert (tmp_path / "model.json").read_bytes() == (out / "model.json").read_bytes()


@pytest.mark.slow
def test_a_terminal_gets_a_bar(genome, tmp_path):
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "vbhmm", "fit", genome[0], "--out", tmp_path, "--states", "2"]
    size = {"TQDM_NCOLS": "80", "TQDM_NROWS": "24"}
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=theirs, env=os.environ | size
    ) as process:
        os.close(theirs)
        shown = b""
        with contextlib.suppress(OSError):  # how a terminal says that it has closed
            while more := os.read(ours, 4096):
                shown += more
    os.close(ours)
    assert (
        process.returncode == 0 and b"\rchecking the fit: 0%" in shown and b"free energy" in shown
    )


@pytest.mark.slow
def test_exact_levels_and_channels_that_say_nothing_get_a_page(tmp_path, capsys):
    levels = np.repeat([0.5, 50.5, 0.5, 100.5], 15)
    columns = {"time": range(60), "level": levels, "flat": 2.5, "void": "", "word": "a"}
    pd.DataFrame(columns).to_csv(file := tmp_path / "odd.csv", index=False)
    channels = "level,flat,void:gaussian,word"
    flags = "--channels", channels, "--states", 3, "--effort", 0
    account = run(capsys, "fit", file, "--out", tmp_path / "out", *flags)
    assert account.count("flat: mean 2.5,") == 3 and "nan" not in account
    assert len(pd.read_csv(tmp_path / "out" / "segments.csv")) == 4
    page = (tmp_path / "out" / "summary.html").read_text("utf-8")
    assert page.count("data:image/png") == 9
    assert all(f"figures/{name}.pdf" in page for name in ("densities", "residuals", "forecast"))
