"""The free energy of a model whose start and transitions depend on covariates.

`dynamics/logit.py` takes the place of the Dirichlet rows. Clusters are blocks of one chain, so
the logit of the start also gives their shares. The counts of the start, the moves and the shares
stay in the vector, for the search and the tables to read, but have no part in F̄.
"""

import numpy as np

from vbhmm.common import checks
from vbhmm.common.arrays import Floats
from vbhmm.data.design import Design
from vbhmm.data.sequences import Sequences
from vbhmm.dynamics.logit import Logit, Prior, Rows
from vbhmm.inference.forward_backward import expected_counts
from vbhmm.inference.layout import Counts, joined
from vbhmm.inference.memory import batches
from vbhmm.inference.trellis import Trellis
from vbhmm.inference.weights import Weights
from vbhmm.optimize.objective import Objective, Points
from vbhmm.priors.conjugate import Unbounded
from vbhmm.search.mixtures.objective import Mixture, MixtureObjective, Stratum

_TABLES_AT_ONCE, _MATRICES_AT_ONCE = 12, 8  # arrays of those sizes, in an evaluation


def floats_for(n_states: int, inputs: Floats) -> int:
    """In the evaluation of one posterior, at these distinct inputs."""
    (n_tables, width), n_entries = inputs.shape, n_states * (n_states + 1)
    in_tables = n_tables * (n_entries * (_TABLES_AT_ONCE + width) + width**2)
    return in_tables + _MATRICES_AT_ONCE * n_entries * n_states * width**2


def check_memory(n_states: int, inputs: Floats) -> None:
    checks.memory(
        8 * floats_for(n_states, inputs),
        f"{n_states} states and {len(inputs):,} distinct values of the transition covariates",
        "Use fewer states, or round the covariates",
    )


class CovariateData:
    """Sequences that go through the kernel with their covariates."""

    def __init__(self, data: Sequences, design: Design) -> None:
        self.trellis = Trellis(data, vary=True)
        self.inputs, self.table_of = design.distinct_rows(data, is_needed=False)
        self.n_steps = np.bincount(self.table_of, np.repeat(data.counts, data.lengths)).astype(
            float
        )


class CovariateObjective(MixtureObjective):
    """It has one stratum, which holds the sequences of `data`."""

    has_natural_steps = False

    def __init__(
        self,
        strata: list[Stratum],
        like: Mixture,
        parts: list[list[Objective]],
        data: CovariateData,
    ) -> None:
        super().__init__(strata, like, parts)
        self._data, self._of_counts, self._clusters = data, self.size, [each for (each,) in parts]
        edges = np.cumsum([0, *(each.n_states for each in self._clusters)])
        self._states = list(map(slice, edges, edges[1:]))
        check_memory(edges[-1], data.inputs)
        chain = joined([each.prior for each in self._clusters]).chain()
        self.logit = Logit(Prior.like(chain, data.inputs.shape[1]), data.inputs)
        self.conjugate = self.conjugate.beside(Unbounded(int(np.prod(self._shape))))
        self.size, self.n_nodes = self.conjugate.size, data.trellis.n_nodes

    @property
    def _shape(self) -> tuple[int, ...]:
        """Of the logits in a vector."""
        return self.logit.shape

    def pack(self, mixture: Mixture) -> Floats:
        if (logits := mixture.logits) is None:
            chain = joined([each.pooled() for each in mixture.clusters]).chain()
            logits = self.logit.without_effects(chain, self._data.n_steps)
        return np.append(super().pack(mixture), logits)

    def unpack(self, vector: Floats) -> Mixture:
        return (
            super().unpack(vector)._replace(logits=vector[self._of_counts :].reshape(self._shape))
        )

    def _apart(self, counts: Floats) -> tuple[Floats, list[Floats]]:
        return super()._apart(counts[..., : self._of_counts])

    def groups(self, n_members: int) -> list[slice]:
        of_logits = floats_for(self.logit.shape[1], self._data.inputs) // 4
        return batches(
            n_members, max(of_logits, sum(c.floats_for_a_member for c in self._clusters))
        )

    def _emissions(self, counts: Floats) -> tuple[list[Floats], Floats]:
        """Each cluster's ⟨η⟩, and their KL divergence. A row without counts has none."""
        naturals, total = [], np.zeros(len(counts))
        for part, own in zip(self._clusters, self._apart(counts)[1], strict=True):
            is_emission = part.rows > part.n_states
            natural, kl = part.conjugate.mean_natural_and_kl(own[:, 0] * is_emission)
            naturals.append(natural * is_emission)
            total += kl
        return naturals, total

    def _rows(self, logits: Floats) -> Rows:
        return self.logit.rows(logits)

    def _updated(self, rows: Rows, moves: Floats) -> Floats:
        return self.logit.improved(rows, moves)

    def _evaluate(self, counts: Floats) -> Points:
        counts = self.conjugate.feasible(counts, np.full((len(counts), 1), self.total_steps))
        rows = self._rows(counts[:, self._of_counts :])
        free_energy, moves, expected = self.expectations(counts, rows)
        logits = self._updated(rows, moves).reshape(len(counts), -1)
        return Points(counts, free_energy, np.hstack([expected, logits]))

    def expectations(self, counts: Floats, rows: Rows) -> tuple[Floats, Floats, Floats]:
        """The E-step: F̄, the moves as `Logit` takes them, and the counts of the vector."""
        (naturals, kl), trellis = self._emissions(counts), self._data.trellis
        pairs = zip(self._clusters, naturals, strict=True)
        logs = [part.unpack(natural, -np.inf).emission for part, natural in pairs]
        outcomes, first = self._clusters[0].outcomes, self._clusters[0]
        tables = rows.log_weights.reshape(len(counts), *self.logit.shape[:2], -1)
        tables = np.where(self.logit.prior.allowed, tables.transpose(0, 3, 1, 2), -np.inf)
        emitted = outcomes.log_weights(natural := np.hstack(logs))
        weights = Weights.of_tables(tables, self._data.table_of, emitted)
        total, (start, transition, counted) = expected_counts(
            trellis, weights, trellis.counts, outcomes.counting, first.threads
        )
        moves = np.concatenate([start[:, :, None], transition], axis=2).transpose(0, 2, 3, 1)
        chain, emission = moves.sum(axis=-1), outcomes.completed(counted, natural)
        expected = [chain[:, 0, own].sum(axis=1, keepdims=True) for own in self._states]
        for part, own in zip(self._clusters, self._states, strict=True):
            found = Counts(chain[:, 0, own], chain[:, 1:][:, own, own], emission[:, own])
            expected.append(part.pack(found))
        free_energy = kl + rows.kl.reshape(len(counts), -1).sum(axis=1) - total
        return free_energy, moves.reshape(rows.shares.shape), np.hstack(expected)
