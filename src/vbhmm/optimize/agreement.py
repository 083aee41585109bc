"""When two descents count as having ended at the same free energy."""

from collections.abc import Sequence

SAME_NATS, SAME_SHARE = 1.0, 1e-5  # or of F̄, if that is more


def n_agreeing(free_energies: Sequence[float]) -> int:
    """Count those that reached the lowest."""
    lowest = min(free_energies, default=0.0)
    return sum(each - lowest <= max(SAME_NATS, SAME_SHARE * abs(lowest)) for each in free_energies)
