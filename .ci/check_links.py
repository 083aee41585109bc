"""Every link and image in a folder of pages must lead to a file there, and to an anchor in it."""

import sys
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

from bs4 import BeautifulSoup


@cache
def parsed(page):
    return BeautifulSoup(page.read_text("utf-8"), "html.parser")


@cache
def anchors(page):
    return {"", *(each["id"] for each in parsed(page).select("[id]"))}


def broken(page):
    for each in parsed(page).select("[href], [src]"):
        link = urlsplit(each.get("href", each.get("src")))
        if link.scheme or link.netloc:
            if each.name != "a" and link.scheme != "data":
                yield f"{page}: it fetches {link.geturl()}"
            continue
        target = (page.parent / unquote(link.path)).resolve() if link.path else page
        is_page = target.suffix == ".html"
        if not target.is_file() or (is_page and unquote(link.fragment) not in anchors(target)):
            yield f"{page}: {link.geturl()} leads nowhere"


pages = sorted(Path(sys.argv[1]).resolve().rglob("*.html"))
problems = [problem for page in pages for problem in broken(page)]
sys.exit("\n".join(problems) or (0 if pages else "there are no pages"))
