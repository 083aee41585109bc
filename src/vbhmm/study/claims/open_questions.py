"""The two questions that Hosino et al. leave open: exact Bayes, and the best φ₀."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from vbhmm.study.claims.finding import (
    HOSINO,
    UNTESTED,
    Claim,
    Finding,
    always,
    claim,
    estimates,
    mostly,
    with_error,
)
from vbhmm.study.tables import Run
from vbhmm.study.verdicts import AGREES, DIFFERS, INCONCLUSIVE, Rule

_PRUNING = 0.5  # the largest φ₀ that counts as small
_MANY = 1000  # sequences


def claims(run: Run) -> Iterator[Claim]:
    yield from _exact_bayes(run)
    yield from _priors(run)


def _exact_bayes(run: Run) -> Iterator[Claim]:
    rule, table, derived = run.rule, "exact_slopes.csv", "docs/exact-bayes.md (derived)"
    cells = run["exact_slopes"]
    noiseless = cells[cells.counts_kind == "expected"]
    known = noiseless[noiseless.derived.notna()]
    yield claim(
        "bayes.derived",
        "The exact slope is the derived λ, where K = K₀ or K₀ = 1 (expected counts).",
        derived,
        "d₀/2 + min(zφ₀, M − 1)/2, for z transitions into redundant states",
        estimates(rule, known.slope, known.slope_se, known.derived, rule.tolerance),
        table,
    )

    def under(column: str) -> Finding:
        rows = noiseless[noiseless[column].notna()]
        return mostly(
            rule,
            rows.slope - rule.standard_errors * rows.slope_se <= rows[column] + rule.tolerance,
            "cells",
        )

    yield claim(
        "bayes.printed_bounds",
        "With a uniform prior, λ is at most eq. 2 or eq. 3 (expected counts).",
        f"{HOSINO}, eqs. 2 and 3",
        "slope ≤ the bound",
        under("printed_bound"),
        table,
    )
    yield claim(
        "bayes.tight_bound",
        "A redundant transition costs exact Bayes at most φ₀/2, half of what it costs VB (expected "
        "counts).",
        derived,
        "slope ≤ d₀/2 + zφ₀/2, for z transitions into redundant states",
        under("tight_bound"),
        table,
    )
    full = noiseless[noiseless.printed_bound.notna() & (noiseless.topology == "full")]
    yield claim(
        "bayes.equation2_attained",
        "Eq. 2 is λ itself, so that VB at φ₀ = 1 has the slope of exact Bayes (expected counts).",
        f"a question left by {HOSINO}",
        "slope = eq. 2",
        estimates(rule, full.slope, full.slope_se, full.printed_bound, rule.tolerance),
        table,
    )
    one_spare = full[(full.K0 == 2) & (full.K == 3) & (full.M == 3)]
    log_log = np.log(np.log(one_spare.n_max) / np.log(one_spare.n_min)) / np.log(
        one_spare.n_max / one_spare.n_min
    )
    yield claim(
        "bayes.conjecture",
        "For K₀ = 2, K = 3, M = 3 and φ₀ = 1, λ is the tighter bound, with multiplicity 2 "
        "(expected counts).",
        "docs/exact-bayes.md (conjectured)",
        "the slope of 4 log n − log log n",
        estimates(
            rule,
            one_spare.slope,
            one_spare.slope_se,
            one_spare.tight_bound - log_log,
            rule.tolerance,
        ),
        table,
    )

    curve = run["singular"].query("n >= 1e4")
    rises = np.diff(curve.n * np.exp(-curve.exact)) / np.diff(np.log(curve.n))
    yield claim(
        "bayes.log_log",
        "In the model of Fig. 1, F − nS is log n − log log n + O(1).",
        derived,
        "n·exp(−F + nS) rises equally, to 1%, in each decade",
        always(np.abs(rises / rises.mean() - 1) < 0.01, "decades"),
        "singular.csv",
    )

    sampled = run["evidence"].query("counts_kind == 'sampled'")
    gap = sampled.free_energy + sampled.log_evidence
    yield claim(
        "bayes.equation4",
        "On the same sampled data, F̄ − F is never negative.",
        f"{HOSINO}, eq. 4",
        f"at least −{rule.standard_errors:g} standard errors",
        always(gap >= -rule.standard_errors * sampled.evidence_se - 1e-6, "data sets"),
        "evidence.csv",
    )
    spare = cells[(cells.counts_kind == "sampled") & (cells.K > cells.K0)]
    widening = (spare.vb_slope - spare.slope) > rule.standard_errors * np.hypot(
        spare.slope_se, spare.vb_slope_se
    )
    yield claim(
        "bayes.gap_grows",
        "With redundant states, F̄ − F grows with log n on sampled data.",
        "docs/exact-bayes.md (measured)",
        f"VB's slope is higher by over {rule.standard_errors:g} standard errors",
        _shown(mostly(rule, widening, "cells")),
        table,
    )


def _shown(found: Finding) -> Finding:
    """Failing to show a difference is not showing that there is none."""
    return found._replace(verdict=INCONCLUSIVE) if found.verdict == DIFFERS else found


def _at_most(rule: Rule, rows: pd.DataFrame, excess: pd.Series, allowance: float) -> Finding:
    """Whether a paired difference stays within the allowance, on average over truths and n."""
    if rows.empty:
        return UNTESTED
    each = excess.groupby([rows.truth, rows.replicate]).mean()
    mean, error = each.mean(), each.sem()
    reach = rule.standard_errors * error
    verdict = (
        AGREES
        if mean + reach <= allowance
        else DIFFERS
        if mean - reach > allowance
        else INCONCLUSIVE
    )
    return Finding(
        with_error(mean, error, "+"),
        f"at most {allowance:g}, by {rule.standard_errors:g} standard errors",
        verdict,
    )


def _priors(run: Run) -> Iterator[Claim]:
    rule, source = run.rule, f"{HOSINO}, Discussion"
    rows = run["priors"].assign(
        loss=lambda t: t.n * t.error, found=lambda t: (t["size"] == t.K0) * 1.0
    )
    data_set = ["truth", "n", "replicate"]

    def paired(one: str, other: str, on: list[str]) -> pd.DataFrame:
        return rows.query(one).merge(rows.query(other), on=on, suffixes=("", "_other"))

    pruned = f"method == 'vb' and phi0 <= {_PRUNING}"
    oracle = paired(pruned, "method == 'vb_true_size'", [*data_set, "phi0"])
    for id, amount, pairs in (
        ("priors.pruning_is_free", f"n ≥ {_MANY:,}", oracle[oracle.n >= _MANY]),
        ("priors.pruning_is_free_early", f"n < {_MANY:,}", oracle[oracle.n < _MANY]),
    ):
        yield claim(
            id,
            "With φ₀ ≤ ½, a learner with redundant states predicts as well as one of the true "
            f"size ({amount}).",
            source,
            "its excess in n · KL is not above 0",
            _at_most(rule, pairs, pairs.loss - pairs.loss_other, rule.tolerance),
            "priors.csv",
        )
    largest = f"phi0 == {rows.phi0.max()} and phi0 > 1" if len(rows) else "phi0 > 1"
    pairs = paired(pruned, f"method == 'vb' and {largest}", data_set).query(f"n < {_MANY}")
    yield claim(
        "priors.small_predicts",
        f"With φ₀ ≤ ½, it predicts as well as with the largest φ₀ (n < {_MANY:,}).",
        source,
        "its excess in n · KL is not above 0",
        _at_most(rule, pairs, pairs.loss - pairs.loss_other, rule.tolerance),
        "priors.csv",
    )
    chosen = "method == 'vb_chosen'"
    pairs = paired(f"{chosen} and phi0 <= {_PRUNING}", f"{chosen} and {largest}", data_set)
    yield claim(
        "priors.large_selects",
        "The lowest F̄ gives K₀ at least as often with the largest φ₀ as with φ₀ ≤ ½.",
        source,
        "its shortfall in the share of data sets is not above 0",
        _at_most(rule, pairs, pairs.found - pairs.found_other, 0.05),
        "priors.csv",
    )
    pairs = paired("method == 'ml_bic'", f"{chosen} and phi0 == 1", data_set)
    yield claim(
        "priors.default_selects",
        "With the library's default φ₀ = 1, the lowest F̄ gives K₀ at least as often as BIC does.",
        "docs/priors.md (measured)",
        "its shortfall in the share of data sets is not above 0",
        _at_most(rule, pairs, pairs.found - pairs.found_other, 0.05),
        "priors.csv",
    )
