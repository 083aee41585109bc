"""Typst sets the report and its supplement, each as a PDF and as a page."""

import io
import re
import shutil

import pandas as pd
import pypdf
import pytest
from bs4 import BeautifulSoup

from vbhmm.display.style import as_bytes, laid_out
from vbhmm.replication.artifact.provenance import read_json, write_json
from vbhmm.replication.figures import draw
from vbhmm.replication.plan.figure_list import figures_of
from vbhmm.replication.report import derivations, typesetting
from vbhmm.replication.report.gallery import IN_ARTICLE, pictures_of, topic_of
from vbhmm.replication.report.headlines import headlines
from vbhmm.replication.report.typesetting import PAGES, PDFS, typeset
from vbhmm.replication.resources import PROJECT, REFERENCE
from vbhmm.replication.stored.tables import Run

MARKUP = """#panic("x") $a_b$ *b* _i_ @ref <l> ] `c` \\ // <script>&amp; 'q' -- ~"""
CHECKED = {
    "outcome": {"problems": [], "artifacts": 1, "recomputed_rows": {}, "comparisons": []},
    "made": {"commit": "unknown", "platform": "any", "versions": {}, "jobs": {}},
}


def words_of(page):
    return " ".join(BeautifulSoup(page, "html.parser").body.get_text().split())


def text_of(pdf):
    return "".join(
        "".join(p.extract_text() for p in pypdf.PdfReader(io.BytesIO(pdf)).pages).split()
    )


@pytest.fixture
def folder(smoke, tmp_path):
    return shutil.copytree(smoke.run, tmp_path / "run")


@pytest.fixture(scope="module")
def default(tmp_path_factory):
    """The reference's tables, with the figures that today's code draws for the article."""
    folder = shutil.copytree(REFERENCE, tmp_path_factory.mktemp("default") / "run")
    write_json(folder / "verification.json", CHECKED)
    shutil.rmtree(folder / "figures")
    (folder / "figures").mkdir()
    run = Run(folder)
    for name, spec in figures_of(run.plan).items():
        if topic_of(run, spec) in IN_ARTICLE:
            figure = laid_out(draw(run, spec))
            for format in ("png", "pdf"):
                (folder / "figures" / f"{name}.{format}").write_bytes(as_bytes(figure, format))
    return folder


def page_of(run):
    return typeset(run, ["report.html"])["report.html"]


def lowest_line(page):
    """Its height as a share of the page's. The page's number does not count."""
    heights = []

    def note(text, matrix, inner, *_):
        if text.strip():
            heights.append((matrix[5] + matrix[3] * inner[5]) / page.mediabox.height)

    page.extract_text(visitor_text=note)
    return min(height for height in heights if height > 0.075)


@pytest.mark.slow
def test_the_default_article_has_at_most_twelve_full_pages_and_a_figure_on_the_first(default):
    pdf = typeset(Run(default), ["report.pdf"])["report.pdf"]
    pages = pypdf.PdfReader(io.BytesIO(pdf)).pages
    assert len(pages) <= 12 and "References" in pages[-2].extract_text() + pages[-1].extract_text()
    assert [page.page_number for page in pages[:-1] if lowest_line(page) > 1 / 3] == []
    first, second = (page.extract_text() for page in pages[:2])
    assert "Figure" in first and not re.search("[†‡]", first) and "Introduction" in second
    assert f"Figure{len(IN_ARTICLE) + 1}." in text_of(pdf)  # with the diagram of the branches


@pytest.mark.slow
def test_the_article_counts_the_slopes_that_agree_as_measured(default):
    cells = pd.read_csv(default / "slopes.csv").query(
        "in_scope and topology == 'full' and counts_kind == 'sampled' and xi0 >= 0.5"
    )
    raw = ((cells.slope - cells.printed).abs() <= 0.1) & (cells.slope_se <= 0.05)
    assert f"in {raw.sum()} of {len(cells)} cells as measured" in words_of(page_of(Run(default)))


@pytest.mark.slow
@pytest.mark.parametrize("verdict", ["agrees", "differs", "inconclusive"])
def test_the_prose_follows_the_verdicts_and_every_refuted_claim_is_listed(default, verdict):
    run = Run(default)
    claims = run["claims"]
    claims["verdict"] = verdict
    page = page_of(run)
    only_if = {
        "agrees": ["holds to rounding error", "survives our tests", "the law carries over"],
        "differs": [
            "Theorem 2 fails as printed",
            "which it allows, it fails",
            "That claim of ours is wrong",
            "falls with the theorem",
        ],
        "inconclusive": ["The test of Theorem 2 is inconclusive"],
    }
    for needed, phrases in only_if.items():
        assert {phrase in words_of(page) for phrase in phrases} == {needed == verdict}
    is_control = claims.id.str.startswith("control.")
    refuted = {"agrees": claims.id[is_control], "differs": claims.id[~is_control]}.get(verdict, [])
    links = BeautifulSoup(page, "html.parser").select(".headlines a")
    assert [link["href"].partition("#")[2] for link in links] == list(refuted)
    assert set(refuted) <= {claim["id"] for claim in headlines(claims)}


@pytest.mark.slow
def test_a_run_that_tests_little_gets_a_short_report_with_no_prediction_that_it_lacks(default):
    run = Run(default)
    run["claims"].loc[run["claims"].id != "theorem1.pruned", ["verdict", "measured"]] = "not tested"
    run["slopes"][["printed", "predicted"]] = float("nan")
    page = BeautifulSoup(page_of(run), "html.parser")
    rows = [[cell.get_text() for cell in row("td")] for row in page.select(".cells tbody tr")]
    assert len(rows) == len(run["slopes"])
    assert {tuple(row[9:11]) for row in rows} == {("not tested", "not tested")}
    assert len(page.select(".results tr")) == 1 and "Introduction" not in page.get_text()
    assert re.search("Not tested in this run:.*Theorem 2.*MacKay", page.get_text())


@pytest.mark.parametrize("name", ["run-format-1", "run-format-1-every-section", "run-format-2"])
def test_a_run_of_an_earlier_release_is_set_with_the_verdicts_that_it_had(tmp_path, name):
    shutil.unpack_archive(PROJECT / "tests/stored" / f"{name}.tar.xz", tmp_path, filter="data")
    if not (tmp_path / "verification.json").is_file():  # left out, to keep the sample small
        write_json(tmp_path / "verification.json", CHECKED)
    page = BeautifulSoup(typeset(Run(tmp_path))["supplement.html"], "html.parser")
    claims = pd.read_csv(tmp_path / "claims.csv").query("measured != 'not tested in this run'")
    for claim in claims[~claims.id.str.startswith("control.")].itertuples():
        assert claim.verdict in page.find(id=claim.id).find_parent("tr")("td")[-1].get_text()
    assert len(claims) > 10


def test_a_user_s_title_and_the_name_of_a_file_stay_text(folder):
    run = Run(folder)
    run.plan.settings["experiments"]["full"]["title"] = MARKUP + "\a"
    checked = read_json(folder / "verification.json")
    checked["outcome"]["problems"].append(["a file", "is " + MARKUP])
    write_json(folder / "verification.json", checked)
    made = typeset(run, ["report.html", "report.pdf"])
    page, paper = BeautifulSoup(made["report.html"], "html.parser"), text_of(made["report.pdf"])
    assert page.script is None and MARKUP + " " in [each["alt"] for each in page("img")]
    for shown in (page.get_text().replace(" ", ""), paper):
        assert f"is{MARKUP}".replace(" ", "") in shown
        assert re.search(r"Figure\d+\." + re.escape(MARKUP.replace(" ", "")), shown)


def test_both_forms_of_the_supplement_have_every_tested_claim(smoke):
    claims = Run(smoke.run)["claims"].query("verdict != 'not tested'")
    page = (smoke.run / "supplement.html").read_text("utf-8")
    paper = text_of((smoke.run / "supplement.pdf").read_bytes())
    assert [id for id in claims.id if f"{id} · " not in page or f"{id}·" not in paper] == []
    assert "slopes.csvfromruleslopes" in paper


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["default", "smoke"])
def test_each_figure_is_shown_once_and_every_link_leads_somewhere(default, smoke, kind):
    run = Run(default if kind == "default" else smoke.run)
    pages = {name: BeautifulSoup(page, "html.parser") for name, page in typeset(run, PAGES).items()}
    shown = [image["alt"] for page in pages.values() for image in page("img")]
    assert sorted(shown) == sorted(each.title for each in pictures_of(run))
    for name, page in pages.items():
        for link in page("a", href=True):
            file, _, anchor = link["href"].partition("#")
            if anchor:
                assert pages[file or name].find(id=anchor)
            else:
                assert file in pages or (run.folder / file).is_file()
    assert ("The lower bound" in pages["supplement.html"].get_text()) == (kind == "default")


@pytest.mark.slow
def test_a_pdf_is_the_same_file_each_time_and_has_only_fonts_that_we_bring(smoke, default):
    assert typeset(Run(smoke.run), PDFS) == {name: (smoke.run / name).read_bytes() for name in PDFS}
    pdfs = typeset(Run(default), PDFS).values()
    pages = [page for pdf in pdfs for page in pypdf.PdfReader(io.BytesIO(pdf)).pages]
    fonts = {font["/BaseFont"] for page in pages for font in page["/Resources"]["/Font"].values()}
    assert [name for name in fonts if not re.search("Libertinus|NewCM|DejaVu", name)] == []


def test_the_article_imports_no_package():
    sources = [file.read_text("utf-8") for file in typesetting.ARTICLE.glob("*.typ")]
    assert sources and not [text for text in sources if '"@' in text]


@pytest.mark.slow
@pytest.mark.parametrize("unknown", ["> A quotation.", "$$\n\\binom{a}{b}\n$$"])
def test_a_derivation_is_never_set_with_a_part_left_out(default, monkeypatch, tmp_path, unknown):
    page = shutil.copytree(derivations.PROJECT / "docs", tmp_path / "docs") / "corrections.md"
    page.write_text(f"{page.read_text('utf-8')}\n{unknown}\n", "utf-8")
    monkeypatch.setattr(derivations, "PROJECT", tmp_path)
    with pytest.raises(RuntimeError, match="no rule for"):
        typeset(Run(default), ["supplement.pdf"])
