"""What a cell's own fits show about why it is off its prediction."""

import numpy as np
import pandas as pd

from vbhmm.study.plan.scope import Prediction
from vbhmm.study.plan.verdicts import INCONCLUSIVE

_NOISE = "noise: the error leaves the verdict open"
SAME_LEVEL = 0.05  # nats; a fit this near to the predicted free energy has reached it
RARE_ENTRY = "rare entry: at this n the data cannot tell one of the truth's probabilities from zero"
TOO_HIGH = (
    "too high: a fit lies over a nat above the prediction, so the search missed an optimum or the "
    "prediction drops an entry that the data need"
)
FAR_ABOVE = 1.0  # nats; less may be the terms that the prediction leaves out
NOT_YET_TWINS = "slow approach: the fits lie below the line for exact twins, and the gap is closing"


def cause_of(verdict: str, diagnosis: str) -> str:
    """Why a case does not agree, given what is known to be amiss with it."""
    found = [diagnosis, _NOISE if verdict == INCONCLUSIVE else ""]
    return "; ".join(filter(None, found)) or "unexplained"


def unconverged(rows: pd.DataFrame) -> str:
    return "" if rows.converged.all() else f"{(~rows.converged).sum()} fits did not converge"


def off_the_line(rows: pd.DataFrame, excess: pd.Series, prediction: Prediction) -> str:
    """For a cell in scope: the effect of finite n that its fits show, if any."""
    off_branch = rows[rows.active_states != prediction.active_states]
    if len(off_branch):
        return (
            f"crossover: {len(off_branch)} of {len(rows)} fits, up to n = "
            f"{off_branch.n.max():.0e}, do not have the {prediction.active_states} active states "
            "of the asymptotic branch"
        )
    first = rows.iloc[0]
    if prediction.active_states == first.K0 or first.counts_kind != "sampled":
        return ""
    means = excess.groupby(rows.n).mean()
    gaps = np.diff(means) / np.diff(np.log(means.index.to_numpy(float))) - prediction.corrected
    # What spare states can gain from noise is bounded, so a gap of this kind has to close.
    if gaps[0] < 0 and abs(gaps[-1]) < abs(gaps[0]):
        return (
            "drift: the spare states fit more of the sampling noise as n grows; the slope's gap "
            f"narrows from {gaps[0]:+.2f} at the bottom of the ladder to {gaps[-1]:+.2f} at the top"
        )
    return ""
