"""The derivations in docs/, parsed for the article's appendix."""

import mistune
from latex2mathml.converter import convert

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


def derivation(anchor: str) -> dict[str, object]:
    """Return its title, mistune's tokens of its text, and the MathML of each of its formulas."""
    page, headings, title = DERIVATIONS[anchor]
    source = (PROJECT / "docs" / f"{page}.md").read_text(encoding="utf-8")
    sections = dict(part.split("\n", 1) for part in source.split("\n## ")[1:])
    text = "\n".join(
        f"### {heading}\n" * (len(headings) > 1) + sections[heading] for heading in headings
    )
    tokens = mistune.create_markdown(renderer=None, plugins=["table", "math"])(text)
    formulas = {latex.strip(): convert(latex, display="block") for latex in text.split("$$")[1::2]}
    return {"title": title, "tokens": tokens, "formulas": formulas}
