"""The two promises: what the releases offered still works, and what they stored still opens.

The files that these tests read were written by those releases, and must never be renewed.
"""

import inspect
import io
import json
import pkgutil
import re
import shutil
from functools import partial
from pathlib import Path

import pandas as pd
import pytest
import released_program
import stored_folders
import stored_models
import yaml
from released_program import STORED, plain

from vbhmm import VBHMM, load
from vbhmm.cli import main
from vbhmm.replication.artifact import verify
from vbhmm.replication.artifact.manifest import read_manifest
from vbhmm.replication.claims import judged
from vbhmm.replication.plan.config import read_config
from vbhmm.replication.resources import PROJECT, REFERENCE
from vbhmm.replication.stored.tables import Run

SURFACE = yaml.safe_load((STORED / "surface-0.1.yaml").read_text("utf-8"))
ANSWERS = json.loads((STORED / "answers-0.1.json").read_text("utf-8"))
MODELS = {version: stored_models.stored(version, "answers") for version in (3, 4, 5)}

# The two changes that CHANGELOG.md asks a program of that release to follow.
UNIFORM = {"start_prior": 1.0, "transition_prior": 1.0, "emission_prior": 1.0}
ANSWERS["sequences"]["frame"][0][1].remove(None)  # padding is dropped


def assert_keeps(new, old, tolerance, where=""):
    """All that is old is still there. A dictionary, and so a table, may have grown."""
    if isinstance(old, dict):
        assert [key for key in new if key in old] == list(old), where
        for key in old:
            assert_keeps(new[key], old[key], tolerance, f"{where}/{key}")
    elif isinstance(old, list):
        for place, pair in enumerate(zip(new, old, strict=True)):
            assert_keeps(*pair, tolerance, f"{where}/{place}")
    elif isinstance(old, float):
        assert new == pytest.approx(old, abs=tolerance, nan_ok=True), where
    else:
        assert new == old, where


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("part", released_program.PARTS, ids=lambda part: part.__name__)
def test_a_program_gets_the_same_answers(part, monkeypatch):
    monkeypatch.setattr(released_program, "VBHMM", partial(VBHMM, **UNIFORM))
    tolerance = 1e-4 if part is released_program.fits else 1e-10
    assert_keeps(released_program.answers(part), ANSWERS[part.__name__], tolerance)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(("version", "name"), [(v, name) for v in MODELS for name in MODELS[v]])
def test_a_stored_model_answers_as_it_did_even_when_it_is_saved_again(version, name, tmp_path):
    old = dict(MODELS[version][name])
    model = load(stored_models.folder_of(version) / f"{name}.json")
    model.save(tmp_path / "again.json")
    if corrected := old.pop("corrected", None):  # it takes finite differences
        new = stored_models.answers(model, version, name, ["corrected"])
        assert_keeps(new["corrected"], corrected, 1e-3)
    for file in (stored_models.folder_of(version) / f"{name}.json", tmp_path / "again.json"):
        assert_keeps(stored_models.answers(load(file), version, name, old), old, 1e-9)


@pytest.fixture
def among_stored_folders(tmp_path, monkeypatch):
    shutil.unpack_archive(stored_folders.ARCHIVE, tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)


@pytest.mark.usefixtures("among_stored_folders")
@pytest.mark.parametrize("name", stored_folders.FITS)
def test_a_stored_folder_reads_its_file_and_answers_as_it_did(name):
    for command in stored_folders.COMMANDS:
        new = pd.read_csv(io.StringIO(stored_folders.printed(command, name)))
        assert_keeps(plain(new), plain(pd.read_csv(f"{name}.{command}.csv")), 1e-9, command)


@pytest.mark.usefixtures("among_stored_folders")
def test_a_stored_folder_is_known_as_ours_and_can_be_summarised_again():
    Path("letters/paths.csv").unlink()
    page = Path("letters/summary.html").stat().st_ino
    assert main(["summary", "letters", "text.txt", "--out", "letters", "--no-checks"]) == 0
    assert Path("letters/summary.html").stat().st_ino != page
    assert Path("letters/paths.csv").read_bytes() == Path("letters.decode.csv").read_bytes()


def test_a_run_of_format_2_opens_adds_up_and_gets_the_verdicts_that_it_had(tmp_path):
    """Its figures and pages were left out, to keep the sample small."""
    shutil.unpack_archive(STORED / "run-format-2.tar.xz", tmp_path, filter="data")
    outcome = verify.check(tmp_path, read_manifest(tmp_path), any_code=True)
    assert outcome.problems == []
    for name in ("fits", "ensemble_slopes", "long_fits", "channel_fits", "evidence", "priors"):
        assert outcome.recomputed_rows[name] > 0
    stored = pd.read_csv(tmp_path / "claims.csv", index_col="id")
    old = stored.query("measured != 'not tested in this run'")["verdict"].to_dict()
    new = {claim.id: claim.verdict for claim in judged(Run(tmp_path))}
    assert {id: new.get(id) for id in old} == old


@pytest.mark.parametrize("name", SURFACE["calls"])
def test_every_call_takes_its_arguments_in_their_places_with_their_defaults(name):
    old = inspect.signature(eval(f"lambda {SURFACE['calls'][name]}: None")).parameters
    new = inspect.signature(pkgutil.resolve_name(name)).parameters
    for place, (argument, was) in enumerate(old.items()):
        if was.kind is was.POSITIONAL_OR_KEYWORD:
            assert (list(new)[place], new[argument].kind) == (argument, was.kind)
        if name == "vbhmm:VBHMM" and argument in UNIFORM:
            assert new[argument].default == "auto"
        elif was.kind is not was.VAR_KEYWORD:
            assert argument in new and was.default in (was.empty, new[argument].default)
    added = [each for key, each in new.items() if key not in old]
    assert all(each.default is not each.empty or each.kind is each.VAR_KEYWORD for each in added)


@pytest.mark.parametrize("command", SURFACE["flags"])
def test_every_command_has_its_flags(command, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([*command.split()[1:], "--help"])
    assert set(SURFACE["flags"][command]) <= set(re.findall(r"--[a-z-]+", capsys.readouterr().out))


def test_every_table_has_its_columns_and_every_claim_its_id():
    for name, columns in SURFACE["tables"].items():
        files = list(REFERENCE.rglob(f"{name}.csv"))
        assert files
        for file in files:
            assert file.read_text("utf-8").partition("\n")[0].split(",")[: len(columns)] == columns
    rows = (REFERENCE / "claims.csv").read_text("utf-8").splitlines()
    gone = set(SURFACE["claims"]) - {row.partition(",")[0] for row in rows}
    changelog = (PROJECT / "CHANGELOG.md").read_text("utf-8")
    assert [id for id in gone if f"`{id}`" not in changelog] == []


def test_the_shipped_configs_and_profiles_are_there():
    assert [name for name in SURFACE["files"] if not (PROJECT / name).is_file()] == []


def test_a_config_with_every_key_plans_the_same_work(tmp_path):
    """Once it has lost the one key that CHANGELOG.md names."""
    shutil.copytree(STORED / "fitted-0.1", tmp_path / "fitted-0.1")
    text = (STORED / "config-0.1.yaml").read_text("utf-8")
    (tmp_path / "mine.yaml").write_text(re.sub(r".*relative_tolerance.*\n", "", text), "utf-8")
    plan = read_config(tmp_path / "mine.yaml")
    work = (plan.cells, plan.exact_cells, plan.trials, plan.settings["datasets"])
    assert [len(each) for each in work] == [17, 16, 2, 3]
    assert (plan.settings["run"], plan.settings["verdict"]["share"]) == ("every-key", 0.8)
