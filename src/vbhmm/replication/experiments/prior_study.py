"""Which φ₀ is best: fit every size with every prior, and score the choices and the predictions."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import rel_entr

from vbhmm import theory
from vbhmm.common.arrays import TINY, Floats, normalise
from vbhmm.data.sequences import Sequences
from vbhmm.evidence.target import Target
from vbhmm.evidence.tempering import temper
from vbhmm.inference.forward_backward import log_weights
from vbhmm.inference.layout import Counts, Layout
from vbhmm.inference.patterns import Patterns
from vbhmm.inference.trellis import Trellis
from vbhmm.models.hmm import HMM
from vbhmm.optimize.descent import finish
from vbhmm.optimize.objective import Objective
from vbhmm.optimize.priors import Priors
from vbhmm.replication.experiments.lockstep import PausingObjective, in_lockstep
from vbhmm.replication.experiments.predictive import averaged_probabilities, maximum_likelihood
from vbhmm.replication.experiments.sampling import data_sets, draw
from vbhmm.replication.plan.cells import Cell, Trial, search_root, seed_for
from vbhmm.replication.stored.npz import Arrays, load_arrays
from vbhmm.search import sizes
from vbhmm.search.search import Search
from vbhmm.theory.information import free_directions

_PARTICLES, _RUNS = 96, 4  # few, as only the mean prediction over all particles is used


def _priors(trial: Trial, phi0: float, xi0: float = 1.0) -> Priors:
    return Cell(trial.sample, trial.K, phi0, xi0).priors()


def run_trial(trial: Trial) -> Arrays:
    """The data, and by size k: `vb{k}` (data sets, φ₀, D) and `ml{k}` (data sets, D), as counts.

    `bayes{i}` (data sets, patterns) is the exact predictive distribution for the i-th exact φ₀.
    """
    stored, sizes = draw(trial.sample), range(1, trial.K + 1)
    data = list(data_sets(trial.sample, stored))

    def rngs(root: int, *purpose: Any) -> list[np.random.Generator]:
        labels = trial.sample.data_sets()
        return [
            np.random.default_rng(seed_for(root, "priors", trial.name, *label, *purpose))
            for label in labels
        ]

    def fit_all(method: Callable[..., list[Counts]], priors: Priors, *purpose: Any) -> list[Floats]:
        """For each size, the counts of every data set."""
        pairs = zip(data, rngs(search_root(trial), *purpose), strict=True)
        fits = in_lockstep(
            [partial(method, Trellis(each), priors, trial.K, rng) for each, rng in pairs]
        )
        return [np.array([fit[size - 1].flat() for fit in fits]) for size in sizes]

    vb = [fit_all(_fit_sizes, _priors(trial, phi0), "vb", phi0) for phi0 in trial.phi0]
    ml = fit_all(maximum_likelihood, _priors(trial, 0.5, 0.5), "ml")
    for size in sizes:
        stored[f"vb{size}"] = np.stack([each[size - 1] for each in vb], axis=1)
        stored[f"ml{size}"] = ml[size - 1]
    for place, phi0 in enumerate(trial.exact_phi0):
        prior = _priors(trial, phi0).of_size(trial.K)
        streams = rngs(trial.sample.seed, "bayes", phi0)
        exact = [_bayes(each, prior, rng) for each, rng in zip(data, streams, strict=True)]
        stored[f"bayes{place}"], stored[f"reliable{place}"] = map(
            np.array, zip(*exact, strict=True)
        )
    return stored


def _fit_sizes(
    trellis: Trellis, priors: Priors, largest: int, rng: np.random.Generator
) -> list[Counts]:
    search = Search(trellis, priors, rng, make_objective=PausingObjective)
    sizes.reach(search, largest)
    return [
        finish(search.objective(k), search.best[k].counts, 100, 1e-3).counts
        for k in range(1, largest + 1)
    ]


def _bayes(patterns: Sequences, prior: Counts, rng: np.random.Generator) -> tuple[Floats, bool]:
    target = Target(patterns, prior)
    (stage,) = temper(target, [1.0], _PARTICLES, _RUNS, rng)
    each = np.exp(log_weights(Trellis(patterns), target.weights(stage.position)))
    return each.mean(axis=0), not stage.doubts


def trial_rows(folder: Path, trial: Trial) -> Iterator[dict[str, Any]]:
    """A row for each data set, method and prior, worked out from the stored fits."""
    stored, sample = load_arrays(folder / "priors" / f"{trial.name}.npz"), trial.sample
    truth, sizes = sample.truth, range(1, trial.K + 1)
    layouts = {k: Layout(k, truth.M) for k in sizes}
    true_probabilities = truth.hmm().expected_counts(1, sample.T).counts
    axes = _score_axes(truth.probabilities(), sample.T)
    labelled = zip(sample.data_sets(), data_sets(sample, stored), strict=True)
    for index, ((n, replicate), data) in enumerate(labelled):
        # (method, φ₀, the size it reports, its predictive distribution, whether that is reliable)
        answers: list[tuple[str, float, int, Floats, bool]] = []
        trellis = Trellis(data)
        for place, phi0 in enumerate(trial.phi0):
            priors = _priors(trial, phi0)
            objectives = {
                k: Objective.plain(trellis, priors.emissions, priors.of_size(k)) for k in sizes
            }
            fits = {k: layouts[k].split(stored[f"vb{k}"][index, place]) for k in sizes}
            free_energy = {
                k: o.evaluate(o.pack(fits[k])[None]).free_energy[0] for k, o in objectives.items()
            }
            chosen = min(sizes, key=free_energy.__getitem__)
            predictive = {
                k: averaged_probabilities(
                    Counts(*map(np.add, objectives[k].prior, fits[k])), sample.T
                )
                for k in {trial.K, chosen, truth.K0}
            }
            answers += [
                ("vb", phi0, len(fits[trial.K].active_states()), predictive[trial.K], True),
                ("vb_chosen", phi0, chosen, predictive[chosen], True),
                ("vb_true_size", phi0, truth.K0, predictive[truth.K0], True),
            ]
        fitted = {
            k: as_hmm(layouts[k].split(stored[f"ml{k}"][index])).log_prob(data) for k in sizes
        }
        seen = data.counts > 0
        bic = {
            k: theory.bic(k, truth.M, truth.topology) * np.log(n)
            - data.counts[seen] @ fitted[k][seen]
            for k in sizes
        }
        chosen = min(sizes, key=bic.__getitem__)
        answers += [
            ("ml", np.nan, trial.K, np.exp(fitted[trial.K]), True),
            ("ml_bic", np.nan, chosen, np.exp(fitted[chosen]), True),
        ]
        for place, phi0 in enumerate(trial.exact_phi0):
            answers.append(
                (
                    "bayes",
                    phi0,
                    trial.K,
                    stored[f"bayes{place}"][index],
                    stored[f"reliable{place}"][index],
                )
            )
        described = {
            "truth": truth.name,
            "K0": truth.K0,
            "K": trial.K,
            "T": sample.T,
            "n": n,
            "replicate": replicate,
            "efficient_error": np.sum((axes @ (data.counts / n - true_probabilities)) ** 2) / 2,
        }
        for method, phi0, size, probabilities, reliable in answers:
            error = rel_entr(true_probabilities, probabilities).sum()
            yield described | {
                "method": method,
                "phi0": phi0,
                "size": size,
                "error": error,
                "reliable": reliable,
            }


def _score_axes(truth: Counts, length: int) -> Floats:
    """(d₀, patterns): they turn a deviation of the frequencies into d₀ uncorrelated scores.

    Each has variance 1/n exactly, so n/2 times their squares has the mean d₀/2 at every n. It is
    also what an efficient estimate of the true size loses, and so shares a learner's noise.
    """
    patterns, flat = Patterns(Counts(*(part[None] for part in truth)), length), truth.flat()
    root = np.sqrt(np.maximum(patterns.weights[0], TINY))
    relative = free_directions(truth, flat > 0) / np.maximum(flat, TINY)
    scores = relative @ patterns.slopes[0].T / root
    return np.linalg.qr(scores.T)[0].T / root


def as_hmm(counts: Counts) -> HMM:
    """A state that is never left or never used has no estimate; any row serves."""
    start, transition, emission = (
        normalise(part + ~part.any(axis=-1, keepdims=True)) for part in counts
    )
    return HMM(start, transition, emission)
