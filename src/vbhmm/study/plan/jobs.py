"""Valid settings, and the jobs that they stand for."""

import json
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any

from vbhmm.common.errors import InputError
from vbhmm.study.plan.cells import Batch, Cell, LongCell, Sample, Trial, Truth, spec_of
from vbhmm.study.plan.channels import ChannelCell, ChannelTruth
from vbhmm.study.plan.ensembles import DEFAULTS, Ensemble

# A config that has any of these keys runs its own and none of the default ones.
WORK = (
    "experiments",
    "ensembles",
    "long_sequence",
    "channel_experiments",
    "prior_study",
    "datasets",
)
GRID = ("truth", "T", "K", "phi0", "xi0", "counts_kind")  # an experiment runs every combination
LONG_GRID = ("truth", "spare_states", "phi0", "xi0")
_INHERITED = ("n", "slope_from", "replicates")


class ConfigError(InputError):
    def __init__(self, key: str, problem: str) -> None:
        super().__init__(f"config key '{key}': {problem}")


@dataclass(frozen=True)
class Plan:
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
        return any(self.settings.get(key) for key in WORK if key != "datasets")

    @property
    def search_seed(self) -> int | None:
        return self.settings.get("search_seed")

    def truth(self, name: str, used_at: str = "truths") -> Truth:
        if name not in self.settings["truths"]:
            raise ConfigError(used_at, f"'{name}' is not among {sorted(self.settings['truths'])}")
        return Truth.from_spec({"name": name, "topology": "full"} | self.settings["truths"][name])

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
        for truth, T, K, phi0, xi0, kind in product(*(experiment[key] for key in GRID)):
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
    def ensembles(self) -> dict[str, Ensemble]:
        inherited = DEFAULTS | {key: self.settings[key] for key in _INHERITED}
        return {
            name: Ensemble(name, inherited | own, self.settings["seed"], self.search_seed)
            for name, own in self.settings.get("ensembles", {}).items()
        }

    @cached_property
    def batches(self) -> dict[str, Batch]:
        return {k: v for each in self.ensembles.values() for k, v in each.batches().items()}

    @cached_property
    def long_cells(self) -> dict[str, LongCell]:
        own, cells = {"xi0": [1]} | self.settings.get("long_sequence", {}), {}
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
        return (
            inherited | {"name": name, "title": name} | self.settings["channel_experiments"][name]
        )

    def channel_truth(self, name: str) -> ChannelTruth:
        return ChannelTruth.from_spec(self.channel_experiment(name))

    @cached_property
    def channel_cells(self) -> dict[str, ChannelCell]:
        cells = []
        for name in self.settings.get("channel_experiments", {}):
            own, truth = self.channel_experiment(name), self.channel_truth(name)
            data = tuple(sorted(own["n"])), own["replicates"], self.settings["seed"]
            for T, K, phi0 in product(own["T"], own["K"], own["phi0"]):
                cells.append(ChannelCell(truth, T, *data, K, float(phi0), self.search_seed))
        return {cell.name: cell for cell in cells}

    @cached_property
    def prior_ensembles(self) -> list[Ensemble]:
        names = self.settings["prior_study"].get("ensemble", [])
        if unknown := [name for name in names if name not in self.ensembles]:
            problem = f"'{unknown[0]}' is not among {sorted(self.ensembles)}"
            raise ConfigError("prior_study.ensemble", problem)
        return [self.ensembles[name] for name in names]

    @cached_property
    def trials(self) -> dict[str, Trial]:
        study, trials = {"exact_phi0": [], "exact_up_to": 100} | self.settings["prior_study"], []
        ladder = sorted(study.get("n", []))
        jobs = [
            (self.truth(name, "prior_study.truth"), [n], study["replicates"])
            for name, n in product(study.get("truth", []), ladder)
        ]
        # A drawn truth has few replicates, so one job takes all the n that it treats alike.
        early = [n for n in ladder if study["exact_phi0"] and n <= study["exact_up_to"]]
        for ensemble in self.prior_ensembles:
            parts = product(ensemble.truths, filter(None, (early, ladder[len(early) :])))
            jobs += [(truth, part, ensemble.settings["replicates"]) for truth, part in parts]
        for truth, part, replicates in jobs:
            sample = Sample(
                truth, study["T"][0], "sampled", tuple(part), replicates, self.settings["seed"]
            )
            exact = study["exact_phi0"] if part[0] in early else []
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

    @cached_property
    def specs(self) -> dict[str, dict[str, Any]]:
        """For each file that a job makes from the settings, the part of them that the job sees."""
        folders: dict[str, Any] = {"data": self.samples, "cells": self.cells, "priors": self.trials}
        folders |= {"ensembles": self.batches, "predictions": self.batches, "long": self.long_cells}
        folders["channels"] = self.channel_cells
        specs = {
            f"{folder}/{name}.npz": spec_of(job)
            for folder, jobs in folders.items()
            for name, job in jobs.items()
        }
        for name, cell in self.exact_cells.items():
            specs[f"exact/{name}.npz"] = {"cell": spec_of(cell)} | self.settings["sampler"]
        return {"config.json": self.settings} | specs
