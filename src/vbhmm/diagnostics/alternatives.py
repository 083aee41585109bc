"""Structures, other kinds of channel, a further lag and a full covariance, as causes of a misfit.

Spare states make up for what a model's emissions lack, so the fit itself hardly shows the cause.
Each alternative gets a search of its own, and is compared by free energy.
"""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from vbhmm.common.errors import InputError
from vbhmm.data.columns import GAUSSIAN, KINDS, POISSON, Column
from vbhmm.data.sequences import Sequences
from vbhmm.diagnostics.part import Part
from vbhmm.diagnostics.refit import MAX_ITER, TOLERANCE, refitted
from vbhmm.dynamics.form import PLAIN
from vbhmm.emissions.emissions import DIAGONAL, FULL
from vbhmm.emissions.units import resolution_of
from vbhmm.estimator import VBHMM
from vbhmm.optimize.priors import AUTO, is_auto, is_table
from vbhmm.posterior.model import Posterior
from vbhmm.search.choice.prices import price_of
from vbhmm.search.settings import MOST_STATES_WITH_SIGNS
from vbhmm.structures.structure import AUTOCORRELATION, DURATIONS, Asked

_FAR_BETTER = 10.0  # nats
_MOST_STEPS, _MOST_STATES, _MOST_CHANNELS = 2000, 6, 12  # the searches then take seconds
_STEPS_FOR_STRUCTURES = 5000
_NEARLY_A_TURN = 5.5  # the range of values that may be angles, at least


class Alternative(NamedTuple):
    argument: str  # "structure", "kinds", "lags" or "covariance"
    value: Any  # as that argument takes it
    gain: float
    n_states: int
    n_steps: int  # of the comparison


def better(model: Posterior, part: Part) -> list[Alternative]:
    """Return the alternatives that fit far better, the best first."""
    names = [name for name, kind in model.channels.items() if kind in (GAUSSIAN, POISSON)]
    data, found = part.data.beginning(_MOST_STEPS).replace(groups=None, known=None), []
    if len(model.channels) > _MOST_CHANNELS:
        kept = (each for each in data.columns if each.name in names[:_MOST_CHANNELS])
        data = data.replace(columns=tuple(kept), inputs=None)
    with warnings.catch_warnings(), suppress(InputError):  # such as a channel with no value here
        warnings.simplefilter("ignore", UserWarning)  # they would be about fits that nobody sees
        others = _tried(model, data, part.data.n_steps > data.n_steps) if names else ()
        for each in chain(_structures(model, part), others):
            if each.gain > _FAR_BETTER:
                found.append(each)
    return sorted(found, key=lambda each: -each.gain)


def _structures(model: Posterior, part: Part) -> Iterator[Alternative]:
    """Let the free energy choose, if the fit was held plain. Both sides get the default priors."""
    is_held = not (model.structure or model.search.free_energy_by_structure)
    if not is_held or model.n_clusters > 1 or model.n_states > MOST_STATES_WITH_SIGNS:
        return
    data = part.data.beginning(_STEPS_FOR_STRUCTURES).replace(groups=None, known=None)
    data = _without_constant_covariates(data)
    same: dict[str, Any] = {"topology": model.settings.topology, "covariance": model.covariance}
    same |= {"lags": model.parameters.emissions.regressors.lags}
    same |= {"effort": 0, "max_iter": MAX_ITER, "tol": TOLERANCE}
    kind = model.parameters.form.structure
    other = VBHMM(structure=[AUTO, kind] if kind != PLAIN else AUTO, **same).fit(data)
    if other.structure_:
        ours = VBHMM(model.n_states, structure=kind, **same).fit(data)
        gain = ours.free_energy_ - other.free_energy_
        yield Alternative("structure", list(other.structure_), gain, other.n_states_, data.n_steps)


def _tried(model: Posterior, data: Sequences, is_cut: bool) -> Iterator[Alternative]:
    regressors, settings = model.parameters.emissions.regressors, model.settings
    same: dict[str, Any] = (
        settings.priors() if not any(map(is_table, settings.priors().values())) else {}
    )
    same |= {"covariance": model.covariance, "lags": regressors.lags, "effort": 0}
    is_free = settings.topology == "full" and not settings.fixed and settings.n_states is None
    is_free &= not model.search.hit_max_states
    largest = min(model.n_states, _MOST_STATES) if is_free else _MOST_STATES
    same |= {"max_states": largest, "max_iter": MAX_ITER, "tol": TOLERANCE}
    same |= {"exposure": settings.exposure}
    kept = model.structure  # an alternative gets them too, and then the model's size
    same |= {"structure": kept or PLAIN, "n_states": model.n_states if kept else None}

    def searched(given: Sequences, **changed: Any) -> Posterior:
        return VBHMM(**same | changed).fit(_without_constant_covariates(given)).posterior_

    def ours(given: Sequences) -> float:
        """The model may be too large for a part of its data, or lack states, which is no
        fault of its emissions."""
        if given.channels != model.channels or given.counts.sum() < model.n_clusters:
            return searched(given).free_energy
        descended = refitted(model, given).free_energy
        if model.structure:  # an alternative does not pay for choosing them
            return descended - price_of(
                model.parameters.structure, Asked.of(settings.structure).required
            )
        return descended if is_free and not is_cut else min(descended, searched(given).free_energy)

    def compared(argument: str, value: object, other: Posterior, to_beat: float) -> Alternative:
        return Alternative(
            argument, value, to_beat - other.free_energy, other.n_states, data.n_steps
        )

    steps, to_beat = data.columns, ours(data)
    normal = [each for each in steps if each.kind == GAUSSIAN]
    if len(normal) > 1 and model.covariance == DIAGONAL and not is_auto(settings.covariance):
        yield compared("covariance", FULL, searched(data, covariance=FULL), to_beat)
    for kinds in _other_kinds(steps, may_change_normal=not regressors.channels):
        if AUTOCORRELATION in kept and set(kinds.values()) != {"student"}:
            continue
        changed = [each._replace(kind=kinds.get(each.name, each.kind)) for each in steps]
        in_densities = sum(
            _of_zeros(each, data) for each in changed if kinds.get(each.name) == "gamma"
        )
        other = searched(data.replace(columns=tuple(changed)))
        yield compared("kinds", kinds, other, to_beat - in_densities)
    if normal and model.structure.keys() <= {DURATIONS}:  # lags would displace the others
        # Ours is not scored either on the steps that one more lag leaves unexplained.
        other = searched(data, lags=regressors.lags + 1)
        longer = other.hmm.emissions.regressors
        is_code = longer.has_code(values := longer.values(data))
        is_lost = np.roll(np.isnan(values).any(axis=1), 1) | (np.roll(is_code, 1) & ~is_code)
        is_lost[data.offsets] = True
        rest = tuple(c.with_gaps(is_lost) if c.kind == GAUSSIAN else c for c in steps)
        yield compared("lags", regressors.lags + 1, other, ours(data.replace(columns=rest)))


def _without_constant_covariates(data: Sequences) -> Sequences:
    varying = (c for c in data.transition_covariates if len(np.unique(c.values[~c.is_gap])) > 1)
    return data.replace(transition_covariates=tuple(varying))


def _other_kinds(steps: Sequence[Column], may_change_normal: bool) -> Iterator[dict[str, str]]:
    """All the channels that may have a kind get it together."""
    counts = [each.name for each in steps if each.kind == POISSON]
    values = {
        c.name: c.values[~c.is_gap] for c in steps if c.kind == GAUSSIAN and may_change_normal
    }

    def suit(kind: str) -> list[str]:
        return [name for name, x in values.items() if len(x) and KINDS[kind].holds(x).all()]

    for kind, names in (
        ("negative-binomial", counts + suit("negative-binomial")),
        ("student", list(values)),
        ("gamma", suit("gamma")),
        ("von-mises", [n for n in suit("von-mises") if _NEARLY_A_TURN < np.ptp(values[n]) < 6.3]),
    ):
        if names:
            yield dict.fromkeys(names, kind)


def _of_zeros(column: Column, data: Sequences) -> float:
    """Return what turns the probabilities of a channel's zeros into densities."""
    weights, is_seen = data.step_counts, ~column.is_gap
    resolution = resolution_of(column.values[is_seen], weights[is_seen])
    return float(weights @ (column.values == 0) * np.log(resolution))
