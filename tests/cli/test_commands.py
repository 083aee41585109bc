import csv
import io
import os
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from vbhmm import HMM, VBHMM, load, read
from vbhmm.cli import main
from vbhmm.replication.artifact.manifest import build_manifest
from vbhmm.summary import exports

HOSTILE = ["=1+1", "<script>alert(1)</script>", r"$\frac{$", "01"]
TRUTH = HMM(
    [0.5, 0.5],
    [[0.9, 0.1], [0.1, 0.9]],
    [[0.5, 0.48, 0.01, 0.01], [0.01, 0.01, 0.48, 0.5]],
    HOSTILE,
)


def write_text(path, data):
    path.write_text("\n".join(" ".join(row) for row in data))
    return path


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fit")
    file = write_text(folder / "songs.txt", TRUTH.sample(40, 30, random_state=0))
    assert main(["fit", str(file), "--out", str(folder / "out"), "--fold-case"]) == 0
    return file, folder / "out"


def table_from(capsys, *arguments):
    assert main(list(map(str, arguments))) == 0
    return pd.read_csv(io.StringIO(capsys.readouterr().out), dtype={"symbol": str})


@pytest.mark.slow
def test_fit_writes_the_model_and_its_paths(fitted):
    file, out = fitted
    model, paths = load(out), pd.read_csv(out / "paths.csv")
    assert model.n_states_ == 2
    assert paths.state.tolist() == np.concatenate(model.decode(read(file))).tolist()
    segments = pd.read_csv(out / "segments.csv")
    assert np.repeat(segments.state, segments.length).tolist() == paths.state.tolist()


def test_symbols_stay_text(fitted):
    page = (fitted[1] / "summary.html").read_text("utf-8")
    assert "<script" not in page and "&lt;script&gt;" in page
    with open(fitted[1] / "paths.csv") as file:
        assert {row["symbol"] for row in csv.DictReader(file)} == {"'=1+1", *HOSTILE[1:]}


def test_commands_use_the_saved_model_and_read_as_it_did(fitted, tmp_path, capsys):
    out, rows = fitted[1], [["01"], [HOSTILE[1]]]
    model, file = load(out), write_text(tmp_path / "new.txt", [["01"], [HOSTILE[1].upper()]])
    assert_allclose(table_from(capsys, "score", out, file).log_prob, model.log_prob(rows))
    assert table_from(capsys, "decode", out, file).state.tolist() == [
        p[0] for p in model.decode(rows)
    ]
    ahead = table_from(capsys, "forecast", out / "model.json", file, "--horizon", 3)
    assert_allclose(ahead.probability, model.forecast(rows, 3).to_numpy().ravel())
    drawn = table_from(capsys, "sample", out, "--sequences", 3, "--length", 4, "--seed", 1)
    assert drawn.state.tolist() == model.hmm_.sample_paths(3, 4, 1)[1].ravel().tolist()


def test_a_model_with_numbers_for_symbols_reads_text(tmp_path, capsys):
    VBHMM(1).fit([1, 2, 2, 2]).save(tmp_path / "m.json")
    table = table_from(capsys, "score", tmp_path / "m.json", write_text(tmp_path / "x.txt", ["22"]))
    assert_allclose(table.log_prob, 2 * np.log(4 / 6))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("fit {tmp}/absent.txt --out {tmp}/out", "absent.txt: No such file"),
        ("fit {file} --out {tmp}/out --states 500", "from 1 to 256"),
        ("fit {file} --out {tmp}/out --seed -1", "random_state"),
        ("fit {file} --out {file}", "not a folder"),
        (
            "decode {out} {file} --tokens characters --out {tmp}/out",
            "songs.txt: sequence '1', position 0",
        ),
        ("decode {file} {file}", "not a vbhmm model"),
        ("score {out} {file} --out {file}", "is an input"),
        ("forecast {out} {file} --horizon 0", "horizon"),
        ("sample {out} --sequences 1 --length 100000000", "the limit is 4 GB"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(fitted, tmp_path, capsys, arguments, cause):
    places = {"tmp": tmp_path, "file": fitted[0], "out": fitted[1]}
    assert main([part.format(**places) for part in arguments.split()]) == 2
    (line,) = [
        line for line in capsys.readouterr().err.splitlines() if not line.startswith("Read as")
    ]
    assert cause in line and not list(tmp_path.iterdir())


@pytest.mark.slow
def test_ctrl_c_keeps_the_best_model_so_far(tmp_path):
    file = write_text(tmp_path / "long.txt", TRUTH.sample(500, 200, random_state=0))
    command = [
        sys.executable,
        "-m",
        "vbhmm",
        "fit",
        file,
        "--out",
        tmp_path / "out",
        "--states",
        "12",
    ]
    process = subprocess.Popen(
        command,
        stderr=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        # A test run in the background inherits an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    next(line for line in process.stderr if "size  3" in line)
    process.send_signal(signal.SIGINT)
    assert "interrupted" in process.communicate()[0] and process.returncode == 130
    assert load(tmp_path / "out").n_active_states_ == 2


def test_data_sets_in_the_config_get_the_same_fit(fitted, fresh):
    (fresh.folder / "mine.yaml").write_text(
        f"datasets: {{songs: {{path: {fitted[0]}, fold_case: true}}}}"
    )
    assert fresh.pending(config="mine.yaml") == {"dataset": 1, "all": 1, "total": 2}
    fresh.snakemake(config="mine.yaml")
    folder = fresh.folder / "results" / "mine" / "datasets" / "songs"
    assert sorted(os.listdir(folder)) == sorted(os.listdir(fitted[1]))
    assert (folder / "paths.csv").read_bytes() == (fitted[1] / "paths.csv").read_bytes()
    run = folder.parents[1]
    written = {path.relative_to(run).as_posix() for path in folder.rglob("*.*")}
    assert set(build_manifest([run / "provenance" / "dataset.songs.json"])["artifacts"]) == written


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("x.txt", "The cat, the hat\nA cat\n", "--tokens letters --fold-case"),
        ("x.txt", "@x =y '=y\n@x -z\n", ""),
        ("x.txt", "EM-EM-JL\nJL--EM\n", "--separator -"),
        ("x.fa", ">p\nacNt\n>p\nGGA\n", "--fold-case"),
        ("x.faa", ">p\nMKNNLLVNA\n>q\nNNA\n", ""),
    ],
)
def test_our_paths_score_as_the_file_that_they_came_from(tmp_path, capsys, name, content, options):
    (file := tmp_path / name).write_text(content)
    out = tmp_path / "out"
    assert main(["fit", str(file), "--out", str(out), "--states", "1", *options.split()]) == 0
    capsys.readouterr()
    theirs, ours = (table_from(capsys, "score", out, each) for each in (file, out / "paths.csv"))
    pd.testing.assert_frame_equal(ours, theirs)


def test_a_model_decides_whether_n_is_a_gap(tmp_path, capsys):
    (tmp_path / "x.fa").write_text(">p\nLNL\n")
    for symbols, expected in (("LN", 3), ("LK", 2)):
        VBHMM(1).fit(symbols).save(tmp_path / "model.json")
        table = table_from(capsys, "score", tmp_path, tmp_path / "x.fa")
        assert_allclose(table.log_prob, expected * np.log(0.5))


@pytest.mark.slow
def test_a_held_out_symbol_is_declared_or_read_as_a_gap(tmp_path, capsys):
    seen, new = (write_text(tmp_path / f"{text}.txt", [text]) for text in ("aab", "ac"))
    assert (
        main(["fit", str(seen), "--out", str(tmp_path), "--states", "1", "--alphabet", "a,b,c"])
        == 0
    )
    capsys.readouterr()
    assert_allclose(table_from(capsys, "score", tmp_path, new).log_prob, np.log(3 / 6 * 1 / 6))
    VBHMM(1).fit("aab").save(tmp_path / "model.json")
    assert main(["score", str(tmp_path), str(new)]) == 2
    assert "--alphabet at the fit, or pass --missing" in capsys.readouterr().err
    assert_allclose(
        table_from(capsys, "score", tmp_path, new, "--missing", "c").log_prob, np.log(0.6)
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    "command", ["decode", "states", "predict", "score", "forecast --horizon 3", "sample"]
)
def test_output_comes_in_pieces_that_add_up_to_the_whole(fitted, capsys, monkeypatch, command):
    name, *options = command.split()
    arguments = [name, fitted[1], *([] if name == "sample" else [fitted[0]]), *options]
    whole, sizes, real = table_from(capsys, *arguments), [], pd.DataFrame.to_csv
    monkeypatch.setattr(exports, "ROWS", 7)
    monkeypatch.setattr(exports, "_STEPS", 70)
    monkeypatch.setattr(pd.DataFrame, "to_csv", lambda t, **o: sizes.append(len(t)) or real(t, **o))
    pd.testing.assert_frame_equal(table_from(capsys, *arguments), whole)
    assert max(sizes) <= 7
