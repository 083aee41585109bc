"""What a run says when it cannot go on."""

import os
import sys

import pytest

from vbhmm.cli import main
from vbhmm.replication.failures import causes, logged


def test_the_causes_of_failing_data_sets_end_the_output_and_the_complete_log(awkward):
    folder = awkward.folder
    (folder / "rain.csv").write_text("mm\n" + "1.5\n2.25\n-3.5\n4.1\n" * 5)
    (folder / "void.txt").write_text("")
    (folder / "mine.yaml").write_text(
        "datasets: {rain: {path: rain.csv, channels: {mm: gamma}}, void: {path: void.txt}}"
    )
    arguments = "--config", "mine.yaml", "--out", "run", "--", "--keep-going"
    output = awkward.replicate(*arguments, cwd=folder, succeeds=False)
    rain, void = last = output.splitlines()[-2:]
    assert rain.startswith("error in dataset.rain") and "-3.5" in rain
    assert void.startswith("error in dataset.void") and "void.txt" in void
    (complete,) = (folder / "run/.snakemake/log").iterdir()
    assert complete.read_text("utf-8").splitlines()[-2:] == last
    assert "-3.5" in (folder / "run/logs/dataset.rain.log").read_text("utf-8")
    assert "Traceback" not in output


def test_a_bug_leaves_its_traceback_in_the_log_and_its_last_line_as_the_cause(tmp_path):
    with pytest.raises(ZeroDivisionError), logged(log := tmp_path / "fit_1.log"):
        print(1 / 0)
    assert "Traceback" in log.read_text()
    (cause,) = causes([log, tmp_path / "of its group.log"], began=0)
    assert cause == f"error in fit_1 (log: {log}): ZeroDivisionError: division by zero"


def test_the_cause_of_an_earlier_run_is_not_given_for_a_job_that_left_none(tmp_path):
    with pytest.raises(KeyError), logged(log := tmp_path / "fit_1.log"):
        raise KeyError("mended since")
    os.utime(log, (100, 100))
    (cause,) = causes([log], began=101)
    assert "left no cause" in cause and "mended" not in cause


def test_on_windows_the_command_points_to_wsl(monkeypatch, tmp_path, capsys):
    monkeypatch.setitem(sys.modules, "fcntl", None)
    assert main(["replicate", "--config", "smoke", "--out", str(tmp_path / "run")]) == 2
    (sentence,) = capsys.readouterr().err.splitlines()
    assert "WSL" in sentence and not (tmp_path / "run").exists()


def test_on_windows_snakemake_points_to_wsl(fresh):
    (fresh.folder / "src" / "sitecustomize.py").write_text(
        "import sys; sys.modules['fcntl'] = None"
    )
    output = fresh.snakemake(succeeds=False)
    assert "WSL" in output.splitlines()[-1] and "fcntl" not in output
