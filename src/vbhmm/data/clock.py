"""The time of each step as a number, for effects that follow the calendar or the position."""

from typing import NamedTuple

import numpy as np

from vbhmm.common.arrays import Floats
from vbhmm.common.errors import InputError, warn
from vbhmm.data.coded import step_positions
from vbhmm.data.sequences import Sequences
from vbhmm.data.timeline import of_steps, times_ahead

POSITIONS, NUMBERS, DATES = "positions", "numbers", "dates"
CALENDAR = {"a day": 86400.0, "a week": 604800.0, "a year": 31556952.0}  # in seconds
_KINDS = {"i": POSITIONS, "f": NUMBERS, "m": DATES}


def with_instants(data: Sequences) -> Sequences:
    """Return the data with their `instants`, which any part of them then keeps."""
    if data.instants is not None:
        return data
    if (times := of_steps(data)) is None:
        return data.replace(instants=step_positions(data.lengths).astype(np.int64))
    # People keep to the clock on the wall, through any change to summer time.
    instants = times.instants if times.local is None else times.local[times.codes]
    return data.replace(instants=_plain(instants))


def _plain(instants: np.ndarray) -> np.ndarray:
    """Turn dates into the time since 1970, and any other times into floats."""
    if instants.dtype.kind == "M":
        instants = instants - np.datetime64(0, "s")
    return instants if instants.dtype.kind == "m" else instants.astype(float)


def _as_floats(instants: np.ndarray) -> Floats:
    return instants / np.timedelta64(1, "s") if instants.dtype.kind == "m" else instants * 1.0


class Clock(NamedTuple):
    """It counts usual steps from the first time of a fit's data."""

    kind: str = POSITIONS
    origin: float = 0.0
    unit: float = 1.0  # the length of a usual step; seconds for dates
    span: float = 0.0  # its reading at the last time of those data

    @classmethod
    def for_data(cls, data: Sequences) -> "Clock":
        instants = with_instants(data).instants
        assert instants is not None
        values = _as_floats(instants)
        steps = np.diff(values)[step_positions(data.lengths)[1:] > 0]
        unit = 1.0
        if len(steps := steps[steps > 0]):  # months differ a little, and weekends much
            usual = np.quantile(steps, 0.5, method="lower")
            unit = float(steps[np.abs(steps / usual - 1) < 0.15].mean())
        return cls(_KINDS[instants.dtype.kind], float(values.min()), unit, np.ptp(values) / unit)

    def readings(self, data: Sequences) -> Floats:
        """Return one for each step."""
        instants = with_instants(data).instants
        assert instants is not None
        if _KINDS[instants.dtype.kind] == self.kind:
            return (_as_floats(instants) - self.origin) / self.unit
        if self.kind != POSITIONS and not data.is_blank.all():
            warn(
                f"the model's trend or cycle follows its {self.kind}, and these data have none; "
                "so each sequence is taken to begin where the data of the fit began"
            )
        return step_positions(data.lengths).astype(float)

    def going_on(self, before: np.ndarray | None, instants: np.ndarray) -> np.ndarray:
        """Return those of a sequence's next piece. If it has no times, it follows at once."""
        counted, is_timed = np.arange(len(instants)), self.kind != POSITIONS
        is_timed &= _KINDS[instants.dtype.kind] == self.kind
        if before is None:
            return instants if is_timed else counted
        if _KINDS[before.dtype.kind] == POSITIONS:
            if is_timed:
                raise InputError(f"these steps have {self.kind}, and those before them had none")
            return before[-1] + 1 + counted
        step = np.timedelta64(round(self.unit * 1e6), "us") if self.kind == DATES else self.unit
        return instants if is_timed else before[-1] + step * (1 + counted)

    def ahead(self, data: Sequences, horizon: int) -> Floats:
        """Return those of the steps that follow each sequence, end to end."""
        coming = times_ahead(data, horizon) if self.kind == DATES else None
        if coming is not None and coming.dtype.kind == "M":  # it skips what the data skip
            return (
                _as_floats(_plain(coming.tz_localize(None).to_numpy())) - self.origin
            ) / self.unit
        last = self.readings(data)[data.lengths.cumsum() - 1]
        return (last[:, None] + 1 + np.arange(horizon)).ravel()

    @property
    def calendar(self) -> dict[str, float]:
        """The periods of the calendar, in steps."""
        return {name: each / self.unit for name, each in CALENDAR.items() if self.kind == DATES}
