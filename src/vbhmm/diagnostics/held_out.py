"""How well the model and its rivals predict steps that they were not fitted to."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from vbhmm.common.arrays import Floats
from vbhmm.common.errors import InputError
from vbhmm.data.columns import GAUSSIAN
from vbhmm.diagnostics.autoregression import autoregression
from vbhmm.diagnostics.chains import contexts, markov_chain
from vbhmm.diagnostics.independent import IndependentSteps
from vbhmm.diagnostics.order import scores_of
from vbhmm.diagnostics.part import N_FOLDS, Part
from vbhmm.diagnostics.refit import refitted
from vbhmm.diagnostics.scoring import allowing_outliers
from vbhmm.fitting.covariance import forms_to_try
from vbhmm.optimize.priors import is_auto, is_table
from vbhmm.posterior.model import Posterior
from vbhmm.posterior.tables import labels, table

if TYPE_CHECKING:
    from pandas import DataFrame, Series

OURS, INDEPENDENT, AUTOREGRESSION = "this HMM", "independent steps", "autoregression"
ORDER, SHAPE = "order", "shape"
_HIGHEST_ORDER = 3
LEAST_GAIN = 3.0  # nats, or odds of 20 to 1; few sequences can all tie, with no error at all
_CLEAR = 2.0  # standard errors


class HeldOut(NamedTuple):
    """The two tables that `Checks` describes."""

    comparison: "DataFrame"
    order_and_shape: "DataFrame"


def compared(
    model: Posterior, part: Part, rng: np.random.Generator, tick: Callable[[], None]
) -> HeldOut:
    data, weights = part.data.replace(known=None), part.weights
    # No rival is scored on the values on which the model is conditioned.
    emissions = model.parameters.emissions
    channels, scored = [each.base for each in emissions.marginals], emissions.explained(data)
    if len(np.unique(part.fold[~scored.is_blank])) < 2:
        raise InputError("the data have too few values")
    given = model.settings.emission_prior
    prior = None if is_auto(given) else 1.0 if is_table(given) else float(np.asarray(given))
    chains = [
        markov_chain(scored, channels, each, prior) for each in contexts(data, _HIGHEST_ORDER)
    ]
    rivals = {f"Markov chain of order {k}": chains[k] for k in range(1, len(chains))}
    if GAUSSIAN in model.channels.values():
        rivals[AUTOREGRESSION] = autoregression(data, scored, channels, chains, weights)
    # No rival is told the known states, so the free energy that stands beside theirs has none.
    unlabelled = refitted(model, data)
    mixture = IndependentSteps(unlabelled, data, weights, prior, rng)

    scores = np.zeros((4 + len(rivals), 2, len(weights)))
    for fold in np.unique(part.fold):
        is_held, training = part.fold == fold, weights * (part.fold != fold)
        ours = scores_of(refitted(model, part.without(fold)), data, training)
        found = [
            ours.in_order,
            np.pad(ours.unordered[None], ((0, 1), (0, 0))),
            ours.independent,
            mixture.predict(training),
            *(rival.predict(training) for rival in rivals.values()),
        ]
        scores[..., is_held] = np.array(found)[..., is_held]
        tick()
    scores[:, 0] = allowing_outliers(scores[:, 0], scored, channels)
    part = part._replace(data=scored)
    in_order, unordered, of_states, free_mixture = scores[:4, 0]
    apart = _order_and_shape(in_order - unordered, free_mixture - of_states, part)
    # A free mixture can use inputs to guess at the state, and it has no shared effects.
    if emissions.regressors.channels or model.parameters.structure.has_effects:
        apart = apart.drop(SHAPE)
    # Of the two mixtures, the better one stands for independent steps.
    scores = np.delete(scores, [1, 2 + int((scores[2:4, 0] @ weights).argmin())], axis=0)
    # A refit is given its form of covariance, whose choice the model has paid for.
    paid = np.log(len(forms_to_try(model.settings, model.channels, None)))
    paid *= not model.structure  # such a refit keeps the model's price
    free_energy = [unlabelled.free_energy + paid, mixture.free_energy]
    free_energy += [rival.free_energy(weights) for rival in rivals.values()]
    columns = _columns(scores, part) | {"free_energy": np.array(free_energy)}
    return HeldOut(
        table(columns, index=labels((OURS, INDEPENDENT, *rivals), "model")),
        apart,
    )


def margins(rows: "DataFrame") -> "Series":
    """Return the gain that each row needs in order to be clear."""
    return (_CLEAR * rows.gain_se).fillna(0).clip(lower=LEAST_GAIN)


def _order_and_shape(by_order: Floats, by_shape: Floats, part: Part) -> "DataFrame":
    gains = _gains(np.array([by_order, by_shape]), part)
    rows = table(gains, index=labels((ORDER, SHAPE), "source"))
    needed, weights = margins(rows), part.weights
    # A gain that comes from a few stretches has a large error, and is no chance all the same: on
    # independent steps, the folds' mean likelihood ratio exceeds 20 in at most 1 of 20 cases.
    enough = N_FOLDS * LEAST_GAIN * max(weights @ weights / weights.sum(), 1)
    needed[ORDER] = min(needed[ORDER], enough)
    return rows.assign(is_clear=rows.gain > needed)


def _by_unit(values: Floats, part: Part) -> Floats:
    return np.array([np.bincount(part.unit, row * part.weights) for row in np.atleast_2d(values)])


def _n_steps(part: Part) -> Floats:
    return _by_unit((~part.data.is_blank).astype(float), part)[0]


def _gains(differences: Floats, part: Part) -> dict[str, Floats]:
    """Sum each row of differences in score, and give the standard errors."""
    n_steps = _n_steps(part)
    gain, error = _ratio(_by_unit(differences, part), n_steps) * n_steps.sum()
    return {"gain": gain, "gain_se": error}


def _columns(scores: Floats, part: Part) -> dict[str, Floats]:
    is_seen = [~each.is_gap * bool(each.alphabet) for each in part.data.columns]
    n_symbols = _by_unit(np.sum(is_seen, axis=0), part)[0]
    with np.errstate(invalid="ignore"):  # numbers have no accuracy, and a rival may be −inf too
        log_prob, log_prob_error = _ratio(_by_unit(scores[:, 0], part), _n_steps(part))
        accuracy, accuracy_error = _ratio(_by_unit(scores[:, 1], part), n_symbols)
        return {
            "log_prob": log_prob,
            "log_prob_se": log_prob_error,
            **_gains(scores[:, 0] - scores[0, 0], part),
            "accuracy": accuracy,
            "accuracy_se": accuracy_error,
        }


def _ratio(sums: Floats, sizes: Floats) -> Floats:
    """Return Σ sums / Σ sizes for each row, and its standard error if units are independent."""
    ratio = sums.sum(axis=1) / sizes.sum()
    spread = np.linalg.norm(sums - ratio[:, None] * sizes, axis=1) / sizes.sum()
    return np.array([ratio, spread * np.sqrt(len(sizes) / (len(sizes) - 1))])
