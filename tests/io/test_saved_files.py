"""Workbooks, encodings, compression and headers of several rows."""

import bz2
import gzip
import io
import lzma
import zipfile
from datetime import date, datetime, timedelta

import numpy as np
import openpyxl
import pandas as pd
import pytest

from vbhmm import read
from vbhmm.common.errors import InputError
from vbhmm.io.readers import contents, workbook

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

TABLE = "id,time,symbol\np,1,café\np,2,€\nq,1,naïve\n"
SYMBOLS = [["café", "€"], ["naïve"]]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
def test_encodings(parse, encoding):
    assert list(parse("x.csv", TABLE.encode(encoding))) == SYMBOLS


@pytest.mark.parametrize("text", ["→←↑↓→→", "♠♣♥♦", "Ã©", "+/v8", "±§¶†‡•", "#coding:cp1252é"])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_utf_8_is_never_taken_for_another_encoding(parse, text, mark):
    assert list(parse("x.txt", mark + text, tokens="characters")) == [list(text)]


def test_a_named_encoding_wins(parse):
    assert list(parse("x.txt", "да нет".encode("cp1251"), encoding="cp1251")) == [["да", "нет"]]
    assert list(parse("x.txt", "é".encode(), encoding="cp1252")) == [["Ã", "©"]]


def in_blocks(content):
    """As bgzip writes: several members, of which the last is empty."""
    return b"".join(map(gzip.compress, (content[:9], content[9:], b"")))


@pytest.mark.parametrize(
    ("suffix", "pack"), [(".bz2", bz2.compress), (".XZ", lzma.compress), (".bgz", in_blocks)]
)
def test_compression(parse, suffix, pack):
    packed = pack(TABLE.encode("utf-16"))
    assert list(parse(f"x.csv{suffix}", packed)) == SYMBOLS
    with pytest.raises(InputError, match="cannot be unpacked"):
        parse(f"x.csv{suffix}", packed[:-30])


def as_workbook(**sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


def test_what_unpacks_beyond_the_limit_is_refused(parse, monkeypatch):
    for module in (contents, workbook):
        monkeypatch.setattr(module, "MAX_BYTES", 50_000)
    with pytest.raises(InputError, match="more than the limit"):
        parse("x.txt.xz", lzma.compress(b"ab" * 30_000))
    with pytest.raises(InputError, match="unpacks to more than the limit"):
        parse("x.xlsx", as_workbook(data=[["a"] * 100] * 50))


def test_a_stray_cell_in_the_far_corner_is_refused(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(tmp_path / "x.xlsx")
    with pytest.raises(InputError, match="limit"):
        read(tmp_path / "x.xlsx")


def test_the_cells_of_a_workbook_keep_their_types(parse):
    rows = [
        [None, "Gauge 7; daily"],
        [],
        [None, "date", "level", "code", "note"],
        [None, date(2024, 1, 2), 1.125, 1, 'a, "b"'],
        [None, datetime(2024, 1, 1), 1234.5, "01", True],
        [None, date(2024, 1, 3), "#N/A", 2.0, None],
    ]
    data = parse("x.xlsx", as_workbook(data=rows), channels="level,code,note")
    assert list(data) == [[(1234.5, "01", "TRUE"), (1.125, "1", 'a, "b"'), (None, "2", None)]]
    assert data.times == ["2024-01-01", "2024-01-02", "2024-01-03"]


def test_the_durations_of_a_workbook_are_times(parse):
    rows = [["time", "state"], [timedelta(hours=25), "b"], [timedelta(hours=23), "a"]]
    assert list(parse("x.xlsx", as_workbook(data=rows))) == [["a", "b"]]


def test_a_sheet_is_chosen_by_name_or_number(parse):
    book = as_workbook(May=[["state"], ["a"]], June=[["state"], ["b"]])  # after an empty one
    chosen = [list(parse("x.xlsx", book, sheet=sheet)) for sheet in (None, "june", 3, "2")]
    assert chosen == [[["a"]], [["b"]], [["b"]], [["a"]]]
    with pytest.raises(InputError, match=r"no sheet 'July'.*'May', 'June'"):
        parse("x.xlsx", book, sheet="July")


def test_an_opendocument_workbook(tmp_path):
    spaces = (
        f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "table")
    )
    cell = '<table:table-cell office:value-type="{}" office:{}value="{}"/>'.format
    merged = cell("float", "", 2.5).replace("/>", ' table:number-rows-spanned="2"/>')
    rows = [
        cell("string", "string-", "date") + cell("string", "string-", "rate"),
        cell("date", "date-", "2024-01-02") + merged,
        cell("date", "date-", "2024-01-03") + "<table:covered-table-cell/>",
        cell("date", "date-", "2024-01-01") + cell("float", "", 1),
    ]
    with zipfile.ZipFile(tmp_path / "x.ods", "w") as file:
        file.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        file.writestr("META-INF/manifest.xml", "<manifest/>")
        file.writestr(
            "content.xml",
            f'<office:document-content {" ".join(spaces)}><table:table table:name="a">'
            + "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
            + "</table:table></office:document-content>",
        )
    assert list(read(tmp_path / "x.ods")) == [[(1.0,), (2.5,), (2.5,)]]


def prices(tickers, are_named):
    levels = pd.MultiIndex.from_product([["Close", "Open"], tickers])
    values = np.random.default_rng(0).normal(100, 5, (8, len(levels))).round(2)
    table = pd.DataFrame(values, pd.bdate_range("2024-01-02", periods=8), levels)
    return table.rename_axis(index="Date", columns=["Price", "Ticker"]) if are_named else table


def save(table, file, **options):
    (table.to_excel if file.suffix == ".xlsx" else table.to_csv)(file, **options)
    return file


@pytest.mark.parametrize("name", ["x.csv", "x.xlsx"])
@pytest.mark.parametrize("are_named", [True, False])
@pytest.mark.parametrize("is_swapped", [False, True])
@pytest.mark.parametrize(
    ("tickers", "title"), [(["7203.T"], "Open"), (["AAPL", "MSFT"], "Open MSFT")]
)
def test_the_levels_of_a_multiindex(tmp_path, name, are_named, is_swapped, tickers, title):
    table = prices(tickers, are_named)
    if is_swapped:
        table, title = table.swaplevel(axis=1), " ".join(title.split()[::-1])
    file = save(table, tmp_path / name)
    data = read(file, channels=title)
    assert list(data) == [[(value,) for value in table.iloc[:, -1]]]
    assert data.times == list(table.index.strftime("%Y-%m-%d"))
    assert list(read(file)) == [list(table.itertuples(index=False))]


def test_a_level_that_names_several_columns_is_not_enough(tmp_path):
    file = save(prices(["A", "B"], True), tmp_path / "x.csv")
    with pytest.raises(InputError, match=r"2 columns are named 'Close'.*'Close A', 'Close B'"):
        read(file, channels="Close")


def test_levels_without_an_index(tmp_path):
    table = prices(["A", "B"], False)
    data = read(save(table, tmp_path / "x.csv", index=False), channels="Close_A")
    assert list(data) == [[(value,) for value in table.iloc[:, 0]]]


@pytest.mark.parametrize("name", ["x.csv", "x.xlsx"])
def test_a_pivoted_table_of_symbols(tmp_path, name):
    long = pd.DataFrame({"id": list("pppqqq"), "time": [1, 2, 3] * 2, "state": list("abaabb")})
    data = read(save(long.pivot(index="id", columns="time"), tmp_path / name))
    assert (list(data), data.names) == ([list("aba"), list("abb")], ("p", "q"))


@pytest.mark.parametrize(
    "header", ["year,depth\nAD,m", "year,depth\n,-", "Details,Values\nyear,depth"]
)
@pytest.mark.parametrize("options", [{}, {"channels": "depth"}])
def test_a_row_of_units_or_of_headings(parse, header, options):
    data = parse("x.csv", f"{header}\n2001,0.5\n2002,1.5\n", **options)
    assert (list(data), list(data.channels)) == ([[(0.5,), (1.5,)]], ["depth"])
    assert data.times == ["2001", "2002"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("id,t1,t2\np,a,b\nq,,\nr,b,a\n", [["a", "b"], [None], ["b", "a"]]),
        (",t1,t2\np,a,b\nq,,\nr,b,a\n", [["a", "b"], [None], ["b", "a"]]),
        ("t1,t2\nstart,go\n1,2\n2,1\n", [["start", "go"], ["1", "2"], ["2", "1"]]),
        ("t1,t2\na,b\nb,\n1,a\n", [["a", "b"], ["b"], ["1", "a"]]),
        ("date,x\n2024-01-01,1.5\n2024-01-02,\n2024-01-03,2.5\n", [[(1.5,), (None,), (2.5,)]]),
    ],
)
def test_rows_of_data_are_no_part_of_the_header(parse, text, expected):
    assert list(parse("x.csv", text)) == expected
