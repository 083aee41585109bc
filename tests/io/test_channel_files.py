"""Channels, groups and known states in files, from the command line and the workflow."""

import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from vbhmm import HMM, load, read
from vbhmm.cli import main
from vbhmm.common.errors import InputError

LONG = "id,time,key,rt,n,arm\np,1,a,0.5,2,x\np,2,,1.5,,x\nq,1,b,,0,y\n"
CHANNELS = "key,rt:gaussian,n:poisson"
STEPS = [[("a", 0.5, 2), (None, 1.5, None)], [("b", None, 0)]]
MARKS = "cell\tchr1\nH3\tCTCF\tWCE\n0\t1\t0\n1\t1\t2\n0\t1\t0\n"


def run(capsys, *arguments, code=0):
    assert main(list(map(str, arguments))) == code
    printed = capsys.readouterr()
    return printed.err if code else printed.out


def table_from(capsys, *arguments):
    return pd.read_csv(io.StringIO(run(capsys, *arguments)))


def written(folder, **texts):
    for name, text in texts.items():
        (folder / f"{name}.csv").write_text(text)
    return [folder / f"{name}.csv" for name in texts]


@pytest.mark.parametrize(
    "text",
    [
        LONG,
        LONG.replace(",", ";").replace(".", ","),
        LONG.replace(",", "\t").replace("\n", "\r\n\r\n"),
        "Trial 7\n\n" + LONG.replace("key,rt", "Key,RT"),
        LONG.replace("1.5,,", "1.5,NA,").replace(",2,x", ",2.0,x"),
    ],
)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_columns_are_channels_however_the_table_was_saved(parse, text):
    data = parse("x.csv", text, channels=CHANNELS, group="arm")
    assert (list(data), data.groups, data.names) == (STEPS, ("x", "y"), ("p", "q"))


@pytest.mark.filterwarnings("ignore:sequences with no symbol")
def test_each_wide_file_is_a_channel_with_gaps_of_its_own(tmp_path):
    files = written(
        tmp_path, key="id,t1,t2\np,a,\nq,b,\n", rt="id,t1,t2\np,0.5,1.5\nq,,\n", n="t1,t2\n2,\n0,\n"
    )
    data = read(files, channels=CHANNELS, columns="t1:t2")
    assert (list(data), data.names) == (STEPS, ("p", "q"))


def test_a_typeset_minus_is_one(parse):
    assert list(parse("x.csv", "x\n−1.5\n2\n", channels="x:gaussian")) == [[(-1.5,), (2,)]]


def test_the_times_are_those_of_a_file_that_has_them_all(tmp_path):
    files = written(tmp_path, a="t1,t2\nx,x\n", b="t1,t2,t3\ny,y,y\n")
    assert read(files).times == ["t1", "t2", "t3"]


def test_files_whose_rows_are_in_different_orders_are_refused(tmp_path):
    files = written(tmp_path, a="id,t1,t2\np,x,y\nq,y,y\n", b="id,t1,t2\nq,x,y\np,y,y\n")
    with pytest.raises(InputError, match="sequence 'q' where 'a' has 'p'"):
        read(files)


@pytest.mark.parametrize("people", ["id,sex\nq,m\nz,m\np,f\n", "sex,born\nf,1950\nm,1960\n"])
def test_groups_come_from_another_table_by_id_or_row_by_row(tmp_path, people):
    data, table = written(tmp_path, data="id,t1,t2\np,x,y\nq,y,y\n", people=people)
    assert read(data, group="sex", group_file=table).groups == ("f", "m")


@pytest.mark.parametrize("name", ["cell_chr1_binary.txt.gz", "renamed.txt"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_chromhmm_files_are_one_sequence_of_marks(parse, name, ending):
    data = parse(name, MARKS.replace("\n", ending))
    assert (list(data.channels), data.names) == (["H3", "CTCF", "WCE"], ("cell chr1",))
    assert list(data) == [[("0", "1", "0"), ("1", "1", None), ("0", "1", "0")]]


def test_chromhmm_files_are_matched_by_their_marks(tmp_path):
    (one := tmp_path / "a_binary.txt").write_text(MARKS)
    (two := tmp_path / "b_binary.txt").write_text("other\tchr1\nWCE\tH3\tCTCF\n1\t0\t0\n")
    assert list(read([one, two], channels="H3,WCE"))[1] == [("0", "1")]


@pytest.mark.parametrize(
    ("name", "text", "options", "cause"),
    [
        ("x.csv", LONG, {"channels": "key:gaussian"}, "'a' is not a"),
        ("x.csv", LONG, {"channels": "rt:poisson"}, "0.5.* is not a whole number"),
        ("x.csv", LONG, {"channels": "rt:normal"}, "The kinds are"),
        ("x.csv", LONG, {"channels": "key,key"}, "only once"),
        ("x.csv", LONG, {"channels": "rt", "group": "key"}, "no group"),
        ("x.csv", LONG, {"channels": "rt", "group": "time"}, "two different groups"),
        ("x_binary.txt", MARKS + "0\t1\n", {}, "line 6 must have"),
        ("x_binary.txt", MARKS, {"channels": "H4"}, "no mark 'H4'"),
    ],
)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_what_cannot_be_read_is_named(parse, name, text, options, cause):
    with pytest.raises(InputError, match=cause):
        parse(name, text, **options)


@pytest.fixture(scope="module")
def trial(tmp_path_factory):
    """Two arms, of which the second has more of the people who never change."""
    rng, rows = np.random.default_rng(0), []
    changing = HMM([0.5, 0.5], [[0.8, 0.2], [0.2, 0.8]], np.eye(2))
    for person in range(40):
        arm = ("=placebo", "<b>drug")[person % 2]
        is_steady = person % 8 in (0, 1, 3, 5)
        states = np.full(12, 2) if is_steady else changing.sample_paths(1, 12, rng)[1][0]
        for time, state in enumerate(states):
            known = ("low", "high", "flat")[state] * (time % 4 == 0)
            rows.append((f"p{person}", time, "abc"[state], rng.normal(3 * state), arm, known))
    file = tmp_path_factory.mktemp("trial") / "trial.csv"
    pd.DataFrame(rows, columns=["id", "time", "key", "rt", "arm", "seen"]).to_csv(file, index=False)
    return file


FLAGS = ["--channels", "key,rt:gaussian", "--effort", "0", "--quiet"]


@pytest.fixture(scope="module")
def fitted(trial):
    out = trial.parent / "out"
    flags = *FLAGS, "--group", "arm", "--clusters", "2", "--max-states", "3"
    assert main(["fit", str(trial), "--out", str(out), *flags]) == 0
    return out


@pytest.mark.slow
def test_a_fit_writes_memberships_and_each_groups_shares(fitted):
    members, groups = (pd.read_csv(fitted / name) for name in ("clusters.csv", "groups.csv"))
    steady = members.cluster[0]
    assert list(members.cluster == steady) == [n % 8 in (0, 1, 3, 5) for n in range(40)]
    shares = groups[(groups.parameter == "share") & (groups.outcome == steady)]
    assert_allclose(shares.set_index("group")["mean"][["'=placebo", "<b>drug"]], [6 / 22, 16 / 22])
    page = (fitted / "summary.html").read_text("utf-8")
    assert "<b>drug" not in page and "&lt;b&gt;drug" in page


@pytest.mark.slow
def test_commands_remember_the_channels_and_the_groups(trial, fitted, capsys):
    model, data = load(fitted), read(trial, channels="key,rt:gaussian", group="arm")
    assert_allclose(table_from(capsys, "score", fitted, trial).log_prob, model.log_prob(data))
    assert run(capsys, "decode", fitted, trial) == (fitted / "paths.csv").read_text()
    assert run(capsys, "cluster", fitted, trial) == (fitted / "clusters.csv").read_text()
    ahead = table_from(capsys, "forecast", fitted, trial, "--horizon", 2)
    assert_allclose(ahead.value, model.forecast(data, 2).to_numpy().ravel())
    drawn = table_from(capsys, "sample", fitted, "--length", 3, "--group", "<b>drug")
    assert_allclose(
        drawn.rt, [rt for row in model.sample(10, 3, 0, group="<b>drug") for _, rt in row]
    )


@pytest.mark.slow
def test_our_paths_read_back_with_their_channels(trial, fitted, capsys):
    ours = table_from(capsys, "score", fitted, fitted / "paths.csv", "--group", "")
    assert_allclose(ours.log_prob, load(fitted).log_prob(read(trial, channels="key,rt:gaussian")))


@pytest.mark.slow
def test_known_states_name_the_states_and_a_later_fit_can_keep_a_part(trial, tmp_path, capsys):
    first, second = tmp_path / "first", tmp_path / "second"
    account = run(capsys, "fit", trial, "--out", first, *FLAGS, "--known", "seen", "--states", 3)
    assert "(flat)" in account
    assert list(load(first).emission_table("key").idxmax(axis=1)) == list("cba")
    (part,) = written(tmp_path, part="".join(trial.read_text().splitlines(True)[:61]))
    run(capsys, "fit", part, "--out", second, "--init", first, "--fixed", "emission")
    assert_allclose(load(second).emission_table("rt"), load(first).emission_table("rt"))
    assert not np.allclose(load(second).hmm_.transition, load(first).hmm_.transition, atol=0.01)


def test_known_states_in_a_file_of_their_own_may_end_early(tmp_path, capsys):
    data, known = written(tmp_path, data="t1,t2,t3\na,a,b\nb,a,a\n", known="t1,t2,t3\n1,,\n0,1,\n")
    run(capsys, "fit", data, "--known-file", known, "--states", 2, "--out", tmp_path / "out")
    assert list(pd.read_csv(tmp_path / "out" / "paths.csv").state[[0, 3, 4]]) == [1, 0, 1]


@pytest.mark.slow
def test_a_later_fit_leaves_no_memberships_of_an_earlier_one(trial, fitted, tmp_path, capsys):
    (stale := tmp_path / "clusters.csv").write_text((fitted / "clusters.csv").read_text())
    run(capsys, "fit", trial, "--out", tmp_path, *FLAGS, "--states", 1)
    assert not stale.exists()


def test_the_workflow_fits_them_as_the_command_does(trial, fitted, fresh):
    own = f"path: {trial}, channels: {{key: categorical, rt: gaussian}}, effort: 0"
    (fresh.folder / "mine.yaml").write_text(
        f"datasets:\n  both: {{{own}, group: arm, clusters: 2, max_states: 3}}\n"
        f"  known: {{{own}, known: seen, states: 3}}\n"
        f"  again: {{{own}, init: {fitted}, clusters: 2}}\n"
    )
    fresh.snakemake(config="mine.yaml")
    folder = fresh.folder / "results" / "mine" / "datasets"
    assert (folder / "both" / "groups.csv").read_bytes() == (fitted / "groups.csv").read_bytes()
    assert load(folder / "known").state_labels_ == ("flat", "high", "low")
    assert load(folder / "again").n_clusters_ == 2


def test_an_alphabet_is_that_of_every_categorical_channel(tmp_path):
    table, first, second = (tmp_path / name for name in ("table.csv", "me.txt", "you.txt"))
    table.write_text("id,time,me,you,rt\np,1,lo,hi,0.5\np,2,lo,lo,1.5\n")
    first.write_text("lo lo")
    second.write_text("hi lo")
    levels = ("lo", "mid", "hi")
    data = read(table, channels="me,you,rt:gaussian", alphabet=levels)
    assert [each.alphabet for each in data.columns] == [levels, levels, ()]
    assert list(data) == [[("lo", "hi", 0.5), ("lo", "lo", 1.5)]]
    apart = read([first, second], alphabet=levels)
    assert [each.alphabet for each in apart.columns] == [levels, levels]
    with pytest.raises(InputError, match="'hi' is not in --alphabet"):
        read(table, channels="me,you", alphabet="lo,mid")
    with pytest.raises(InputError, match="every channel holds numbers"):
        read(table, channels="rt:gaussian", alphabet=levels)
