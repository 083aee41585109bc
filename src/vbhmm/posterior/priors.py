"""The priors of a fit in terms of its arguments, and what those that a user gave have cost."""

import numpy as np

from vbhmm.common.arrays import Floats
from vbhmm.common.labels import aligned
from vbhmm.emissions.emissions import Emissions
from vbhmm.emissions.family import SCALES
from vbhmm.emissions.tuning import Tuning
from vbhmm.inference.layout import Counts
from vbhmm.optimize.priors import as_argument, is_auto
from vbhmm.posterior.model import Posterior
from vbhmm.posterior.parameters import Parameters
from vbhmm.priors.dirichlet import DirichletRows
from vbhmm.search import moves


def priors_by_argument(model: Posterior) -> dict[str, object]:
    """With each "auto" as chosen: one number, or a table if its entries differ."""
    parameters = model.parameters
    of_symbols = (each for each in parameters.components if each.family.symbols)
    emission = {each.family.name: as_argument(each.prior) for each in of_symbols}
    values = list(emission.values()) or [1.0]
    is_one = not model.channels or (np.ndim(values[0]) == 0 and values == values[:1] * len(values))
    chosen = *map(as_argument, parameters.prior[:2]), values[0] if is_one else emission
    given = aligned(model.settings.priors(), model.alphabet or None)
    return {
        name: own if is_auto(value) else np.asarray(value, float).tolist()
        for (name, value), own in zip(given.items(), chosen, strict=True)
    }


def auto_gain(model: Posterior) -> float:
    """The nats by which "auto" for every prior would lower the free energy, at least."""
    priors = model.settings.priors()
    if model.differing_rows or all(map(is_auto, priors.values())):
        return 0.0
    parts = [name.removesuffix("_prior") for name, value in priors.items() if np.ndim(value) == 0]
    if model.parameters.logits:
        parts = [each for each in parts if each == "emission"]
    return max(0.0, _gain_of_tuning(model.parameters, parts))


def _gain_of_tuning(parameters: Parameters, parts: list[str]) -> float:
    """By how much F̄ falls if these parts of the prior are chosen, with the paths as they are."""
    emissions, gain = parameters.emissions, parameters.price
    is_held = parameters.fixed.held(emissions)[0] if parameters.fixed else None
    for cluster in range(parameters.cluster_of_state.max() + 1):
        own = moves.select(
            parameters.posterior, np.flatnonzero(parameters.cluster_of_state == cluster)
        )
        counts = Counts(*map(np.subtract, own, given := parameters.cluster_prior(cluster)))
        prior, price = Tuning((*parts, SCALES)).chosen(emissions, given, is_held, counts)
        gain += _log_evidence(emissions, prior, counts) - float(price)
        gain -= _log_evidence(emissions, given, counts)
    return gain


def _log_evidence(emissions: Emissions, prior: Counts, counts: Counts) -> float:
    """log p(N | prior) = N · ⟨η⟩ − KL, under the posterior that N gives."""
    chain, allowed = prior.chain(), emissions.allowed(prior.emission)
    rows = DirichletRows(chain[chain > 0], np.nonzero(chain)[0])
    seen: Floats = np.append(counts.chain()[chain > 0], counts.emission[allowed])
    natural, kl = rows.beside(emissions.conjugate(prior.emission)).mean_natural_and_kl(seen)
    return float(seen @ natural - kl)
