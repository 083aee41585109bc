"""The design matrix of the start and the transitions: an intercept, and standardised covariates."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from vbhmm.common import checks
from vbhmm.common.arrays import Floats, Ints
from vbhmm.common.errors import InputError
from vbhmm.common.numbering import numbered
from vbhmm.data import coding
from vbhmm.data.coded import OF_TRANSITIONS
from vbhmm.data.sequences import Sequences

_OUTER_SHARE = 0.01  # of the steps lie beyond each end of an input's usual range


class DistinctRows(NamedTuple):
    """The distinct rows of a design matrix. Each has a table of probabilities."""

    rows: Floats  # (tables, 1 + inputs)
    table_of: Ints  # for each step


class Design(NamedTuple):
    covariates: coding.Coding
    centres: Floats  # of each input: its mean over the steps of the fit
    scales: Floats  # its standard deviation, or 1 for the mark of a level
    ranges: Floats  # (2, inputs): where it usually lies

    @classmethod
    def for_data(cls, data: Sequences) -> "Design":
        covariates = coding.coding_of(data.transition_covariates)
        inputs = coding.inputs_of(covariates)
        coding.check_size(len(inputs), data, "the transition covariates", 48)
        values = coding.input_values(covariates, data, OF_TRANSITIONS, is_seen := ~data.is_blank)
        weights = data.step_counts * is_seen
        values, weights = values[weights > 0], weights[weights > 0]
        varying = {name for (name, _), x in zip(inputs, values.T, strict=True) if np.ptp(x)}
        if constant := [name for name, _ in covariates if name not in varying]:
            raise InputError(
                f"covariate {constant[0]!r} has the same value at every step, so its effect "
                "cannot be learned; leave it out"
            )
        centres = np.average(values, axis=0, weights=weights)
        units = np.where((spans := np.ptp(values, axis=0)) > 0, spans, 1.0)  # against underflow
        variances = np.average(((values - centres) / units) ** 2, axis=0, weights=weights)
        deviations = units * np.sqrt(variances)
        scales = np.where([bool(dict(covariates)[name]) for name, _ in inputs], 1.0, deviations)
        ranges = np.quantile(values, [_OUTER_SHARE, 1 - _OUTER_SHARE], axis=0)
        ranges = np.where(np.ptp(ranges, axis=0) > 0, ranges, [values.min(0), values.max(0)])
        return cls(covariates, centres, scales, ranges)

    @classmethod
    def from_description(cls, stored: Mapping[str, Any]) -> "Design":
        covariates = coding.from_described(stored["covariates"])
        centres, scales, ranges = (checks.real_array(n, stored[n]) for n in cls._fields[1:])
        size = len(coding.inputs_of(covariates))
        fits = (centres.shape, scales.shape, ranges.shape) == ((size,), (size,), (2, size))
        if not (fits and np.isfinite([centres, scales, *ranges]).all() and (scales > 0).all()):
            raise InputError("the scales of the transition covariates are not valid")
        return cls(covariates, centres, scales, ranges)

    def describe(self) -> dict[str, object]:
        arrays = {name: getattr(self, name).tolist() for name in self._fields[1:]}
        return {"covariates": coding.described(self.covariates), **arrays}

    @property
    def width(self) -> int:
        return 1 + len(self.centres)

    def rows(self, inputs: Floats) -> Floats:
        """Return the rows for (·, inputs) in the data's units. A NaN lies at its input's mean."""
        standard = np.nan_to_num((inputs - self.centres) / self.scales)
        return np.column_stack([np.ones(len(inputs)), standard])

    def inputs(self, data: Sequences, is_needed: bool | None = None) -> Floats:
        """By default, a covariate may have a gap only at a step at which nothing is observed."""
        where = ~data.is_blank if is_needed is None else is_needed
        return coding.input_values(self.covariates, data, OF_TRANSITIONS, where)

    def distinct_rows(self, data: Sequences, is_needed: bool | None = None) -> DistinctRows:
        rows = self.rows(_filled(self.inputs(data, is_needed), data))
        table_of, firsts = numbered(list(rows.T[1:]), np.zeros(len(rows), bool))
        return DistinctRows(rows[firsts], table_of.astype(np.intp))

    def about_zero(self) -> Floats:
        """Return the matrix that shifts an intercept from the inputs' means to their zeros."""
        change = np.eye(self.width)
        change[0, 1:] = -self.centres / self.scales
        return change


def _filled(inputs: Floats, data: Sequences) -> Floats:
    """A gap takes the last value of its sequence. Before the first value, it takes that."""
    if not (is_gap := np.isnan(inputs)).any():
        return inputs
    steps, firsts = np.arange(len(inputs))[:, None], np.repeat(data.offsets, data.lengths)[:, None]
    before = np.maximum.accumulate(np.where(is_gap, -1, steps))
    after = np.minimum.accumulate(np.where(is_gap, len(inputs), steps)[::-1])[::-1]
    later = np.where(after < firsts + np.repeat(data.lengths, data.lengths)[:, None], after, steps)
    return np.take_along_axis(inputs, np.where(before >= firsts, before, later), axis=0)
