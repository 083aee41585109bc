"""What pandas, R, a spreadsheet or we ourselves write reads back whole."""

import csv
import io
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from vbhmm import Sequences, read
from vbhmm.summary.exports import as_csv, step_tables

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

ODD = [
    *(
        "0",
        "1",
        "2",
        "01",
        "1.50",
        "-3",
        "a",
        "A",
        "NA",
        "é",
        "語",
        "t1",
        "t2",
        "id",
        "symbol",
        "#",
    ),
    *(",", ";", "\t", "|", '"', "'", " ", " x", "a b", "a,b", 'say "a"', "a\nb", "a,\r\nb", "\\"),
    *("=1+1", "@x", "'@x", "''=y", "-", "+a"),
]
ALPHABETS = st.lists(st.sampled_from(ODD), min_size=1, max_size=4, unique=True)


def like_pandas(rows, separator):
    return pd.DataFrame(rows[1:], columns=rows[0], dtype=object).to_csv(index=False, sep=separator)


def like_pandas_with_index(rows, separator):
    return pd.DataFrame(rows[1:], columns=rows[0], dtype=object).to_csv(sep=separator)


def like_r(rows, separator):
    """write.csv(na = ""): row names, and every text in quotes."""
    quoted = [
        ["" if cell is None else '"' + str(cell).replace('"', '""') + '"' for cell in row]
        for row in ([name or "", *row] for name, row in enumerate(rows))
    ]
    return "".join(separator.join(row) + "\n" for row in quoted)


def like_a_spreadsheet(rows, separator):
    """A byte-order mark, CRLF, and nothing at all for an empty cell that stands alone."""
    lines = []
    for row in rows:
        csv.writer(line := io.StringIO(), delimiter=separator).writerow(row)
        lines.append("\r\n" if row == [None] else line.getvalue())
    return "\ufeff" + "".join(lines)


WRITERS = st.sampled_from([like_pandas, like_pandas_with_index, like_r, like_a_spreadsheet])
SEPARATORS = st.sampled_from(",;\t")


@st.composite
def sequences(draw, most=5):
    """With gaps anywhere but at the end."""
    symbol = st.sampled_from(draw(ALPHABETS))
    row = st.tuples(st.lists(symbol | st.none(), max_size=4), symbol).map(lambda r: [*r[0], r[1]])
    rows = draw(st.lists(row, min_size=1, max_size=most))
    # If a space follows every separator, it is dropped with a note.
    later = {symbol for row in rows for symbol in row[1:]} - {None, " "}
    assume(later - {" x"} or not any(" x" in row for row in rows))
    return rows


def read_back(text, missing="", **options):
    """A real NA is kept."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "x.csv").write_bytes(text.encode())
        return list(read(Path(folder, "x.csv"), missing=missing, **options))


@pytest.mark.slow
@settings(max_examples=150)
@given(sequences(), WRITERS, SEPARATORS, st.sampled_from(["{}", "t{}"]))
def test_wide_tables(rows, write, separator, title):
    titles = [title.format(step) for step in range(max(2, *map(len, rows)))]
    text = write([titles, *(row + [None] * (len(titles) - len(row)) for row in rows)], separator)
    # Without an alphabet, numbers with fractions would be measurements.
    alphabet = ODD if any("1.50" in row for row in rows) else None
    assert read_back(text, columns=f"{titles[0]}:{titles[-1]}", alphabet=alphabet) == rows
    try:
        assert read_back(text, alphabet=alphabet) == rows
    except ValueError as error:  # a column of a tiny table can look like an id or a header
        assert "--columns" in str(error)


@pytest.mark.slow
@settings(max_examples=150)
@given(sequences(), WRITERS, SEPARATORS, st.data())
def test_long_tables_with_ties_in_any_order_of_rows(rows, write, separator, drawing):
    events = []
    for id, row in enumerate(rows):
        times = sorted(
            drawing.draw(st.lists(st.integers(8, 11), min_size=len(row), max_size=len(row)))
        )
        events += [
            [f"p{id}", time, symbol, 'a, "b"\nc'] for time, symbol in zip(times, row, strict=True)
        ]
    # Ties stay in their order, and all else is shuffled.
    order = drawing.draw(st.permutations(sorted({(id, time) for id, time, *_ in events})))
    events.sort(key=lambda event: order.index(tuple(event[:2])))
    text = write([["id", "time", "symbol", "remark"], *events], separator)
    found = read_back(text)
    expected = [rows[int(id[1:])] for id in dict.fromkeys(e[0] for e in events)]
    if list(map(len, found)) != list(map(len, expected)):  # the times have holes
        found = read_back(text, verbatim=True)
    assert found == expected


@settings(max_examples=100)
@given(sequences(most=1), WRITERS, SEPARATORS)
def test_one_column(rows, write, separator):
    text = write([["symbol"], *([symbol] for symbol in rows[0])], separator)
    assert read_back(text, symbol="symbol") == read_back(text) == rows


@settings(max_examples=100)
@given(sequences(), st.data())
def test_our_own_paths(rows, drawing):
    rows = [*rows, [None, None]]
    names = [drawing.draw(st.sampled_from(["", "p", "=p", " p", "Total"])) for _ in rows]
    data = Sequences(rows, names=names)
    assert read_back("".join(as_csv(step_tables(data, np.zeros(data.n_steps, int)))), None) == rows


@pytest.mark.parametrize("n_steps", [2, 4])
def test_rows_that_equal_the_header_are_data(n_steps):
    table = np.random.default_rng(0).integers(0, 4, (2000, n_steps))
    assert (table == np.arange(n_steps)).all(axis=1).any()
    assert read_back(pd.DataFrame(table).to_csv(index=False)) == table.astype(str).tolist()


def test_integers_that_pandas_wrote_as_floats():
    text = "t1,t2,t3\n1,1.0,2\n2,,1\n1,2.0,2\n2,1.0,1"
    with pytest.warns(UserWarning, match=r"1\.0 is read as 1"):
        assert read_back(text) == [list("112"), ["2", None, "1"], list("122"), list("211")]
    assert read_back(text, verbatim=True)[0] == ["1", "1.0", "2"]


@pytest.mark.parametrize("separator", ["\t", " "])
def test_the_short_header_of_write_table(separator):
    text = '"V1" "V2"\n"1" "a b" "c"\n"2" "c" "a b"\n'.replace('" "', f'"{separator}"')
    assert read_back(text) == [["a b", "c"], ["c", "a b"]]
