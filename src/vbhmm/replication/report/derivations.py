"""The derivations in docs/, as HTML for the report's appendix."""

import re
from functools import cache

import mistune

from vbhmm.display.maths import as_image
from vbhmm.replication.resources import PROJECT

# By anchor: the page, its headings, and the title in the report.
DERIVATIONS = {
    "row": ("corrections", ["What a row costs"], "What a row costs"),
    "theorem2": ("corrections", ["Theorem 2"], "Theorem 2"),
    "limits": (
        "corrections",
        ["Where Theorem 1 needs more than it assumes"],
        "Where Theorem 1 needs more than it assumes",
    ),
    "settings": ("corrections", ["Beyond the papers' setting"], "Beyond the papers' setting"),
    "channels": ("corrections", ["Channels and counts"], "Channels and counts"),
    "matrix": ("corrections", ["A matrix of priors"], "A matrix of priors"),
    "prediction": (
        "prediction",
        ["Spare states emptied", "Spare states active", "The drift", "When pruning sets in"],
        "The free energy itself",
    ),
    "bayes": ("exact-bayes", ["Derived"], "Bounds for exact Bayes"),
    "generalisation": ("priors", ["The generalisation error"], "The generalisation error"),
    "chain_fit": ("corrections", ["Fitting a chain"], "Fitting a chain"),
    "mackay": (
        "corrections",
        ["MacKay's equivalence with infinite energies"],
        "MacKay's equivalence with infinite energies",
    ),
}


@cache
def derivation(anchor: str) -> tuple[str, str]:
    """Its title and its text. Links lead into the manual, which a report is read without."""
    page, headings, title = DERIVATIONS[anchor]
    source = (PROJECT / "docs" / f"{page}.md").read_text(encoding="utf-8")
    sections = dict(part.split("\n", 1) for part in source.split("\n## ")[1:])
    text = "\n".join(
        f"#### {heading}\n" * (len(headings) > 1) + sections[heading] for heading in headings
    )
    unlinked = re.sub(r"\[([^]]*)\]\([^) ]*\)", r"\1", text)
    to_html, parts = mistune.create_markdown(plugins=["table"]), unlinked.split("$$")
    pieces = (as_image(part) if n % 2 else str(to_html(part)) for n, part in enumerate(parts))
    return title, "".join(pieces)
