"""The priors of a fit in terms of its arguments, and what those that a user gave have cost."""

import numpy as np

from vbhmm.dynamics.markov import Markov
from vbhmm.emissions.family import SCALES, Choices
from vbhmm.emissions.fixed import by_cluster
from vbhmm.emissions.prior import EmissionPrior
from vbhmm.inference.cases import ONE_CASE
from vbhmm.optimize.priors import as_argument, chain_prior, in_order, is_auto, is_table
from vbhmm.posterior.model import Posterior
from vbhmm.posterior.parameters import Parameters


def priors_by_argument(model: Posterior) -> dict[str, object]:
    """With each "auto" as chosen: one number, or a table if its entries differ."""
    parameters = model.parameters
    of_symbols = (each for each in parameters.components if each.family.symbols)
    emission = {each.family.name: as_argument(each.prior) for each in of_symbols}
    values = list(emission.values()) or [1.0]
    is_one = not model.channels or (np.ndim(values[0]) == 0 and values == values[:1] * len(values))
    chosen = *map(as_argument, parameters.prior[:2]), values[0] if is_one else emission
    given = in_order(model.settings.priors(), parameters.emissions)
    return {
        name: own if is_auto(value) else _plain(value)
        for (name, value), own in zip(given.items(), chosen, strict=True)
    }


def _plain(value: object) -> object:
    return value if isinstance(value, dict) else np.asarray(value, float).tolist()


def auto_gain(model: Posterior) -> float:
    """The nats by which "auto" for every prior would lower the free energy, at least."""
    priors = model.settings.priors()
    if model.differing_rows or all(map(is_auto, priors.values())):
        return 0.0
    parts = [name.removesuffix("_prior") for name, value in priors.items() if not is_table(value)]
    if not model.parameters.form.is_markov:
        parts = [each for each in parts if each == "emission"]
    return max(0.0, _gain_of_tuning(model.parameters, parts))


def _gain_of_tuning(parameters: Parameters, parts: list[str]) -> float:
    """Return by how much F̄ falls if these parts are chosen, with the paths as they are."""
    choices, sizes, fit = Choices((*parts, SCALES)), parameters.dynamics.sizes, parameters.fit
    fixed, given = parameters.fixed and parameters.fixed.emission, parameters.prior.emission
    gain, counts = parameters.price, fit.counts.clusters(sizes)
    priors, held = parameters.prior.clusters(sizes), by_cluster(parameters.fixed, sizes)
    for prior, of_cluster, seen in zip(priors, held, counts, strict=True):
        for sign, tuning in ((1, choices), (-1, Choices())):
            chain = Markov(chain_prior(prior, of_cluster, tuning))
            q, evidence = chain.fitted(seen.chain()[None], ONE_CASE)
            gain += sign * float(evidence.sum() - chain.chosen(q)[1])
    emitting = EmissionPrior(parameters.emissions, given, choices, fixed, sizes)
    chosen, price = emitting.chosen(fit.emission)
    after, before = (emitting.log_evidence(fit.emission, each) for each in (chosen, given))
    return gain + float(after - price - before)
