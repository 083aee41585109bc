"""Known groups of sequences. Each row of a chain is shared by all, or has a copy for each."""

from collections.abc import Hashable, Iterator
from itertools import compress

import numpy as np

from vbhmm.common.arrays import TINY, Flags, Floats, sum_by
from vbhmm.common.intervals import difference_quantile, dirichlet_interval
from vbhmm.data.labels import group_numbers
from vbhmm.data.sequences import Sequences
from vbhmm.dynamics.base import Dynamics, Tails
from vbhmm.dynamics.entries import ByName
from vbhmm.dynamics.rows import Rows
from vbhmm.inference.cases import ONE_CASE, Cases


class Groups(Rows):
    """The clusters' shares always differ. All copies of a row have one prior."""

    def __init__(self, pooled: Rows, labels: tuple[Hashable, ...], differs: Flags) -> None:
        super().__init__(
            entries := pooled.entries,
            pooled.wiring.factors,
            pooled.state_of,
            pooled.sizes,
            pooled.timing,
        )
        self.pooled, self.groups, self.is_tuned = pooled, labels, pooled.is_tuned
        self.differs = differs | (self.cluster_of_row < 0)
        self.only_shares_differ = not differs[self.cluster_of_row >= 0].any()
        copied, later = np.flatnonzero(self.differs[entries.row]), np.arange(len(labels) - 1)
        of_group = np.tile(np.arange(len(entries)), (len(labels), 1))
        of_group[1:, copied] = len(entries) + len(copied) * later[:, None] + np.arange(len(copied))
        rank = (self.differs.cumsum() - 1)[entries.row[copied]]
        rows = len(self.differs) + self.differs.sum() * later[:, None] + rank
        self._set_copies(of_group, np.append(entries.row, rows))

    def circumstances(self, data: Sequences, is_needed: bool | None = None) -> Cases:
        if not data.groups:
            return ONE_CASE
        numbers, n_groups = group_numbers(data.groups, data, self.groups)[0], len(self.groups)
        return Cases(np.arange(n_groups), np.empty((n_groups, 0)), numbers)

    def counts(self, q: Floats) -> Floats:
        """A shared start is scaled to each group's sequences in its cluster."""
        tables, shares = super().counts(q), q[..., self.of_group[:, : len(self.sizes)]]
        if len(self.sizes) > 1:
            starts, cluster = tables[..., 0, :], self.cluster_of_state
            starts *= (shares / (sum_by(starts, cluster, len(self.sizes)) + TINY))[..., cluster]
        return tables

    def chosen(self, q: Floats) -> tuple[Floats, Floats | float]:
        pooled = q[..., : len(self.entries)].copy()
        if self.size > len(self.entries):
            copies = slice(len(self.entries), None)
            pooled += sum_by(q[..., copies], self.entry_of[copies], len(self.entries))
        prior, price = self.pooled.chosen(pooled)
        return prior[..., self.entry_of], price

    def differences(
        self, q: Floats, tails: Tails, inflation: ByName | None
    ) -> Iterator[tuple[object, ...]]:
        """Yield each entry that differs, in each group, and its difference from the first group."""
        entries, posterior, ratios = self.entries, self.posterior(q), self.ratios(inflation)
        values = np.empty((6, len(self.groups), len(entries)))
        for row in np.flatnonzero(self.differs):
            at = entries.row == row
            given, by = posterior[:-1, at], ratios[:-1, at]
            means, *_ = each = dirichlet_interval(given, tails, by)
            bounds = (difference_quantile(given, tail, by) for tail in tails)
            values[..., at] = np.array([*each, means - means[0], *bounds]) * entries.scale[at]
        values[3:, 0] = np.nan
        for entry in (each for each in entries.listed() if self.differs[entries.row[each]]):
            for group, label in enumerate(self.groups):
                yield *entries.label(entry), label, *values[:, group, entry]


def differing_rows(dynamics: Dynamics) -> list[tuple[str, int]]:
    """Name the rows that differ, parameter by parameter, and without the clusters' shares."""
    names = list(dict.fromkeys(name for name, _ in dynamics.row_names))
    rows = compress(dynamics.row_names, dynamics.differs & (dynamics.cluster_of_row >= 0))
    return sorted(rows, key=lambda row: names.index(row[0]))
