"""Refuse a fit that is too large before any work is done."""

import numpy as np

from vbhmm.data.sequences import Sequences

MAX_STATES = 64
MAX_SYMBOLS = 100_000
MAX_STEPS = 50_000_000
MAX_WEIGHTED_STEPS = 1e13  # beyond this, rounding in the free energy exceeds 0.05 nats
MAX_BYTES = 4 * 2**30
# For exact Bayes, which evaluates the likelihood about 10⁵ times.
MAX_PARAMETERS = 100
MAX_DISTINCT_STEPS = 20_000


def estimated_bytes(data: Sequences, n_states: int) -> float:
    """The data, the stored messages, and the working copies of a round of candidates."""
    size, n_steps = n_states + 1, len(data.codes)
    parameters = size * (1 + size + len(data.alphabet))
    candidates = max(20 * (5 * size + 3), 6 * size * (size + 1) // 2)
    in_long_sequences = data.lengths[data.lengths > 512].sum()
    messages = size * min(n_steps, 2**21) + 6 * size**2 * in_long_sequences / 256
    return float(8 * (2 * n_steps + messages + candidates * parameters))


def check_size(data: Sequences, n_states: int) -> None:
    weighted = float(data.counts @ data.lengths)
    for amount, limit, what in (
        (len(data.alphabet), MAX_SYMBOLS, "distinct symbols"),
        (len(data.codes), MAX_STEPS, "time steps"),
        (weighted, MAX_WEIGHTED_STEPS, "time steps after weighting"),
    ):
        if amount > limit:
            raise ValueError(f"the data have {amount:,.0f} {what}; the limit is {limit:,.0f}")
    if not np.any((data.codes < len(data.alphabet)) & np.repeat(data.counts > 0, data.lengths)):
        raise ValueError("there is nothing to fit: every count is zero or every symbol is a gap")
    needed = estimated_bytes(data, n_states)
    if needed > MAX_BYTES:
        raise ValueError(
            f"{n_states} states and {len(data.alphabet):,} symbols would need about "
            f"{needed / 2**30:.1f} GB; the limit is {MAX_BYTES / 2**30:.0f} GB. "
            "Use fewer states, or merge rare symbols"
        )
