"""Where the rows of a BED or bedGraph file lie on the genome."""

import numpy as np
import pandas as pd
import pytest
from command_line import run

from vbhmm import VBHMM, read


def binarised(folder, cell, chromosome, n_bins, n_marked=0):
    """The first `n_marked` bins have both marks, and the others none."""
    file = folder / f"{cell.replace('/', '')}_{chromosome}_binary.txt"
    bins = "1\t1\n" * n_marked + "0\t0\n" * (n_bins - n_marked)
    file.write_text(f"{cell}\t{chromosome}\nH3\tH4\n{bins}")
    return file


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("marks")
    data = read([binarised(folder, "A", f"chr{n}", 60, 20) for n in range(3)])
    VBHMM(2, effort=0).fit(data).save(folder / "model.json")
    return folder


def rows(file):
    header, *lines = file.read_text().splitlines()
    assert header.startswith("track ")
    return [(name, int(start), int(end)) for name, start, end, *_ in map(str.split, lines)]


@pytest.mark.parametrize(
    ("pieces", "expected"),
    [
        ({"chr11.1": 30}, [("chr11", 1_000_000, 1_006_000)]),
        (
            {"chr1.10": 7, "chr2.0": 9, "chr1.2": 5000},
            [("chr1", 2_000_000, 3_000_000), ("chr1", 10**7, 10**7 + 1400), ("chr2", 0, 1800)],
        ),
        ({"X.1": 40, "X.0": 100}, [("X", 0, 20_000), ("X", 20_000, 28_000)]),
        ({"GL000192.1": 10}, [("GL000192.1", 0, 2000)]),
        ({"NC_000001.11.2": 10}, [("NC_000001.11", 2_000_000, 2_002_000)]),
    ],
    ids=["alone", "out of order", "another size", "an accession", "a piece of an accession"],
)
def test_a_piece_lies_at_its_place_on_the_chromosome(model, tmp_path, pieces, expected):
    files = [binarised(tmp_path, "A", *each) for each in pieces.items()]
    assert run("decode", model, *files, "--to", "bed", "--out", tmp_path / "x.bed") == 0
    assert rows(tmp_path / "x.bed") == expected
    assert run("states", model, *files, "--bedgraph", 0, "--out", tmp_path / "x.bg") == 0
    graph = rows(tmp_path / "x.bg")
    assert graph == sorted(graph) and (graph[0][1], graph[-1][2]) == (
        expected[0][1],
        expected[-1][2],
    )


def test_a_fasta_name_is_no_piece(tmp_path):
    (tmp_path / "x.fa").write_text(">NC_001416.1 phage\nACGT\n>contig.2\nAC\n")
    VBHMM(1).fit("ACGT").save(tmp_path / "model.json")
    assert run("decode", tmp_path, tmp_path / "x.fa", "--to", "bed", "--out", tmp_path / "x") == 0
    assert rows(tmp_path / "x") == [("NC_001416.1", 0, 4), ("contig.2", 0, 2)]


@pytest.mark.slow
def test_each_cell_type_gets_files_of_its_own(model, tmp_path, capsys):
    marked = {("A", "chr1"): 10, ("../B", "chr1"): 20, ("A", "chr2"): 30}
    files = [binarised(tmp_path, *where, 50, n_marked) for where, n_marked in marked.items()]
    out, quick = tmp_path / "out", ("--states", 2, "--effort", 0, "--no-checks")
    assert run("fit", *files, "--out", out, *quick) == 0
    assert rows(out / "segments.A.bed") == [
        *(("chr1", 0, 2000), ("chr1", 2000, 10_000)),
        *(("chr2", 0, 6000), ("chr2", 6000, 10_000)),
    ]
    assert rows(out / "segments..._B.bed") == [("chr1", 0, 4000), ("chr1", 4000, 10_000)]
    graph = pd.read_csv(out / "confidence..._B.bedgraph", sep="\t", header=None, skiprows=1)
    confidence = pd.read_csv(out / "paths.csv").confidence[50:100]
    assert np.allclose(np.repeat(graph[3], (graph[2] - graph[1]) // 200), confidence, atol=0.0051)

    assert run("decode", out, *files, "--to", "bed", "--out", tmp_path / "x.bed") == 0
    assert (tmp_path / "x.A.bed").read_text() == (out / "segments.A.bed").read_text()
    assert run("decode", out, *files, "--to", "bed") == 2
    assert "2 cell types need a track each" in capsys.readouterr().err

    (out / "segments.old.bed").write_bytes((out / "segments.A.bed").read_bytes())
    assert run("summary", out, files[0], "--out", out, "--no-checks") == 0
    left = {each.name for each in out.glob("*.bed*")}
    assert left == {"segments.bed", "confidence.bedgraph", "segments.old.bed"}
