"""Refuse a plan for what its schema cannot say, and name the key."""

from collections.abc import Iterable
from math import prod
from typing import Any

import numpy as np

from vbhmm import theory
from vbhmm.common.errors import InputError
from vbhmm.data.patterns import MAX_PATTERNS
from vbhmm.dynamics.topology import TOPOLOGIES
from vbhmm.models.hmm import HMM, MAX_COUNT
from vbhmm.replication.plan.cells import MAX_LISTED_PATTERNS, MAX_SAMPLED_SEQUENCES, Cell
from vbhmm.replication.plan.channel_truth import Normals
from vbhmm.replication.plan.ensembles import Ensemble
from vbhmm.replication.plan.jobs import GRID, LONG_GRID, ConfigError, Plan
from vbhmm.replication.plan.scope import LEAST_INFORMATION
from vbhmm.search.limits import MAX_DISTINCT_STEPS, MAX_PARAMETERS, MAX_WEIGHTED_STEPS

MAX_CELLS = 5000  # each is a job, and Snakemake plans them all before it starts one
MAX_PATHS_AND_PATTERNS = 5 * 10**6  # the exact error enumerates them, in arrays of 40 MB
MAX_CELLS_IN_EXPERIMENT = 400  # more would not fit in its figure
MAX_DRAWN_TRUTHS, MAX_DRAWN_CELLS = 5000, 50_000  # every job reads the plan that lists them
MAX_STATES = 12  # of a learner whose free energy is predicted
MAX_LONG_CELLS, MAX_CHANNEL_CELLS = 40, 100  # more would not fit in their figure
MAX_SAMPLED_VALUES = 2 * 10**6  # in one data set with channels
MAX_TRUE_PARAMETERS = 200  # of a truth with channels, whose Fisher matrix every job computes
MAX_SCALE_RATIO = 1000  # beyond it, the prior outweighs the data of a small n


def check(plan: Plan) -> None:
    for name in plan.settings["truths"]:
        _check_truth(plan, name)
    for name in plan.settings["experiments"]:
        _check_experiment(plan, name)
    for name, matrix in plan.settings["transition_priors"].items():
        if any(len(row) != len(matrix) for row in matrix):
            raise ConfigError(f"transition_priors.{name}", "the matrix must be square")
    _check_drawn_in_all(list(plan.ensembles.values()))
    for ensemble in plan.ensembles.values():
        _check_ensemble(ensemble)
    long = plan.settings["long_sequence"]
    if long and prod(len(long.get(key, [1])) for key in LONG_GRID) > MAX_LONG_CELLS:
        raise ConfigError("long_sequence", f"the limit is {MAX_LONG_CELLS} cells")
    for each in plan.long_cells.values():
        _check_size("long_sequence.spare_states", each.cell.K)
        truth = each.cell.sample.truth
        if truth.topology != "full" or truth.start or not np.all(truth.transition):
            raise ConfigError(
                "long_sequence.truth",
                f"one sequence must keep using every row, so '{truth.name}' needs full "
                "transitions with no zero, and no `start`",
            )
    for name in plan.settings["channel_experiments"]:
        _check_channels(plan, name)
    for trial in plan.trials.values():
        if trial.sample.truth.start:
            raise ConfigError("prior_study.truth", "its truths cannot have a `start`")
        if (
            trial.K * trial.sample.truth.M
        ) ** trial.sample.T > MAX_PATHS_AND_PATTERNS or not trial.sample.lists_patterns:
            raise ConfigError(
                "prior_study.T",
                f"the exact error needs (K·M)^T ≤ {MAX_PATHS_AND_PATTERNS:,} and M^T ≤ "
                f"{MAX_LISTED_PATTERNS:,}",
            )
    _check_sizes([cell for batch in plan.size_batches.values() for cell in batch.cells])
    if len(plan.cells) > MAX_CELLS:
        raise ConfigError("experiments", f"{len(plan.cells):,} cells; the limit is {MAX_CELLS:,}")


def _check_sizes(cells: list[Cell]) -> None:
    for cell in cells:
        sample, truth = cell.sample, cell.sample.truth
        if truth.start or truth.topology != "full":
            raise ConfigError("size_study", f"'{truth.name}' needs full transitions and no `start`")
        if truth.K0 > cell.K:
            raise ConfigError("size_study.max_states", f"'{truth.name}' has {truth.K0} states")
        steps = sample.T * min(sample.n[-1], truth.M**sample.T)
        if 2 * theory.bic(cell.K, truth.M) > MAX_PARAMETERS or steps > MAX_DISTINCT_STEPS:
            raise ConfigError(
                "size_study",
                f"exact Bayes is limited to {MAX_PARAMETERS} parameters and "
                f"T·min(n, M^T) ≤ {MAX_DISTINCT_STEPS:,}",
            )
    if (count := sum(len(cell.sample.data_sets()) for cell in cells)) > MAX_DRAWN_CELLS:
        raise ConfigError("size_study", f"{count:,} data sets; the limit is {MAX_DRAWN_CELLS:,}")


def _check_matrices(key: str, cells: Iterable[Cell]) -> None:
    for cell in cells:
        if not cell.prior:
            continue
        truth, size = cell.sample.truth, len(cell.prior.matrix)
        if size != cell.K:
            problem = f"'{cell.prior.name}' is for {size} states, but a learner has {cell.K}"
            raise ConfigError(f"{key}.prior", problem)
        if truth.topology != "full" or truth.start or not np.all(truth.transition):
            problem = f"'{truth.name}' needs full transitions with no zero, and no `start`"
            raise ConfigError(f"{key}.prior", problem)


def _check_size(key: str, n_states: int) -> None:
    if n_states > MAX_STATES:
        raise ConfigError(key, f"that makes {n_states} states; the limit is {MAX_STATES}")


def _check_drawn_in_all(ensembles: list[Ensemble]) -> None:
    """Before anything is drawn."""
    truths = cells = 0
    for ensemble in ensembles:
        own = ensemble.settings
        drawn = own["truths"] * prod(len(own[key]) for key in ("concentration", "K0", "M"))
        learners = min(len(ensemble.learners), own.get("learners", MAX_DRAWN_CELLS + 1))
        truths, cells = truths + drawn, cells + drawn * learners * len(own["counts_kind"])
    if truths > MAX_DRAWN_TRUTHS or cells > MAX_DRAWN_CELLS:
        raise ConfigError(
            "ensembles",
            f"{truths:,} truths and {cells:,} cells; the limits are {MAX_DRAWN_TRUTHS:,} and "
            f"{MAX_DRAWN_CELLS:,}",
        )


def _check_ensemble(ensemble: Ensemble) -> None:
    own, key = ensemble.settings, f"ensembles.{ensemble.name}"
    if not ensemble.learners:
        return
    K0, M = max(own["K0"]), max(own["M"])
    _check_size(f"{key}.spare_states", K0 + max(own["spare_states"]))
    if M ** (T := ensemble.length(K0)) > MAX_LISTED_PATTERNS:
        raise ConfigError(
            f"{key}.T", f"K0 = {K0} has {M}^{T} patterns; the limit is {MAX_LISTED_PATTERNS:,}"
        )
    _check_ladder(f"{key}.slope_from", f"ensemble '{ensemble.name}'", own)
    _check_steps(f"{key}.n", own, T)
    _check_matrices(key, ensemble.cells() if "prior" in own else ())


def _check_ladder(key: str, owner: str, settings: dict[str, Any]) -> None:
    # A single ladder has no replicates, so its error comes from the scatter about the line.
    needed = 3 if "expected" in settings["counts_kind"] or settings["replicates"] == 1 else 2
    if sum(n >= settings["slope_from"] for n in settings["n"]) < needed:
        raise ConfigError(
            key,
            f"{owner} needs {needed} values of n from {settings['slope_from']:,} "
            f"on to measure a slope, but n is {settings['n']}",
        )


def _check_steps(key: str, settings: dict[str, Any], T: int) -> None:
    if (n := max(settings["n"])) > MAX_COUNT and "sampled" in settings["counts_kind"]:
        raise ConfigError(key, f"at most {MAX_COUNT:.0e} sequences can be sampled")
    if n * T > MAX_WEIGHTED_STEPS:
        raise ConfigError(key, f"n·T is {n * T:.2g} steps; the limit is {MAX_WEIGHTED_STEPS:.0e}")


def _check_truth(plan: Plan, name: str) -> None:
    truth = plan.truth(name)
    try:
        transition = truth.hmm().transition
    except InputError as error:
        raise ConfigError(f"truths.{name}", str(error)) from None
    if transition[~TOPOLOGIES[truth.topology].allows(truth.K0)].any():
        raise ConfigError(
            f"truths.{name}.transition",
            "a left-to-right state can only stay or move to the next",
        )


def _check_channels(plan: Plan, name: str) -> None:
    """A cell with channels has no other prediction, so it must lie in the scope of Theorem 1."""
    own, truth = plan.channel_experiment(name), plan.channel_truth(name)
    key, K0 = f"channel_experiments.{name}", truth.K0
    if not truth.kinds:
        raise ConfigError(key, "it needs a channel: categorical, poisson or gaussian")
    if any(len(rates) != K0 for rates in truth.poisson):
        raise ConfigError(f"{key}.poisson", f"each channel needs a rate for each of {K0} states")
    for each in truth.gaussian or ():
        _check_normals(key, each, K0, own["channel_priors"]["gaussian"])
    try:
        for emission in truth.categorical or [np.ones((K0, 1))]:
            HMM(np.eye(K0)[0], truth.transition, emission)
    except InputError as error:
        raise ConfigError(key, str(error)) from None
    if not all(map(np.all, (truth.transition, *truth.categorical))):
        raise ConfigError(key, "Theorem 1 needs every probability to be above zero")
    if min(own["K"]) < K0:
        raise ConfigError(f"{key}.K", f"a learner needs at least the truth's {K0} states")
    if min(own["T"]) < K0 + 2:
        raise ConfigError(f"{key}.T", f"it takes {K0 + 2} steps to use every transition row")
    if (d0 := K0 * (K0 - 1 + truth.P)) > MAX_TRUE_PARAMETERS:
        raise ConfigError(key, f"the truth has {d0} parameters; the limit is {MAX_TRUE_PARAMETERS}")
    if not truth.lists_patterns(T := max(own["T"])):
        most = min(MAX_SAMPLED_SEQUENCES, MAX_SAMPLED_VALUES // (T * len(truth.kinds)))
        if max(own["n"]) > most:
            raise ConfigError(
                f"{key}.n",
                f"only up to {MAX_PATTERNS:,} patterns of symbols and counts can be listed, so "
                f"this truth is sampled, and n can be at most {most:,}",
            )
    if (size := prod(len(own[each]) for each in ("T", "K", "phi0"))) > MAX_CHANNEL_CELLS:
        raise ConfigError(key, f"{size:,} cells; the limit is {MAX_CHANNEL_CELLS}")
    _check_ladder(f"{key}.slope_from", f"experiment '{name}'", own | {"counts_kind": []})
    _check_steps(f"{key}.n", own | {"counts_kind": ["sampled"]}, T)
    n_min = min(n for n in own["n"] if n >= own["slope_from"])
    if n_min * truth.least_information(min(own["T"])) < LEAST_INFORMATION:
        raise ConfigError(key, f"the truth is not minimal, or not well separated at n = {n_min:,}")


def _check_normals(key: str, normals: Normals, K0: int, prior: dict[str, float]) -> None:
    if not len(normals.mean) == len(normals.sd) == K0:
        problem = f"each channel needs a mean and an sd for each of {K0} states"
        raise ConfigError(f"{key}.gaussian", problem)
    sds = (*normals.sd, prior["sd"])
    if max(*sds, np.ptp([*normals.mean, prior["mean"]])) > MAX_SCALE_RATIO * min(sds):
        raise ConfigError(
            f"{key}.gaussian",
            f"its means and sds, with those of the prior, span over {MAX_SCALE_RATIO:,} times the "
            "least sd; set channel_priors.gaussian on the scale of the values",
        )


def _check_experiment(plan: Plan, name: str) -> None:
    experiment, own = plan.experiment(name), plan.settings["experiments"][name]

    def key(setting: str) -> str:
        return f"experiments.{name}.{setting}" if setting in own else setting

    size = prod(len(experiment[setting]) for setting in GRID) * len(own.get("prior", [None]))
    if size > MAX_CELLS_IN_EXPERIMENT:
        raise ConfigError(
            f"experiments.{name}",
            f"{size:,} cells; split it into experiments of at most {MAX_CELLS_IN_EXPERIMENT}",
        )
    _check_matrices(f"experiments.{name}", plan.cells_of(name))
    for cell in plan.cells_of(name) if experiment["exact_bayes"] else []:
        M, T = cell.sample.truth.M, cell.sample.T
        if cell.sample.truth.start:
            raise ConfigError(key("exact_bayes"), "its truths cannot have a `start`")
        if cell.K * (cell.K + M - 2) > MAX_PARAMETERS or T * M**T > MAX_DISTINCT_STEPS:
            raise ConfigError(
                key("exact_bayes"),
                f"it is limited to {MAX_PARAMETERS} parameters and T·M^T ≤ {MAX_DISTINCT_STEPS:,}",
            )
    _check_ladder(key("slope_from"), f"experiment '{name}'", experiment)
    _check_steps(key("n"), experiment, max(experiment["T"]))
    for sample in {cell.sample for cell in plan.cells_of(name) if not cell.sample.lists_patterns}:
        reason = f"experiment '{name}' has {sample.truth.M}^{sample.T} patterns, "
        reason += f"more than the {MAX_LISTED_PATTERNS:,} that are listed"
        if sample.counts_kind == "expected":
            raise ConfigError(key("counts_kind"), f"{reason}, so its counts cannot be 'expected'")
        if max(sample.n) > MAX_SAMPLED_SEQUENCES:
            raise ConfigError(key("n"), f"{reason}, so n can be at most {MAX_SAMPLED_SEQUENCES:,}")
