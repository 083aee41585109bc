"""Choose priors by free energy.

For a fixed q(Y) with expected counts N, the best r(θ) leaves F̄ = −log p(N | prior) − the entropy
of q. So the best prior for q maximises that evidence, which takes no pass over the data, and
alternating it with VB-EM never raises F̄.
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from vbhmm.common.arrays import Floats
from vbhmm.common.conjugate import Conjugate
from vbhmm.common.dirichlet import DirichletRows
from vbhmm.inference.layout import Counts
from vbhmm.learning.priors import Priors

# Below 0.01 an unused entry weighs under e⁻¹⁰⁰, and the kernel would need its slow arithmetic.
_GRID = [float(f"{value:.2g}") for value in np.logspace(-2, 1, 49)]
_LEAST_GAIN = 1.0  # nats over a prior of 1; with less, the data have no preference


def tuned(priors: Priors, clusters: list[Counts], parts: Iterable[str]) -> tuple[Priors, float]:
    """With these parts at their best for the counts; and by how much that lowers F̄ at least."""

    def of_all(part: str, value: Floats) -> float:
        return sum(_evidence(priors, counts, part, value) for counts in clusters)

    gain = 0.0
    for part in parts:
        evidence = {value: of_all(part, np.array(value)) for value in _GRID}
        best = max(_GRID, key=evidence.__getitem__)
        best = best if evidence[best] > evidence[1.0] + _LEAST_GAIN else 1.0
        gain += evidence[best] - of_all(part, getattr(priors, part))
        priors = _with(priors, part, np.array(best))
    return priors, gain


def at_least(priors: Priors, floor: float) -> Priors:
    for part in Counts._fields:
        priors = _with(priors, part, np.maximum(getattr(priors, part), floor))
    return priors


def _with(priors: Priors, part: str, value: Floats) -> Priors:
    return replace(priors, **{part: value})  # type: ignore[arg-type]


def _evidence(priors: Priors, counts: Counts, part: str, value: Floats) -> float:
    """log p(N | prior) = N · ⟨η⟩ − KL, under the posterior that N gives."""
    prior = np.atleast_2d(getattr(_with(priors, part, value).of_size(len(counts.start)), part))
    conjugate: Conjugate
    if part == "emission":
        allowed, conjugate = priors.family.allowed(prior), priors.family.conjugate(prior)
    else:
        allowed, conjugate = prior > 0, DirichletRows(prior[prior > 0], np.nonzero(prior)[0])
    seen = np.atleast_2d(getattr(counts, part))[allowed]
    if is_held := priors.constraints().is_held:
        seen = seen * ~np.atleast_2d(getattr(is_held, part))[allowed]
    natural, kl = conjugate.mean_natural_and_kl(seen)
    return float(seen @ natural - kl)
