"""A fit reaches the disk whatever goes wrong, and no file of the user's is harmed."""

import json
import os
import re
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest
from released_program import STORED

from vbhmm import HMM, VBHMM, load
from vbhmm.analysis import FIT_OUTPUTS, results
from vbhmm.cli import main, replication

COMMAND = [sys.executable, "-m", "vbhmm"]
MODEL = STORED / "fitted-0.1"


@pytest.fixture
def file(tmp_path):
    (tmp_path / "runs.txt").write_text("aaaaaabbbbbb\n" * 5)
    return tmp_path / "runs.txt"


@pytest.fixture
def out(tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / "out"


def fit(file, out):
    return main(["fit", str(file), "--out", str(out), "--states", "2", "--no-checks"])


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", FIT_OUTPUTS)
def test_a_file_of_the_user_is_refused_before_the_fit(file, out, name, capsys):
    (out / name).write_text('{"mine": 1}')
    assert fit(file, out) == 2 and contents(out) == {out / name: b'{"mine": 1}'}
    (line,) = capsys.readouterr().err.splitlines()
    assert f"{name} was not written by vbhmm" in line


def test_an_earlier_fit_is_replaced_and_other_files_stay(file, out):
    shutil.copytree(MODEL, out, dirs_exist_ok=True)
    (out / "notes.txt").write_text("mine")
    assert fit(file, out) == fit(file, out) == 0
    assert (out / "notes.txt").read_text() == "mine"
    assert load(out).free_energy_ != load(MODEL).free_energy_


@pytest.mark.parametrize("theirs", ["Snakefile", "provenance/a.json", "report.html"])
def test_replicate_keeps_out_of_another_snakemake_folder(out, theirs, capsys):
    for folder in (".snakemake", "provenance"):
        (out / folder).mkdir()
    (out / theirs).write_text("{}")
    assert main(["replicate", "--config", "smoke", "--out", str(out)]) == 2
    assert "holds other files" in capsys.readouterr().err


def test_replicate_takes_a_run_of_ours_however_early_it_stopped(out):
    (out / ".snakemake").mkdir()
    assert replication._is_ours(out)
    (out / "provenance").mkdir()
    (out / ".lock").touch()
    assert replication._is_ours(out)
    shutil.unpack_archive(STORED / "run-format-1.tar.xz", out / "run", filter="data")
    assert replication._is_ours(out / "run")


@pytest.fixture
def default_signals():
    """A test run in the background inherits an ignored SIGINT."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("during", ["fit_file.as_json", "results.decoding", "page.render_summary"])
def test_a_signal_after_the_search(file, out, monkeypatch, capsys, default_signals, during, number):
    shutil.copytree(MODEL, out, dirs_exist_ok=True)
    module, name = during.split(".")
    module = __import__(f"vbhmm.analysis.{module}", fromlist=[name])
    real = getattr(module, name)
    monkeypatch.setattr(module, name, lambda *a: signal.raise_signal(number) or real(*a))
    assert fit(file, out) == 128 + number
    assert load(out).converged_ and load(out).free_energy_ != load(MODEL).free_energy_
    assert (out / "paths.csv").read_text() != (MODEL / "paths.csv").read_text()
    assert not list(out.glob(".*")) and "Wrote model.json" in capsys.readouterr().out


def test_a_bug_is_not_passed_off_as_bad_input_and_costs_no_fit(file, out, monkeypatch, capsys):
    monkeypatch.setattr(results, "decoding", lambda *_: np.ones(2) + np.ones(3))
    assert fit(file, out) == 70 and load(out).converged_
    assert re.search("decoding.*Traceback.*a bug in vbhmm", capsys.readouterr().err, re.S)


def test_a_folder_that_is_lost_during_the_fit(file, out, tmp_path, monkeypatch, capsys):
    real = VBHMM.fit

    def fit_and_lose(*arguments, **named):
        out.rmdir()
        out.touch()
        return real(*arguments, **named)

    monkeypatch.setattr(VBHMM, "fit", fit_and_lose)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    assert fit(file, out) == 2
    assert load(re.search("saved as (.*) instead", capsys.readouterr().err)[1]).converged_


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_no_worker_outlives_the_command(tmp_path, out, number):
    hmm = HMM([1, 0], [[0.9, 0.1], [0.2, 0.8]], [[0.6, 0.3, 0.1], [0.1, 0.3, 0.6]], "abc")
    (tmp_path / "x.txt").write_text("\n".join(map("".join, hmm.sample(3000, 60, 0))))
    command = [*COMMAND, "fit", tmp_path / "x.txt", "--out", out, "--states", "12", "--jobs", "2"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        found = (psutil.Process(process.pid).children(recursive=True) for _ in process.stderr)
        children = next(each for each in found if len(each) >= 3)  # two, and loky's tracker
        process.send_signal(number)
        process.communicate(timeout=60)  # the workers hold the pipe open too
    time.sleep(0.5)
    assert not [each for each in children if each.is_running() and each.status() != "zombie"]
    if number == signal.SIGTERM:
        assert process.returncode == 143 and load(out).n_active_states_ == 2


@pytest.mark.slow
def test_a_fit_finishes_with_nobody_reading_and_a_name_that_is_not_utf8(file, out):
    file = file.rename(file.with_name(os.fsdecode(b"caf\xe9.txt")))
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([*COMMAND, "fit", file, "--out", out], stdout=writing, stderr=writing)
    os.close(writing)
    assert done.returncode == 0 and "caf?.txt" in (out / "summary.html").read_text("utf-8")


@pytest.mark.slow
@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_standard_output_on_a_full_disk_is_an_error(tmp_path, unbuffered):
    with open(tmp_path / "out.csv", "w") as output:
        done = subprocess.run(
            [*COMMAND, "sample", MODEL],
            stdout=output,
            stderr=subprocess.PIPE,
            env=os.environ | {"PYTHONUNBUFFERED": unbuffered, "PYTHONDONTWRITEBYTECODE": "1"},
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)),
        )
    assert (done.returncode, done.stderr) == (
        2,
        b"vbhmm: error: writing the output: File too large\n",
    )


@pytest.mark.parametrize("way", ["save", "--out"])
def test_links_pipes_and_modes_are_kept(tmp_path, way):
    def write(path):
        if way == "save":
            load(MODEL).save(path)
        else:
            assert main(["sample", str(MODEL), "--out", str(path)]) == 0

    plain, private, link, twin, pipe = (tmp_path / name for name in "abcde")
    write(plain)
    private.touch(0o600)
    link.symlink_to(private)
    write(link)
    assert link.is_symlink() and private.read_text() == plain.read_text()
    assert private.stat().st_mode & 0o777 == 0o600

    private.write_text("old")
    twin.hardlink_to(private)
    write(twin)
    assert private.read_text() == plain.read_text()

    os.mkfifo(pipe)
    with ThreadPoolExecutor() as pool:
        received = pool.submit(pipe.read_text)
        write(pipe)
    assert pipe.is_fifo() and received.result() == plain.read_text()


@pytest.mark.parametrize(
    "change",
    [
        *(
            {"reading": each}
            for each in (None, [], {"tokens": 1}, {"missing": 5}, {"separator": 1})
        ),
        *({"params": each} for each in (None, {"colour": 1})),
        *({"posterior": None}, {"alphabet": 3}, {"n_active_states": 1e999}),
    ],
    ids=str,
)
def test_a_damaged_model_gets_one_line(file, tmp_path, capsys, change):
    document = json.loads((MODEL / "model.json").read_text()) | change
    (tmp_path / "model.json").write_text(json.dumps(document))
    assert main(["score", str(tmp_path), str(file)]) == 2
    assert re.fullmatch(
        r"vbhmm: error: .*json: the model is damaged: .*\n", capsys.readouterr().err
    )
