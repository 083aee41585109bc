"""Other kinds of channel, a further lag and a full covariance, as causes of a misfit.

Spare states make up for what a model's emissions lack, so the fit itself hardly shows the cause.
Each alternative gets a search of its own, and is compared by free energy.
"""

import warnings
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from vbhmm.common.errors import InputError
from vbhmm.data.classes import columns_of
from vbhmm.data.outcomes import GAUSSIAN, KINDS, POISSON, Column, joined
from vbhmm.data.sequences import Sequences
from vbhmm.diagnostics.part import Part
from vbhmm.diagnostics.refit import MAX_ITER, TOLERANCE, refitted
from vbhmm.emissions.emissions import DIAGONAL, FULL
from vbhmm.emissions.units import resolution_of
from vbhmm.estimator import VBHMM
from vbhmm.optimize.priors import is_auto
from vbhmm.posterior.model import Posterior

_FAR_BETTER = 10.0  # nats
_MOST_STEPS, _MOST_STATES, _MOST_CHANNELS = 2000, 6, 12  # the searches then take seconds
_NEARLY_A_TURN = 5.5  # the range of values that may be angles, at least


class Alternative(NamedTuple):
    argument: str  # "kinds", "lags" or "covariance"
    value: Any
    gain: float
    n_states: int
    n_steps: int  # of the comparison


def better(model: Posterior, part: Part) -> list[Alternative]:
    """Those that fit far better, the best first."""
    names = [name for name, kind in model.channels.items() if kind in (GAUSSIAN, POISSON)]
    if not names:
        return []
    data, found = part.data.beginning(_MOST_STEPS), list[Alternative]()
    data.groups = None
    if len(model.channels) > _MOST_CHANNELS:
        kept = (each for each in columns_of(data) if each.name in names[:_MOST_CHANNELS])
        data = data.recoded(*joined([each.take(data.codes) for each in kept]))
    with warnings.catch_warnings(), suppress(InputError):  # such as a channel with no value here
        warnings.simplefilter("ignore", UserWarning)  # they would be about fits that nobody sees
        for each in _tried(model, data, len(part.data.codes) > len(data.codes)):
            if each.gain > _FAR_BETTER:
                found.append(each)
    return sorted(found, key=lambda each: -each.gain)


def _tried(model: Posterior, data: Sequences, is_cut: bool) -> Iterator[Alternative]:
    regressors, settings = model.parameters.emissions.regressors, model.settings
    same: dict[str, Any] = (
        settings.priors() if not any(map(np.ndim, settings.priors().values())) else {}
    )
    same |= {"covariance": model.covariance, "lags": regressors.lags, "effort": 0}
    is_free = settings.topology == "full" and not settings.fixed and settings.n_states is None
    is_free &= not model.search.hit_max_states
    largest = min(model.n_states, _MOST_STATES) if is_free else _MOST_STATES
    same |= {"max_states": largest, "max_iter": MAX_ITER, "tol": TOLERANCE}

    def searched(own: Sequences, **changed: Any) -> Posterior:
        own = own.recoded(own.codes, own.alphabet)
        own.transition_covariates = tuple(filter(_varies, own.transition_covariates))
        return VBHMM(**same | changed).fit(own).posterior_

    def ours(own: Sequences) -> float:
        """The model may be too large for a part of its data, or lack states, which is no
        fault of its emissions."""
        if own.channels != model.channels or own.counts.sum() < model.n_clusters:
            return searched(own).free_energy
        descended = refitted(model, own).free_energy
        return descended if is_free and not is_cut else min(descended, searched(own).free_energy)

    def compared(argument: str, value: Any, other: Posterior, to_beat: float) -> Alternative:
        return Alternative(
            argument, value, to_beat - other.free_energy, other.n_states, len(data.codes)
        )

    steps, to_beat = [each.take(data.codes) for each in columns_of(data)], ours(data)
    normal = [each for each in steps if each.kind == GAUSSIAN]
    if len(normal) > 1 and model.covariance == DIAGONAL and not is_auto(settings.covariance):
        yield compared("covariance", FULL, searched(data, covariance=FULL), to_beat)
    for kinds in _other_kinds(steps, may_change_normal=not regressors.channels):
        changed = [each._replace(kind=kinds.get(each.name, each.kind)) for each in steps]
        in_densities = sum(
            _of_zeros(each, data) for each in changed if kinds.get(each.name) == "gamma"
        )
        other = searched(data.recoded(*joined(changed)))
        yield compared("kinds", kinds, other, to_beat - in_densities)
    if normal:
        # Ours is not scored either on the steps that one more lag leaves unexplained.
        other = searched(data, lags=regressors.lags + 1)
        longer = other.hmm.emissions.regressors
        is_code = longer.has_code(values := longer.values(data))
        is_lost = np.roll(np.isnan(values).any(axis=1), 1) | (np.roll(is_code, 1) & ~is_code)
        is_lost[data.offsets] = True
        factor = np.where(is_lost, np.nan, 1.0)
        rest = [c._replace(values=c.values * factor) if c.kind == GAUSSIAN else c for c in steps]
        yield compared("lags", regressors.lags + 1, other, ours(data.recoded(*joined(rest))))


def _varies(covariate: Column) -> bool:
    return len(np.unique(covariate.values[~covariate.is_gap])) > 1


def _other_kinds(steps: list[Column], may_change_normal: bool) -> Iterator[dict[str, str]]:
    """All the channels that may have a kind get it together."""
    counts = [each.name for each in steps if each.kind == POISSON]
    values = {
        c.name: c.values[~c.is_gap] for c in steps if c.kind == GAUSSIAN and may_change_normal
    }

    def suit(kind: str) -> list[str]:
        return [name for name, own in values.items() if len(own) and KINDS[kind].holds(own).all()]

    for kind, names in (
        ("negative-binomial", counts + suit("negative-binomial")),
        ("student", list(values)),
        ("gamma", suit("gamma")),
        ("von-mises", [n for n in suit("von-mises") if _NEARLY_A_TURN < np.ptp(values[n]) < 6.3]),
    ):
        if names:
            yield dict.fromkeys(names, kind)


def _of_zeros(column: Column, data: Sequences) -> float:
    """What turns the probabilities of a channel's zeros into densities, as a Gaussian's are."""
    weights, is_seen = np.repeat(data.counts, data.lengths), ~column.is_gap
    resolution = resolution_of(column.values[is_seen], weights[is_seen])
    return float(weights @ (column.values == 0) * np.log(resolution))
