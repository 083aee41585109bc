"""Turn the prior and structure arguments into the prior for a given size."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from vbhmm.common import checks
from vbhmm.common.arrays import Floats, Ints
from vbhmm.common.errors import InputError
from vbhmm.common.labels import aligned, by_label, listed
from vbhmm.dynamics.base import Dynamics
from vbhmm.dynamics.form import Form
from vbhmm.dynamics.markov import ChainPrior
from vbhmm.dynamics.rows import Rows
from vbhmm.dynamics.topology import TOPOLOGIES, Topology
from vbhmm.emissions.emissions import Emissions
from vbhmm.emissions.endings import NO_ENDINGS, Endings
from vbhmm.emissions.family import SCALES, Choices
from vbhmm.emissions.fixed import NOTHING, Fixed, by_cluster
from vbhmm.emissions.prior import NO_CHOICES, EmissionPrior
from vbhmm.inference.layout import Counts
from vbhmm.inference.passages import reachable
from vbhmm.inference.trellis import Trellis
from vbhmm.optimize.objective import Objective
from vbhmm.optimize.structured import StructuredObjective
from vbhmm.priors.logit import USUAL_PRIOR
from vbhmm.structures.covariates import SHARED
from vbhmm.structures.structure import NO_STRUCTURE, Structure
from vbhmm.structures.terms import Rule

STARTS = ("learn", "first")
PRIOR_NAMES = ("start_prior", "transition_prior", "emission_prior")
AUTO = "auto"  # chosen by free energy
SMALLEST_PRIOR, LARGEST_PRIOR = 1e-8, 1e8  # wider than any use, and far from overflowing ψ′
NEGLIGIBLE_PRIOR = 1e-100  # of a fixed entry
# Under a smaller prior, an entry with few counts weighs next to nothing and never recovers. This
# one gives an unused entry the weight of 0.14 counts.
SOFT_PRIOR = 0.5
_SOFT_CHOICE = 0.3  # the nearest that is on the grid of tuned priors
_OF_THE_CHAIN = "start", "transition"
_PLAIN = Form()
_MOST_KEPT = 2000  # parameters; beside a pass of a larger model, building it anew costs nothing
MakeObjective = Callable[..., Objective]  # takes the arguments of `Objective`


@dataclass(frozen=True, eq=False)
class Priors:
    start: Floats  # each is one number, or has the shape of what it is a prior for
    transition: Floats
    emission: Floats
    emissions: Emissions
    starts_in_first: bool
    topology: Topology
    tuning: Choices = NO_CHOICES  # those parts stand at 1 in the arrays above
    fixed: Fixed | None = None
    n_known: int = 0  # the first so many states include all that are known at some step
    endings: Endings = NO_ENDINGS
    form: Form = _PLAIN
    structure: Structure = NO_STRUCTURE
    numbers_on: bool = False  # known states count through all clusters, and not within each
    may_skip: bool = False  # a step may span several moves, as continuous time is still to come
    _built: dict[tuple[int, ...], tuple[Rows, EmissionPrior]] = field(
        default_factory=dict, init=False
    )

    @classmethod
    def parse(
        cls,
        emissions: Emissions,
        *,
        start_prior: Any,
        transition_prior: Any,
        emission_prior: Any,
        start: str,
        topology: str,
    ) -> "Priors":
        for name, value, options in (("start", start, STARTS), ("topology", topology, TOPOLOGIES)):
            if not isinstance(value, str) or value not in options:
                raise InputError(f"{name} must be {' or '.join(map(repr, options))}, not {value!r}")
        given = dict(zip(PRIOR_NAMES, (start_prior, transition_prior, emission_prior), strict=True))
        tuned = [name for name, value in given.items() if is_auto(value)]
        given |= dict.fromkeys(tuned, 1.0)
        given = in_order(given, emissions)
        if emissions.channels and is_table(given["emission_prior"]):
            given["emission_prior"] = _side_by_side(given["emission_prior"], emissions)
        arrays = [_concentration(*each) for each in given.items()]
        return cls(
            arrays[0],
            arrays[1],
            arrays[2],
            emissions,
            starts_in_first=start == "first",
            topology=TOPOLOGIES[topology],
            tuning=Choices(
                tuple(name.removesuffix("_prior") for name in tuned)
                + (SCALES,) * bool(emissions.channels)
            ),
        )

    @property
    def names_states(self) -> bool:
        """Whether a state's index has a meaning."""
        return self.has_arrays or self.fixed is not None or self.n_known > 0

    @property
    def has_arrays(self) -> bool:
        """Whether a prior differs by state. A number for each channel makes one row for all."""
        by_state = self.emission.ndim > bool(self.emissions.channels)
        return bool(self.start.ndim or self.transition.ndim or by_state)

    @property
    def allows_wide_search(self) -> bool:
        return self.topology.is_symmetric and not self.names_states

    @property
    def least_size(self) -> int:
        return max(self.n_known * (not self.numbers_on), self.endings.least_size)

    @cached_property
    def softened(self) -> "Priors":
        """The same, with no Dirichlet parameter so small that its entry could die, zeros apart."""
        start, transition, emission = (
            np.where(part > 0, np.maximum(part, SOFT_PRIOR), 0.0)
            for part in (self.start, self.transition, self.emission)
        )
        tuning = self.tuning._replace(floor=_SOFT_CHOICE)
        return replace(self, start=start, transition=transition, emission=emission, tuning=tuning)

    def under(self, form: Form) -> "Priors":
        """Only plain rows can choose their priors. Other chains get the usual one for "auto"."""
        if form.is_markov:
            return replace(self, form=form)
        tuned = self.tuning.parts
        start, transition = (
            np.array(USUAL_PRIOR) if name in tuned else getattr(self, name)
            for name in _OF_THE_CHAIN
        )
        tuning = self.tuning._replace(parts=tuple(p for p in tuned if p not in _OF_THE_CHAIN))
        return replace(self, start=start, transition=transition, tuning=tuning, form=form)

    def holding(self, structure: Structure, form: Form) -> "Priors":
        """Return these plain priors for a model with this structure, and otherwise of this form."""
        emissions, endings = self.emissions, self.endings
        if set(emissions.regressors.channels) & set(structure.inputs.channels):
            emissions = emissions.not_regressed_on(structure.covariates_that_are(SHARED))
        if structure.shapes:
            emissions = emissions.in_parts(structure.shapes)
        if endings.states:
            endings = endings.among(self.emissions.widths, emissions.widths)
        held = replace(self, emissions=emissions, endings=endings, structure=structure)
        return held.under(form._replace(n_stages=structure.durations, timing=structure.timing))

    def of_clusters(self, sizes: tuple[int, ...]) -> list["Priors"]:
        """Return those of each cluster. They are these, unless each has its own fixed values."""
        each = by_cluster(self.fixed, sizes)
        return [self if fixed is self.fixed else replace(self, fixed=fixed) for fixed in each]

    def components(self, sizes: tuple[int, ...]) -> tuple[Rows, EmissionPrior]:
        """Return the rows that all groups share, and the emissions, of clusters of these sizes."""
        if built := self._built.get(sizes):
            return built
        clusters = list(zip(self.of_clusters(sizes), sizes, strict=True))
        given = {each: each[0].of_size(each[1]) for each in dict.fromkeys(clusters)}
        chains = {each: chain_prior(given[each], each[0].fixed, self.tuning) for each in given}
        emission = np.concatenate([given[each].emission for each in clusters])
        fixed = self.fixed and self.fixed.emission
        known = known_as(sizes, self.numbers_on) if self.n_known else None
        emitting = EmissionPrior(self.emissions, emission, self.tuning, fixed, sizes, known)
        built = self.form.pooled([chains[each] for each in clusters]), emitting
        if built[0].size + emitting.size <= _MOST_KEPT:
            self._built[sizes] = built
        return built

    def objective(self, make: MakeObjective, trellis: Trellis, n_states: int) -> Objective:
        """Return that of one HMM, whose groups share every row."""
        rows, emitting = self.components((n_states,))
        return self.objective_of(make, trellis, self.form.dynamics(rows), emitting)

    def objective_of(
        self, make: MakeObjective, trellis: Trellis, dynamics: Dynamics, emitting: EmissionPrior
    ) -> Objective:
        if not self.structure.has_effects:
            return make(trellis, dynamics, emitting)
        rule = Rule(may_centre=self.fixed is None)
        return StructuredObjective(trellis, dynamics, emitting, self.structure, rule)

    def chosen(self, counts: Counts) -> tuple[Counts, float]:
        """Return the prior under which one cluster's counts are taken, and its price."""
        given, fixed = self.of_size(len(counts.start)), self.fixed and self.fixed.emission
        chain, price = chain_prior(given, self.fixed, self.tuning).chosen(counts.chain())
        emitting = EmissionPrior(self.emissions, given.emission, self.tuning, fixed)
        emission, cost = emitting.chosen(counts.emission)
        return Counts.of(chain, emission), float(price + cost)

    def sparsest(self, n_states: int) -> Counts:
        """Return the prior with zeros for the parts that are tuned."""
        parts = self.of_size(n_states)._asdict().items()
        return Counts(*(part * (name not in self.tuning.parts) for name, part in parts))

    def is_sparse_for(self, counts: Counts) -> bool:
        """Whether an entry that has lost its counts could never win any back."""
        prior = self.chosen(counts)[0]
        rows = prior.start, prior.transition, prior.emission[:, self.emissions.is_symbol]
        return any(((part > NEGLIGIBLE_PRIOR) & (part < SOFT_PRIOR)).any() for part in rows)

    def of_size(self, n_states: int) -> Counts:
        """Return the parameters for that many states, with zeros where an entry is forbidden."""
        emission = self.emission
        if self.emissions.channels and emission.ndim:
            if emission.ndim > 1 and len(emission) != n_states:
                raise InputError(
                    f"the tables of emission_prior must have {n_states} rows, not {len(emission)}"
                )
            emission = np.broadcast_to(emission, (n_states, self.emissions.width))
        prior = Counts(
            _spread("start_prior", self.start, (n_states,)),
            _spread("transition_prior", self.transition, (n_states, n_states)),
            _spread("emission_prior", emission, (n_states, self.emissions.width)),
        )
        endings = self.endings if n_states >= self.endings.least_size else NO_ENDINGS
        others = endings.others(n_states)
        if self.starts_in_first:
            prior.start[np.arange(n_states) != others[0]] = 0
        prior.transition[np.ix_(others, others)] *= self.topology.allows(len(others))
        endings.forbid(prior)
        is_move = prior.transition > 0
        if self.form.timing or self.may_skip:  # a state lasts for some time, however short
            is_possible = np.eye(n_states, dtype=bool) if self.form.timing else reachable(is_move)
            prior.transition[is_possible & ~is_move] = USUAL_PRIOR
        fixed = self.fixed or Fixed(NOTHING, NOTHING, [NOTHING] * len(self.emissions.families))
        _hold("start", prior.start, fixed.start)
        _hold("transition", prior.transition, fixed.transition)
        for (family, part), values in zip(
            self.emissions.each(prior.emission), fixed.emission, strict=True
        ):
            if family.symbols:
                _hold("emission", part, values)
        return prior._replace(emission=self.emissions.prior(prior.emission))


def chain_prior(prior: Counts, fixed: Fixed | None, tuning: Choices = NO_CHOICES) -> ChainPrior:
    table = prior.chain()
    values = np.vstack([fixed.start, fixed.transition]) if fixed else np.full(table.shape, np.nan)
    return ChainPrior(table, values, tuning.parts, tuning.floor)


def known_as(sizes: tuple[int, ...], numbers_on: bool) -> Ints:
    """Return the known state that each state of these clusters matches."""
    return np.arange(sum(sizes)) if numbers_on else np.concatenate(list(map(np.arange, sizes)))


def _hold(name: str, prior: Floats, fixed: Floats) -> None:
    """Take the fixed entries out of their rows' priors, in place, and forbid the fixed zeros."""
    if (is_fixed := ~np.isnan(fixed)).any():
        if ((fixed > 0) & (prior == 0)).any():
            raise InputError(f"fixed {name} gives a probability to an entry that is forbidden")
        is_learned = (~is_fixed & (prior > 0)).any(axis=-1)
        if (is_fixed.any(axis=-1) & ~is_fixed.all(axis=-1) & ~is_learned).any():
            raise InputError(
                f"a row of fixed {name} sums to less than 1, and the rest is forbidden"
            )
        prior[is_fixed] = NEGLIGIBLE_PRIOR * (fixed[is_fixed] > 0)
    if not (has_entry := prior.any(axis=-1)).all():
        row = "" if prior.ndim == 1 else f" in row {np.argmin(has_entry)}"
        raise InputError(f"{name}_prior forbids every entry{row} that the structure allows")


def as_argument(prior: Floats) -> Any:
    """One number if all that is learned has the same, and otherwise nested lists."""
    is_learned = prior > NEGLIGIBLE_PRIOR
    if len(values := np.unique(prior[is_learned])) <= 1:
        return float(values[0]) if len(values) else 1.0
    return np.where(is_learned | (prior == 0), prior, 1.0).tolist()


def is_auto(value: Any) -> bool:
    return isinstance(value, str) and value.strip().lower() == AUTO


def is_table(value: object) -> bool:
    """Whether a prior is an array or a dict by channel, and not one number or "auto"."""
    return np.iterable(value) and not isinstance(value, str)


def in_order(given: dict[str, Any], emissions: Emissions) -> dict[str, Any]:
    """Put the three priors in the order of the model's states and symbols, if they have labels.

    A dict by channel comes back with JSON values.
    """
    by_channel = given["emission_prior"]
    if not (emissions.channels and is_table(by_channel)):
        return aligned(given, emissions.alphabet or None)
    symbols = {each.name: each.symbols for each in emissions.families if each.symbols}
    if not isinstance(by_channel, Mapping) or set(by_channel) != set(symbols):
        raise InputError(
            "with channels, emission_prior must be one number, 'auto', or a dict with a key for "
            f"each categorical channel: {listed(list(symbols)) or 'there is none'}"
        )
    tables = {}
    for name, labels in symbols.items():
        title = f"emission_prior of {name!r}"
        table = _concentration(title, by_label(title, by_channel[name], None, labels))
        if table.ndim and table.shape[1:] != (len(labels),):
            raise InputError(
                f"{title} must be one number, or have a row of {len(labels)} for each state"
            )
        tables[name] = table.tolist()
    return aligned(given | {"emission_prior": tables}, None)


def _side_by_side(by_channel: Mapping[str, object], emissions: Emissions) -> Floats:
    """Return (K, W), or (W,) if each channel has one number. Other channels get ones."""
    parts = [
        np.ones(each.width) * np.array(by_channel.get(each.name, 1)) for each in emissions.families
    ]
    if len(rows := {each.shape[:-1] for each in parts} - {()}) > 1:
        raise InputError("the tables of emission_prior must all have the same number of rows")
    shape = next(iter(rows), ())
    return np.hstack([np.broadcast_to(each, (*shape, each.shape[-1])) for each in parts])


def _concentration(name: str, value: Any) -> Floats:
    prior = checks.non_negative_array(name, value)
    used = prior[prior > 0]
    if not used.size or used.min() < SMALLEST_PRIOR or used.max() > LARGEST_PRIOR:
        raise InputError(
            f"{name} must lie between {SMALLEST_PRIOR:g} and {LARGEST_PRIOR:g}; "
            "an array may also hold zeros, which forbid their entries"
        )
    return prior


def _spread(name: str, prior: Floats, shape: tuple[int, ...]) -> Floats:
    if prior.ndim and prior.shape != shape:
        raise InputError(f"{name} must be one number or have shape {shape}, not {prior.shape}")
    return np.full(shape, prior)
