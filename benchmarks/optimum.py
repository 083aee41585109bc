"""How close the blind fits of a run come to starts that know the truth.

uv run python benchmarks/optimum.py [RUN_DIR]

The data are drawn again from the run's seeds. Only this benchmark uses the truth as a start.
"""

import sys

import numpy as np
from common import print_setup, table

from vbhmm.inference.layout import Counts
from vbhmm.inference.trellis import Trellis
from vbhmm.optimize.descent import finish
from vbhmm.optimize.objective import Objective
from vbhmm.replication.estimates.slopes import rows_by_cell
from vbhmm.replication.experiments.sampling import data_sets, draw
from vbhmm.replication.plan.scope import predict, reasons_out_of_scope
from vbhmm.replication.resources import REFERENCE
from vbhmm.replication.stored.tables import Run
from vbhmm.search import edits


def informed(cell, data):
    """The lowest of three descents: the truth with spare states empty, faint, or lightly used."""
    truth, n = cell.sample.truth.hmm(), data.counts.sum()
    states = np.array(
        [np.linalg.matrix_power(truth.transition, step)[0] for step in range(cell.sample.T)]
    )
    exact = Counts(
        truth.start,
        states[:-1].sum(0)[:, None] * truth.transition,
        states.sum(0)[:, None] * truth.emission,
    )
    priors = cell.priors()
    objective = Objective.plain(Trellis(data), priors.emissions, priors.of_size(cell.K))
    padded = edits.pad(exact.times(n), cell.K)
    starts = [Counts(*(part + extra for part in padded)) for extra in (0, 1, 5)]
    return min(finish(objective, start, 500, 1e-4).free_energy for start in starts)


def main(run):
    gaps = []
    for name, rows in rows_by_cell(run.plan, run["fits"]).items():
        cell = run.plan.cells[name]
        is_pruned = predict(cell).active_states == cell.sample.truth.K0 < cell.K
        if (
            is_pruned
            and cell.sample.counts_kind == "sampled"
            and not reasons_out_of_scope(cell, run.plan.slope_from[name])
        ):
            fits = zip(
                rows.n, rows.free_energy, data_sets(cell.sample, draw(cell.sample)), strict=True
            )
            gaps += [(n, blind - informed(cell, data)) for n, blind, data in fits]
    n, gap = np.array(gaps).T

    def row(label, chosen):
        share = (gap[chosen] <= 0.05).mean()
        error = np.sqrt(share * (1 - share) / chosen.sum())
        return (
            label,
            chosen.sum(),
            f"{share:.1%} ± {error:.1%}",
            f"{gap[chosen].max():.3f}",
            (gap[chosen] < -0.05).sum(),
        )

    header = ["n", "fits", "within 0.05 nats or lower", "worst, nats", "blind is lower"]
    table(
        "Blind fits against truth-informed starts, where states are pruned",
        header,
        [row("below 10⁴", n < 1e4), row("10⁴ and up", n >= 1e4), row("all", n > 0)],
    )


if __name__ == "__main__":
    print_setup()
    main(Run(sys.argv[1] if sys.argv[1:] else REFERENCE))
