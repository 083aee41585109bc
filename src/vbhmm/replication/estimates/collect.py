"""Turn stored counts and posteriors into the rows of fits.csv and terms.csv."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from vbhmm.inference.layout import Counts
from vbhmm.replication.experiments.sampling import data_sets
from vbhmm.replication.experiments.stored_fits import objective_of, posterior_and_counts
from vbhmm.replication.plan.cells import Cell
from vbhmm.replication.stored.npz import Arrays, load_arrays


def fit_rows(folder: Path, cell: Cell, recompute: bool = False) -> Iterator[dict[str, Any]]:
    """With `recompute`, F̄ and the active states are worked out anew from the posterior."""
    data = load_arrays(folder / "data" / f"{cell.sample.name}.npz")
    fits = load_arrays(folder / "cells" / f"{cell.name}.npz")
    return rows_of_fits(cell, data | fits, recompute)


def rows_of_fits(cell: Cell, stored: Arrays, recompute: bool) -> Iterator[dict[str, Any]]:
    truth = cell.sample.truth.hmm()
    prior = cell.priors().of_size(cell.K)
    labelled = zip(cell.sample.data_sets(), data_sets(cell.sample, stored), strict=True)
    for index, ((n, replicate), sequences) in enumerate(labelled):
        # Listed patterns are the same in every data set; only their counts change.
        if not (index and cell.sample.lists_patterns):
            first = objective_of(cell, sequences)
            true_log_probs = truth.log_prob(sequences)
        distinct = np.bincount(first.trellis.distinct_of, sequences.counts).astype(float)
        objective = first.with_counts(distinct)
        posterior, counts = posterior_and_counts(stored, index, prior)
        packed, active = objective.pack(counts), counts.active_states()
        free_energy, n_active = stored["free_energy"][index], stored["active_states"][index]
        if recompute:
            free_energy, n_active = objective.evaluate(packed[None]).free_energy[0], len(active)
        seen = sequences.counts > 0
        yield cell.columns() | {
            "n": n,
            "replicate": replicate,
            "free_energy": free_energy,
            "true_log_prob": sequences.counts[seen] @ true_log_probs[seen],
            "active_states": n_active,
            "converged": stored["converged"][index],
            "kl": objective.kl(packed),
            "kl_equation_11": _equation_11(prior, posterior),
            "fewest_visits": counts.visits()[active].min(),
            "spare_visits": np.sort(counts.visits())[: -truth.n_states].max(initial=0.0),
            "unused_symbols": int((counts.emission[active] < n**0.25).sum()),
        }


def _equation_11(prior: Counts, posterior: Counts) -> float:
    """Eq. 11 of Hosino et al.: the asymptotic form of the KL term, over the allowed entries.

    For each row, (Σ prior − ½) log Σ posterior − Σ (prior − ½) log posterior.
    """
    total = 0.0
    for a, u in zip(prior[1:], posterior[1:], strict=True):
        total += (a.sum(axis=1) - 0.5) @ np.log(u.sum(axis=1))
        total -= (a[a > 0] - 0.5) @ np.log(u[a > 0])
    return float(total)
