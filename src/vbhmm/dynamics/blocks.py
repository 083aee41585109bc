"""Clusters: a sequence picks one of several chains by their shares, and never leaves it."""

from dataclasses import fields, replace

import numpy as np

from vbhmm.common.arrays import Floats, Ints
from vbhmm.dynamics.entries import NEVER, ONE, SHARE, Entries, Parameter
from vbhmm.dynamics.rows import Rows

SHARE_PRIOR = 1.0


class Blocks(Rows):
    """The shares come first, and then each chain. Their states are numbered on."""

    def __init__(self, chains: list[Rows]) -> None:
        n_clusters, size = len(chains), sum(len(each.state_of) for each in chains)
        (shares, _), names = (
            Entries.of(Parameter(SHARE, np.full(n_clusters, SHARE_PRIOR), None, False)),
            chains[0].entries.names,
        )
        parts = [replace(shares, cluster=shares.cluster - 1)]
        factors = np.full((1 + len(chains[0].wiring.factors), 1 + size, size), NEVER)
        factors[-1], state_of, alike = ONE, list[int](), dict[Rows, list[Ints]]()
        for cluster, chain in enumerate(chains):
            first, offset = state_of[-1] + 1 if state_of else 0, sum(map(len, parts))
            block, numbers = len(state_of) + np.arange(len(chain.state_of)), chain.wiring.factors
            shifted = np.where(numbers < 0, numbers, numbers + offset)
            factors[:-1, np.append(0, 1 + block)[:, None], block] = shifted
            factors[-1, 0, block] = cluster
            alike.setdefault(chain, []).append(offset + np.arange(chain.size))
            state_of += (first + chain.state_of).tolist()
            parts.append(_numbered_on(chain.entries, cluster, first, parts[-1].row[-1] + 1))
        arrays = (
            np.concatenate([getattr(each, f.name) for each in parts]) for f in fields(Entries)[1:]
        )
        sizes = tuple(each.n_states for each in chains)
        super().__init__(
            Entries((SHARE, *names), *arrays), factors, np.array(state_of), sizes, chains[0].timing
        )
        self._alike = {chain: np.array(entries) for chain, entries in alike.items()}
        self.is_tuned = any(each.is_tuned for each in chains)

    def chosen(self, q: Floats) -> tuple[Floats, Floats | float]:
        """Each cluster chooses its own prior. Those that are one chain do so in one batch."""
        prior, total = np.full(q.shape, SHARE_PRIOR), np.zeros(q.shape[:-1])
        for chain, entries in self._alike.items():
            prior[..., entries], price = chain.chosen(q[..., entries])
            total += np.broadcast_to(price, (*total.shape, len(entries))).sum(axis=-1)
        return prior, total


def _numbered_on(entries: Entries, cluster: int, first_state: int, first_row: int) -> Entries:
    return replace(
        entries,
        parameter=entries.parameter + 1,
        row=entries.row + first_row,
        cluster=entries.cluster + cluster,
        state=entries.state + first_state * (entries.state >= 0),
        outcome=entries.outcome + first_state * entries.is_state,
    )
