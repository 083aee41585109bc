"""Averages over the replicates of the study of priors."""

import numpy as np
import pandas as pd


def summarise(rows: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """`found`: how often the size is K₀. `loss`: n · KL, where finite. `infinite`: how often not.

    Each has a standard error in the column with `_se`. A replicate's data sets are coupled over
    n, so they are averaged first and count as one observation.
    """
    loss = (rows.n * rows.error).replace(np.inf, np.nan)
    scored = rows.assign(found=rows["size"] == rows.K0, loss=loss, infinite=loss.isna())
    keys = ["method", "phi0", *by]
    units = scored.groupby(list(dict.fromkeys([*keys, "truth", "replicate"])), dropna=False)
    each = units[["found", "loss", "infinite"]].mean().astype(float).groupby(keys, dropna=False)
    return each.mean().join(each.sem().add_suffix("_se")).reset_index()
