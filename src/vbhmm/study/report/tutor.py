"""What the notebooks share: find the run, and show its figures, numbers and verdicts."""

import os
from functools import cache

from IPython.display import Image, Markdown, display
from matplotlib.figure import Figure

from vbhmm.display.style import as_bytes
from vbhmm.study.claims import judged
from vbhmm.study.claims.finding import NOT_TESTED, Claim
from vbhmm.study.figures import draw
from vbhmm.study.plan.figure_list import figures_of
from vbhmm.study.resources import REFERENCE
from vbhmm.study.stored.tables import Run

_LISTED_CASES = 4


def open_run() -> Run:
    """The run in the folder VBHMM_RUN, or else the committed reference."""
    return Run(os.environ.get("VBHMM_RUN", REFERENCE))


def open_study(name: str) -> Run:
    """The committed tables of a larger shipped config."""
    return Run(REFERENCE / name)


def show(figure: Figure, alt: str = "A figure") -> None:
    display(Image(as_bytes(figure), alt=alt))


def say(text: str) -> None:
    display(Markdown(text))


def show_figures(run: Run, kind: str, topology: str | None = None, at_most: int = 2) -> None:
    """The run's first figures of one kind, from experiments with that topology."""
    specs = [spec for spec in figures_of(run.plan).values() if spec.kind == kind]
    if topology:
        specs = [
            spec
            for spec in specs
            if any(
                cell.sample.truth.topology == topology
                for cell in run.plan.cells_of(str(spec.experiment))
            )
        ]
    for spec in specs[:at_most]:
        show(draw(run, spec), spec.caption)
    if not specs:
        say("This run has no experiment that draws this figure.")


def answer(run: Run, *ids: str) -> None:
    """State these claims with what the run measured, and the cases that do not agree."""
    for claim in map(_claims(run).__getitem__, ids):
        if claim.measured == NOT_TESTED:
            say(f"_{claim.claim.replace('*', '∗')}_ This run has no data on it.")
            continue
        lines = [
            f"_{claim.claim}_ Expected: {claim.expected}. Measured: {claim.measured}.",
            *(
                f"- `{each.case}`: {each.measured}, {each.verdict}. Cause: {each.cause}."
                for each in claim.exceptions[:_LISTED_CASES]
            ),
        ]
        if (unlisted := len(claim.exceptions) - _LISTED_CASES) > 0:
            lines.append(f"- … and {unlisted} more, in `exceptions.csv`.")
        statement, *cases = (line.replace("*", "∗") for line in lines)
        say("\n".join([f"{statement} Verdict: **{claim.verdict}**.\n", *cases]))


@cache
def _claims(run: Run) -> dict[str, Claim]:
    """Judged anew, because a run of an earlier version does not have every claim in its table."""
    return {claim.id: claim for claim in judged(run)}
