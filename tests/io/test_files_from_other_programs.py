"""Files as R, MATLAB, pandas and spreadsheets write them, and one for each subject."""

import re
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy.io import savemat

from vbhmm import VBHMM, Sequences, read
from vbhmm.cli import main
from vbhmm.common.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

VALUES = np.random.default_rng(0).normal(size=(30, 3)).round(3)
STEPS = [list(map(tuple, VALUES.tolist()))]


@pytest.mark.parametrize("name", ["x.txt", "x.csv", "x.tsv"])
@pytest.mark.parametrize("separator", [" ", "\t", ","])
@pytest.mark.parametrize("mark", ['"', ""])
@pytest.mark.parametrize("label", ["{}", "r{}", "2024-01-{:02}"])
def test_the_first_cell_of_write_table_names_the_row(parse, name, separator, mark, label):
    rows = [[f"{mark}{title}{mark}" for title in ("speed", "turn", "depth")]]
    rows += [[mark + label.format(n + 1) + mark, *map(str, row)] for n, row in enumerate(VALUES)]
    data = parse(name, "".join(separator.join(row) + "\n" for row in rows))
    assert (list(data.channels), list(data)) == (["speed", "turn", "depth"], STEPS)


def test_the_symbols_of_write_table(parse):
    text = '"id" "time" "state"\n"1" "p" 2 "a"\n"2" "p" 1 "b"\n"3" "q" 1 "a"\n'
    assert list(parse("x.txt", text)) == [["b", "a"], ["a"]]
    rows = [f'"{n + 1}" {100 + 7 * n} {900 - n * n}' for n in range(25)]
    assert list(parse("x.txt", "\n".join(['"year" "flow"', *rows])).channels) == ["flow"]


@pytest.mark.parametrize(
    "first", ["% model: a\n% date: b\n%t (s)", "%t (s)", "% time (s)", "#t [ms]", "Time (s)"]
)
@pytest.mark.parametrize("name", ["x.txt", "x.tsv"])
def test_titles_with_a_comment_mark_and_units(parse, name, first):
    rows = ["\t".join(map(str, [n / 10, *row])) for n, row in enumerate(VALUES)]
    data = parse(name, "\n".join([f"{first}\tu (m/s)\tv (m/s)\tp (Pa)", *rows]))
    assert (list(data.channels), list(data)) == (["u (m/s)", "v (m/s)", "p (Pa)"], STEPS)


def test_a_file_for_each_subject(tmp_path, capsys):
    files, lengths = [tmp_path / f"{name}.csv" for name in ("ann", "bob")], (30, 21)
    for file, length, column in zip(files, lengths, VALUES.T, strict=False):
        pd.DataFrame({"time": range(length), "x": column[:length]}).to_csv(file, index=False)
    data = read(files)
    assert (data.names, data.channels) == (("ann", "bob"), {"x": "gaussian"})
    assert data[1] == [(value,) for value in VALUES[:21, 1]]
    out, names = str(tmp_path / "out"), list(map(str, files))
    assert main(["fit", *names, "--out", out, "--no-checks", "--states", "1", "--quiet"]) == 0
    assert main(["score", out, *names]) == 0 and "bob,21," in capsys.readouterr().out
    files[1].write_text(files[1].read_text() + "21,oops\n")
    with pytest.raises(InputError, match=r"line 23 of .*bob\.csv, column 'x': 'oops'"):
        read(files)


def test_symbols_that_are_floats_leave_the_states_whole():
    model = VBHMM(2, effort=0).fit(Sequences([0.5, 1.5] * 9, alphabet=[0.5, 1.5]))
    outcomes = {
        name: set(own.outcome) for name, own in model.credible_intervals().groupby("parameter")
    }
    assert outcomes["emission"] == {0.5, 1.5} and list(map(repr, outcomes["start"])) == ["0", "1"]


@pytest.mark.parametrize(
    ("title", "cells", "channels"),
    [("value", ("0.5", "1.5"), ["a", "b"]), ("state", "xy", ["a", "b"]), ("state", "xx", [])],
)
def test_files_are_channels_if_only_their_names_tell_the_variables(
    tmp_path, title, cells, channels
):
    for name, cell in zip("ab", cells, strict=True):
        (tmp_path / f"{name}.csv").write_text(f"time,{title}\n1,{cell}\n2,{cell}\n")
    assert list(read([tmp_path / "a.csv", tmp_path / "b.csv"]).channels) == channels


@pytest.mark.parametrize("typed", ["ANN", "ann.", "ａｎｎ"])
def test_a_mistyped_id_is_named(parse, typed):
    rows = [f"{typed if n == 3 else 'ann'},{n},a" for n in range(8)]
    with pytest.raises(InputError, match=f"line 5 has the id '{typed}' among rows of 'ann'"):
        parse("x.csv", "\n".join(["id,time,state", *rows]))
    assert len(parse("x.csv", "\n".join(["id,time,state", *rows, f"{typed},0,a"]))) == 2


def test_a_column_of_remarks_is_no_data(parse):
    assert list(parse("x.csv", "year,x,Remarks\n1,0.5,\n2,1.5,wet\n")) == [[(0.5,), (1.5,)]]
    assert list(parse("x.csv", "id,t1,t2,comment\np,a,b,late\n")) == [["a", "b"]]


def test_a_cover_sheet_gives_way_to_the_table(tmp_path):
    with pd.ExcelWriter(tmp_path / "x.xlsx") as book:
        pd.DataFrame({"Exported": ["in May"]}).to_excel(book, sheet_name="About", index=False)
        pd.DataFrame(VALUES, columns=list("uvw")).to_excel(book, sheet_name="Data", index=False)
    assert list(read(tmp_path / "x.xlsx")) == STEPS


def saved(path, rows, *merged):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    book.save(path / "x.xlsx")
    return path / "x.xlsx"


def test_every_cell_of_a_merged_range_has_its_value(tmp_path):
    index = pd.MultiIndex.from_product([["p", "q"], range(15)], names=["id", "time"])
    for own in (index, index.set_names([None, None])):
        pd.DataFrame(VALUES, own, ["u", "v", "w"]).to_excel(tmp_path / "x.xlsx")
        assert list(read(tmp_path / "x.xlsx")) == [STEPS[0][:15], STEPS[0][15:]]
    rows = [["Sleep diary"], ["time", "state"], [1, "a"], [2], [3, "b"], [4], [5]]
    assert list(read(saved(tmp_path, rows, "A1:B1", "B3:B4", "B5:B7"))) == [list("aabbb")]
    rows = [["id", "t1", "t2", "t3"], ["p", "a", None, "b"], ["q", "b"]]
    assert list(read(saved(tmp_path, rows, "B2:C2", "B3:D3"))) == [list("aab"), list("bbb")]
    rows = [["t1", "t2", "t3"], ["a", "b", "a"], ["b"]]
    assert list(read(saved(tmp_path, rows, "A3:C3"))) == [list("aba"), list("bbb")]
    rows = [["year", "Depth"], [None, "low", "high"], [2001, 0.5, 1.5], [2002, 2.5, 3.5]]
    data = read(saved(tmp_path, rows, "A1:A2", "B1:C1"))
    assert (list(data), data.times) == ([[(0.5, 1.5), (2.5, 3.5)]], ["2001", "2002"])


def with_stored_value(file, value):
    with zipfile.ZipFile(file) as old:
        parts = {name: old.read(name) for name in old.namelist()}
    with zipfile.ZipFile(file, "w") as new:
        for name, content in parts.items():
            new.writestr(name, re.sub(rb"</f><v ?/?>(</v>)?", b"</f><v>%d</v>" % value, content))
    return file


@pytest.mark.parametrize("n_formulas", [1, 3])
def test_formulas_without_stored_values_are_named(tmp_path, n_formulas):
    rows = [[n, n + 0.5, f"=B{n + 2}*2" if n >= 3 - n_formulas else 1.5] for n in range(3)]
    file = saved(tmp_path, [["time", "x", "y"], *rows])
    cause = f"line {5 - n_formulas}, column 'y': its formula has no stored value"
    for own in (lambda: file, lambda: with_stored_value(file, 0)):
        with pytest.raises(InputError, match=cause):
            read(own())
    assert read(file, channels="x")[0] == [(0.5,), (1.5,), (2.5,)]
    file = with_stored_value(saved(tmp_path, [["time", "x", "y"], *rows]), 7)
    assert read(file, channels="y:gaussian")[0][-1] == (7,)


@pytest.mark.parametrize(
    ("name", "write", "format"),
    [
        ("x.npy", lambda file: np.save(file, VALUES), "NumPy"),
        ("x.npz", lambda file: np.savez(file, VALUES), "NumPy"),
        ("x.mat", lambda file: savemat(file, {"x": VALUES}), "MATLAB"),
        ("x.parquet", pd.DataFrame(VALUES, columns=list("uvw")).to_parquet, "Parquet"),
        ("x.data", pd.DataFrame(VALUES, columns=list("uvw")).to_feather, "Arrow"),
        ("x.dta", pd.DataFrame(VALUES, columns=list("uvw")).to_stata, "Stata"),
        ("x.zip", pd.DataFrame(VALUES).to_csv, "ZIP"),
    ],
)
def test_a_binary_format_is_named(tmp_path, name, write, format):
    write(tmp_path / name)
    with pytest.raises(InputError, match=f"this is .*{format}.*vbhmm reads CSV"):
        read(tmp_path / name)


def test_a_measurement_that_is_left_out_is_not_taken_for_an_id(parse, recwarn):
    rng, days = np.random.default_rng(0), pd.date_range("2012", periods=400, name="date")
    table = pd.DataFrame(rng.normal(8, 2, (400, 2)).round(1), days, ["rain", "temp_min"])
    parse("x.csv", table.to_csv(), channels="rain")
    assert not recwarn.list
