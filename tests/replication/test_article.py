"""Typst sets one text as a PDF and as a page."""

import io
import re
import shutil

import pypdf
import pytest
from bs4 import BeautifulSoup

from vbhmm.replication.artifact.provenance import read_json, write_json
from vbhmm.replication.report import derivations, typesetting
from vbhmm.replication.report.typesetting import as_html, as_pdf
from vbhmm.replication.stored.tables import Run

MARKUP = """#panic("x") $a_b$ *b* _i_ @ref <l> ] `c` \\ // <script>&amp; 'q' -- ~"""


def text_of(pdf):
    return "".join(
        "".join(p.extract_text() for p in pypdf.PdfReader(io.BytesIO(pdf)).pages).split()
    )


@pytest.fixture
def folder(smoke, tmp_path):
    return shutil.copytree(smoke.run, tmp_path / "run")


def test_a_user_s_title_and_the_name_of_a_file_stay_text(folder):
    run = Run(folder)
    run.plan.settings["experiments"]["full"]["title"] = MARKUP + "\a"
    checked = read_json(folder / "verification.json")
    checked["outcome"]["problems"].append(["a file", "is " + MARKUP])
    write_json(folder / "verification.json", checked)
    page, paper = BeautifulSoup(as_html(run), "html.parser"), text_of(as_pdf(run))
    assert page.script is None and MARKUP + " " in [each["alt"] for each in page("img")]
    for shown in (page.get_text().replace(" ", ""), paper):
        assert f"is{MARKUP}".replace(" ", "") in shown
        assert re.search(r"Figure\d+\." + re.escape(MARKUP.replace(" ", "")), shown)


def test_both_forms_have_every_tested_claim_and_number_each_figure_once(smoke):
    claims = Run(smoke.run)["claims"].query("measured != 'not tested in this run'")
    page = (smoke.run / "report.html").read_text("utf-8")
    paper = text_of((smoke.run / "report.pdf").read_bytes())
    assert [id for id in claims.id if f"{id} · " not in page or f"{id}·" not in paper] == []
    figures = page.count("<img ")
    for shown in (page, paper):
        assert list(map(int, re.findall(r"Figure ?(\d+)\.", shown))) == [*range(1, figures + 1)]
    assert set(re.findall('<a href="#([^"]*)"', page)) <= set(re.findall(' id="([^"]*)"', page))


def test_the_pdf_is_the_same_file_each_time_and_has_only_fonts_that_we_bring(smoke):
    assert as_pdf(Run(smoke.run)) == (smoke.run / "report.pdf").read_bytes()
    pages = pypdf.PdfReader(smoke.run / "report.pdf").pages
    fonts = {font["/BaseFont"] for page in pages for font in page["/Resources"]["/Font"].values()}
    assert [name for name in fonts if not re.search("Libertinus|NewCM|DejaVu", name)] == []


def test_the_article_imports_no_package():
    sources = [file.read_text("utf-8") for file in typesetting.ARTICLE.glob("*.typ")]
    assert sources and not [text for text in sources if '"@' in text]


@pytest.mark.parametrize("unknown", ["> A quotation.", "$$\n\\binom{a}{b}\n$$"])
def test_a_derivation_is_never_set_with_a_part_left_out(folder, monkeypatch, tmp_path, unknown):
    page = shutil.copytree(derivations.PROJECT / "docs", tmp_path / "docs") / "corrections.md"
    heading = "## What a row costs\n"
    page.write_text(page.read_text("utf-8").replace(heading, f"{heading}\n{unknown}\n"), "utf-8")
    monkeypatch.setattr(derivations, "PROJECT", tmp_path)
    with pytest.raises(RuntimeError, match="no rule for"):
        as_pdf(Run(folder))
