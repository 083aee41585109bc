"""The data's own times, labels and groups in the tables, and the settings that a model keeps."""

import io
import signal
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from vbhmm import HMM, VBHMM, load, read
from vbhmm.cli import main
from vbhmm.plots.legends import of_states
from vbhmm.summary import console, summary

QUICK = "--effort", 0, "--no-checks"


def run(capsys, *arguments, code=0):
    assert main(list(map(str, arguments))) == code
    return capsys.readouterr().out


def table_from(capsys, *arguments):
    return pd.read_csv(io.StringIO(run(capsys, *arguments)))


@pytest.fixture(scope="module")
def visits(tmp_path_factory):
    """Each person has years of their own, and one arm changes state far more often."""
    rng, rows = np.random.default_rng(0), []
    for person in range(20):
        arm, stay = (("calm", 0.95), ("=restless", 0.3))[person % 2]
        hmm = HMM([0.5, 0.5], [[stay, 1 - stay], [1 - stay, stay]], np.eye(2))
        for step, state in enumerate(hmm.sample_paths(1, 20, rng)[1][0]):
            seen = "?" if step == 7 else "ab"[state]
            known = ("well", "=ill")[state] * (step % 3 == 0)
            rows.append((f"p{person}", 1900 + person + step, seen, arm, known))
    file = tmp_path_factory.mktemp("visits") / "visits.csv"
    pd.DataFrame(rows, columns=["id", "time", "symbol", "arm", "seen"]).to_csv(file, index=False)
    return file


@pytest.fixture(scope="module")
def fitted(visits):
    flags = "--group", "arm", "--known", "seen", "--missing", "?", "--states", 2, *QUICK
    assert main(list(map(str, ["fit", visits, "--out", visits.parent / "out", *flags]))) == 0
    return visits.parent / "out"


@pytest.mark.slow
def test_the_tables_have_the_times_and_the_labels(visits, fitted, capsys):
    given, paths = pd.read_csv(visits), pd.read_csv(fitted / "paths.csv")
    assert ",".join(paths) == "sequence,position,time,symbol,state,confidence,group,label"
    assert list(paths.time) == list(given.time)
    is_known = given.seen.notna()
    assert list(paths.label[is_known].str.lstrip("'")) == list(given.seen[is_known])
    assert set(paths.label) == {"well", "'=ill"}

    segments = pd.read_csv(fitted / "segments.csv")
    lasts = segments.length.cumsum() - 1
    assert list(segments.last_time) == list(given.time[lasts])
    assert list(segments.first_time) == list(given.time[lasts - segments.length + 1])
    assert list(segments.label) == list(paths.label[lasts])

    assert table_from(capsys, "decode", fitted, visits, "--known", "seen").equals(paths)
    states = table_from(capsys, "states", fitted, visits, "--known", "seen")
    assert list(states.time) == list(given.time)
    assert list(states.label[is_known]) == list(paths.label[is_known])
    assert list(table_from(capsys, "predict", fitted, visits).time[::2]) == list(given.time)


def test_a_state_without_a_name_goes_by_its_label():
    model = VBHMM(effort=0).fit("aaaabbbb", states=[1, 1, 1, None, 2, 2, 2, None])
    assert of_states(model.posterior_, None)[:2] == ["1", "2"]
    assert of_states(model.posterior_, ["low"])[:2] == ["low", "2"]


def test_a_grouped_model_reads_its_own_paths_and_samples(visits, fitted, tmp_path, capsys):
    model, drawn = load(fitted), tmp_path / "drawn.csv"
    assert model.differing_rows_
    theirs, ours = (table_from(capsys, "score", fitted, f) for f in (visits, fitted / "paths.csv"))
    pd.testing.assert_frame_equal(ours, theirs)
    for group in (None, "=restless"):
        run(capsys, "sample", fitted, "--out", drawn, *([f"--group={group}"] if group else []))
        expected = model.log_prob(
            model.sample(10, 50, 0, group=group), groups=group and [group] * 10
        )
        assert np.allclose(table_from(capsys, "score", fitted, drawn).log_prob, expected)


@pytest.mark.slow
def test_init_keeps_what_the_model_remembers_unless_a_flag_differs(visits, tmp_path, capsys):
    first, second, third = (tmp_path / name for name in "abc")
    flags = "--missing", "?", "--group", "arm", "--topology", "forward", "--start", "first"
    run(capsys, "fit", visits, "--out", first, *flags, "--emission-prior", 3, "--states", 2, *QUICK)
    run(capsys, "fit", visits, "--out", second, "--init", first, "--no-checks")
    old, new = load(first), load(second)
    assert new.get_params() == old.get_params() | {"n_states": None}
    assert new.groups_ == old.groups_ and new.hmm_.transition[1, 0] == new.hmm_.start[1] == 0
    assert new.free_energy_ == pytest.approx(old.free_energy_, abs=0.1)

    other = "--group", "", "--topology", "full", "--priors", 2, "--no-checks"
    run(capsys, "fit", visits, "--out", third, "--init", second, *other)
    last = load(third)
    assert (last.groups_, last.topology, last.emission_prior, last.start) == (
        (),
        "full",
        2,
        "first",
    )


@pytest.mark.slow
def test_an_interrupted_fit_claims_nothing_then_or_later(visits, tmp_path, monkeypatch, capsys):
    def report(_, size, free_energy):
        if size == 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(console.Progress, "__call__", report)
    first, later = tmp_path / "first", tmp_path / "later"
    flags = "--group", "arm", "--clusters", "auto"
    then = run(capsys, "fit", visits, "--out", first, *flags, code=128 + signal.SIGINT)
    now = run(capsys, "summary", first, visits, "--out", later, "--no-checks")
    for text in (then, now, *((f / "summary.html").read_text("utf-8") for f in (first, later))):
        assert "interrupted" in text
        for claim in ("shown to differ", "lowest free energy", "chosen by", "against size", " tie"):
            assert claim not in text


def test_a_finished_fit_says_that_the_groups_are_alike(visits):
    data = read(visits, missing="?")
    model = VBHMM(2, effort=0).fit(data, groups=[person // 10 for person in range(20)])
    assert "shown to differ" in " ".join(summary.account(model.posterior_, False))


def test_a_near_tie_is_said_once_in_the_account_and_on_the_page(visits, tmp_path, capsys):
    model = VBHMM(2, effort=0).fit(read(visits))
    search = model.posterior_.search._replace(runner_up=(model.n_states_ + 1, 2.3))
    model.posterior_ = replace(model.posterior_, search=search)
    model.save(tmp_path / "model.json")
    account = run(capsys, "summary", tmp_path, visits, "--out", tmp_path, "--no-checks")
    page = (tmp_path / "summary.html").read_text("utf-8")
    assert account.count("2.3 nats above") == page.count("2.3 nats above") == 1


def test_intervals_are_corrected_and_stored_without_the_checks(visits, tmp_path, capsys):
    flags = "--symbol", "seen", "--states", 2, *QUICK
    run(capsys, "fit", visits, "--out", tmp_path, *flags)
    written, model = pd.read_csv(tmp_path / "intervals.csv"), load(tmp_path)
    narrow = model.credible_intervals(method="vb")
    assert written.corrected.all() and np.allclose(written.upper, model.credible_intervals().upper)
    assert ((written.upper - written.lower) / (narrow.upper - narrow.lower)).max() > 1.2
