"""Clusters: a sequence picks one of several chains by their shares, and never leaves it."""

from dataclasses import replace

import numpy as np

from vbhmm.common.arrays import Floats
from vbhmm.dynamics.entries import NEVER, ONE, SHARE, Entries, Parameter
from vbhmm.dynamics.rows import Rows

SHARE_PRIOR = 1.0


class Blocks(Rows):
    """The shares come first, and then each chain. Their states are numbered on."""

    def __init__(self, chains: list[Rows]) -> None:
        shares = Parameter(SHARE, np.full(len(chains), SHARE_PRIOR), is_over_states=False)
        parts = [replace(Entries.of(shares)[0], cluster=np.full(len(chains), -1))]
        size, state_of = sum(len(each.state_of) for each in chains), list[int]()
        factors = np.full((1 + len(chains[0].factors), 1 + size, size), NEVER)
        factors[-1], alike = ONE, dict[Rows, list[np.ndarray]]()
        for cluster, chain in enumerate(chains):
            entries, first = chain.entries, state_of[-1] + 1 if state_of else 0
            block, offset = len(state_of) + np.arange(len(chain.state_of)), sum(map(len, parts))
            shifted = np.where(chain.factors < 0, chain.factors, chain.factors + offset)
            factors[:-1, np.append(0, 1 + block)[:, None], block] = shifted
            factors[-1, 0, block] = cluster
            alike.setdefault(chain, []).append(offset + np.arange(chain.size))
            state_of += (first + chain.state_of).tolist()
            state = entries.state + first * (entries.state >= 0)
            outcome = entries.outcome + first * entries.is_state
            numbered = entries.cluster + cluster
            parts.append(replace(entries, cluster=numbered, state=state, outcome=outcome))
        sizes = tuple(each.n_states for each in chains)
        super().__init__(Entries.joined(parts), factors, np.array(state_of), sizes)
        self._alike = {chain: np.array(entries) for chain, entries in alike.items()}
        self.is_tuned = any(each.is_tuned for each in chains)

    def chosen(self, q: Floats) -> tuple[Floats, Floats | float]:
        """Each cluster chooses its own prior. Those that are one chain do so in one batch."""
        prior, total = np.full(q.shape, SHARE_PRIOR), np.zeros(q.shape[:-1])
        for chain, entries in self._alike.items():
            prior[..., entries], price = chain.chosen(q[..., entries])
            total += np.broadcast_to(price, (*total.shape, len(entries))).sum(axis=-1)
        return prior, total
