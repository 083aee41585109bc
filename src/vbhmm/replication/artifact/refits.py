"""Make a seeded sample of the large runs' values again. One that does not reproduce fails the run.

A search is a heuristic, and other starts or other rounding can end it in another optimum. So a
searched value gets further attempts, each a row of refits.csv, until one reaches it. Where its
posterior is committed, the only further one is the free energy of that posterior on the data that
were just drawn, which leaves nothing to chance.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from vbhmm.data.sequences import Sequences
from vbhmm.evidence.evidence import pool_runs
from vbhmm.inference.layout import Counts
from vbhmm.replication.artifact.posteriors import posteriors_of
from vbhmm.replication.artifact.reference import SAME_OPTIMUM
from vbhmm.replication.estimates.size_choices import batch_rows
from vbhmm.replication.experiments.channels import fit_channel_cell
from vbhmm.replication.experiments.exact_bayes import estimate_cell
from vbhmm.replication.experiments.fitting import fit_cell
from vbhmm.replication.experiments.long_sequence import beginnings, fit_long_cell
from vbhmm.replication.experiments.predictions import lines_of
from vbhmm.replication.experiments.prior_study import run_trial, trial_rows
from vbhmm.replication.experiments.sampling import data_sets, draw
from vbhmm.replication.experiments.size_study import score_sizes
from vbhmm.replication.experiments.stored_fits import objective_of, posterior_and_counts
from vbhmm.replication.plan.cells import Cell, CellBatch, Trial, seed_for
from vbhmm.replication.plan.scope import predict
from vbhmm.replication.stored.npz import Arrays, save_arrays
from vbhmm.replication.stored.tables import Run

Job = TypeVar("Job")
Owner = TypeVar("Owner", Cell, Trial)
Row = dict[str, Any]
Attempts = Iterable[tuple[str, float]]  # how each was made, and its value

SEARCH = "search"  # the first attempt at a value that a search gives
_FEWEST, _OTHER_KINDS = 2, 4  # the dearer kinds of cell get a quarter as many, and at least two
_OTHER_SEEDS = 8
# Of the difference between two estimates of log Z. With six runs each, Student's t puts an honest
# pair further apart once in 10⁵.
_ERRORS = 6
# Another processor may draw one sequence in 10¹⁰ otherwise, which cancels in this sum.
_EXCESS = "free_energy + true_log_prob"


def refit_rows(run: Run) -> Iterator[Row]:
    settings = run.plan.settings
    for large in run.large_runs:
        rng = np.random.default_rng(seed_for(settings["seed"], "refits", large.name))
        refits = _Refits(large, run.plan.search_seed, rng)
        dearer = max(_FEWEST, settings["refits"] // _OTHER_KINDS)
        yield from refits.of_ensembles(max(_FEWEST, settings["refits"]))
        for kind in refits.of_experiments, refits.of_channels, refits.of_long_sequences:
            yield from kind(dearer)
        yield from refits.of_exact_bayes(dearer)
        yield from refits.of_priors(dearer)
        yield from refits.of_sizes(dearer)


def with_outcome(rows: pd.DataFrame) -> pd.DataFrame:
    """The last attempt at each value, and whether it `reproduces` it."""
    last = rows.drop_duplicates(["run", "table", "case", "quantity", "stored"], keep="last")
    return last.assign(reproduces=_is_reached(last))


def refit_problems(run: Run) -> Iterator[tuple[str, str]]:
    rows = run["refits"]
    for row in with_outcome(rows).query("not reproduces").itertuples():
        yield (
            "refits.csv",
            f"{row.table}.csv of the run {row.run} does not reproduce: {row.quantity} of "
            f"{row.case} is {row.stored:.12g} there, and {row.refitted:.12g} here",
        )
    found = _is_reached(rows[rows.attempt == SEARCH])
    if 2 * (missed := (~found).sum()) > len(found):
        yield (
            "refits.csv",
            f"{missed} of {len(found)} searches ended in another optimum than the large runs'; a "
            "search does so now and then, but not in most fits",
        )


def _is_reached(rows: Any) -> Any:
    return abs(rows["refitted"] - rows["stored"]) <= rows["tolerance"]


class _Refits:
    def __init__(self, large: Run, search_seed: int | None, rng: np.random.Generator) -> None:
        self._large, self._plan, self._rng = large, large.plan, rng
        self._seed = self._plan.search_seed if search_seed is None else search_seed

    def of_ensembles(self, number: int) -> Iterator[Row]:
        names = [batch.ensemble for batch in self._plan.batches.values() for _ in batch.cells]
        cells = list(zip(names, posteriors_of(self._large, "ensemble_fits"), strict=True))
        for ensemble, (cell, posteriors) in self._some(cells, number):
            (n,) = self._some(cell.sample.n, 1)
            where = cell.columns() | {"ensemble": ensemble, "n": n}
            attempts = self._fitted(cell, n, posteriors)
            yield from self._rows("ensemble_fits", cell.name, where, _EXCESS, attempts)
            if np.isnan(predict(cell).corrected):
                continue
            predicted = [("theory", lines_of(cell, cell.sample.T).at(n)[0])]
            yield from self._rows("ensemble_fits", cell.name, where, "predicted_excess", predicted)

    def of_experiments(self, number: int) -> Iterator[Row]:
        for cell, posteriors in self._some(posteriors_of(self._large, "fits"), number):
            (n,) = self._some(cell.sample.n, 1)
            attempts = self._fitted(cell, n, posteriors)
            yield from self._rows("fits", cell.name, cell.columns() | {"n": n}, _EXCESS, attempts)

    def of_channels(self, number: int) -> Iterator[Row]:
        for cell in self._some(list(self._plan.channel_cells.values()), number):
            first = replace(cell, n=cell.n[:1], replicates=1)
            attempts = self._searched(first, lambda job: fit_channel_cell(job)["free_energy"][0])
            where = cell.columns() | {"n": cell.n[0]}
            yield from self._rows("channel_fits", cell.name, where, "free_energy", attempts)

    def of_long_sequences(self, number: int) -> Iterator[Row]:
        for cell, posteriors in self._some(posteriors_of(self._large, "long_fits"), number):
            long = self._plan.long_cells[cell.name]
            reseeded = replace(_at(cell, 1), search_seed=self._seed)
            fit = fit_long_cell(first := replace(long, cell=reseeded, lengths=long.lengths[:1]))
            attempts = _from_posterior(cell, next(beginnings(first, fit)), fit, posteriors, 0)
            where = cell.columns() | {"T": long.lengths[0]}
            yield from self._rows("long_fits", cell.name, where, "free_energy", attempts)

    def of_exact_bayes(self, number: int) -> Iterator[Row]:
        """Where the sampler has doubts, its error is no measure of how far a repeat can be."""
        places = [
            (cell, where)
            for cell in self._plan.exact_cells.values()
            if self._stored("evidence", where := cell.columns() | {"n": cell.sample.n[0]}).reliable
        ]
        for cell, where in self._some(places, number):
            estimate = estimate_cell(_at(cell, where["n"]), **self._plan.settings["sampler"])
            value, error = pool_runs(estimate["log_evidence"][0])
            reach = _ERRORS * np.hypot(error, self._stored("evidence", where).evidence_se)
            attempts, tolerance = [("sampler", value)], SAME_OPTIMUM + reach
            yield from self._rows("evidence", cell.name, where, "log_evidence", attempts, tolerance)

    def of_priors(self, number: int) -> Iterator[Row]:
        for whole in self._some(list(self._plan.trials.values()), number):
            (phi0,), n = self._some(whole.phi0, 1), whole.sample.n[0]
            trial, truth = replace(_at(whole, n), phi0=(phi0,), exact_phi0=()), whole.sample.truth
            where = {"truth": truth.name, "n": n, "method": "vb", "phi0": phi0}
            name, attempts = f"{truth.name}_phi{phi0}", self._searched(trial, _error_of_vb)
            yield from self._rows("priors", name, where, "error", attempts, SAME_OPTIMUM / n)

    def of_sizes(self, number: int) -> Iterator[Row]:
        """At two states, which every search tries, and where the sampler has no doubts."""

        @cache
        def scores(cell: Cell) -> Row:
            batch = CellBatch("", (cell,))
            return list(batch_rows(batch, score_sizes(batch, **self._plan.settings["sampler"])))[1]

        def score(quantity: str, cell: Cell) -> float:
            return scores(cell)[quantity]

        cells = [cell for batch in self._plan.size_batches.values() for cell in batch.cells]
        for whole in self._some(cells, number):
            (n,), name = self._some(whole.sample.n, 1), f"{whole.sample.truth.name}, K = 2"
            cell, where = _at(whole, n), {"truth": whole.sample.truth.name, "n": n, "K": 2}
            for quantity in "free_energy", "default_free_energy", "log_likelihood":
                attempts = self._searched(cell, partial(score, quantity))
                yield from self._rows("sizes", name, where, quantity, attempts)
            if (stored := self._stored("sizes", where)).reliable:
                new = scores(replace(cell, search_seed=self._seed))
                reach = SAME_OPTIMUM + _ERRORS * np.hypot(new["evidence_se"], stored.evidence_se)
                attempts = [("sampler", new["log_evidence"])]
                yield from self._rows("sizes", name, where, "log_evidence", attempts, reach)

    def _fitted(self, whole: Cell, n: int, posteriors: Counts) -> Attempts:
        cell = replace(_at(whole, n), search_seed=self._seed)
        (data,) = data_sets(cell.sample, drawn := draw(cell.sample))
        seen = data.counts > 0
        true_log_prob = float(data.counts[seen] @ cell.sample.truth.hmm().log_prob(data)[seen])
        row = whole.sample.data_sets().index((n, 0))
        for how, value in _from_posterior(cell, data, fit_cell(cell, drawn), posteriors, row):
            yield how, value + true_log_prob

    def _searched(self, job: Any, measure: Callable[[Any], float]) -> Attempts:
        """For a job with a `search_seed` and no committed posterior."""
        yield SEARCH, measure(replace(job, search_seed=self._seed))
        if self._seed != job.search_seed:
            yield "search with that run's seed", measure(job)
        for seed in range(_OTHER_SEEDS):
            other = int(seed_for(seed, "refits").generate_state(1)[0])
            yield "search with another seed", measure(replace(job, search_seed=other))

    def _some(self, jobs: Sequence[Job], number: int) -> list[Job]:
        return [jobs[place] for place in np.argsort(self._rng.random(len(jobs)))[:number]]

    def _stored(self, table: str, where: Row) -> pd.Series:
        rows = self._large[table]
        known = {key: value for key, value in (where | {"replicate": 0}).items() if key in rows}
        return rows[(rows[list(known)] == pd.Series(known)).all(axis=1)].iloc[0]

    def _rows(
        self,
        table: str,
        name: str,
        where: Row,
        quantity: str,
        attempts: Attempts,
        tolerance: float = SAME_OPTIMUM,
    ) -> Iterator[Row]:
        """The attempts up to the first that reaches the stored value, a column or a sum of them."""
        size = "n" if "n" in where else "T"
        described = {
            "run": self._large.name,
            "table": table,
            "case": f"{name}, {size} = {where[size]:.0e}",
            "quantity": quantity,
            "stored": self._stored(table, where)[quantity.split(" + ")].sum(skipna=False),
            "tolerance": tolerance,
        }
        for attempt, value in attempts:
            yield (row := described | {"refitted": value, "attempt": attempt})
            if _is_reached(row):
                return


def _at(job: Owner, n: int) -> Owner:
    """With only its first data set of that size."""
    return replace(job, sample=replace(job.sample, n=(n,), replicates=1))


def _from_posterior(
    cell: Cell, data: Sequences, fit: Arrays, posteriors: Counts, row: int
) -> Attempts:
    """The free energy of the new fit, and then that of the committed posterior in this row."""
    yield SEARCH, fit["free_energy"][0]
    _, counts = posterior_and_counts(posteriors._asdict(), row, cell.priors().of_size(cell.K))
    yield "committed posterior", objective_of(cell, data).free_energy(counts)


def _error_of_vb(trial: Trial) -> float:
    with TemporaryDirectory() as folder:
        Path(folder, "priors").mkdir()
        save_arrays(Path(folder, "priors", f"{trial.name}.npz"), run_trial(trial))
        return next(trial_rows(Path(folder), trial))["error"]
