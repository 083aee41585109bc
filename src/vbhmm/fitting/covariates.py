"""Which channels the emission covariates act on through a link, and what is asked of them."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from vbhmm.common.errors import InputError, warn
from vbhmm.common.labels import listed
from vbhmm.data.columns import GAUSSIAN
from vbhmm.emissions.family import Family
from vbhmm.emissions.links import link_of
from vbhmm.fitting.problem import Problem
from vbhmm.fitting.scope import exposure_of, may_share
from vbhmm.posterior.model import Posterior
from vbhmm.structures.covariates import EXPOSURE, OWN, SHARED, Covariates, Inputs
from vbhmm.structures.shared import MOST_SYMBOLS
from vbhmm.structures.structure import AUTOCORRELATION, COVARIATES, NAMES


def with_covariates(problem: Problem) -> Problem:
    """Only Gaussian channels have their effects in a plain fit. Any others need the structure."""
    coding, asked = problem.priors.emissions.regressors.covariates, problem.asked
    earlier = problem.earlier
    is_kept = isinstance(earlier, Posterior) and earlier.parameters.emissions.regressors.covariates
    if is_kept and COVARIATES not in {*getattr(earlier, "structure", ()), *asked.required}:
        return replace(problem, structures=_without_covariates(problem))
    modes, linked = _modes(problem), dict(_linked(problem) if coding else ())
    if not coding:
        return problem
    others = [name for name, family in linked.items() if family.kind != GAUSSIAN]
    if EXPOSURE in modes.values() and not any(
        linked[n].support.is_whole and not linked[n].symbols for n in others
    ):
        raise InputError("an exposure needs a channel of counts that are not coarsely rounded")
    inputs = Inputs.for_data(problem.data, coding, tuple(linked))
    if not inputs.channels:
        return replace(problem, structures=_without_covariates(problem))
    Covariates(inputs, tuple(modes.items()), coding, problem.data, None)  # it checks the exposure
    if others or COVARIATES in asked.required:
        required = asked.required | {COVARIATES: modes}
        asked = asked._replace(
            required={name: required[name] for name in NAMES if name in required}
        )
    return replace(problem, asked=asked, inputs=inputs)


def _without_covariates(problem: Problem) -> tuple[str, ...]:
    return tuple(name for name in problem.structures if name != COVARIATES)


def _modes(problem: Problem) -> dict[str, str]:
    """Return those that the free energy may not choose."""
    levels, asked = dict(problem.priors.emissions.regressors.covariates), problem.asked
    given = asked.required.get(COVARIATES, None if asked.is_open else OWN)
    if AUTOCORRELATION in asked.required and not asked.required.get(COVARIATES):
        given = SHARED  # noise is not taken around a state's own effects
    modes = dict.fromkeys(levels, given) if isinstance(given, str) else dict(given or {})
    if exposure := exposure_of(problem.settings):
        modes[exposure] = EXPOSURE
    if unknown := [name for name in modes if name not in levels]:
        have = f"they are {listed(list(levels))}" if levels else "pass emission_covariates"
        raise InputError(f"{unknown[0]!r} is not among the emission covariates: {have}")
    if exposure and levels[exposure]:
        raise InputError(f"the exposure {exposure!r} must be numbers, and not labels")
    return modes


def _linked(problem: Problem) -> Iterator[tuple[str, Family]]:
    priors, emissions, left_out = problem.priors, problem.priors.emissions, []
    for number, (family, at) in enumerate(zip(emissions.families, emissions.slices, strict=True)):
        n_symbols = family.width - sum(
            at.start <= each < at.stop for each in priors.endings.symbols
        )
        is_fixed = priors.fixed is not None and not np.isnan(priors.fixed.emission[number]).all()
        if family.marginals[0].kind == GAUSSIAN:
            yield from ((each.name, each) for each in family.marginals if may_share(priors))
        elif family.symbols and (n_symbols == 1 or is_fixed):
            continue
        elif family.width <= MOST_SYMBOLS if family.symbols else link_of(family):
            yield family.name, family
        else:
            left_out.append(family.name)
    if left_out:
        what = listed(left_out) if emissions.channels else "these symbols"
        message = (
            f"emission covariates cannot act on {what}: they take up to {MOST_SYMBOLS} symbols, "
            "and no coarsely rounded counts or amounts, or a kind of your own"
        )
        if len(left_out) == len(emissions.families):
            raise InputError(message)
        warn(message)
