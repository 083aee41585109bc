"""What the Gaussian channels of a step depend on: their earlier values, and covariates."""

from collections.abc import Mapping
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from vbhmm.common import checks
from vbhmm.common.arrays import Floats
from vbhmm.common.errors import InputError
from vbhmm.common.labels import as_json_or_text, from_json, listed, positions
from vbhmm.data.classes import columns_of
from vbhmm.data.outcomes import CATEGORICAL, GAUSSIAN, Column, joined
from vbhmm.data.sequences import Alphabet, Sequences, step_positions

MAX_INPUTS = 50  # a state's statistics grow with their square


class Regressors(NamedTuple):
    channels: tuple[str, ...] = ()  # the Gaussian ones, if they depend on anything
    lags: int = 0
    # Each name with its levels, of which the first is the reference. A number has none.
    covariates: tuple[tuple[str, Alphabet], ...] = ()

    @classmethod
    def for_data(cls, data: Sequences, lags: int) -> "Regressors":
        covariates = tuple((each.name, _levels(each)) for each in data.emission_covariates)
        if not lags and not covariates:
            return cls()
        if not (channels := tuple(n for n, kind in data.channels.items() if kind == GAUSSIAN)):
            raise InputError(
                f"{'lags' if lags else 'emission covariates'} need a channel of the kind "
                f"{GAUSSIAN!r}, and these data have none"
            )
        if lags >= data.lengths.max():
            raise InputError(f"no sequence has more steps than the {lags:,} lags")
        found = cls(channels, lags, covariates)
        if (size := len(found.labels)) > MAX_INPUTS:
            raise InputError(
                f"the lags and covariates make {size:,} inputs; the limit is {MAX_INPUTS}"
            )
        checks.memory(32 * size * len(data.codes), "the lags and covariates", "Use fewer of them")
        return found

    @classmethod
    def from_description(cls, stored: Mapping[str, Any]) -> "Regressors":
        covariates = tuple((str(name), from_json(own)) for name, own in stored["covariates"])
        return cls(
            tuple(stored["channels"]), checks.whole_number("lags", stored["lags"], 0), covariates
        )

    def describe(self) -> dict[str, object]:
        covariates = [
            (name, list(map(as_json_or_text, levels))) for name, levels in self.covariates
        ]
        return self._asdict() | {"covariates": covariates}

    @property
    def labels(self) -> list[str]:
        """Of the inputs."""
        owners = [f" of {name}" * (len(self.channels) > 1) for name in self.channels]
        found = [f"lag {back + 1}{owner}" for back in range(self.lags) for owner in owners]
        for name, levels in self.covariates:
            own = [f"{name} = {level}" for level in levels[1:]] if levels else [name]
            found += [f"effect of {each}" for each in own]
        return found

    @property
    def n_earlier(self) -> int:
        """The first so many inputs are earlier values."""
        return self.lags * len(self.channels)

    def values(self, data: Sequences) -> Floats:
        """(steps, channels)."""
        columns = {each.name: each.values for each in columns_of(data)}
        return np.column_stack([columns[name][data.codes] for name in self.channels])

    def inputs(self, data: Sequences, before: Floats | None = None) -> Floats:
        """(steps, inputs), with NaN for what is not known.

        A single sequence may follow the values `before` it, as (lags, channels).
        """
        if not self.channels:
            return np.empty((len(data.codes), 0))
        values, backs = self.values(data), range(1, self.lags + 1)
        position = step_positions(data.lengths)[:, None]
        earlier = (np.where(position >= n, np.roll(values, n, axis=0), np.nan) for n in backs)
        if before is not None:
            earlier = (np.vstack([before, values])[self.lags - n : -n] for n in backs)
        return np.column_stack([*earlier, self.of_covariates(data, ~np.isnan(values).all(axis=1))])

    def of_covariates(self, data: Sequences, is_needed: Any = True) -> Floats:
        """Their part of the inputs. A step at which they are needed may have no gap."""
        given, parts = {each.name: each for each in data.emission_covariates}, []
        for name, levels in self.covariates:
            if (column := given.get(name)) is None:
                raise InputError(
                    f"the model needs the covariate {name!r}: pass emission_covariates"
                )
            if (is_lacking := column.is_gap & is_needed).any():
                raise InputError(
                    f"covariate {name!r} has a gap in {data.place_of(int(is_lacking.argmax()))}; "
                    "fill it, or make that step's measurements gaps"
                )
            parts.append(_coded(column, levels, data))
        return np.column_stack([np.empty((len(data.codes), 0)), *parts])

    def attached(self, data: Sequences, before: Floats | None = None) -> Sequences:
        """The outcomes then include the inputs, as the covariates of the first Gaussian channel."""
        if not self.channels:
            return data
        inputs, first = self.inputs(data, before), self.channels[0]
        steps = (each.take(data.codes) for each in columns_of(data))
        own = [each._replace(covariates=inputs if each.name == first else None) for each in steps]
        return data.recoded(*joined(own))


def _levels(column: Column) -> Alphabet:
    if column.kind != CATEGORICAL:
        return ()
    return tuple(column.alphabet[each] for each in np.unique(column.values[~column.is_gap]))


def _coded(column: Column, levels: Alphabet, data: Sequences) -> Floats:
    """A number as it is, or a mark for each level but the first."""
    if column.kind == CATEGORICAL:
        seen, codes = column.alphabet, column.values
    elif not levels:
        return column.values[:, None]
    else:
        seen = tuple((numbers := np.unique(column.values[~column.is_gap])).tolist())
        codes = numbers.searchsorted(column.values)
    if levels:
        places = np.array([*positions(seen, levels), 0])
        is_known, rows = places >= 0, (places[:, None] == np.arange(1, len(levels))).astype(float)
    else:
        is_known = np.array([*(isinstance(each, Real) for each in seen), True])
        rows = np.array(
            [[x if ok else 0] for x, ok in zip([*seen, 0], is_known, strict=True)], float
        )
    if not is_known[codes].all():
        step = int(is_known[codes].argmin())
        wanted = f"one of {listed(levels)}" if levels else "a number"
        raise InputError(
            f"covariate {column.name!r}, {data.place_of(step)}: {seen[codes[step]]!r} is not "
            f"{wanted}"
        )
    rows[-1] = np.nan
    return rows[codes]
