"""A best-first search among mixtures of one shape.

Edits of the lowest mixture alone get stuck, because a better one may part the sequences in quite
another way. So the lowest mixture is kept for each way of parting them, and all that are nearly as
good as the best get their turn.
"""

from dataclasses import dataclass
from itertools import compress

import numpy as np

from vbhmm.common.arrays import Floats
from vbhmm.optimize.agreement import SAME_NATS
from vbhmm.optimize.halving import successive_halving
from vbhmm.optimize.objective import Fit
from vbhmm.search import settings, subsample
from vbhmm.search.structures.cluster_edits import Editor, of_size
from vbhmm.search.structures.optimiser import Mixture, Optimiser


@dataclass
class Basin:
    lowest: Fit
    memberships: Floats
    idle_rounds: int = 0


def explored(optimiser: Optimiser, start: Fit, single: Fit) -> Fit:
    """The lowest mixture that edits lead to: from `start`, and from equal parts of the single HMM.

    Each rival of the best shows that the optima are many, and so earns more fresh starts.
    """
    objective, seen = optimiser.objective(start), optimiser.trellis.pairs.seen
    basins = [best := Basin(start, objective.memberships(start)[0])]
    work = objective.n_nodes * sum(size**2 for size in start.dynamics.sizes)
    patience = np.clip(settings.EDITING_WORK / work, *settings.IDLE_EDITS)
    idle, n_starts, onward, rivals = 0, 0, None, [best]
    while idle < patience:
        if not (parent := onward or _waiting(rivals)):
            if (n_starts := n_starts + 1) > settings.STARTS_FOR_A_BASIN * len(rivals):
                break
            parent = _in_equal_parts(optimiser, single, start)
        for basin in basins:
            basin.idle_rounds += basin.lowest is parent
        before, ends = best, _after_edits(optimiser, parent)
        for end in ends:
            _enter(basins, Basin(end, objective.memberships(end)[0]), seen)
        best, *_ = rivals = _nearly_as_good(basins, single.free_energy)
        onward = ends[0] if _leads_on(ends[0], parent, rivals) else None
        is_gain = _free_energy(best) < _free_energy(before) - SAME_NATS
        idle = 0 if is_gain else idle + 1  # one within the best basin does not count
        optimiser.keep(best.lowest)
    return optimiser.descend(best.lowest)


def _free_energy(basin: Basin) -> float:
    return basin.lowest.free_energy


def _nearly_as_good(basins: list[Basin], unclustered: float) -> list[Basin]:
    """The best first."""
    lowest = min(map(_free_energy, basins))
    highest = lowest + settings.NEARLY_AS_GOOD * max(unclustered - lowest, 0.0)
    return sorted((each for each in basins if _free_energy(each) <= highest), key=_free_energy)


def _leads_on(end: Fit, parent: Fit, rivals: list[Basin]) -> bool:
    """A line of edits is followed while it gains, unless it comes to where another has been."""
    visited = np.array([_free_energy(each) for each in rivals if each.idle_rounds])
    is_new = (np.abs(visited - end.free_energy) > SAME_NATS).all()
    return bool(is_new and end.free_energy < parent.free_energy - SAME_NATS)


def _waiting(rivals: list[Basin]) -> Fit | None:
    if rivals[0].idle_rounds < settings.IDLE_EDITS[0]:
        return rivals[0].lowest
    return next((each.lowest for each in rivals if not each.idle_rounds), None)


def _in_equal_parts(optimiser: Optimiser, single: Fit, like: Fit) -> Fit:
    sizes, (shares, (whole,)) = like.dynamics.sizes, Mixture.of(single)
    clusters = [of_size(optimiser.search, whole.times(1 / len(sizes)), size) for size in sizes]
    return optimiser.drafted(Mixture(np.tile(shares / len(sizes), len(sizes)), clusters))


def _after_edits(optimiser: Optimiser, parent: Fit) -> list[Fit]:
    """The lowest few that differ. They begin under soft priors, or their entries would die."""
    editor, part = Editor(optimiser, parent), subsample.draw_whole(optimiser.trellis, optimiser.rng)
    rough = optimiser if part is None else optimiser.on(part)
    soft = rough.objective(parent, is_soft=True)
    vectors = soft.pack_all([optimiser.drafted(editor.propose()) for _ in range(settings.EDITS)])
    for _ in range(settings.SOFT_STEPS):
        _, free_energy, vectors = soft.evaluate(vectors)
    better = vectors[np.argsort(free_energy)[: settings.EDITS // 2]]
    ends = successive_halving(rough.objective(parent), better, settings.AMONG_EDITS).ranked()
    is_new = np.diff([each.free_energy for each in ends], prepend=-np.inf) > SAME_NATS
    ends = list(compress(ends, is_new))
    if rough is optimiser:
        return ends[: settings.ENDS_OF_EDITS]
    on_all = (optimiser.descend(each, settings.SETTLING_STEPS) for each in ends[: settings.PURSUED])
    return sorted(on_all, key=lambda each: each.free_energy)


def _enter(basins: list[Basin], new: Basin, seen: Floats) -> None:
    for basin in basins:
        if _share_moved(basin.memberships, new.memberships, seen) < settings.SAME_PARTING:
            if (gain := basin.lowest.free_energy - new.lowest.free_energy) > 0:
                basin.lowest, basin.memberships = new.lowest, new.memberships
                basin.idle_rounds *= gain < SAME_NATS
            return
    basins.append(new)


def _share_moved(one: Floats, other: Floats, seen: Floats) -> float:
    """Of the sequences, if each cluster is matched with the one that is most like it."""
    apart = np.array([np.abs(cluster - other) @ seen for cluster in one])
    return float(max(apart.min(axis=0).sum(), apart.min(axis=1).sum()) / 2 / seen.sum())
