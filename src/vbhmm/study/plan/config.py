"""Read a config into a plan, or refuse it and name the key."""

import json
import re
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match

from vbhmm.learning.limits import MAX_DISTINCT_STEPS, MAX_PARAMETERS
from vbhmm.study.plan.cells import MAX_LISTED_PATTERNS, Cell, Sample, Trial, Truth
from vbhmm.study.resources import PROJECT

MAX_CELLS = 5000
MAX_PATHS_AND_PATTERNS = 5 * 10**6
MAX_SAMPLED_SEQUENCES = 10**5
MAX_CELLS_IN_EXPERIMENT = 400  # more would not fit in its figure
# A config that has any of these keys runs its own and none of the default ones.
WORK = ("experiments", "prior_study", "datasets")
_GRID = ("truth", "T", "K", "phi0", "xi0", "counts_kind")
_LISTS = {*_GRID, "n", "figures", "exact_phi0"}
_TEXTS = {"run", "truth", "title", "path", "columns", "id", "time", "symbol", "weight", "missing"}
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


class ConfigError(ValueError):
    def __init__(self, key: str, problem: str) -> None:
        super().__init__(f"config key '{key}': {problem}")


def read_config(file: Path) -> "Plan":
    try:
        given = yaml.safe_load(file.read_bytes())
    except yaml.YAMLError as error:
        raise ValueError(f"{file} is not valid YAML: {error}") from None
    if not isinstance(given, dict):
        raise ValueError(f"{file} must hold keys and values, such as 'seed: 1'")
    return resolve(given, file)


def resolve(given: dict[str, Any], file: Path | None = None) -> "Plan":
    """Fill in the defaults and validate. A run is named after its config file unless it says."""
    defaults = yaml.safe_load((PROJECT / "config" / "default.yaml").read_text(encoding="utf-8"))
    if any(key in given for key in WORK):
        defaults |= {key: {} for key in WORK}
    if file is not None:
        defaults["run"] = re.sub(r"[^A-Za-z0-9_-]+", "-", file.stem).strip("-_")
    settings = defaults | given
    for key in ("truths", "verdict", "equivalence", "sampler"):
        if isinstance(given.get(key), dict):
            settings[key] = defaults[key] | given[key]
    settings = _as_typed(settings)

    schema = PROJECT / "workflow" / "schemas" / "config.schema.yaml"
    validator = Draft202012Validator(yaml.safe_load(schema.read_text(encoding="utf-8")))
    if error := best_match(validator.iter_errors(settings)):
        raise ConfigError(".".join(map(str, error.absolute_path)) or "(top level)", error.message)
    if settings["run"].lower() == "reference":
        raise ConfigError("run", "'reference' is the name of the committed results; choose another")
    if not any(settings[key] for key in WORK):
        raise ConfigError("experiments", "there is nothing to run")
    for name in settings["datasets"]:
        dataset_path(settings, name, file)
    plan = Plan(settings)
    plan.check()
    return plan


def dataset_path(settings: dict[str, Any], name: str, config_file: Path | None) -> Path:
    """A relative path starts at the config file's folder or, failing that, the working one."""
    typed = Path(settings["datasets"][name]["path"]).expanduser()
    for path in (config_file.parent / typed if config_file else typed, typed):
        if path.is_file():
            return path.resolve()
    raise ConfigError(f"datasets.{name}.path", f"there is no file {typed}")


def _as_typed(value: Any, key: str = "", depth: int = 0) -> Any:
    """Take 1e6, which YAML reads as text, for a number, and one value for a list of one."""
    if isinstance(value, dict):
        has_users_keys = depth == 1 and key in ("truths", "experiments", "datasets")
        listed = {
            k: [v] if not has_users_keys and k in _LISTS and not isinstance(v, list) else v
            for k, v in value.items()
        }
        return {str(k): _as_typed(v, str(k), depth + 1) for k, v in listed.items()}
    if isinstance(value, list):
        return [_as_typed(item, key, depth) for item in value]
    if key in _TEXTS:
        return str(value) if isinstance(value, int | float) else value
    if isinstance(value, str) and _NUMBER.fullmatch(value.strip()):
        value = float(value)
    if isinstance(value, float) and not np.isfinite(value):
        raise ConfigError(key, f"{value} is not a finite number")
    return int(value) if isinstance(value, float) and value.is_integer() else value


@dataclass(frozen=True)
class Plan:
    """Valid settings, and the jobs that they stand for."""

    settings: dict[str, Any]

    @classmethod
    def read(cls, path: str | Path) -> "Plan":
        return cls(json.loads(Path(path).read_text(encoding="utf-8"))["settings"])

    def write(self, path: str | Path) -> None:
        text = json.dumps({"format_version": 1, "settings": self.settings}, indent=1)
        Path(path).write_text(text + "\n", encoding="utf-8")

    @property
    def replicates_papers(self) -> bool:
        """False for a config that only lists data sets: it needs no claims and no report."""
        return any(self.settings[key] for key in WORK if key != "datasets")

    @property
    def search_seed(self) -> int | None:
        return self.settings.get("search_seed")

    def truth(self, name: str, used_at: str = "truths") -> Truth:
        if name not in self.settings["truths"]:
            raise ConfigError(used_at, f"'{name}' is not among {sorted(self.settings['truths'])}")
        return Truth.from_spec({"name": name, "topology": "full"} | self.settings["truths"][name])

    def experiment(self, name: str) -> dict[str, Any]:
        inherited = {key: self.settings[key] for key in ("n", "slope_from", "replicates")}
        own = self.settings["experiments"][name]
        figure = "slope_by_phi0" if len(own["phi0"]) > 1 else "slope_by_K"
        fallback = {
            "xi0": [1],
            "counts_kind": ["sampled"],
            "exact_bayes": False,
            "title": name,
            "figures": [figure],
        }
        return inherited | fallback | own

    def cells_of(self, name: str) -> list[Cell]:
        """The cells of one experiment, each with that experiment's own ladder."""
        experiment, cells = self.experiment(name), []
        for truth, T, K, phi0, xi0, kind in product(*(experiment[key] for key in _GRID)):
            replicates = experiment["replicates"] if kind == "sampled" else 1
            truth = self.truth(truth, f"experiments.{name}.truth")
            ladder = tuple(sorted(experiment["n"]))
            sample = Sample(truth, T, kind, ladder, replicates, self.settings["seed"])
            cells.append(Cell(sample, K, float(phi0), float(xi0), self.search_seed))
        return cells

    @cached_property
    def cells(self) -> dict[str, Cell]:
        return self._joined(list(self.settings["experiments"]))

    @cached_property
    def exact_cells(self) -> dict[str, Cell]:
        """The cells that also get exact Bayes, over the n that ask for it. It has no search."""
        cells = self._joined(
            [name for name in self.settings["experiments"] if self.experiment(name)["exact_bayes"]]
        )
        return {name: replace(cell, search_seed=None) for name, cell in cells.items()}

    @cached_property
    def trials(self) -> dict[str, Trial]:
        study, trials = {"exact_phi0": [], "exact_up_to": 100} | self.settings["prior_study"], []
        for name, n in product(study.get("truth", []), sorted(study.get("n", []))):
            truth = self.truth(name, "prior_study.truth")
            sample = Sample(
                truth, study["T"][0], "sampled", (n,), study["replicates"], self.settings["seed"]
            )
            exact = study["exact_phi0"] if n <= study["exact_up_to"] else []
            phi0, exact = (tuple(map(float, sorted(values))) for values in (study["phi0"], exact))
            size = truth.K0 + study["spare_states"]
            trials.append(Trial(sample, size, phi0, exact, self.search_seed))
        return {trial.name: trial for trial in trials}

    def _joined(self, experiments: list[str]) -> dict[str, Cell]:
        """Every cell once. One that several experiments ask for gets all that any of them needs."""
        cells: dict[str, Cell] = {}
        for name in experiments:
            for cell in self.cells_of(name):
                other = cells.get(cell.name, cell).sample
                ladder = tuple(sorted({*cell.sample.n, *other.n}))
                replicates = max(cell.sample.replicates, other.replicates)
                cells[cell.name] = replace(
                    cell, sample=replace(other, n=ladder, replicates=replicates)
                )
        return cells

    @cached_property
    def slope_from(self) -> dict[str, int]:
        """The smallest n in each cell's slope: the lowest that any of its experiments names."""
        bounds: dict[str, int] = {}
        for name in self.settings["experiments"]:
            bound = self.experiment(name)["slope_from"]
            bounds |= {
                cell.name: min(bound, bounds.get(cell.name, bound)) for cell in self.cells_of(name)
            }
        return bounds

    @property
    def samples(self) -> dict[str, Sample]:
        return {cell.sample.name: cell.sample for cell in self.cells.values()}

    def check(self) -> None:
        """What a schema cannot say."""
        for name in self.settings["truths"]:
            self._check_truth(name)
        for name in self.settings["experiments"]:
            self._check_experiment(name)
        for trial in self.trials.values():
            if (
                trial.K * trial.sample.truth.M
            ) ** trial.sample.T > MAX_PATHS_AND_PATTERNS or not trial.sample.lists_patterns:
                raise ConfigError(
                    "prior_study.T",
                    f"the exact error needs (K·M)^T ≤ {MAX_PATHS_AND_PATTERNS:,} and M^T ≤ "
                    f"{MAX_LISTED_PATTERNS:,}",
                )
        if len(self.cells) > MAX_CELLS:
            raise ConfigError(
                "experiments", f"{len(self.cells):,} cells; the limit is {MAX_CELLS:,}"
            )

    def _check_truth(self, name: str) -> None:
        truth = self.truth(name)
        try:
            transition = truth.hmm().transition
        except ValueError as error:
            raise ConfigError(f"truths.{name}", str(error)) from None
        jumps = np.tril(transition, -1) + np.triu(transition, 2)
        if truth.topology == "left-to-right" and jumps.any():
            raise ConfigError(
                f"truths.{name}.transition",
                "a left-to-right state can only stay or move to the next",
            )

    def _check_experiment(self, name: str) -> None:
        experiment, own = self.experiment(name), self.settings["experiments"][name]

        def key(setting: str) -> str:
            return f"experiments.{name}.{setting}" if setting in own else setting

        size = prod(len(experiment[setting]) for setting in _GRID)
        if size > MAX_CELLS_IN_EXPERIMENT:
            raise ConfigError(
                f"experiments.{name}",
                f"{size:,} cells; split it into experiments of at most {MAX_CELLS_IN_EXPERIMENT}",
            )
        for cell in self.cells_of(name) if experiment["exact_bayes"] else []:
            M, T = cell.sample.truth.M, cell.sample.T
            if cell.K * (cell.K + M - 2) > MAX_PARAMETERS or T * M**T > MAX_DISTINCT_STEPS:
                raise ConfigError(
                    key("exact_bayes"),
                    f"it is limited to {MAX_PARAMETERS} parameters and T·M^T ≤ "
                    f"{MAX_DISTINCT_STEPS:,}",
                )
        # Expected counts have no replicates, so their error comes from the scatter about the line.
        needed = 3 if "expected" in experiment["counts_kind"] else 2
        if sum(n >= experiment["slope_from"] for n in experiment["n"]) < needed:
            raise ConfigError(
                key("slope_from"),
                f"experiment '{name}' needs {needed} values of n from {experiment['slope_from']:,} "
                f"on to measure a slope, but n is {experiment['n']}",
            )
        for sample in {
            cell.sample for cell in self.cells_of(name) if not cell.sample.lists_patterns
        }:
            reason = f"experiment '{name}' has {sample.truth.M}^{sample.T} patterns, "
            reason += f"more than the {MAX_LISTED_PATTERNS:,} that are listed"
            if sample.counts_kind == "expected":
                raise ConfigError(
                    key("counts_kind"), f"{reason}, so its counts cannot be 'expected'"
                )
            if max(sample.n) > MAX_SAMPLED_SEQUENCES:
                raise ConfigError(
                    key("n"), f"{reason}, so n can be at most {MAX_SAMPLED_SEQUENCES:,}"
                )
