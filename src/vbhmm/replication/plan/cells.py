"""The unit of the study: one true model and one learner, over a ladder of sample sizes."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from vbhmm.emissions.emissions import Emissions
from vbhmm.inference.layout import Counts
from vbhmm.models.hmm import HMM
from vbhmm.optimize.priors import Priors

CELL_COLUMNS = ["truth", "topology", "K0", "K", "M", "T", "phi0", "xi0", "counts_kind", "prior"]
# With more patterns than this, whole sequences are sampled in place of pattern counts.
MAX_LISTED_PATTERNS = 20_000
MAX_SAMPLED_SEQUENCES = 10**5  # unlike listed patterns, they make a fit slower as n grows
Matrix = tuple[tuple[float, ...], ...]


def as_matrix(rows: Any) -> Matrix:
    return tuple(tuple(map(float, row)) for row in rows)


def cell_name(columns: Mapping[str, Any]) -> str:
    name = "{truth}_T{T}_K{K}_phi{phi0}_xi{xi0}_{counts_kind}".format_map(columns)
    return f"{name}_{columns['prior']}" if columns["prior"] else name


def seed_for(seed: int, *labels: Any) -> np.random.SeedSequence:
    """A stream that depends on what it is for, and not on when or where its job runs."""
    digest = hashlib.sha256(json.dumps([seed, *labels]).encode()).digest()
    return np.random.SeedSequence(int.from_bytes(digest[:16]))


@dataclass(frozen=True)
class Truth:
    name: str
    topology: str
    transition: Matrix
    emission: Matrix
    start: tuple[float, ...] | None = None  # with one, the learner learns its start too

    @classmethod
    def from_spec(cls, spec: dict[str, Any]) -> "Truth":
        transition, emission = as_matrix(spec["transition"]), as_matrix(spec["emission"])
        start = tuple(map(float, spec["start"])) if "start" in spec else None
        return cls(spec["name"], spec["topology"], transition, emission, start)

    @property
    def K0(self) -> int:
        return len(self.transition)

    @property
    def M(self) -> int:
        return len(self.emission[0])

    def hmm(self) -> HMM:
        return HMM(self.start or np.eye(self.K0)[0], self.transition, self.emission)

    def probabilities(self) -> Counts:
        hmm = self.hmm()
        return Counts(hmm.start, hmm.transition, hmm.emission)


@dataclass(frozen=True)
class Sample:
    """The data sets that all learners of one truth share: `replicates` ladders over `n`."""

    truth: Truth
    T: int
    counts_kind: str
    n: tuple[int, ...]
    replicates: int
    seed: int

    @classmethod
    def from_spec(cls, spec: dict[str, Any]) -> "Sample":
        truth, ladder = Truth.from_spec(spec["truth"]), tuple(spec["n"])
        return cls(truth, spec["T"], spec["counts_kind"], ladder, spec["replicates"], spec["seed"])

    @property
    def name(self) -> str:
        # Another ladder gets another file, so that adding it leaves finished cells alone.
        ladder = hashlib.sha256(repr((self.n, self.replicates)).encode()).hexdigest()[:8]
        return f"{self.truth.name}_T{self.T}_{self.counts_kind}_{ladder}"

    @property
    def lists_patterns(self) -> bool:
        return self.truth.M**self.T <= MAX_LISTED_PATTERNS

    def data_sets(self) -> list[tuple[int, int]]:
        """Each (n, replicate), in the order of every table and stored array."""
        return [(n, replicate) for n in self.n for replicate in range(self.replicates)]


@dataclass(frozen=True)
class PriorMatrix:
    """A learner that has one takes φ₀ times `matrix` as its prior on transitions."""

    name: str
    matrix: Matrix


@dataclass(frozen=True)
class Cell:
    sample: Sample
    K: int
    phi0: float
    xi0: float
    search_seed: int | None = None
    prior: PriorMatrix | None = None

    @classmethod
    def from_spec(cls, spec: dict[str, Any]) -> "Cell":
        sample, own = Sample.from_spec(spec["sample"]), spec.get("prior")
        prior = PriorMatrix(own["name"], as_matrix(own["matrix"])) if own else None
        return cls(sample, spec["K"], spec["phi0"], spec["xi0"], spec.get("search_seed"), prior)

    @property
    def name(self) -> str:
        return cell_name(self.columns())

    def columns(self) -> dict[str, Any]:
        truth, sample = self.sample.truth, self.sample
        values = truth.name, truth.topology, truth.K0, self.K, truth.M, sample.T
        learner = self.phi0, self.xi0, sample.counts_kind, self.prior.name if self.prior else ""
        return dict(zip(CELL_COLUMNS, (*values, *learner), strict=True))

    def learner(self) -> dict[str, Any]:
        """All that the learner is told: the arguments of `VBHMM`, as in the paper."""
        return {
            "transition_prior": self.phi0 * np.array(self.prior.matrix if self.prior else 1),
            "emission_prior": self.xi0,
            "start_prior": 1.0,
            "start": "learn" if self.sample.truth.start else "first",
            "topology": self.sample.truth.topology,
        }

    def priors(self) -> Priors:
        return Priors.parse(Emissions.of_symbols(range(self.sample.truth.M)), **self.learner())


@dataclass(frozen=True)
class Trial:
    """A job of the study of priors: one truth, with every φ₀ and every size up to K."""

    sample: Sample
    K: int
    phi0: tuple[float, ...]
    exact_phi0: tuple[float, ...]
    search_seed: int | None = None

    @classmethod
    def from_spec(cls, spec: dict[str, Any]) -> "Trial":
        return cls(
            Sample.from_spec(spec["sample"]),
            spec["K"],
            tuple(spec["phi0"]),
            tuple(spec["exact_phi0"]),
            spec.get("search_seed"),
        )

    @property
    def name(self) -> str:
        return f"{self.sample.truth.name}_n{self.sample.n[0]}"


@dataclass(frozen=True)
class CellBatch:
    """A job that works on several cells: those of an ensemble, or with "" of experiments."""

    ensemble: str
    cells: tuple[Cell, ...]

    @classmethod
    def from_spec(cls, spec: dict[str, Any]) -> "CellBatch":
        return cls(spec["ensemble"], tuple(map(Cell.from_spec, spec["cells"])))


@dataclass(frozen=True)
class LongCell:
    """One learner of a single sequence, over a ladder of lengths. `cell` has the longest."""

    cell: Cell
    lengths: tuple[int, ...]

    @classmethod
    def from_spec(cls, spec: dict[str, Any]) -> "LongCell":
        return cls(Cell.from_spec(spec["cell"]), tuple(spec["lengths"]))

    def data_sets(self) -> list[tuple[int, int]]:
        """Each (T, replicate), in the order of its table and stored arrays."""
        return [(T, each) for T in self.lengths for each in range(self.cell.sample.replicates)]


def search_root(job: Cell | Trial) -> int:
    """The seed behind this job's searches: its own, or else that of its data."""
    return job.sample.seed if job.search_seed is None else job.search_seed


def spec_of(job: Any) -> dict[str, Any]:
    """A dataclass as plain JSON values, without the fields that are not set."""
    spec = asdict(job, dict_factory=lambda items: {k: v for k, v in items if v is not None})
    return json.loads(json.dumps(spec))
