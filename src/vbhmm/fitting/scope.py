"""Which structures a fit may hold: those that are asked for, and those that it may choose."""

from collections.abc import Iterator

import numpy as np

from vbhmm.common.errors import InputError
from vbhmm.data.sequences import Sequences
from vbhmm.dynamics.form import PLAIN, Form
from vbhmm.emissions.emissions import may_be_mixed
from vbhmm.optimize.priors import Priors, is_auto
from vbhmm.posterior.settings import Settings
from vbhmm.structures import structure as names
from vbhmm.structures.covariates import EXPOSURE
from vbhmm.structures.shared import MOST_SYMBOLS, has_levels, has_noise
from vbhmm.structures.structure import BOTH, LEVELS, PACE, Asked

_OF_THE_MOVES = names.CONTINUOUS_TIME, names.DURATIONS


def asked_of(settings: Settings, has_init: bool = False) -> Asked:
    """By default, a fit stays plain if the user has said more of the model than its size."""
    asked = Asked.of(settings.structure)
    is_default = asked.is_open and not asked.required and asked.chain == PLAIN
    is_given = not all(map(is_auto, settings.priors().values())) or has_init
    is_given |= bool(settings.channel_priors or settings.fixed) or settings.n_clusters != 1
    return asked._replace(is_open=False) if is_default and is_given else asked


def exposure_of(settings: Settings) -> str | None:
    """Return the name of that emission covariate. A model's `structure_` names it too."""
    modes = Asked.of(settings.structure).required.get(names.COVARIATES)
    named = [n for n, mode in modes.items() if mode == EXPOSURE] if isinstance(modes, dict) else []
    if (
        not isinstance(settings.exposure, str | None)
        or len({settings.exposure, *named} - {None}) > 1
    ):
        raise InputError("exposure must be the name of one of the emission covariates")
    return settings.exposure or next(iter(named), None)


def may_share(priors: Priors) -> bool:
    """Whether Gaussian channels can have shared effects, which changes their parameters."""
    return not (priors.emissions.regressors.lags or priors.fixed or priors.emission.ndim)


def obstacles(asked: Asked, data: Sequences, priors: Priors, form: Form) -> dict[str, str]:
    """Say why each structure that the problem does not allow is ruled out."""
    return dict(reversed(list(_obstacles(asked, data, priors, form))))


def _obstacles(
    asked: Asked, data: Sequences, priors: Priors, form: Form
) -> Iterator[tuple[str, str]]:
    emissions, fixed = priors.emissions, priors.fixed
    if not (covariates := dict(emissions.regressors.covariates)):
        yield names.COVARIATES, "the data have no emission covariates"
    elif may_share(priors) and (asked.is_open or names.COVARIATES in asked.required):
        emissions = emissions.not_regressed_on(covariates)
    families, of_subjects = emissions.families, asked.required.get(names.SUBJECTS)
    if len(data) < 2:
        yield names.SUBJECTS, "each sequence is a subject, and the data have only one"
    if not any(has_levels(each, emissions) for each in families):
        reason = (
            f"no channel has levels to shift: it has lags, over {MOST_SYMBOLS} symbols, coarsely "
            "rounded counts or amounts, or a kind of your own"
        )
        yield names.TREND, reason
        if form.design or of_subjects in (LEVELS, BOTH):
            yield names.SUBJECTS, reason
        if form.design:
            yield names.CYCLE, reason
    if form.design and of_subjects in (PACE, BOTH):
        yield names.SUBJECTS, "a pace cannot be combined with transition covariates"
    if not any(map(has_noise, families)):
        yield (
            names.AUTOCORRELATION,
            "it needs a Gaussian or Student channel with no lags, and only shared effects",
        )
    if not any(map(may_be_mixed, families)):
        yield (
            names.SHAPES,
            "it needs a channel of numbers with no lags, own effects, or full or tied covariance",
        )
    if priors.emission.ndim:
        yield names.SHAPES, "it cannot be combined with an emission_prior by channel"
    if form.structure != PLAIN:
        yield from ((name, "the chain is of another kind") for name in _OF_THE_MOVES)
    if fixed:
        pairs = list(zip(families, fixed.emission, strict=True))
        held = [family for family, table in pairs if not np.isnan(table).all()]
        ruled_out = [*_OF_THE_MOVES] * (not np.isnan(fixed.transition).all())
        ruled_out += [names.SHAPES, names.AUTOCORRELATION] * bool(held)
        ruled_out += [names.SUBJECTS, names.TREND, names.CYCLE] * any(f.symbols for f in held)
        yield from ((name, "the parameters that it would change are fixed") for name in ruled_out)


def require(asked: Asked, ruled_out: dict[str, str]) -> None:
    for name in asked.required:
        if name in ruled_out:
            raise InputError(f"the structure {name!r} cannot be fitted: {ruled_out[name]}")
