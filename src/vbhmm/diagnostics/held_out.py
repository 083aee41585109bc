"""How well the model and its rivals predict steps that they were not fitted to."""

import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from vbhmm.common.arrays import TINY, Floats, Ints, log, log_sum, normalise
from vbhmm.components.emissions import Emissions
from vbhmm.data.classes import columns_of, has_values
from vbhmm.data.labels import group_numbers
from vbhmm.data.outcomes import GAUSSIAN, UNKNOWN
from vbhmm.data.sequences import Sequences
from vbhmm.diagnostics.autoregression import autoregression
from vbhmm.diagnostics.chains import contexts, markov_chain
from vbhmm.diagnostics.mixture import Components, Mixture
from vbhmm.diagnostics.part import Part
from vbhmm.diagnostics.scoring import allowing_outliers, log_score
from vbhmm.estimator import VBHMM
from vbhmm.models.stepwise import PREDICTED
from vbhmm.optimize.priors import is_auto
from vbhmm.posterior.model import Posterior
from vbhmm.posterior.tables import labels, table

if TYPE_CHECKING:
    from pandas import DataFrame

OURS, INDEPENDENT, AUTOREGRESSION = "this HMM", "independent steps", "autoregression"
_HIGHEST_ORDER = 3
# Far finer than a comparison's error.
_ROUGHLY: dict[str, Any] = {"max_iter": 50, "tol": 0.05, "random_state": 0}
_MOST_FLOATS = 2**22  # at a time


def refitted(model: Posterior, data: Sequences, known: Ints | None) -> Posterior:
    """By a descent from the model."""
    states = None
    if known is not None:
        alphabet = model.state_labels or tuple(range(model.n_states))
        states = data.recoded(np.where(known == UNKNOWN, len(alphabet), known), alphabet)
    arguments: dict[str, Any] = (
        model.settings.arguments()
        | _ROUGHLY
        | {"n_clusters": model.n_clusters, "covariance": model.covariance}
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # they would be about a fit that nobody sees
        return VBHMM(**arguments).fit(data, states=states, init=model).posterior_


class _Scorer:
    """Scores steps as `Chain.predict` does, given the probabilities of states that emit them."""

    def __init__(self, data: Sequences, emissions: Emissions, emission: list[Floats]) -> None:
        self._codes, self._emitted = data.codes, np.zeros((len(data.alphabet) + 1, 1))
        self._of_symbols, channels = [], emissions.families
        for channel, own, column in zip(channels, emission, emissions.columns(data), strict=True):
            self._emitted = self._emitted + log_score(channel, own[:, None], column).T
            if channel.symbols:
                self._of_symbols.append((own, column.values))
        self._width = max(len(emission[0]), *(channel.width for channel in channels))

    def __call__(self, steps: slice | Ints, states: Floats) -> Floats:
        """`states` has a row for each step, or one for all."""
        codes = self._codes[steps]
        scores, size = np.zeros((2, len(codes))), 1 + _MOST_FLOATS // self._width
        for piece in (slice(first, first + size) for first in range(0, len(codes), size)):
            own = states if len(states) == 1 else states[piece]
            scores[0, piece] = log_sum(log(own) + self._emitted[codes[piece]])
            for emission, values in self._of_symbols:
                scores[1, piece] += (own @ emission).argmax(axis=1) == values[codes[piece]]
        return scores


def _in_and_out_of_order(
    model: Posterior, data: Sequences, emissions: Emissions, weights: Floats
) -> tuple[Floats, Floats, Components]:
    """The scores of the HMM; those of its states as a mixture; and that mixture for all groups.

    The mixture's shares are the mean of what the HMM expects at the training steps. By Jensen's
    inequality, the HMM cannot hope to beat that if the steps are independent.
    """
    if not set(data.groups or ()) <= set(model.groups):  # a small group was held out whole
        data = data.recoded(data.codes, data.alphabet)
        data.groups = None
    numbers = group_numbers(data.groups, data)[0] if data.groups else np.zeros(len(data), int)
    group, emission = np.repeat(numbers, data.lengths), model.hmm.tables
    score, (in_order, mixed) = _Scorer(data, emissions, emission), np.zeros((2, 2, len(group)))
    weights = weights * (data.codes < len(data.alphabet)) + TINY
    shares = np.zeros((group.max() + 1, model.n_states))
    for steps, states in model.predictor.state_windows(data, given=PREDICTED):
        in_order[:, steps] = score(steps, states)
        np.add.at(shares, group[steps], states * weights[steps, None])
    for number, own in enumerate(normalise(shares)):
        members = np.flatnonzero(group == number)
        mixed[:, members] = score(members, own[None])
    return in_order, mixed, Components(normalise(shares.sum(axis=0)), emission)


def comparison(
    model: Posterior, part: Part, rng: np.random.Generator, tick: Callable[[], None]
) -> "DataFrame":
    data, weights = part.data, part.weights
    # No rival is scored on the values on which the model is conditioned.
    emissions = model.parameters.emissions
    channels, scored = emissions.marginals, emissions.explained(data)
    given: Any = model.settings.emission_prior
    prior = None if is_auto(given) else 1.0 if np.ndim(given) else float(given)
    chains = [
        markov_chain(scored, channels, each, prior) for each in contexts(data, _HIGHEST_ORDER)
    ]
    rivals = {f"Markov chain of order {k}": chains[k] for k in range(1, len(chains))}
    if GAUSSIAN in model.channels.values():
        rivals[AUTOREGRESSION] = autoregression(data, scored, channels, chains, weights)
    # No rival is told the known states, so the free energy that stands beside theirs has none.
    unlabelled, mixture = refitted(model, data, None), Mixture(data, emissions, prior)
    states = _in_and_out_of_order(unlabelled, data, emissions, weights)[2]
    mixed = mixture.search(weights, states, rng)

    scores = np.zeros((3 + len(rivals), 2, len(weights)))
    for fold in np.unique(part.fold):
        is_held, training = part.fold == fold, weights * (part.fold != fold)
        refit = refitted(model, *part.without(fold))
        shares, emission = mixture.refitted(mixed.components, training)
        found = [
            *_in_and_out_of_order(refit, data, emissions, training)[:2],
            _Scorer(data, emissions, emission)(slice(None), shares[None]),
            *(rival.predict(training) for rival in rivals.values()),
        ]
        scores[..., is_held] = np.array(found)[..., is_held]
        tick()
    scores[:, 0] = allowing_outliers(scores[:, 0], scored, channels)
    # Of the two mixtures, the better one stands for independent steps.
    scores = np.delete(scores, 1 + (scores[1:3, 0] @ weights).argmin(), axis=0)
    free_energy = [unlabelled.free_energy, mixed.free_energy]
    free_energy += [rival.free_energy(weights) for rival in rivals.values()]
    index = labels((OURS, INDEPENDENT, *rivals), "model")
    return table(
        _columns(scores, part._replace(data=scored)) | {"free_energy": free_energy}, index=index
    )


def _columns(scores: Floats, part: Part) -> dict[str, Any]:
    data, weights = part.data, part.weights

    def by_unit(values: Floats) -> Floats:
        return np.array([np.bincount(part.unit, row * weights) for row in np.atleast_2d(values)])

    is_seen = [~c.is_gap[data.codes] * bool(c.alphabet) for c in columns_of(data)]
    n_steps = by_unit(has_values(data).astype(float))[0]
    n_symbols = by_unit(np.sum(is_seen, axis=0))[0]
    log_probs, hits = by_unit(scores[:, 0]), by_unit(scores[:, 1])
    with np.errstate(invalid="ignore"):  # numbers have no accuracy, and a rival may be −inf too
        gain, gain_error = _ratio(log_probs - log_probs[0], n_steps) * n_steps.sum()
        return {
            **dict(zip(("log_prob", "log_prob_se"), _ratio(log_probs, n_steps), strict=True)),
            "gain": gain,
            "gain_se": gain_error,
            **dict(zip(("accuracy", "accuracy_se"), _ratio(hits, n_symbols), strict=True)),
        }


def _ratio(sums: Floats, sizes: Floats) -> Floats:
    """Σ sums / Σ sizes for each row, and its standard error if the units are independent."""
    ratio = sums.sum(axis=1) / sizes.sum()
    spread = np.linalg.norm(sums - ratio[:, None] * sizes, axis=1) / sizes.sum()
    return np.array([ratio, spread * np.sqrt(len(sizes) / (len(sizes) - 1))])
