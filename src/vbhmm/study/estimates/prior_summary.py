"""Averages for the study of priors. Truths that may favour opposite priors are never pooled."""

import numpy as np
import pandas as pd

from vbhmm.study.stored.tables import Run

DEFAULT_PHI0 = 1.0
_DATA_SET = ["group", "unit", "truth", "n", "replicate"]


def scored(run: Run) -> pd.DataFrame:
    """priors.csv with `loss`, n · KL, and `found`, whether the size is K₀.

    A `group` is a named truth, or the drawn truths of one ensemble and one K₀. Its independent
    `unit`s are the replicates of the first and the truths of the second.
    """
    rows = run["priors"]
    drawn = {
        truth.name: (f"{ensemble.name}, K₀ = {truth.K0}", concentration)
        for ensemble in run.plan.prior_ensembles
        for truth, concentration in ensemble.truths.items()
    }
    described = [drawn.get(name, (name, np.nan)) for name in rows.truth]
    return rows.assign(
        group=[group for group, _ in described],
        concentration=np.array([concentration for _, concentration in described]),
        unit=rows.truth.where(rows.truth.isin(drawn), rows.replicate.astype(str)),
        loss=rows.n * rows.error,
        found=(rows["size"] == rows.K0) * 1.0,
    )


def paired(one: pd.DataFrame, other: pd.DataFrame, *also: str) -> pd.DataFrame:
    """Rows on the same data set, side by side. The columns of `other` end in `_other`."""
    return one.merge(other, on=[*_DATA_SET, *also], suffixes=("", "_other"))


def averaged(rows: pd.DataFrame, values: pd.Series, *by: str) -> pd.DataFrame:
    """Their `mean`, `sem` and `count` of units, for each group and each value of `by`."""
    keys = ["group", *by]
    each = values.groupby([rows[key] for key in (*keys, "unit")]).mean()
    return each.groupby(keys).agg(["mean", "sem", "count"]).reset_index()
