import pytest

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

EXPECTED = [["01", "1", "b"], ["b", None, "01"], ["1", "b"]]
FILES = {
    "wide.csv": "id,t1,t2,t3\np,01,1,b\nq,b,,01\nr,1,b,\n",
    "long.csv": "id,time,symbol\np,10,b\nq,1,b\np,2,01\nq,2,\np,9,1\nq,5,01\nr,1,1\nr,7,b\n",
}
SAVED_AS = {
    "clean": lambda text: text,
    "semicolons": lambda text: text.replace(",", ";"),
    "tabs": lambda text: text.replace(",", "\t"),
    "spaces after commas": lambda text: text.replace(",", ", "),
    "quoted": lambda text: "\n".join('"' + row.replace(",", '","') + '"' for row in text.split()),
    "quoted, with spaces": lambda text: SAVED_AS["quoted"](text).replace(",", ", "),
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "byte-order mark": lambda text: "\ufeff" + text,
    "empty rows": lambda text: "\n" + text.replace("\n", "\n,,\n\n"),
    "empty columns": lambda text: text.replace("\n", ",,\n"),
    "title": lambda text: "Survey of 2024, first wave\n\n" + text,
    "padded title": lambda text: "Survey,,,\n" + text,
    "capital header": lambda text: text.split("\n", 1)[0].upper() + "\n" + text.split("\n", 1)[1],
    "notes": lambda text: "Exported by a tool, on 2 March, for us; really\n" * 300 + text,
    "settings": lambda text: "wave,2\nsource,panel,x,y,z\n\n" + text,
    "comments": lambda text: "# id, time, symbol\n# t1, t2, t3\n" + text,
    "Excel's hint": lambda text: "sep=;\n" + text.replace(",", ";"),
    "spaces at line ends": lambda text: text.replace("\n", " \n"),
    "no last line end": str.rstrip,
    "header repeated": lambda text: text + text.split("\n", 1)[0],
}


@pytest.mark.parametrize("way", SAVED_AS)
@pytest.mark.parametrize("name", FILES)
def test_tables_as_people_save_them(parse, name, way):
    data = parse(name, SAVED_AS[way](FILES[name]))
    assert list(data) == EXPECTED and data.names == ("p", "q", "r")


@pytest.mark.parametrize("way", ["clean", "CRLF", "CR", "byte-order mark"])
@pytest.mark.parametrize("name", ["x.fa", "X.FASTA.gz", "x.txt"])
def test_fasta(parse, name, way):
    data = parse(name, SAVED_AS[way](">one first\nACg\ntN\n\n>two\nnA\n"))
    assert list(data) == [["A", "C", "G", "T", None], [None, "A"]] and data.names == ("one", "two")


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("the Cat\r\n\r\n  sat  01 \r\n\x1a", {}, [["the", "Cat"], ["sat", "01"]]),
        ("\ufeffab\nb?\n", {"missing": "?"}, [["a", "b"], ["b", None]]),
        ("A b\n", {"tokens": "characters", "fold_case": True}, [["a", " ", "b"]]),
        ("`Oh, e\u0301!'\n* * *\n", {"tokens": "letters"}, [["O", "h", " ", "é"]]),
    ],
)
def test_text(parse, text, options, expected):
    assert list(parse("x.txt", text, **options)) == expected


def test_chosen_columns_weights_and_gaps(parse):
    text = '"";id;w;male;Jul.93;Aug.93\n1;7;0,5;no;a;NA\n2;8;2;yes;b;a\n'
    with pytest.raises(ValueError, match=r"--columns Jul\.93:Aug\.93"):
        parse("x.csv", text)
    data = parse("x.csv", text, columns="jul.93:Aug.93", weight="W", missing="NA")
    assert list(data) == [["a", None], ["b", "a"]]
    assert data.counts.tolist() == [0.5, 2] and data.names == ("7", "8")


def test_other_shapes_of_table(parse):
    assert list(parse("x.csv", "a,b,a\nb\n", header=False, columns="1:3")) == [list("aba"), ["b"]]
    assert list(parse("x.csv", "8:00,9:00,x\na,b,c\n", columns="8:00:9:00")) == [["a", "b"]]
    assert list(parse("x.csv", "note\nb\na\n", symbol="note")) == [["b", "a"]]
    assert list(parse("x.csv", "t1,t2\né,e\u0301\n")) == [["é", "é"]]
    dated = "who,when,what\nu,2024/10/01,b\nu,2024-09-30 08:00,a\n"
    assert list(parse("x.csv", dated, id="who", time="when", symbol="what")) == [["a", "b"]]
    assert list(parse("x.txt", "é\n".encode("cp1252"), encoding="cp1252")) == [["é"]]


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("t1,t2\na,NA\nNA,a\n", "--missing '' keeps"),
        ("t1,t2\na,A\nA,a\n", "--fold-case"),
    ],
)
def test_a_likely_mistake_gets_a_note(parse, text, note):
    with pytest.warns(UserWarning, match=note):
        parse("x.csv", text)


@pytest.mark.parametrize(
    ("name", "content", "options", "cause"),
    [
        ("x.csv", "\n \n", {}, "empty"),
        ("x.csv", "t1,t2\n", {}, "line 1 is the header and no row follows"),
        ("x.csv", "a,b,a\nb,a,a\n", {}, "line 1 looks like data"),
        ("x.csv", "1,2,1\n2,1,1\n", {}, "line 1 looks like data"),
        ("x.csv", "V1,V2,V3\n1,a,b\n2,b,a\n3,a,a\n", {}, "'V1'.*id or a covariate"),
        ("x.csv", "t1,t10,t2\na,a,b\nb,b,a\n", {}, "not in rising order"),
        ("x.csv", FILES["long.csv"] + "Total,36,\n", {}, "line 10 looks like a total"),
        ("x.csv", "sex,t1,t2\na,a,b\nb,b,a\n", {}, "--columns t1:t2"),
        ("x.csv", "t1,t2\na,b\nb,a\na,b,c\n", {}, "line 4 has 3 cells"),
        ("x.csv", 't1,t2\na,"b\nb,a\n', {}, "line 2: a quotation mark"),
        ("x.csv", FILES["wide.csv"] + "Total\n", {}, "line 5 has no symbol"),
        ("x.csv", FILES["wide.csv"], {"columns": "t1:t9"}, "no column is named 't9'"),
        ("x.csv", FILES["wide.csv"], {"columns": "t3:t1"}, "comes after"),
        ("x.csv", FILES["wide.csv"], {"columns": "t1:t3", "weight": "t1"}, "includes the weight"),
        ("x.csv", "w,t1\nmany,a\n", {"columns": "t1", "weight": "w"}, "line 2, column 'w': 'many'"),
        ("x.csv", "w,t1\n-1,a\n", {"columns": "t1", "weight": "w"}, "line 2.*negative"),
        ("x.csv", "w;t1\n1,000;a\n", {"columns": "t1", "weight": "w"}, "ambiguous"),
        ("x.txt", FILES["wide.csv"], {}, "divided by commas"),
        ("x.txt", "EM-JL\nJL-EM\n", {}, "--separator='-'"),
        ("x.txt", "My songs\nabab\nbba\n", {}, "remove any title"),
        ("x.txt", "é".encode("cp1252"), {"encoding": "utf-8"}, "--encoding"),
        ("x.txt", "ab".encode("utf-16-le"), {}, "--encoding utf-16"),
        ("x.fa", "My genome\n>a\nAC\n", {}, "line 1: text comes before"),
        ("x.fa", ">a\n>b\nAC\n", {}, "line 1: the record 'a' has no sequence"),
        ("x.fa", ">a\nA1C\n", {}, "line 2: '1'"),
        ("x.fa", ">a\nAC\n", {"columns": "1:2"}, "--columns is for tables"),
        ("x.csv", 't1,t2\na,b\nb,"a', {}, "line 3: a quotation mark"),
        ("x.csv", 't1,t2\na,"b\nb,a\na,"b\n', {}, "line 2: a quotation mark"),
        ("x.csv", FILES["wide.csv"], {"separator": "::"}, "one character"),
        ("x.csv", FILES["wide.csv"], {"alphabet": "01,1"}, "'b' is not in --alphabet"),
        ("x.fq", "@r1\nACGT\n+\nIIII\n", {}, "this is FASTQ"),
        ("x.txt.gz", "@r1 x\r\nACGT\r\n+r1\r\n>III\r\n", {"tokens": "characters"}, "FASTQ"),
        ("x.gb", "LOCUS       AB1     48502 bp    DNA\n", {}, "this is GenBank"),
        ("x.xes", '<?xml version="1.0"?>\n<log/>', {}, "this is XML"),
        ("x.json", '[["a", "b"], ["b"]]', {}, "this is JSON"),
        ("x.xlsx", "PK", {}, "the workbook cannot be read"),
    ],
)
def test_bad_or_ambiguous_files_name_the_file_and_cause(parse, name, content, options, cause):
    with pytest.raises(ValueError, match=f"{name}: .*{cause}"):
        parse(name, content, **options)


@pytest.mark.parametrize(
    ("name", "content", "expected", "note"),
    [
        ("x.fa", ">p\nMKNNLLVNA\n", [list("MKNNLLVNA")], "looks like protein"),
        ("x.faa", ">p\nMN-X\n", [["M", "N", None, None]], "gaps: '-', 'X'"),
        ("x.fa", ">d\nAN-R\n", [["A", None, None, None]], "gaps: '-', 'R'"),
        (
            "x.csv",
            "t1,t2\nWork,work\nwork,Work",
            [["Work", "work"], ["work", "Work"]],
            "--fold-case",
        ),
        ("x.csv", "state\n1\n1.0\n", [["1", "1"]], "1.0 is read as 1"),
        ("x.csv", "state\na\n\nb\n\n", [["a", None, "b"]], "read as gaps: line 3"),
        ("x.csv", "state\n\na\n\nb\n\na\n\n", [["a", "b", "a"]], "every other line"),
        ("x.csv", "t1,t2\na,a \na,a\n", [["a", "a"]] * 2, "differ only in spaces"),
        ("x.csv", "id,t1,t2\np, a, a\n", [["a", "a"]], "spaces around the cells"),
        ("x.csv", "t1,t2\na,a\n,\na,a\n", [["a", "a"]] * 2, "empty cells are skipped: line 3"),
        ("x.csv", "id,t1,t2\np,a,a\nq,,\n", [["a", "a"], [None]], "no symbol.*line 3"),
        ("x.csv", "t1,t2\na,a\nt1,t2\n", [["a", "a"]], r"header \(line 3\) are skipped"),
        ("x.csv", "1990,1991\n1,1\n1990,1991\n", [["1", "1"]], "are skipped"),
        ("x.csv", "state\na\nstate\n", [["a", "state"]], "are read as data"),
        ("x.csv", "A note\n" * 50 + "t1,t2\na,a\n", [["a", "a"]], "line 1 and 49 more"),
        ("x.csv", "0,1\n1,0\n0,1\n", [["1", "0"], ["0", "1"]], "line 1 is read as the header"),
    ],
)
def test_a_guess_is_said(parse, name, content, expected, note):
    with pytest.warns(UserWarning, match=note) as notes:
        assert list(parse(name, content)) == expected
    assert notes[0].filename.endswith("conftest.py")  # the caller's line, not ours


@pytest.mark.parametrize("name", FILES)
def test_a_clean_file_gets_no_note(parse, name, recwarn):
    parse(name, FILES[name])
    assert not recwarn.list


def test_verbatim_keeps_what_a_guess_would_drop(parse):
    data = parse("x.csv", "t1,t2\na,a \n,\nt1,t2\n", columns="t1:t2", verbatim=True)
    assert list(data) == [["a", "a "], [None], ["t1", "t2"]]


def test_a_separator_divides_text(parse):
    data = parse("x.txt", "EM-EM-JL\nJL - - higher ed-\n", separator="-")
    assert list(data) == [["EM", "EM", "JL"], ["JL", None, "higher ed"]]


def test_a_protein_file_keeps_its_asparagine(parse):
    assert list(parse("x.faa", ">p\nMKNN\n")) == [list("MKNN")]


def test_a_long_quoted_cell_with_commas_and_line_ends(parse):
    text = 'id,time,symbol,remark\np,1,a,"' + "x, y\n" * 30_000 + '"\np,2,b,\n'
    assert list(parse("x.csv", text)) == [["a", "b"]]


@pytest.mark.slow
def test_notes_and_rows_beyond_the_first_sample(parse):
    assert list(parse("x.csv", "A note, and more\n" * 3000 + "t1;t2\na;a\n")) == [["a", "a"]]
    titles = ";".join(f"t{step}" for step in range(10_000))
    assert parse("x.csv", titles + "\n" + "a;" * 10_000).lengths.tolist() == [10_000]


def test_numbers_are_listed_by_value_and_an_alphabet_can_be_declared(parse):
    assert parse("x.txt", "10 9 1 01").alphabet == ("01", "1", "9", "10")
    assert parse("x.txt", "b a", alphabet='c, b,a,"x,y"').alphabet == ("c", "b", "a", "x,y")
    assert parse("x.fa", ">d\nAC", alphabet="tgca").alphabet == tuple("TGCA")
