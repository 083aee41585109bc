"""Switch off each proposal of the search in turn, and see how much higher the fits end.

A proposal is tried on the cases of `search_cases.py` in which it runs. Switching it off also
changes the random numbers, so a fit counts only if it ends above or below those of two seeds.
For a proposal that does nothing, the two counts are equal on average.
"""

import json
import os
import time
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

import numpy as np
from common import SAME, table
from search_cases import SECTIONS

from vbhmm.fitting import run
from vbhmm.optimize import descent
from vbhmm.optimize.objective import Objective
from vbhmm.search import (
    divisions,
    named_states,
    orders,
    restarts,
    search,
    settings,
    sizes,
    sparsity,
    trades,
    twins,
)
from vbhmm.search.choice import hopes
from vbhmm.search.choice.choice import Choice
from vbhmm.search.choice.ladders import Ladder
from vbhmm.search.search import Search
from vbhmm.search.strategy import Strategy
from vbhmm.search.structures import clusters, groups

LOG = "VBHMM_ABLATION_LOG"
SMALL = "real rugged synthetic sparse study named"


def nothing(*_):
    return None


def no_starts(*_):
    return []


def never(*_):
    return False


def argument(place):
    return lambda *given: given[place]


def without_splits(*kinds):
    return (
        settings,
        "SPLITS",
        _Unlisted(settings.SPLITS, kinds),
        "real rugged synthetic sparse study",
    )


def setting(name, value, sections):
    return settings, name, value, sections


class _Unlisted(dict):
    """The search no longer picks these kinds, though a proposal may still ask for one by name."""

    def __init__(self, splits, kinds):
        super().__init__(splits)
        self._kinds = kinds

    def __iter__(self):
        return (each for each in self.keys() if each not in self._kinds)


# The owner and the name of a proposal, what takes its place, and the sections on which it is tried.
PROPOSALS = {
    **{f"split by {kind}": without_splits(kind) for kind in settings.SPLITS},
    "splits by time and context": without_splits("time", "context"),
    "random starts": (settings, "RANDOM_STARTS", 0, "real rugged synthetic sparse study"),
    "smaller fits stay in play": (sizes, "_in_play", lambda _, size: [size - 1], SMALL),
    "rare states": (sizes, "_rare_states", no_starts, SMALL),
    "cycles": (sizes, "_cycles", no_starts, SMALL),
    "lines": (sizes, "_lines", no_starts, SMALL),
    "trades": (trades, "trade", never, SMALL),
    "merges": (sizes, "_shrink", never, SMALL),
    "one state more": (sizes, "_look_beyond", nothing, SMALL),
    "insertions": (orders, "insertions", no_starts, SMALL),
    "relocations": (orders, "reorder", nothing, SMALL),
    "empty states first": (orders, "put_empty_states_first", nothing, SMALL),
    "twins": (twins, "arrange", nothing, SMALL),
    "sharing out symbols": (divisions, "share_out_symbols", nothing, SMALL),
    "revival": (sparsity, "revive", nothing, SMALL),
    "revivals to their ends": (sparsity, "_other_zeros", argument(3), SMALL),
    "deleting a move": (sparsity, "delete_a_move", never, SMALL),
    "deletions": (sparsity, "_deletions", no_starts, SMALL),
    "restarts": (restarts, "restart", nothing, SMALL),
    "a soft winner": (Search, "_with_soft_winner", argument(2), SMALL),
    "shortlists": (search, "_shortlist", argument(1), SMALL),
    "a prior held for a step": (search, "for_ranking", argument(1), "small"),
    "a shortlist on a part": (Search, "subsample", nothing, "real synthetic large"),
    "a search on a part": (sizes, "_reached_on_part", never, "large"),
    "L-BFGS": (descent, "_MANY_NODES", np.inf, "large"),
    "named: assignments": (named_states, "_assign_states", nothing, "named"),
    "named: reseeding": (named_states, "_reseed", nothing, "named"),
    "named: twins": (named_states, "_arrange_twins", nothing, "named"),
    "wide: usual splits": (settings, "USUAL_SPLITS", tuple(settings.SPLITS), "wide"),
    "wide: subsamples": (settings, "WORK_FOR_SUBSAMPLES", np.inf, "wide"),
    "wide: follow-up": (Strategy, "_follow_up", nothing, "wide sparse"),
    "few splits where few will do": setting("TOKEN_SPLITS", 5, "sparse"),
    "a second size without a gain": setting("SIZES_WITHOUT_GAIN", 1, "real synthetic"),
    "several kinds of stickiness": setting("STICKINESS", (0.5,), "real synthetic"),
    "a third search": setting("MOST_REPEATED_WORK", 0, "reseeded"),
    "odd values": (search, "odd_states", no_starts, "codes"),
    "choice: giving up sizes": setting("NEAR_THE_BEST", np.inf, "structures"),
    "choice: hope": setting("HOPE", 1.0, "structures"),
    "choice: more hope where soft": setting("HOPE_WHERE_SOFT", settings.HOPE, "structures"),
    "choice: firm fits": (hopes, "is_firm", never, "no_structure"),
    "choice: detours": setting("DETOUR", 0.0, "structures"),
    "choice: gains by chance": setting("SHARE_OF_THE_COST", 0.0, "no_structure"),
    "choice: several values": setting("VALUES_OF_A_STRUCTURE", 1, "structures"),
    "choice: simplifying": (Choice, "_simplified", never, "structures"),
    "choice: growing anew": (Choice, "_grow", nothing, "structures"),
    "choice: the held size": (Choice, "_gains_at_its_size", never, "structures tagged"),
    "choice: trades": (Choice, "_traded", never, "structures tagged"),
    "choice: pooling": (Choice, "_pooled", never, "structures longest"),
    "choice: stopping early": (run, "_may_stop_early", never, "longest"),
    "choice: reseating": (Ladder, "reseat", nothing, "structures"),
    "clusters: edits": (clusters, "explored", argument(1), "mixtures life_courses"),
    "clusters: cuts": (clusters, "_cuts", no_starts, "mixtures"),
    "groups: new states": (groups, "_restated", argument(1), "mixtures"),
    "groups: row by row": (groups, "_tried_one_by_one", argument(1), "mixtures"),
}


def watching(ran):
    """Patches that add a proposal to `ran` when it evaluates anything, or proposes something."""
    passes, count = [0], Objective.evaluate

    def counted(*given):
        passes[0] += 1
        return count(*given)

    def spy(proposal, real, off):
        def watched(*given):
            before, result, other = passes[0], real(*given), off(*given)
            both_lists = isinstance(result, list) and isinstance(other, list)
            is_same = len(result) == len(other) if both_lists else result is other
            is_same |= other is False and not result
            if passes[0] > before or not is_same:
                ran.add(proposal)
            return result

        return watched

    yield patch.object(Objective, "evaluate", counted)
    for proposal, (owner, name, off, _) in PROPOSALS.items():
        if callable(off):
            yield patch.object(owner, name, spy(proposal, getattr(owner, name), off))


def measure(case, proposal):
    ran, began = set(), time.process_time()
    with ExitStack() as stack:
        if proposal in PROPOSALS:
            stack.enter_context(patch.object(*PROPOSALS[proposal][:3]))
        for each in watching(ran) if proposal == "all" else ():
            stack.enter_context(each)
        free_energies = list(map(float, case(int(proposal == "another seed"))))
    return {"F": free_energies, "seconds": time.process_time() - began, "ran": sorted(ran)}


def ablation(chosen):
    cases = {f"{s.__name__} {place}": case for s in SECTIONS for place, case in enumerate(s())}
    log = Path(os.environ[LOG] or os.devnull)
    lines = log.read_text().splitlines() if log.exists() else []
    results = {(name, proposal): row for name, proposal, row in map(json.loads, lines)}

    def result(name, proposal):
        if (name, proposal) not in results:
            results[name, proposal] = measure(cases[name], proposal)
            with log.open("a") as file:
                print(json.dumps([name, proposal, results[name, proposal]]), file=file)
        return results[name, proposal]

    def row(proposal):
        *_, off, sections = PROPOSALS[proposal]
        names = [name for name in cases if name.split()[0] in sections.split()]
        if callable(off):
            names = [name for name in names if proposal in result(name, "all")["ran"]]
        if not names:
            return proposal, 0, "", "", "", ""
        runs = [
            [result(name, kind) for name in names] for kind in (proposal, "another seed", "all")
        ]
        off, *on = (np.hstack([each["F"] for each in own]) for own in runs)
        seconds, *usual = (sum(each["seconds"] for each in own) for own in runs)
        higher, lower = off - np.max(on, axis=0), np.min(on, axis=0) - off
        counts = (higher > SAME).sum(), (lower > SAME).sum()
        worst = f"{max(higher.max(), 0):.0f}"
        return proposal, len(off), *counts, worst, f"{seconds / np.mean(usual):.2f}"

    header = ["without", "fits", "end higher", "end lower", "worst, nats", "time"]
    table("What each proposal earns", header, map(row, chosen(PROPOSALS)))


TABLES = (ablation,)
