"""Each checkable statement of the two papers, with a verdict computed from a run's tables.

A claim picks its cells by their properties, never by an experiment's name, so it works for any
config. A claim that no cell of the run bears on is inconclusive and says so.
"""

from typing import Any

from vbhmm.study.claims import (
    bayes,
    channels,
    discussion,
    limits,
    mackay,
    priors,
    proof,
    random_truths,
    settings,
    theorems,
)
from vbhmm.study.claims.finding import Claim
from vbhmm.study.stored.tables import Run

PARTS = (
    theorems,
    proof,
    discussion,
    limits,
    random_truths,
    settings,
    channels,
    mackay,
    bayes,
    priors,
)


def judged(run: Run) -> list[Claim]:
    return [claim for part in PARTS for claim in part.claims(run)]


def claim_rows(claims: list[Claim]) -> list[dict[str, Any]]:
    return [claim._asdict() for claim in claims]


def exception_rows(claims: list[Claim]) -> list[dict[str, Any]]:
    return [{"id": claim.id} | case._asdict() for claim in claims for case in claim.exceptions]
