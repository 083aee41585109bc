"""What a state emits: families that are independent given the state, each for one channel or a few.

A state's statistics are those of each family in turn. Plain symbols are one categorical channel.
"""

from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

import vbhmm.emissions.gamma_with_zeros  # each registers its kind
import vbhmm.emissions.negative_binomial
import vbhmm.emissions.student
import vbhmm.emissions.von_mises  # noqa: F401
from vbhmm.common import checks
from vbhmm.common.arrays import Flags, Floats, Ints
from vbhmm.common.errors import InputError
from vbhmm.data.building import in_channel
from vbhmm.data.coded import Alphabet
from vbhmm.data.coding import inputs_of
from vbhmm.data.columns import Column
from vbhmm.data.regressors import Regressors
from vbhmm.data.sequences import Sequences
from vbhmm.emissions.categorical import Categorical
from vbhmm.emissions.family import FAMILIES, Family
from vbhmm.emissions.gaussian import Gaussian
from vbhmm.emissions.linear_gaussian import MOST_IN_A_TABLE, LinearGaussian, ScaledInput
from vbhmm.emissions.low_rank import LowRank
from vbhmm.emissions.mixed import MOST_PARTS, Mixed
from vbhmm.emissions.poisson import Poisson
from vbhmm.emissions.tied import Tied
from vbhmm.emissions.units import affordable_pieces, codes_among, standard_units
from vbhmm.inference.outcomes import Outcomes, outcomes_of

FULL, LOW_RANK, DIAGONAL, TIED = "full", "low-rank", "diagonal", "tied"
_JOINT = {FULL: LinearGaussian, LOW_RANK: LowRank, TIED: Tied}
_WILD = 10.0  # scales from its median, beyond which an input no longer moves its centre
_NO_REGRESSORS = Regressors()


class Emissions:
    """The methods that share a name with one of `Family` apply it to all families."""

    def __init__(
        self,
        families: Sequence[Family],
        order: Sequence[str] = (),  # of the channels, where a family's are not side by side
        regressors: Regressors = _NO_REGRESSORS,
    ) -> None:
        self.families, self.regressors = list(families), regressors
        self.edges: list[int] = np.cumsum([0, *(each.width for each in families)]).tolist()
        self.slices = list(map(slice, self.edges, self.edges[1:]))  # of each family's statistics
        self.width = self.edges[-1]
        # With probabilities in place of densities, no model beats the observed frequencies.
        self.is_discrete = all(each.support.is_whole for each in families)
        self.is_wide = any(each.is_wide for each in families)
        self.is_symbol = np.repeat([bool(each.symbols) for each in families], np.diff(self.edges))
        by_name = {m.name: m for each in families for m in each.marginals}
        self._by_channel = {m.name: each for each in families for m in each.marginals}
        self.marginals = [by_name[name] for name in order or by_name]
        self.channels = {each.name: each.kind for each in self.marginals if each.name}
        self.alphabet: Alphabet = () if self.channels else families[0].symbols
        self.covariance = FULL if len(self.marginals) > len(families) else DIAGONAL
        for form in (LOW_RANK, TIED):
            if any(isinstance(each, _JOINT[form]) for each in families):
                self.covariance = form
        self._usual_prior = np.hstack([each.usual_prior for each in families])

    @classmethod
    def of_symbols(cls, alphabet: Iterable[Hashable]) -> Self:
        return cls([Categorical("", tuple(alphabet))])

    @classmethod
    def for_data(
        cls, data: Sequences, covariance: str = DIAGONAL, regressors: Regressors = _NO_REGRESSORS
    ) -> Self:
        """The regressors must be attached to the data."""
        if not data.channels:
            return cls([Categorical("", data.alphabet)], (), regressors)
        outcomes, plain = outcomes_of(data.replace(known=None)), []
        seen = outcomes.seen(data.step_counts)
        for column in outcomes.columns:
            used = np.flatnonzero((seen > 0) & ~column.is_gap)
            with in_channel(column.name):
                plain.append(FAMILIES[column.kind].for_data(column.take(used), seen[used]))
        normal = [each for each in plain if isinstance(each, Gaussian)]
        if len(normal) > 1 or regressors.channels:
            # A joint normal cuts every outcome, and the forms compare only if they cut alike.
            fewer = affordable_pieces(len(seen)) if len(normal) <= MOST_IN_A_TABLE else 1
            normal = [replace(each, n_pieces=min(each.n_pieces, fewer)) for each in normal]
            by_name = {each.name: each for each in normal}
            plain = [by_name.get(each.name, each) for each in plain]
        is_joint = covariance != DIAGONAL and len(normal) > (covariance != TIED)
        regression = _JOINT[covariance if is_joint else FULL]
        if not is_joint and not regressors.channels:
            return cls(plain, (), regressors)
        inputs = _on_scale(regressors, outcomes.inputs if regressors.channels else None, seen)
        families: list[Family] = []
        for each in plain:
            if not isinstance(each, Gaussian):
                families.append(each)
            elif not is_joint or each is normal[0]:
                families.append(regression.of(normal if is_joint else [each], inputs))
        return cls(families, list(data.channels), regressors)

    @classmethod
    def from_description(cls, document: Mapping[str, Any]) -> Self:
        stored = document.get("regressors")
        regressors = Regressors.from_description(stored) if stored else _NO_REGRESSORS
        if "channels" not in document:
            return cls([Categorical("", tuple(document["alphabet"]))], (), regressors)
        families = [_described(**each) for each in document["channels"]]
        return cls(families, document["channel_order"] if stored else (), regressors)

    def describe(self) -> dict[str, object]:
        """Return the keys of a saved model that `from_description` needs."""
        found: dict[str, object] = {
            "channels": [{"kind": f.kind} | f.describe() for f in self.families]
        }
        if not self.channels:
            found = {"alphabet": self.families[0].describe()["alphabet"]}
        if self.regressors.covariates or any(isinstance(f, LinearGaussian) for f in self.families):
            found |= {"channel_order": [*self.channels], "regressors": self.regressors.describe()}
        return found

    def not_regressed_on(self, covariates: Collection[str]) -> Self:
        """Return the emissions in whose Gaussian regressions these are no inputs."""
        names = [None] * self.regressors.n_earlier + [
            n for n, _ in inputs_of(self.regressors.covariates)
        ]
        families = list(self.families)
        for number, family in enumerate(families if covariates else ()):
            if isinstance(family, LinearGaussian):
                pairs = zip(family.inputs, self.inputs_of(family), strict=True)
                inputs = [each for each, column in pairs if names[column] not in covariates]
                is_plain = (
                    not inputs and len(family.marginals) == 1 and not isinstance(family, Tied)
                )
                families[number] = (
                    family.marginals[0] if is_plain else replace(family, inputs=inputs)
                )
        return type(self)(families, list(self.channels), self.regressors)

    def inputs_of(self, family: Family) -> list[int]:
        """Return the columns of the regressors' inputs that this family takes."""
        return (
            self.regressors.columns_of(family.inputs) if isinstance(family, LinearGaussian) else []
        )

    def under(self, channel_priors: object) -> Self:
        """Return the emissions with these priors, by channel, instead of those that data set."""
        if channel_priors is None:
            return self
        if not isinstance(channel_priors, Mapping):
            raise InputError(f"channel_priors must be a dict by channel, not {channel_priors!r}")
        families = list(self.families)
        for name, given in channel_priors.items():
            if name not in self.channels:
                raise InputError(
                    f"channel_priors names {name!r}, but the channels are {list(self.channels)}"
                )
            with in_channel(name):
                if not isinstance(family := self.family_of(name), Gaussian | Poisson):
                    raise InputError(
                        "channel_priors is for Poisson channels, and for Gaussian ones with no "
                        "lags, covariates or full covariance"
                    )
                families[families.index(family)] = replace(family, given=given or {})
        return type(self)(families, list(self.channels), self.regressors)

    def in_parts(self, n_parts: int) -> Self:
        """Return the emissions in which each family that may be is a mixture of so many parts."""
        bases = (each.base for each in self.families)
        families = [Mixed(f, n_parts) if n_parts > 1 and may_be_mixed(f) else f for f in bases]
        return type(self)(families, list(self.channels), self.regressors)

    def fitted_to(self, statistics: Floats) -> Self:
        families = [family.fitted_to(own) for family, own in self.each(statistics)]
        return type(self)(families, list(self.channels), self.regressors)

    @property
    def ranks(self) -> tuple[int, ...]:
        """Those of the states' covariances, if they are low."""
        return tuple(rank for f in self.families if isinstance(f, LowRank) for rank in f.ranks)

    def taken_from(self, other: Self, statistics: Floats, rng: np.random.Generator) -> Floats:
        """Return a start from the (K, W) statistics of these emissions with other parts."""
        found = []
        for family, (theirs, own) in zip(self.families, other.each(statistics), strict=True):
            parts = theirs.apart(own)[1] if isinstance(theirs, Mixed) else own[:, None]
            if not isinstance(family, Mixed):
                own = parts.sum(axis=1)
            elif parts.shape[1] != family.n_parts:
                fewer = parts if parts.shape[1] < family.n_parts else parts.sum(1, keepdims=True)
                own = np.array([family.parted(each, rng) for each in fewer])
            found.append(own)
        return np.hstack(found)

    @property
    def given_priors(self) -> dict[str, dict[str, float]]:
        bases = (each.base for each in self.families)
        with_priors = (each for each in bases if isinstance(each, Gaussian | Poisson))
        return {each.name: each.given for each in with_priors if each.given}

    def family_of(self, channel: str) -> Family:
        return self._by_channel[channel]

    @property
    def widths(self) -> list[int]:
        """Each channel has so many statistics. A family's count for its first channel."""
        by_first = {each.marginals[0].name: each.width for each in self.families}
        return [by_first.get(each.name, 0) for each in self.marginals]

    def by_family(self, rows: Sequences | Outcomes) -> list[Column]:
        """Return the column that each family takes, from encoded steps or from their outcomes."""
        by_name = {each.name: each for each in rows.columns}
        inputs = rows.inputs if self.regressors.channels else None
        return [
            f.gathered([by_name[m.name] for m in f.marginals], self._taken(f, inputs))
            for f in self.families
        ]

    def _taken(self, family: Family, inputs: Floats | None) -> Floats | None:
        if inputs is None or not isinstance(family, LinearGaussian):
            return inputs
        return inputs[:, self.inputs_of(family)]

    def distinct_rows(self, data: Sequences) -> tuple[list[Column], Ints]:
        """Return `by_family` with equal steps once and then a blank, and the row of each step."""
        outcomes = outcomes_of(data.replace(known=None))
        return self.by_family(outcomes.with_blank()), outcomes.codes

    def explained(self, data: Sequences) -> Sequences:
        """Turn the values whose lags are not known into gaps, as the model takes them as given."""
        if not self.regressors.lags:
            return data
        assert data.inputs is not None
        is_given, regressed = np.isnan(data.inputs.sum(axis=1)), self.regressors.channels
        columns = (c.with_gaps(is_given) if c.name in regressed else c for c in data.columns)
        return data.replace(columns=tuple(columns))

    def natural_of_numbers(self, statistics: Floats) -> Floats:
        """Return ⟨η⟩ under the usual priors, with zero for symbols."""
        parts = (
            0 * part if family.symbols else family.expected_natural(part, family.usual_prior)[0]
            for family, part in self.each(statistics)
        )
        return np.concatenate(list(parts), axis=-1)

    def each(self, statistics: Floats) -> Iterator[tuple[Family, Floats]]:
        return zip(self.families, (statistics[..., each] for each in self.slices), strict=True)

    def prior(self, concentration: Floats) -> Floats:
        """Return the (K, W) prior. The user's `concentration` sets only that of symbols."""
        return np.where(self.is_symbol, concentration, self._usual_prior)

    def allowed(self, prior: Floats) -> Flags:
        """Mark the statistics that can be other than zero. For the rest, η is −inf."""
        return (prior > 0) | ~self.is_symbol

    def n_observed(self, statistics: Floats) -> Floats:
        return np.max([family.n_observed(part) for family, part in self.each(statistics)], axis=0)

    def best_log_likelihood(self, statistics: Floats) -> Floats:
        return np.sum([f.best_log_likelihood(part) for f, part in self.each(statistics)], axis=0)

    def merged(self, statistics: Floats) -> Floats:
        return np.hstack([f.merged(part) for f, part in self.each(statistics)])

    def split(self, statistics: Floats, contrast: float, rng: np.random.Generator) -> Floats:
        return np.hstack([f.split(part, contrast, rng) for f, part in self.each(statistics)])

    def random_states(self, statistics: Floats, n_states: int, rng: np.random.Generator) -> Floats:
        parts = self.each(statistics)
        return np.hstack([f.random_states(part, n_states, rng) for f, part in parts])


def _described(kind: str, n_parts: int = 1, **fields: Any) -> Family:
    family = (FAMILIES | {each.kind: each for each in _JOINT.values()})[kind](**fields)
    if checks.whole_number("n_parts", n_parts, 1, MOST_PARTS) > 1:
        return Mixed(family, n_parts)
    return family


def may_be_mixed(family: Family) -> bool:
    """A mixture of symbols is no new shape, and a regression is not taken apart."""
    return not (family.symbols or isinstance(family, LinearGaussian))


def regressors_for(data: Sequences, lags: int) -> Regressors:
    """As a lag, one far value would outweigh all others, and hold its coefficient at zero."""
    regressors = Regressors.for_data(data, lags)
    if not lags:
        return regressors
    seen, codes = data.step_counts, []
    for column in (each for each in data.columns if each.name in regressors.channels):
        is_used = (seen > 0) & ~column.is_gap
        with in_channel(column.name):
            codes += [(column.name, x) for x in codes_among(column.values[is_used], seen[is_used])]
    return regressors._replace(codes=tuple(codes))


def _on_scale(regressors: Regressors, inputs: Floats | None, seen: Floats) -> list[ScaledInput]:
    """Return each input's label, centre and scale."""
    if inputs is None:
        return []
    if not (is_used := (seen > 0) & ~np.isnan(inputs).any(axis=1)).any():
        raise InputError(
            f"no step follows {regressors.lags} without a gap in a Gaussian channel; use fewer lags"
        )
    inputs, seen, found = inputs[is_used], seen[is_used], []
    for label, values in zip(regressors.labels, inputs.T, strict=True):
        median, scale, _ = standard_units(values, seen)
        # Not the median itself, which leaves the mark of a label off centre.
        tamed = values.clip(median - _WILD * scale, median + _WILD * scale)
        found.append((label, float(np.average(tamed, weights=seen)), scale))
    return found
