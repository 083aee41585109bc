"""The size that each criterion chooses, and how often that is too small, right or too large."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import gammaln, ndtr

from vbhmm import theory
from vbhmm.evidence.evidence import pool_runs
from vbhmm.replication.plan.cells import CellBatch
from vbhmm.replication.plan.jobs import Plan
from vbhmm.replication.plan.sizes import UNIFORM
from vbhmm.replication.stored.npz import Arrays, load_arrays
from vbhmm.replication.stored.tables import Run

VB, BIC, EXACT, DEFAULT = "F̄", "BIC", "exact evidence", "the library's defaults"
RELABELLED, BIC_OF_STEPS = "F̄ − log (K − 1)!", "BIC with log nT"
CRITERIA = VB, RELABELLED, DEFAULT, BIC, BIC_OF_STEPS, EXACT
FROM_PRIOR, NAMED = "truths from the prior", "named truths"
OUTCOMES = {"too small": -1, "right": 0, "too large": 1}
_DATA_SET = ["group", "unit", "truth", "K0", "n", "replicate"]


def size_rows(run: Run) -> Iterator[dict[str, Any]]:
    for name, batch in run.plan.size_batches.items():
        yield from batch_rows(batch, load_arrays(run.folder / "sizes" / f"{name}.npz"))


def batch_rows(batch: CellBatch, stored: Arrays) -> Iterator[dict[str, Any]]:
    """A row for each data set and size."""
    cases = [(cell, *label) for cell in batch.cells for label in cell.sample.data_sets()]
    for index, (cell, n, replicate) in enumerate(cases):
        for size in range(1, cell.K + 1):
            own = {key: values[index, size - 1] for key, values in stored.items()}
            value, error = pool_runs(own["log_evidence"])
            described = cell.columns() | {"n": n, "replicate": replicate, "K": size}
            pooled = {"log_evidence": value, "evidence_se": error, "reliable": not own["doubts"]}
            yield described | own | pooled


def choices(run: Run) -> pd.DataFrame:
    """A row for each data set, with a column for each criterion: its size less the true one.

    The independent `unit`s of a `group` are its drawn truths, or the replicates of its named ones.
    `noise` is the evidence's mean error beyond one state, `turns` is about the chance that this
    changed its choice, and `doubted` says whether the sampler had doubts at any size.
    """
    rows = run["sizes"]
    if rows.empty:
        return pd.DataFrame(columns=[*_DATA_SET, *CRITERIA])
    drawn = _groups(run.plan)
    replicates = rows.truth + " " + rows.replicate.astype(str)
    rows = rows.assign(
        group=[drawn.get(name, NAMED) for name in rows.truth],
        unit=rows.truth.where(rows.truth.isin(drawn), replicates),
    ).set_index([*_DATA_SET, "K"], drop=False)
    half_d = np.array(list(map(theory.bic, rows.K, rows.M)))
    scores = {
        VB: rows.free_energy,
        BIC: half_d * np.log(rows.n) - rows.log_likelihood,
        EXACT: -rows.log_evidence,
        DEFAULT: rows.default_free_energy,
        # F̄ covers one of the ways to number the states after the first, and the evidence all.
        RELABELLED: rows.free_energy - gammaln(rows.K),
        BIC_OF_STEPS: half_d * np.log(rows.n * rows["T"]) - rows.log_likelihood,
    }
    chosen = pd.DataFrame({key: each.unstack().idxmin(axis=1) for key, each in scores.items()})
    found = chosen.sub(chosen.index.get_level_values("K0"), axis=0)
    found["doubted"] = ~rows.reliable.groupby(level=_DATA_SET).all()
    errors = rows.evidence_se.unstack()
    found["noise"] = errors.drop(columns=1).mean(axis=1)
    found["turns"] = _turns(rows.log_evidence.unstack(), errors)
    return found.reset_index()


def _groups(plan: Plan) -> dict[str, str]:
    """Of each drawn truth. It is from the prior only if every size on offer is as often true."""
    groups, sizes = {}, list(range(1, plan.settings["size_study"]["max_states"] + 1))
    for ensemble in plan.ensembles_of("size_study"):
        for truth, value in ensemble.truths.items():
            is_prior = value == UNIFORM and sorted(ensemble.settings["K0"]) == sizes
            groups[truth.name] = FROM_PRIOR if is_prior else f"Dirichlet({value:g}) truths"
    return groups


def _turns(values: pd.DataFrame, errors: pd.DataFrame) -> pd.Series:
    """The chance that some other size is higher than the highest, as if each had one try."""
    best = np.arange(len(values)), values.to_numpy().argmax(axis=1)
    gaps = values.sub(values.to_numpy()[best], axis=0)
    spreads = np.hypot(errors, errors.to_numpy()[best][:, None])
    return 1 - (1 - ndtr((gaps / spreads).where(gaps < 0))).prod(axis=1)


def has_outcome(rows: pd.DataFrame, criterion: str, outcome: str = "right") -> pd.Series:
    return (np.sign(rows[criterion]) == OUTCOMES[outcome]).astype(float)


def share(rows: pd.DataFrame, values: pd.Series) -> tuple[float, float]:
    """The mean over units, and its standard error. The design fixes how many have each K₀."""
    strata = values.groupby([rows.K0, rows.unit]).mean().groupby("K0").agg(["mean", "sem", "size"])
    weights = strata["size"] / strata["size"].sum()
    errors = strata["sem"].fillna(1.0)  # a lone unit: the most that values within ±1 can spread
    return float(weights @ strata["mean"]), float(np.linalg.norm(weights * errors))


def shares_right(rows: pd.DataFrame) -> list[str]:
    """How often F̄, BIC and the evidence choose the true size, with each error rounded up."""
    shares = (share(rows, has_outcome(rows, criterion)) for criterion in (VB, BIC, EXACT))
    return [f"{100 * value:.0f} ± {np.ceil(100 * error):.0f}%" for value, error in shares]
