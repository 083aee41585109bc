"""Refuse a plan for what its schema cannot say, and name the key."""

from math import prod

from vbhmm.common.errors import InputError
from vbhmm.learning.limits import MAX_DISTINCT_STEPS, MAX_PARAMETERS
from vbhmm.learning.topology import TOPOLOGIES
from vbhmm.study.plan.cells import MAX_LISTED_PATTERNS
from vbhmm.study.plan.jobs import GRID, ConfigError, Plan

MAX_CELLS = 5000  # each is a job, and Snakemake plans them all before it starts one
MAX_PATHS_AND_PATTERNS = 5 * 10**6  # the exact error enumerates them, in arrays of 40 MB
MAX_SAMPLED_SEQUENCES = 10**5  # unlike listed patterns, they make a fit slower as n grows
MAX_CELLS_IN_EXPERIMENT = 400  # more would not fit in its figure


def check(plan: Plan) -> None:
    for name in plan.settings["truths"]:
        _check_truth(plan, name)
    for name in plan.settings["experiments"]:
        _check_experiment(plan, name)
    for trial in plan.trials.values():
        if (
            trial.K * trial.sample.truth.M
        ) ** trial.sample.T > MAX_PATHS_AND_PATTERNS or not trial.sample.lists_patterns:
            raise ConfigError(
                "prior_study.T",
                f"the exact error needs (K·M)^T ≤ {MAX_PATHS_AND_PATTERNS:,} and M^T ≤ "
                f"{MAX_LISTED_PATTERNS:,}",
            )
    if len(plan.cells) > MAX_CELLS:
        raise ConfigError("experiments", f"{len(plan.cells):,} cells; the limit is {MAX_CELLS:,}")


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


def _check_experiment(plan: Plan, name: str) -> None:
    experiment, own = plan.experiment(name), plan.settings["experiments"][name]

    def key(setting: str) -> str:
        return f"experiments.{name}.{setting}" if setting in own else setting

    size = prod(len(experiment[setting]) for setting in GRID)
    if size > MAX_CELLS_IN_EXPERIMENT:
        raise ConfigError(
            f"experiments.{name}",
            f"{size:,} cells; split it into experiments of at most {MAX_CELLS_IN_EXPERIMENT}",
        )
    for cell in plan.cells_of(name) if experiment["exact_bayes"] else []:
        M, T = cell.sample.truth.M, cell.sample.T
        if cell.K * (cell.K + M - 2) > MAX_PARAMETERS or T * M**T > MAX_DISTINCT_STEPS:
            raise ConfigError(
                key("exact_bayes"),
                f"it is limited to {MAX_PARAMETERS} parameters and T·M^T ≤ {MAX_DISTINCT_STEPS:,}",
            )
    # Expected counts have no replicates, so their error comes from the scatter about the line.
    needed = 3 if "expected" in experiment["counts_kind"] else 2
    if sum(n >= experiment["slope_from"] for n in experiment["n"]) < needed:
        raise ConfigError(
            key("slope_from"),
            f"experiment '{name}' needs {needed} values of n from {experiment['slope_from']:,} "
            f"on to measure a slope, but n is {experiment['n']}",
        )
    for sample in {cell.sample for cell in plan.cells_of(name) if not cell.sample.lists_patterns}:
        reason = f"experiment '{name}' has {sample.truth.M}^{sample.T} patterns, "
        reason += f"more than the {MAX_LISTED_PATTERNS:,} that are listed"
        if sample.counts_kind == "expected":
            raise ConfigError(key("counts_kind"), f"{reason}, so its counts cannot be 'expected'")
        if max(sample.n) > MAX_SAMPLED_SEQUENCES:
            raise ConfigError(key("n"), f"{reason}, so n can be at most {MAX_SAMPLED_SEQUENCES:,}")
