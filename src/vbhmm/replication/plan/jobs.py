"""Valid settings, and the jobs that they stand for."""

import json
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any

from vbhmm.common.errors import InputError
from vbhmm.replication.plan.cells import (
    Cell,
    CellBatch,
    LongCell,
    PriorMatrix,
    Sample,
    Trial,
    Truth,
    as_matrix,
    spec_of,
)
from vbhmm.replication.plan.channel_truth import ChannelTruth
from vbhmm.replication.plan.channels import ChannelCell, cells_of_channels, with_defaults
from vbhmm.replication.plan.ensembles import DEFAULTS, Ensemble, truth_called
from vbhmm.replication.plan.scope import has_predicted_drift
from vbhmm.replication.plan.sizes import size_batches

# A config that has any of these keys runs its own and none of the default ones.
WORK = (
    "experiments",
    "ensembles",
    "long_sequence",
    "channel_experiments",
    "prior_study",
    "size_study",
    "datasets",
)
# What the default run does beside that, and what a config with work of its own has in its place.
EXTRAS = {"equivalence": {}, "illustrations": False, "notebooks": False, "large_runs": []}
FORMAT_VERSION = 3
GRID = ("truth", "T", "K", "phi0", "xi0", "counts_kind")  # an experiment runs every combination
LONG_GRID = ("truth", "spare_states", "phi0", "xi0")
_INHERITED = ("n", "slope_from", "replicates")
_EXACT_IN_TRIALS = {"exact_phi0": [], "exact_from": 1, "exact_up_to": 100, "exact_states": 16}


class ConfigError(InputError):
    def __init__(self, key: str, problem: str) -> None:
        super().__init__(f"config key '{key}': {problem}")


@dataclass(frozen=True)
class Plan:
    settings: dict[str, Any]
    as_stored: dict[str, Any] | None = None  # in an earlier format

    @classmethod
    def read(cls, path: str | Path) -> "Plan":
        stored = json.loads(Path(path).read_text(encoding="utf-8"))
        version, settings = stored["format_version"], stored["settings"]
        if version not in range(1, FORMAT_VERSION + 1):
            raise InputError(f"{path} has format {version}, which needs a newer vbhmm")
        if version == FORMAT_VERSION:
            return cls(settings)
        absent: dict[str, Any] = {key: {} for key in (*WORK, "transition_priors", "channel_priors")}
        return cls(absent | (_from_format_1(settings) if version == 1 else settings), settings)

    def write(self, path: str | Path) -> None:
        text = json.dumps({"format_version": FORMAT_VERSION, "settings": self.settings}, indent=1)
        Path(path).write_text(text + "\n", encoding="utf-8")

    @property
    def replicates_papers(self) -> bool:
        """False for a config that only lists data sets: it needs no claims and no report."""
        return any(self.settings[key] for key in (*WORK, *EXTRAS) if key != "datasets")

    @property
    def search_seed(self) -> int | None:
        return self.settings.get("search_seed")

    def truth(self, name: str, used_at: str = "truths") -> Truth:
        if name not in self.settings["truths"]:
            if drawn := truth_called(name, self.settings["seed"]):
                return drawn
            raise ConfigError(used_at, f"'{name}' is not among {sorted(self.settings['truths'])}")
        return Truth.from_spec({"name": name, "topology": "full"} | self.settings["truths"][name])

    def priors(self, owner: dict[str, Any], key: str) -> list[PriorMatrix | None]:
        """The matrices that an experiment or ensemble names, or None for one number."""
        known = self.settings["transition_priors"]
        if unknown := [name for name in owner.get("prior", []) if name not in known]:
            raise ConfigError(f"{key}.prior", f"'{unknown[0]}' is not among {sorted(known)}")
        names = owner.get("prior", [])
        return [PriorMatrix(name, as_matrix(known[name])) for name in names] or [None]

    def experiment(self, name: str) -> dict[str, Any]:
        inherited = {key: self.settings[key] for key in _INHERITED}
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
        grid = [experiment[key] for key in GRID]
        grid.append(self.priors(experiment, f"experiments.{name}"))
        for truth, T, K, phi0, xi0, kind, prior in product(*grid):
            replicates = experiment["replicates"] if kind == "sampled" else 1
            truth = self.truth(truth, f"experiments.{name}.truth")
            ladder = tuple(sorted(experiment["n"]))
            sample = Sample(truth, T, kind, ladder, replicates, self.settings["seed"])
            cells.append(Cell(sample, K, float(phi0), float(xi0), self.search_seed, prior))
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
    def ensembles(self) -> dict[str, Ensemble]:
        inherited = DEFAULTS | {key: self.settings[key] for key in _INHERITED}
        seeds = self.settings["seed"], self.search_seed
        return {
            name: Ensemble(name, inherited | own, *seeds, self.priors(own, f"ensembles.{name}"))
            for name, own in self.settings["ensembles"].items()
        }

    @cached_property
    def batches(self) -> dict[str, CellBatch]:
        return {k: v for each in self.ensembles.values() for k, v in each.batches().items()}

    @cached_property
    def drawn(self) -> list[Cell]:
        """The cells of all ensembles, in the order of their tables."""
        return [cell for batch in self.batches.values() for cell in batch.cells]

    @cached_property
    def drift_batches(self) -> dict[str, CellBatch]:
        """The cells whose drift is predicted, each with the n of its slope and its simulations."""
        groups = [
            (f"named_{cell.sample.truth.name}_K{cell.K}", "", cell, self.slope_from[name])
            for name, cell in self.cells.items()
        ]
        for name, batch in self.batches.items():
            n_min = self.ensembles[batch.ensemble].settings["slope_from"]
            groups += [(f"drawn_{name}", batch.ensemble, cell, n_min) for cell in batch.cells]
        found: dict[str, CellBatch] = {}
        for name, ensemble, cell, n_min in groups:
            ladder = tuple(n for n in cell.sample.n if n >= n_min)
            draws = self.settings["drift_simulations"] * cell.sample.replicates
            was_left_out = self.as_stored and cell.xi0 < 0.5  # by the earlier formats
            if draws and not was_left_out and has_predicted_drift(cell, ladder[0]):
                sample = replace(cell.sample, n=ladder, replicates=draws)
                earlier = found[name].cells if name in found else ()
                own = replace(cell, sample=sample, search_seed=None)
                found[name] = CellBatch(ensemble, (*earlier, own))
        return found

    @cached_property
    def long_cells(self) -> dict[str, LongCell]:
        own, cells = {"xi0": [1]} | self.settings["long_sequence"], {}
        for name, spare, phi0, xi0 in product(*(own.get(key, []) for key in LONG_GRID)):
            truth, lengths = self.truth(name, "long_sequence.truth"), tuple(sorted(own["T"]))
            sample = Sample(
                truth, lengths[-1], "sampled", (1,), own["replicates"], self.settings["seed"]
            )
            cell = Cell(sample, truth.K0 + spare, float(phi0), float(xi0), self.search_seed)
            cells[cell.name] = LongCell(cell, lengths)
        return cells

    def channel_experiment(self, name: str) -> dict[str, Any]:
        inherited = {key: self.settings[key] for key in _INHERITED}
        own = {"name": name, "title": name} | self.settings["channel_experiments"][name]
        return with_defaults(own, inherited, self.settings["channel_priors"])

    def channel_truth(self, name: str) -> ChannelTruth:
        return ChannelTruth.from_spec(self.channel_experiment(name))

    @cached_property
    def channel_cells(self) -> dict[str, ChannelCell]:
        experiments = map(self.channel_experiment, self.settings["channel_experiments"])
        seeds = self.settings["seed"], self.search_seed
        return {cell.name: cell for own in experiments for cell in cells_of_channels(own, *seeds)}

    def ensembles_of(self, study: str) -> list[Ensemble]:
        names = self.settings[study].get("ensemble", [])
        if unknown := [name for name in names if name not in self.ensembles]:
            problem = f"'{unknown[0]}' is not among {sorted(self.ensembles)}"
            raise ConfigError(f"{study}.ensemble", problem)
        return [self.ensembles[name] for name in names]

    @cached_property
    def size_batches(self) -> dict[str, CellBatch]:
        if not (study := self.settings["size_study"]):
            return {}
        named = (self.truth(name, "size_study.truth") for name in study.get("truth", []))
        truths = dict.fromkeys(named, study.get("replicates", 0))
        for ensemble in self.ensembles_of("size_study"):
            truths |= dict.fromkeys(ensemble.truths, ensemble.settings["replicates"])
        return size_batches(study, truths.items(), self.settings["seed"], self.search_seed)

    @cached_property
    def trials(self) -> dict[str, Trial]:
        study, trials = _EXACT_IN_TRIALS | self.settings["prior_study"], []
        ladder = sorted(study.get("n", []))
        jobs = [
            (self.truth(name, "prior_study.truth"), [n], study["replicates"])
            for name, n in product(study.get("truth", []), ladder)
        ]
        # A drawn truth has few replicates, so one job takes all the n that it treats alike.
        low, high = study["exact_from"], study["exact_up_to"]
        with_exact = [n for n in ladder if study["exact_phi0"] and low <= n <= high]
        without = [n for n in ladder if n not in with_exact]
        for ensemble in self.ensembles_of("prior_study"):
            parts = product(ensemble.truths, sorted(filter(None, (with_exact, without))))
            jobs += [(truth, part, ensemble.settings["replicates"]) for truth, part in parts]
        for truth, part, replicates in jobs:
            sample = Sample(
                truth, study["T"][0], "sampled", tuple(part), replicates, self.settings["seed"]
            )
            size = truth.K0 + study["spare_states"]
            exact = study["exact_phi0"] * (part[0] in with_exact and size <= study["exact_states"])
            phi0, exact = (tuple(map(float, sorted(values))) for values in (study["phi0"], exact))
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

    @property
    def sample_packs(self) -> list[list[str]]:
        """The names of those that one job draws."""
        return _packs(
            {name: each.lists_patterns or name for name, each in self.samples.items()}, 30
        )

    @property
    def cell_packs(self) -> list[list[str]]:
        """The cells of one job have the same data. Those of counted patterns take seconds each."""
        cells = sorted(self.cells.items(), key=lambda each: each[1].K)
        return _packs({n: c.sample.name if c.sample.lists_patterns else n for n, c in cells}, 12)

    @property
    def drift_packs(self) -> list[list[str]]:
        """Those of an ensemble are jobs of their own, as each has many cells."""
        batches = self.drift_batches.items()
        return _packs({name: each.ensemble and name for name, each in batches}, 5)

    @cached_property
    def specs(self) -> dict[str, dict[str, Any]]:
        """For each file that a job makes from the settings, the part of them that the job sees."""
        folders: dict[str, Any] = {"data": self.samples, "cells": self.cells, "priors": self.trials}
        folders |= {"ensembles": self.batches, "predictions": self.batches, "long": self.long_cells}
        folders |= {"channels": self.channel_cells, "drifts": self.drift_batches}
        specs = {
            f"{folder}/{name}.npz": spec_of(job)
            for folder, jobs in folders.items()
            for name, job in jobs.items()
        }
        for name, cell in self.exact_cells.items():
            specs[f"exact/{name}.npz"] = {"cell": spec_of(cell)} | self.settings["sampler"]
        for name, batch in self.size_batches.items():
            specs[f"sizes/{name}.npz"] = {"batch": spec_of(batch)} | self.settings["sampler"]
        return {"config.json": self.as_stored or self.settings} | specs


def _packs(kinds: dict[str, object], most: int) -> list[list[str]]:
    """The names of each kind, up to so many at a time."""
    alike = defaultdict(list)
    for name, kind in kinds.items():
        alike[kind].append(name)
    return [own[at : at + most] for own in alike.values() for at in range(0, len(own), most)]


def _from_format_1(settings: dict[str, Any]) -> dict[str, Any]:
    """Such a run always had the illustrations and notebooks, and predicted no drift."""
    verdict = {k: v for k, v in settings["verdict"].items() if k != "relative_tolerance"}
    fixed = {"illustrations": True, "notebooks": True, "large_runs": [], "drift_simulations": 0}
    return settings | fixed | {"verdict": verdict}
