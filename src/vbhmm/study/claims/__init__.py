"""Each checkable statement of the two papers, with a verdict computed from a run's tables.

A claim picks its cells by their properties, never by an experiment's name, so it works for any
config. A claim that no cell of the run bears on is inconclusive and says so.
"""

from typing import Any

from vbhmm.study.claims import discussion, limits, mackay, open_questions, proof, theorems
from vbhmm.study.tables import Run


def claim_rows(run: Run) -> list[dict[str, Any]]:
    parts = (theorems, proof, discussion, limits, mackay, open_questions)
    return [claim._asdict() for part in parts for claim in part.claims(run)]
