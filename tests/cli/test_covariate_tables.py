"""`vbhmm forecast` and `vbhmm sample` take covariates from a file, as the library would."""

import io

import numpy as np
import pandas as pd
import pytest
from command_line import run
from numpy.testing import assert_allclose

from vbhmm import load, read

PAST, IDS = 40, ["ann", "bo", "cy", "di"]
DAYS = pd.date_range("2024-01-21", periods=PAST + 3)  # those ahead are the first three of March
ROLES = {"emission_covariates": "dose", "transition_covariates": "light,site:categorical"}


def drawn():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"animal": np.repeat(IDS, len(DAYS)), "date": np.tile(DAYS, 4)})
    table["light"], table["dose"] = rng.integers(9, size=(2, len(table)))
    table["site"], table["arm"] = (np.repeat(x, len(DAYS)) for x in ([7, 3, 7, 3], list("ppqq")))
    is_awake = rng.random(len(table)) < 1 / (1 + np.exp(4 - table.light))
    return table.assign(pulse=rng.normal(60 + 30 * is_awake + table.dose).round(1))


WHOLE = drawn()
SO_FAR, AHEAD = WHOLE[WHOLE.date < DAYS[PAST]], WHOLE[WHOLE.date >= DAYS[PAST]]
COMING = AHEAD[["animal", "date", "light", "dose", "site"]]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """It has a fit with groups and both kinds of covariate, and its data."""
    folder = tmp_path_factory.mktemp("covariates")
    SO_FAR.to_csv(folder / "data.csv", index=False)
    given = [f"--{role.replace('_', '-')}={names}" for role, names in ROLES.items()]
    given += ["--channels=pulse", "--group=arm", "--states=2", "--effort=0", "--no-checks"]
    assert run("fit", folder / "data.csv", *given, "--quiet", "--out", folder) == 0
    return folder


@pytest.fixture
def command(folder, tmp_path, capsys):
    """Run it with each data frame as a file. Return its table, or else its message."""

    def ran(name, *words):
        files = {id(w): tmp_path / f"{n}.csv" for n, w in enumerate(words) if hasattr(w, "to_csv")}
        for each in (word for word in words if id(word) in files):
            each.to_csv(files[id(each)], index=False)
        code = run(name, folder, *(files.get(id(word), word) for word in words))
        printed = capsys.readouterr()
        assert code in (0, 2), printed.err
        return printed.err if code else pd.read_csv(io.StringIO(printed.out))

    return ran


def by_the_library(folder, table=WHOLE):
    indexed = table.set_index(["animal", "date"])
    data = read(SO_FAR, id="animal", time="date", channels="pulse", group="arm")
    given = {"emission_covariates": ["dose"], "transition_covariates": ["light", "site"]}
    found = load(folder).forecast(data, 3, **{role: indexed[each] for role, each in given.items()})
    return found.to_numpy()


@pytest.mark.slow
@pytest.mark.parametrize(
    "table",
    [
        COMING,
        COMING.sample(frac=1, random_state=0),
        WHOLE,
        COMING.drop(columns="date"),
        COMING.drop(columns="site"),
        COMING.assign(date=COMING.date.dt.strftime("%d/%m/%Y")),
    ],
    ids=["as it is", "shuffled", "with the past", "no times", "a constant left out", "day first"],
)
def test_a_table_gives_the_forecast_of_the_library(folder, command, table):
    found = command("forecast", SO_FAR, "--covariates", table)
    assert_allclose(found.value, by_the_library(folder).ravel())
    assert found.step.tolist() == [1, 1, 2, 2, 3, 3] * 4
    assert ("time" in found) == ("date" in table)


@pytest.mark.slow
def test_last_rows_without_observations_are_the_steps_ahead(folder, command):
    data = WHOLE.assign(pulse=SO_FAR.pulse)
    expected = by_the_library(folder).reshape(4, 3, 2)
    assert_allclose(command("forecast", data, "--horizon", 2).value, expected[:, :2].ravel())
    ragged = command("forecast", data.drop([len(DAYS) - 1]))
    assert_allclose(ragged.value, np.delete(expected.reshape(-1, 2), 2, axis=0).ravel())
    assert ragged.time[:6:2].tolist() == ["2024-03-01", "2024-03-02", "2024-03-01"]


@pytest.mark.slow
def test_rows_may_be_shared_by_all_sequences_or_by_all_steps(folder, command):
    first = COMING[:3].drop(columns=["animal", "site"])
    same = WHOLE.copy()
    same.loc[AHEAD.index, ["light", "dose"]] = np.tile(first[["light", "dose"]], (4, 1))
    found = command("forecast", SO_FAR, "--covariates", first)
    assert_allclose(found.value, by_the_library(folder, same).ravel())
    each = COMING[::3]
    same.loc[AHEAD.index, ["light", "dose"]] = np.repeat(each[["light", "dose"]].values, 3, axis=0)
    expected = by_the_library(folder, same)
    found = command("forecast", SO_FAR, "--covariates", each.drop(columns="date"), "--horizon", 3)
    assert_allclose(found.value, expected.ravel())
    assert_allclose(command("forecast", SO_FAR, "--covariates", each).value, expected[::3].ravel())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (COMING[3:], "no row has the id of sequence 'ann'"),
        (COMING.drop(columns="animal"), "its times repeat, but no column has the data's ids"),
        (COMING[3::3].drop(columns="date"), "no row has the id of sequence 'ann'"),
        (COMING[1:], "'ann' has no row between 2024-02-29 and 2024-03-02"),
        (COMING.drop(columns="dose"), "needs the covariate 'dose' at the steps ahead"),
        (COMING.assign(dose=COMING.dose[1:]), "'dose' has no value for sequence 'ann' at 2024-03"),
        (COMING.assign(dose="high"), "line 2"),
        (COMING.assign(site=5), "'5' is not one of"),
        (COMING.assign(date=[1, 2, 3] * 4), "not of the data's kind"),
        (COMING[["animal", "date"]], "none of the model's covariates"),
        (SO_FAR.copy(), "'ann' has covariates for 0 new steps"),
    ],
)
def test_a_table_that_does_not_fit_is_refused_with_its_cause(command, table, cause):
    message = command("forecast", SO_FAR, "--covariates", table)
    assert cause in message and "2.csv" in message


def test_what_cannot_be_asked_is_refused(folder, command):
    assert "for 3 new steps, and needs 4" in command(
        "forecast", SO_FAR, "--covariates", COMING, "--horizon", 4
    )
    assert "--covariates TABLE, or end sequence 'ann' in rows" in command("forecast", SO_FAR)
    assert "leave --sequences out" in command("sample", "--covariates", WHOLE, "--sequences", 2)
    assert "no column is called 'dose'" in command("sample", "--covariates", WHOLE[["light"]])
    assert "no value for sequence 'ann' at 2024-01-26" in command(
        "sample", "--covariates", WHOLE.drop([5])
    )
    data = folder / "data.csv"
    assert "is an input" in command("sample", "--covariates", data, "--out", data)


@pytest.mark.slow
def test_a_sample_has_the_ids_times_groups_and_effects_of_its_table(folder, command):
    found = command("sample", "--covariates", WHOLE.drop(columns="pulse"))
    kept = found.rename(columns={"sequence": "animal", "time": "date", "group": "arm"})
    titles = ["animal", "date", "light", "dose", "site", "arm"]
    assert kept[titles].values.tolist() == WHOLE.astype({"date": str})[titles].values.tolist()
    assert (found.pulse - 60 - 30 * found.state - found.dose).std() < 1.3
    assert found.state[found.light > 6].mean() > 0.8 > 0.2 > found.state[found.light < 2].mean()
    shared = COMING[:3].drop(columns=["animal", "date"])
    given = {"emission_covariates": ["dose"], "transition_covariates": ["light", "site"]}
    given = {role: {n: [shared[n].tolist()] * 5 for n in names} for role, names in given.items()}
    expected = load(folder).sample(5, 3, 0, group="q", **given)
    found = command("sample", "--covariates", shared, "--sequences", 5, "--group", "q")
    assert_allclose(found.pulse, np.ravel(list(expected)))


@pytest.mark.slow
def test_a_wide_table_holds_the_only_covariate(tmp_path, capsys):
    SO_FAR.to_csv(data := tmp_path / "data.csv", index=False)
    given = "--channels=pulse", "--transition-covariates=light", "--states=2", "--effort=0"
    assert run("fit", data, *given, "--no-checks", "--quiet", "--out", tmp_path / "fit") == 0
    COMING.to_csv(tmp_path / "long.csv", index=False)
    wide = COMING.pivot(index="animal", columns="date", values="light")[::-1]
    wide.rename_axis("id").to_csv(tmp_path / "wide.csv", date_format="%Y-%m-%d")
    capsys.readouterr()
    printed = []
    for name in "long.csv", "wide.csv":
        assert run("forecast", tmp_path / "fit", data, "--covariates", tmp_path / name) == 0
        printed.append(capsys.readouterr().out)
    assert printed[0] == printed[1]
