"""What the data decide of "auto" priors before the search begins."""

from dataclasses import replace

import numpy as np

from vbhmm.common.errors import InputError
from vbhmm.emissions.endings import NO_ENDINGS, Endings, find_endings, still_hold
from vbhmm.emissions.family import SYMBOLS
from vbhmm.fitting.covariates import with_covariates
from vbhmm.fitting.problem import Problem
from vbhmm.inference.passages import ending_sub_states
from vbhmm.optimize.priors import Priors
from vbhmm.posterior.model import Posterior
from vbhmm.priors.hyperpriors import HeavyTail
from vbhmm.structures.structure import CONTINUOUS_TIME, EXACT_ENDINGS

_FEWEST_IN_A_TAIL = 20  # symbols; naming the classes of fewer costs more than it gains


def completed(problem: Problem) -> Problem:
    priors = problem.priors
    if SYMBOLS in priors.tuning.parts:
        priors = replace(priors, tuning=priors.tuning._replace(tails=_heavy_tails(problem)))
    if "transition" in priors.tuning.parts and not priors.has_arrays:
        priors = replace(priors, endings=_endings(problem))
    if problem.asked.required.get(CONTINUOUS_TIME) == EXACT_ENDINGS and not _has_ending(
        priors, problem.largest
    ):
        raise InputError(
            f"{EXACT_ENDINGS!r} needs a state that is never left: a symbol that only ever ends a "
            "sequence, or zeros in transition_prior"
        )
    return with_covariates(replace(problem, priors=priors))


def _has_ending(priors: Priors, size: int) -> bool:
    """The last of some forward states is none, unless the data say when it is entered."""
    is_move = priors.of_size(size).transition > 0
    is_told = priors.endings.states or priors.names_states
    return bool(is_told and ending_sub_states(is_move, np.arange(size)).any())


def _heavy_tails(problem: Problem) -> tuple[tuple[str, HeavyTail], ...]:
    data, found = problem.data, []
    for column in data.columns:
        if (size := len(column.alphabet)) >= _FEWEST_IN_A_TAIL:
            seen = np.bincount(column.values, data.step_counts, size + 1)[:size]
            if tail := HeavyTail.of(seen.astype(float)):
                found.append((column.name, tail))
    return tuple(found)


def _endings(problem: Problem) -> Endings:
    """An earlier model keeps its own. Fixed tables and an `HMM` say what their states do."""
    priors, widths = problem.priors, problem.priors.emissions.widths
    if isinstance(init := problem.earlier, Posterior):
        earlier = init.parameters.endings.among(init.parameters.emissions.widths, widths)
        return (
            earlier if earlier.states and still_hold(earlier, problem.data, widths) else NO_ENDINGS
        )
    if init is not None or priors.fixed:
        return NO_ENDINGS
    sizes = priors.n_known, problem.largest
    return find_endings(problem.data, widths, *sizes, priors.starts_in_first)
