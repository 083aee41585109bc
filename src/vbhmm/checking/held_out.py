"""How well the model and its rivals predict steps that they were not fitted to."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from vbhmm.checking.chains import Chain, contexts
from vbhmm.checking.part import Part
from vbhmm.common.arrays import Floats, Ints, log, log_sum
from vbhmm.data.classes import columns_of
from vbhmm.data.outcomes import UNKNOWN
from vbhmm.data.sequences import Sequences
from vbhmm.learning.estimator import VBHMM
from vbhmm.learning.priors import is_auto
from vbhmm.learning.tables import labels, table
from vbhmm.models.stepwise import PREDICTED

if TYPE_CHECKING:
    from pandas import DataFrame

OURS = "this HMM"
RIVALS = ("independent steps", *(f"Markov chain of order {order}" for order in (1, 2, 3)))
_ROUGHLY: dict[str, Any] = {
    "max_iter": 50,
    "tol": 0.05,
    "n_jobs": None,
}  # far finer than a comparison's error


def refitted(model: VBHMM, data: Sequences, known: Ints | None) -> VBHMM:
    """By a descent from the model."""
    states = None
    if known is not None:
        alphabet = model.state_labels_ or tuple(range(model.n_states_))
        states = data._recoded(np.where(known == UNKNOWN, len(alphabet), known), alphabet)
    arguments = model._arguments() | model.priors_ | _ROUGHLY
    arguments |= {"n_clusters": model.n_clusters_, "random_state": 0}
    return VBHMM(**arguments).fit(data, states=states, init=model)


def _predict(model: VBHMM, data: Sequences) -> Floats:
    """As `Chain.predict`."""
    if not set(data.groups or ()) <= set(model.groups_):  # a small group was held out whole
        data = data._recoded(data.codes, data.alphabet)
        data.groups = None
    emitted, scores = model.hmm_._emissions(data)[0].T, np.zeros((2, len(data.codes)))
    parts = zip(model._result().channels(), columns_of(data), strict=True)
    of_symbols = [(channel, column) for (channel, _), column in parts if channel.alphabet]
    tables = model.hmm_.emission if model.channels_ else {"": model.hmm_.emission}
    for steps, states in model._state_rows(data, given=PREDICTED):
        codes = data.codes[steps]
        scores[0, steps] = log_sum(log(states) + emitted[codes])
        for channel, column in of_symbols:
            pieces = np.array_split(states, 1 + len(states) * channel.width // 2**22)
            likeliest = np.concatenate([(each @ tables[channel.name]).argmax(1) for each in pieces])
            scores[1, steps] += likeliest == column.values[codes]
    return scores


def comparison(model: VBHMM, part: Part, tick: Callable[[], None]) -> "DataFrame":
    data, weights = part.data, part.weights
    channels = [channel for channel, _ in model._result().channels()]
    chains = [Chain(data, channels, context) for context in contexts(data, len(RIVALS) - 1)]
    scores = np.zeros((1 + len(chains), 2, len(weights)))
    for fold in np.unique(part.fold):
        is_held = part.fold == fold
        found = [_predict(refitted(model, *part.without(fold)), data)]
        found += [np.array(chain.predict(weights * ~is_held)) for chain in chains]
        scores[..., is_held] = np.array(found)[..., is_held]
        tick()

    def by_unit(values: Floats) -> Floats:
        return np.array([np.bincount(part.unit, row * weights) for row in np.atleast_2d(values)])

    is_seen = [~c.is_gap[data.codes] * bool(c.alphabet) for c in columns_of(data)]
    n_steps = by_unit((data.codes < len(data.alphabet)).astype(float))[0]
    n_symbols = by_unit(np.sum(is_seen, axis=0))[0]
    log_probs, hits = by_unit(scores[:, 0]), by_unit(scores[:, 1])
    prior = model.priors_["emission_prior"]
    prior = None if is_auto(model.emission_prior) else 1.0 if np.ndim(prior) else float(prior)
    own = refitted(model, data, None).free_energy_
    with np.errstate(invalid="ignore"):  # numbers have no accuracy, and a rival may be −inf too
        gain, gain_error = _ratio(log_probs - log_probs[0], n_steps) * n_steps.sum()
        columns = {
            **dict(zip(("log_prob", "log_prob_se"), _ratio(log_probs, n_steps), strict=True)),
            "gain": gain,
            "gain_se": gain_error,
            **dict(zip(("accuracy", "accuracy_se"), _ratio(hits, n_symbols), strict=True)),
            "free_energy": [own, *(chain.free_energy(weights, prior) for chain in chains)],
        }
    return table(columns, index=labels((OURS, *RIVALS), "model"))


def _ratio(sums: Floats, sizes: Floats) -> Floats:
    """Σ sums / Σ sizes for each row, and its standard error if the units are independent."""
    ratio = sums.sum(axis=1) / sizes.sum()
    spread = np.linalg.norm(sums - ratio[:, None] * sizes, axis=1) / sizes.sum()
    return np.array([ratio, spread * np.sqrt(len(sizes) / (len(sizes) - 1))])
