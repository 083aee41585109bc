"""A fit reaches the disk whatever goes wrong, and no file of the user's is harmed."""

import errno
import json
import os
import re
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from itertools import takewhile
from pathlib import Path

import numpy as np
import psutil
import pytest
from released_program import STORED

from vbhmm import HMM, VBHMM, load
from vbhmm.cli import main, replication
from vbhmm.common import files
from vbhmm.summary import FIT_OUTPUTS, console, results
from vbhmm.summary.folder import Folder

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


@pytest.mark.slow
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
    (out / "provenance").rename(out / "logs")
    (out / "logs" / "dataset.x.log").touch()
    assert replication._is_ours(out)
    shutil.unpack_archive(STORED / "run-format-1.tar.xz", out / "run", filter="data")
    assert replication._is_ours(out / "run")


@pytest.fixture
def default_signals():
    """Tests that run in the background, or under nohup, inherit signals that are ignored."""
    usual = {signal.SIGINT: signal.default_int_handler, signal.SIGHUP: signal.SIG_DFL}
    before = {number: signal.signal(number, handler) for number, handler in usual.items()}
    yield
    for number, handler in before.items():
        signal.signal(number, handler)


def signal_during(monkeypatch, where, number):
    module, name = where.split(".")
    module = import_module(f"vbhmm.summary.{module}")
    real = getattr(module, name)
    monkeypatch.setattr(module, name, lambda *a: signal.raise_signal(number) or real(*a))


@pytest.fixture
def earlier(out):
    """The content of a finished fit in `out`."""
    shutil.copytree(MODEL, out, dirs_exist_ok=True)
    return contents(out)


def without(folder, found):
    return {path: content for path, content in found.items() if folder not in path.parents}


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
@pytest.mark.parametrize("during", ["fit_file.dumps", "results.decoding", "page.render_summary"])
def test_a_signal_after_the_search_costs_neither_fit(
    file, out, earlier, monkeypatch, capsys, default_signals, during, number
):
    signal_during(monkeypatch, during, number)
    assert fit(file, out) == 128 + number
    apart = out / "unfinished"
    assert without(apart, contents(out)) == earlier and not list(apart.glob(".*"))
    assert load(apart).converged_ and load(apart).free_energy_ != load(MODEL).free_energy_
    assert f"to {apart}. The earlier fit in {out} is as it was" in capsys.readouterr().out


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, MemoryError])
def test_a_search_that_is_stopped_is_kept_apart_each_time(
    file, out, earlier, monkeypatch, capsys, default_signals, stop
):
    def report(_, size, free_energy):
        if size == 2 and stop is MemoryError:
            raise MemoryError
        if size == 2:
            signal.raise_signal(stop)

    monkeypatch.setattr(console.Progress, "__call__", report)
    for name in ("unfinished", "unfinished-2"):
        assert fit(file, out) == (71 if stop is MemoryError else 128 + stop)
        assert not load(out / name).converged_ and f"to {out / name}." in str(capsys.readouterr())
        assert (out / name / "summary.html").exists() == (stop == signal.SIGINT)
    assert without(out / "unfinished", without(out / "unfinished-2", contents(out))) == earlier


def test_a_stopped_fit_in_a_new_folder_is_saved_there(file, out, monkeypatch):
    signal_during(monkeypatch, "results.decoding", signal.SIGTERM)
    assert fit(file, out) == 143 and os.listdir(out) == ["model.json"] and load(out).converged_


def test_a_stopped_summary_leaves_the_fit_as_it_was(file, out, earlier, monkeypatch):
    signal_during(monkeypatch, "page.render_summary", signal.SIGTERM)
    assert main(["summary", str(out), str(file), "--out", str(out), "--no-checks"]) == 143
    assert without(out / "unfinished", contents(out)) == earlier


@pytest.mark.parametrize("room", [100, 5000])
def test_a_full_disk_leaves_the_earlier_fit(file, out, earlier, tmp_path, monkeypatch, room):
    real = files._write

    def write(stream, pieces):
        real(stream, pieces)
        if out in Path(stream.name).parents and stream.tell() > room:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(files, "_write", write)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    assert fit(file, out) == 2 and without(out / "unfinished", contents(out)) == earlier
    (saved,) = {*tmp_path.rglob("model.json")} - {out / "model.json"}
    assert load(saved).converged_


class Killed(BaseException):
    """Nothing catches it."""


def test_a_kill_at_any_step_of_the_exchange_mixes_nothing_and_is_made_good(
    out, tmp_path, monkeypatch
):
    names = "model.json", "paths.csv", "segments.csv"
    new = {name: (MODEL / name).read_text() + "\n" for name in names}
    countdown = iter(())

    def fatal(real):
        def call(*arguments, **named):
            if next(countdown, False):
                raise Killed
            return real(*arguments, **named)

        return call

    for name in ("unlink", "replace"):
        monkeypatch.setattr(Path, name, fatal(getattr(Path, name)))
    for n_steps in range(5):
        shutil.copytree(MODEL, out, dirs_exist_ok=True)
        folder = Folder(out, [], ())
        folder.save_model(new["model.json"])
        for name in names[1:]:
            folder.write(name, [new[name]])
        countdown = iter([False] * n_steps + [True])
        with pytest.raises(Killed):
            folder.finish()
        shown = [name for name in names if (out / name).exists()]
        assert len({(out / name).read_text() == new[name] for name in shown}) == 1
        assert "model.json" in shown
        Folder(out, [], ())
        assert {each.name: each.read_text() for each in out.iterdir()} == new


def test_a_new_fit_keeps_the_links_and_modes_in_the_folder(file, out, earlier, tmp_path):
    (out / "paths.csv").rename(elsewhere := tmp_path / "elsewhere.csv")
    (out / "paths.csv").symlink_to(elsewhere)
    (out / "segments.csv").chmod(0o600)
    assert fit(file, out) == 0 and (out / "paths.csv").is_symlink()
    assert len(elsewhere.read_text().splitlines()) == 61
    assert (out / "segments.csv").stat().st_mode & 0o777 == 0o600
    assert [each.name for each in out.iterdir() if each.is_dir()] == ["figures"]


@pytest.mark.slow
def test_a_kill_while_the_results_are_written(file, out, earlier):
    with subprocess.Popen(
        [*COMMAND, "fit", file, "--out", out], stderr=subprocess.PIPE, text=True
    ) as process:
        shown = "".join(takewhile(lambda line: "checking" not in line, process.stderr))
        process.kill()
    assert without(out / "unfinished", contents(out)) == earlier
    assert load(re.search("the model is (.*) until", shown)[1]).converged_


def test_a_data_set_whose_job_fails_keeps_its_fit_and_stays_due(file, fresh):
    config = fresh.folder / "mine.yaml"
    config.write_text(f"datasets: {{runs: {{path: {file}, states: 2, checks: false}}}}")
    fresh.snakemake(config="mine.yaml")
    before = contents(folder := fresh.folder / "results" / "mine" / "datasets" / "runs")
    config.write_text(config.read_text().replace("states: 2", "states: 2, symbol: absent"))
    assert "--symbol" in fresh.snakemake(config="mine.yaml", succeeds=False)
    assert contents(folder) == before and fresh.pending(config="mine.yaml")["dataset"] == 1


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
def test_a_fit_on_several_threads_stops_and_saves_its_model(tmp_path, out):
    hmm = HMM([1, 0], [[0.9, 0.1], [0.2, 0.8]], [[0.6, 0.3, 0.1], [0.1, 0.3, 0.6]], "abc")
    (tmp_path / "x.txt").write_text("\n".join(map("".join, hmm.sample(3000, 60, 0))))
    command = [*COMMAND, "fit", tmp_path / "x.txt", "--out", out, "--states", "12", "--jobs", "2"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if "size  3" in line)
        assert not psutil.Process(process.pid).children()
        process.send_signal(signal.SIGTERM)
        process.communicate(timeout=60)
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
