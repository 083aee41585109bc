"""Numbers, their kinds and their gaps, as files spell them."""

import numpy as np
import pytest

from vbhmm import read
from vbhmm.common.errors import InputError
from vbhmm.data.options import Options
from vbhmm.io.readers import read_files

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def column(cells, separator=";"):
    rows = [f'{step}{separator}"{cell}"' for step, cell in enumerate(cells.split("|"))]
    return "\n".join([f"time{separator}x", *rows])


def values(data):
    return [value for row in data for (value,) in row]


@pytest.mark.parametrize(
    ("cells", "separator", "options", "expected"),
    [
        ("1,211|987", ",", {"channels": "x:poisson"}, [1211, 987]),
        ("1,211|987", "\t", {"channels": "x:poisson"}, [1211, 987]),
        ("1.211|987", ";", {"channels": "x:poisson"}, [1211, 987]),
        ("1,211|987", ",", {}, [1211, 987]),
        ("1.211|987", ",", {}, [1.211, 987]),
        ("1,211|2,000,000", ";", {}, [1211, 2e6]),
        ("1.575,44|-3", ";", {}, [1575.44, -3]),
        ("1 575,44|2\u202f000|1\xa0000\xa0000,5", ";", {}, [1575.44, 2000, 1000000.5]),
        ("1'575.44|1.5e3", ";", {}, [1575.44, 1500]),
        ("12,34,567.5|1", ",", {}, [1234567.5, 1]),
        ("950,5|1.200|1.350", ";", {}, [950.5, 1200, 1350]),
        ("1.200|0.500", ";", {}, [1.2, 0.5]),
        ("1.200|1.350", ";", {"decimal": "point"}, [1.2, 1.35]),
        ("1.200|1.350", ";", {"decimal": ","}, [1200, 1350]),
        ("$1,200.50|-$3.25", ",", {}, [1200.5, -3.25]),
        ("1,5 %|20 %", ";", {}, [1.5, 20]),
        (r"None|.|\N|NA|0.5", ",", {}, [None] * 4 + [0.5]),
        ("-999.0|-9.99e2|0.5", ",", {"missing": "-999"}, [None, None, 0.5]),
        ("-99,90|?|0,5", ";", {"missing": "?,-99.9"}, [None, None, 0.5]),
    ],
)
def test_a_column_has_one_convention(parse, cells, separator, options, expected):
    assert values(parse("x.csv", column(cells, separator), **options)) == expected


@pytest.mark.parametrize(("other", "expected"), [("0,5", 1200), ("0.5", 1.2)])
def test_other_columns_tell_the_decimal_mark(parse, other, expected):
    assert values(parse("x.csv", f"x;y\n1.200;{other}\n", channels="x")) == [expected]


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ("950|1.200|1.350", "line 3, column 'x': '1.200' is ambiguous.*point for 1.200.*1200"),
        ("1,200|1.350", "ambiguous"),
        ("1,5|2.5", "line 3, column 'x': '2.5' does not go with the decimal comma of '1,5'"),
        ("0.5|1.5|2.5x", "'2.5x' is not a finite number"),
        ("0.5|inf", "'inf' is not a finite number"),
        ("50%|0.5", "'50%' is not a finite number"),
    ],
)
def test_a_doubtful_number_is_named(parse, cells, cause):
    with pytest.raises(InputError, match=cause):
        parse("x.csv", column(cells), channels="x")


SERIES = [0.25, -1.5, 3.0, 2.75]


@pytest.mark.parametrize(
    ("name", "text", "options"),
    [
        ("x.csv", "ret\n0.25\n-1.5\n3\n2.75\n", {}),
        ("x.csv", "ret\n0,25\n-1,5\n3\n2,75\n", {}),
        ("x.csv", "Daily returns\nret\n0.25\n-1.5\n3\n2.75\n", {}),
        ("x.csv", "0.25\n-1.5\n3\n2.75\n", {"header": False}),
        ("x.csv", ",0\n0,0.25\n1,-1.5\n2,3.0\n3,2.75\n", {}),
        ("x.csv", "date,value\n2024-01,0.25\n2024-02,-1.5\n2024-03,3\n2024-04,2.75\n", {}),
        ("x.csv", "sec,y\n0.1,0.25\n0.2,-1.5\n0.3,3\n0.4,2.75\n", {}),
        ("x.csv", "year,y\n2004,2.75\n2003,3\n2002,-1.5\n2001,0.25\n", {}),
        ("x.csv", "month,y\n11,0.25\n12,-1.5\n1,3\n2,2.75\n", {"channels": "y"}),
        ("x.csv", "step,y\n5.5,0.25\n1.5,-1.5\n2.5,3\n0.5,2.75\n", {"channels": "y"}),
        ("x.csv", "id,t1,t2,t3,t4,t5\np,0.25,-1.5,3,2.75,NA\n", {}),
        ("x.csv", "id,t1,t2,t3,t4\np,0.25,-1.5,3,2.75\n", {"channels": "y"}),
        ("x.csv", "year,flow\n1,0.25\n2,-1.5\n3,3\n4,2.75\n", {"channels": {"x": "gaussian"}}),
        ("x.txt", "2.5e-01\n-1.5e+00\n3.0e+00\n2.75e+00\n", {}),
        ("x.txt", "# daily returns\n0.25\n-1.5\n3\n2.75\n", {}),
        ("x.csv", "Site,Oslo\ndate,y\n2024-01,0.25\n2024-02,-1.5\n2024-03,3\n2024-04,2.75\n", {}),
        ("x.csv", "year,y\n2002,-1.5\n2004,2.75\n2003,3\n2001,0.25\n", {"channels": "y"}),
        ("x.txt", "0.25 -1.5 3 2.75\n", {}),
        ("x.txt", "0.25,-1.5,3,2.75\n", {"separator": ","}),
        ("x.txt", "ret\n0.25\n-1.5\n3\n2.75\n", {}),
        ("x.txt", "0,25\n-1,5\n3\n2,75\n", {"channels": "y:gaussian"}),
    ],
)
def test_numbers_with_fractions_are_measurements(parse, name, text, options):
    data = parse(name, text, **options)
    assert (len(data), [*data.channels.values()], values(data)) == (1, ["gaussian"], SERIES)


def test_a_kind_a_symbol_column_or_an_alphabet_decides(parse):
    text = "x\n0.5\n1.5\n"
    assert list(parse("x.csv", text, symbol="x")) == [["0.5", "1.5"]]
    assert values(parse("x.csv", text, channels="x:categorical")) == ["0.5", "1.5"]
    assert list(parse("x.txt", "0.5 1.5", alphabet="0.5,1.5")) == [["0.5", "1.5"]]


def yearly(title, numbers):
    return f"year,{title}\n" + "".join(f"{1900 + n},{each}\n" for n, each in enumerate(numbers))


def test_whole_numbers_are_what_their_title_or_their_variety_shows(parse):
    rng = np.random.default_rng(0)
    flows, few = rng.normal(900, 150, 100).astype(int), rng.poisson(2, 100)
    for title, numbers, kind in ("volume", flows, "gaussian"), ("count", few, "poisson"):
        data = parse("x.csv", yearly(title, numbers))
        assert (data.channels, values(data)) == ({title: kind}, numbers.tolist())
    assert parse("x.csv", yearly("grade", few), channels="grade").channels["grade"] == "categorical"
    assert list(parse("x.csv", yearly("grade", few))) == [list(map(str, few))]


def test_labels_beside_measurements_are_a_channel_too(parse):
    data = parse("x.csv", "date,growth,slump\n2024-01,0.5,0\n2024-02,-1.5,1\n")
    assert data.channels == {"growth": "gaussian", "slump": "categorical"}


@pytest.mark.parametrize(
    ("name", "header", "separator", "as_steps", "as_rows"),
    [
        ("x.csv", "0,1,2,3", ",", {"channels": "0,1,2,3"}, {"format": "wide"}),
        (
            "x.txt",
            "",
            " ",
            {"channels": "1,2,3,4"},
            {"format": "wide"},
        ),
    ],
)
def test_a_tall_block_of_measurements_is_asked_about(
    tmp_path, name, header, separator, as_steps, as_rows
):
    block = np.random.default_rng(0).normal(size=(30, 4))
    np.savetxt(file := tmp_path / name, block, delimiter=separator, header=header, comments="")
    with pytest.raises(InputError, match=f"--channels {as_steps['channels']} .* or --format"):
        read(file)
    assert list(read(file, **as_steps)) == [list(map(tuple, block))]
    assert read(file, **as_rows).lengths.tolist() == [4] * 30


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        (r"a|NA|\N|#N/A|na|None", {}, ["a", None, None, None, "na", "None"]),
        ("a|NA|na", {"fold_case": True}, ["a", None, "na"]),
        ("1|None|.|2", {}, ["1", None, None, "2"]),
        ("a|NA|?", {"missing": "?"}, ["a", None, None]),
        ("a|NA", {"missing": ""}, ["a", "NA"]),
        ("a|NA", {"missing": []}, ["a", "NA"]),
        ("a|NA|?", {"missing": ",?"}, ["a", "NA", None]),
        ("EU|NA", {"alphabet": "EU,NA"}, ["EU", "NA"]),
        ("1|-999.0|-999", {"missing": "-999"}, ["1", None, None]),
    ],
)
def test_gaps_among_symbols(parse, cells, options, expected):
    assert list(parse("x.csv", column(cells), symbol="x", **options)) == [expected]


def test_na_pads_a_wide_table_as_empty_cells_do(parse):
    assert list(parse("x.csv", "t1,t2,t3\na,NA,b\nb,a,NA\n")) == [["a", None, "b"], ["b", "a"]]


def test_ambiguity_codes_are_gaps_unless_they_are_kept(parse):
    assert list(parse("x.fa", ">d\nACRYN-GT\n")) == [["A", "C", *[None] * 4, "G", "T"]]
    assert list(parse("x.fa", ">d\nACRN-GT\n", missing="")) == [list("ACRN-GT")]
    assert list(parse("x.fa", ">d\nACRNGT\n", alphabet="ACGTR")) == [[*"ACR", None, *"GT"]]
    assert list(parse("x.fa", ">p\nMKSWHDA\n")) == [list("MKSWHDA")]


@pytest.mark.parametrize(
    ("name", "text", "options", "known", "expected"),
    [
        ("x.csv", "state\nEU\nNA\nNULL\n", {}, ("EU", "NA"), ["EU", "NA", None]),
        ("x.csv", "a,b\nNA,NA\n", {"channels": "a,b"}, {"a": ("NA",), "b": ()}, [("NA", None)]),
        ("x.fa", ">d\nARYN\n", {}, tuple("ACGRT"), ["A", "R", None, None]),
        ("x.fa", ">p\nAWNX\n", {}, tuple("AELNW"), ["A", "W", "N", None]),
        ("x.txt", "0.5 1.5\n", {}, ("0.5", "1.5"), ["0.5", "1.5"]),
    ],
)
def test_the_symbols_of_a_model_decide(tmp_path, name, text, options, known, expected):
    (file := tmp_path / name).write_text(text)
    assert list(read_files([file], Options(**options), known).data) == [expected]
