"""The second question that Hosino et al. leave open: which φ₀ is best?

Two methods are compared on the same data sets, for each truth and each φ₀ on its own.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from vbhmm.study.claims.finding import HOSINO, Claim, Finding, bounded, claim, named
from vbhmm.study.plan.verdicts import AGREES, INCONCLUSIVE, Rule
from vbhmm.study.stored.tables import Run

_SMALL = 0.5  # the largest φ₀ that counts as small
_MANY = 1000  # sequences
_NOTABLE_SHARE = 0.05  # of the data sets
_DATA_SET = ["truth", "n", "replicate"]


def claims(run: Run) -> Iterator[Claim]:
    rule, source = run.rule, f"{HOSINO}, Discussion"
    rows = run["priors"].assign(
        loss=lambda t: t.n * t.error, found=lambda t: (t["size"] == t.K0) * 1.0
    )
    is_small, is_largest = rows.phi0 <= _SMALL, (rows.phi0 == rows.phi0.max()) & (rows.phi0 > 1)
    is_early = rows.n < _MANY

    def of(method: str, chosen: pd.Series | bool = True) -> pd.DataFrame:
        return rows[(rows.method == method) & chosen]

    def paired(one: pd.DataFrame, other: pd.DataFrame, *also: str) -> pd.DataFrame:
        return one.merge(other, on=[*_DATA_SET, *also], suffixes=("", "_other"))

    for id, amount, chosen in (
        ("priors.pruning_is_free", f"n ≥ {_MANY:,}", ~is_early),
        ("priors.pruning_is_free_early", f"n < {_MANY:,}", is_early),
    ):
        pairs = paired(of("vb", is_small & chosen), of("vb_true_size"), "phi0")
        yield claim(
            id,
            "With φ₀ ≤ ½, a learner with redundant states predicts as well as one of the true "
            f"size ({amount}).",
            source,
            "its excess in n · KL is not above 0",
            _for_small_priors(pairs, _no_more_loss(rule, pairs)),
            "priors.csv",
        )
    pairs = paired(of("vb", is_small & is_early), of("vb", is_largest))
    yield claim(
        "priors.small_predicts",
        f"With φ₀ ≤ ½, it predicts as well as with the largest φ₀ (n < {_MANY:,}).",
        source,
        "its excess in n · KL is not above 0",
        _for_small_priors(pairs, _no_more_loss(rule, pairs)),
        "priors.csv",
    )
    pairs = paired(of("vb_chosen", is_small & is_early), of("vb_chosen", is_largest))
    yield claim(
        "priors.large_selects",
        f"The lowest F̄ gives K₀ more often with the largest φ₀ than with φ₀ ≤ ½ (n < {_MANY:,}).",
        source,
        "a gain in the share of data sets; a tie is none",
        _for_small_priors(pairs, _other_finds(rule, pairs, more_often=True)),
        "priors.csv",
    )
    pairs = paired(of("vb_chosen", rows.phi0 == 1), of("ml_bic"))
    yield claim(
        "priors.default_selects",
        "With the library's default φ₀ = 1, the lowest F̄ gives K₀ at least as often as BIC does.",
        "docs/priors.md (measured)",
        "its shortfall in the share of data sets is not above 0",
        _other_finds(rule, pairs, more_often=False),
        "priors.csv",
    )


def _cells(pairs: pd.DataFrame, difference: pd.Series) -> pd.DataFrame:
    """Its `mean`, `sem` and `count`. A replicate's data sets are coupled, and count as one."""
    each = difference.groupby([pairs.truth, pairs.phi0, pairs.replicate]).mean()
    cells = each.groupby(["truth", "phi0"]).agg(["mean", "sem", "count"]).reset_index()
    return named(cells, "{truth}, φ₀ = {phi0:g}")


def _no_more_loss(rule: Rule, pairs: pd.DataFrame) -> Finding:
    cells = _cells(pairs, pairs.loss - pairs.loss_other)
    return bounded(rule, cells, cells["mean"], cells["sem"], rule.allowance(), above=False)


def _other_finds(rule: Rule, pairs: pd.DataFrame, more_often: bool) -> Finding:
    cells = _cells(pairs, pairs.found_other - pairs.found)
    # Replicates that all tie have no spread, yet cannot rule out a share of 3 / their number.
    error = np.maximum(cells["sem"], 1 / cells["count"])
    return bounded(rule, cells, cells["mean"], error, _NOTABLE_SHARE, above=more_often)


def _for_small_priors(pairs: pd.DataFrame, found: Finding) -> Finding:
    """A claim about every φ₀ ≤ ½ cannot agree unless the run has tried ½ itself."""
    if pairs.empty:
        return found
    tried = ", ".join(f"{phi0:g}" for phi0 in sorted(set(pairs.phi0)))
    if pairs.phi0.max() < _SMALL and found.verdict == AGREES:
        found, tried = found._replace(verdict=INCONCLUSIVE), f"{tried} only"
    return found._replace(measured=f"{found.measured} (φ₀ = {tried})")
