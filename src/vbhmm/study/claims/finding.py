"""How a claim is written down, and how measurements become its verdict."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from vbhmm.study.verdicts import AGREES, DIFFERS, INCONCLUSIVE, Rule

NOT_TESTED = "not tested in this run"
HOSINO, MACKAY = "Hosino et al.", "MacKay"


class Finding(NamedTuple):
    measured: str
    tolerance: str
    verdict: str


class Claim(NamedTuple):
    id: str
    claim: str
    source: str
    expected: str
    measured: str
    tolerance: str
    verdict: str
    evidence: str


def claim(id: str, text: str, source: str, expected: str, found: Finding, evidence: str) -> Claim:
    return Claim(id, text, source, expected, *found, evidence)


UNTESTED = Finding(NOT_TESTED, "", INCONCLUSIVE)


def with_error(value: float, error: float, sign: str = "") -> str:
    """The error is rounded up, so that it never reads as zero."""
    return f"{round(value, 3) + 0.0:{sign}.3f} ± {max(np.ceil(error * 1000), 1) / 1000:.3f}"


def estimates(rule: Rule, measured: Any, error: Any, expected: Any, allowance: Any) -> Finding:
    """The verdict on one estimate or many. Each argument is a number or has one per cell."""
    columns = np.broadcast_arrays(
        *(np.atleast_1d(np.asarray(part, float)) for part in (measured, error, expected, allowance))
    )
    cells = list(zip(*columns, strict=True))
    if not cells:
        return UNTESTED
    verdicts = [rule.judge(*cell) for cell in cells]
    if len(cells) <= 2:
        text = "; ".join(
            f"{with_error(value, se)} against {target:.4g}" for value, se, target, _ in cells
        )
    else:
        value, se, target, _ = max(cells, key=lambda cell: abs(cell[0] - cell[2]))
        text = f"{_tally(verdicts)}; largest gap {with_error(value - target, se, '+')}"
    low, high = f"{columns[3].min():.2g}", f"{columns[3].max():.2g}"
    allowed = f"within {low}" if low == high else f"within {low} to {high}"
    return Finding(
        text,
        allowed + (f", in {rule.share:.0%} of cells" if len(cells) > 1 else ""),
        rule.combine(verdicts),
    )


def slopes_against(rule: Rule, cells: pd.DataFrame, expected: Any) -> Finding:
    return estimates(rule, cells.slope, cells.slope_se, expected, cells.allowance)


def mostly(rule: Rule, holds: Iterable[bool], unit: str) -> Finding:
    verdicts = [AGREES if each else DIFFERS for each in holds]
    if not verdicts:
        return UNTESTED
    text = f"holds in {verdicts.count(AGREES)} of {len(verdicts)} {unit}"
    return Finding(text, f"in {rule.share:.0%} of {unit}", rule.combine(verdicts))


def always(holds: Iterable[bool], unit: str) -> Finding:
    each = [bool(value) for value in holds]
    if not each:
        return UNTESTED
    text = f"holds in {sum(each):,} of {len(each):,} {unit}"
    return Finding(text, "without exception", AGREES if all(each) else DIFFERS)


def identity(rule: Rule, errors: pd.Series) -> Finding:
    if errors.empty:
        return UNTESTED
    beyond = int((~(errors <= rule.exact_tolerance)).sum())
    text = f"largest gap {errors.max():.1e}, median {errors.median():.1e}; "
    text += f"{beyond:,} of {len(errors):,} cases beyond the tolerance"
    return Finding(
        text, f"within {rule.exact_tolerance:g} in every case", DIFFERS if beyond else AGREES
    )


def _tally(verdicts: list[str]) -> str:
    agree, differ = verdicts.count(AGREES), verdicts.count(DIFFERS)
    return f"of {len(verdicts)} cells, {agree} agree and {differ} differ"
