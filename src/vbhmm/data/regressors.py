"""The emission covariates; and the earlier values on which Gaussian channels may depend too."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from vbhmm.common import checks
from vbhmm.common.arrays import Flags, Floats
from vbhmm.common.errors import InputError
from vbhmm.data import coding
from vbhmm.data.coded import OF_EMISSIONS, step_positions
from vbhmm.data.columns import GAUSSIAN
from vbhmm.data.sequences import Sequences


class Regressors(NamedTuple):
    channels: tuple[str, ...] = ()  # the Gaussian ones, if they depend on anything
    lags: int = 0
    covariates: coding.Coding = ()
    codes: tuple[tuple[str, float], ...] = ()  # a channel, and a value that is no lag for others

    @classmethod
    def for_data(cls, data: Sequences, lags: int) -> "Regressors":
        covariates = coding.coding_of(data.emission_covariates)
        if not lags and not covariates:
            return cls()
        channels = tuple(name for name, kind in data.channels.items() if kind == GAUSSIAN)
        if lags and not channels:
            raise InputError(
                f"lags need a channel of the kind {GAUSSIAN!r}, and these data have none"
            )
        if lags >= data.lengths.max():
            raise InputError(f"no sequence has more steps than the {lags:,} lags")
        found = cls(channels, lags, covariates)
        coding.check_size(len(found.labels), data, "the lags and covariates", 32)
        return found

    @classmethod
    def from_description(cls, stored: Mapping[str, Any]) -> "Regressors":
        covariates = coding.from_described(stored["covariates"])
        lags = checks.whole_number("lags", stored["lags"], 0)
        codes = tuple((name, float(value)) for name, value in stored.get("codes", ()))
        return cls(tuple(stored["channels"]), lags, covariates, codes)

    def describe(self) -> dict[str, object]:
        return self._asdict() | {"covariates": coding.described(self.covariates)}

    @property
    def labels(self) -> list[str]:
        """Each input has one, for tables."""
        owners = [f" of {name}" * (len(self.channels) > 1) for name in self.channels]
        found = [f"lag {back + 1}{owner}" for back in range(self.lags) for owner in owners]
        return found + [f"effect of {label}" for _, label in coding.inputs_of(self.covariates)]

    def columns_of(self, inputs: Iterable[Sequence[object]]) -> list[int]:
        """Find some of the inputs, each of which begins with its label."""
        labels = self.labels
        return [labels.index(str(each[0])) for each in inputs]

    @property
    def n_earlier(self) -> int:
        """The first so many inputs are earlier values."""
        return self.lags * len(self.channels)

    def values(self, data: Sequences) -> Floats:
        """Return those of the `channels`, as (steps, channels)."""
        columns = {each.name: each.values for each in data.columns}
        return np.column_stack([columns[name] for name in self.channels])

    def has_code(self, values: Floats) -> Flags:
        """Return whether each row of these (..., channels) has one of the `codes`."""
        found = np.zeros(values.shape[:-1], dtype=bool)
        for name, code in self.codes:
            found |= values[..., self.channels.index(name)] == code
        return found

    def inputs(self, data: Sequences, before: Floats | None = None) -> Floats:
        """Return (steps, inputs), with NaN for what is not known.

        A single sequence may follow the values `before` it, as (lags, channels).
        """
        if not self.channels:
            return np.empty((data.n_steps, 0))
        values, backs = self.values(data), range(1, self.lags + 1)
        position = step_positions(data.lengths)[:, None]
        earlier = (np.where(position >= n, np.roll(values, n, axis=0), np.nan) for n in backs)
        if before is not None:
            earlier = (np.vstack([before, values])[self.lags - n : -n] for n in backs)
        # A run of codes stays known, so that its state can last.
        is_real = ~self.has_code(values)
        earlier = (np.where((self.has_code(x) & is_real)[:, None], np.nan, x) for x in earlier)
        is_seen = np.any(~np.isnan(values), axis=1)
        return np.column_stack([*earlier, self.of_covariates(data, is_seen)])

    def of_covariates(self, data: Sequences, is_needed: Flags | bool = True) -> Floats:
        """Return their part of the inputs. A step at which they are needed may have no gap."""
        return coding.input_values(self.covariates, data, OF_EMISSIONS, is_needed)

    def attached(self, data: Sequences, before: Floats | None = None) -> Sequences:
        """Return the data with these `inputs`, in place of any that they have."""
        if not self.channels:
            return data if data.inputs is None else data.replace(inputs=None)
        inputs = self.inputs(data, before)
        is_same = data.inputs is not None and np.array_equal(inputs, data.inputs, equal_nan=True)
        return data if is_same else data.replace(inputs=inputs)
