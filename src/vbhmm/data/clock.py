"""The time of each step as a number, for effects that follow the calendar or the position."""

from typing import NamedTuple

import numpy as np

from vbhmm.common.arrays import Floats
from vbhmm.common.errors import InputError, warn
from vbhmm.data import times
from vbhmm.data.coded import step_positions
from vbhmm.data.forms import cells_of, is_sequence
from vbhmm.data.grid import regular_grid, spelled_days
from vbhmm.data.sequences import Sequences
from vbhmm.data.timeline import of_steps, times_ahead

POSITIONS, NUMBERS, DATES = "positions", "numbers", "dates"
CALENDAR = {"a day": 86400.0, "a week": 604800.0, "a year": 31556952.0}  # in seconds
_EPOCH = np.datetime64(0, "s")
_KINDS = {"i": POSITIONS, "f": NUMBERS, "m": DATES}


def with_instants(data: Sequences) -> Sequences:
    """Return the data with their `instants`, which any part of them then keeps."""
    if data.instants is not None:
        return data
    if (own := of_steps(data)) is None:
        return data.replace(instants=step_positions(data.lengths).astype(np.int64))
    return data.replace(instants=_plain(_on_the_wall(own)))


def _on_the_wall(own: times.Times) -> np.ndarray:
    """People keep to the clock on the wall, through any change to summer time."""
    return own.instants if own.local is None else own.local[own.codes]


def _plain(instants: np.ndarray) -> np.ndarray:
    """Turn dates into the time since 1970, and any other times into floats."""
    if instants.dtype.kind in "iuf" and (days := spelled_days(instants)) is not None:
        instants = days
    if instants.dtype.kind == "M":
        instants = instants - _EPOCH
    return instants if instants.dtype.kind == "m" else instants.astype(float)


def _as_floats(instants: np.ndarray) -> Floats:
    return instants / np.timedelta64(1, "s") if instants.dtype.kind == "m" else instants * 1.0


def as_times(given: object) -> np.ndarray:
    """Return the times that a user lists, as numbers or as dates."""
    import pandas

    labels = pandas.Index(given if is_sequence(given) else [given], tupleize_cols=False)
    found = times.of(cells_of(labels)) if len(labels) else None
    if found is None or not np.isfinite(found.instants).all():
        raise InputError(f"times must be numbers or dates, not {given!r}")
    return _on_the_wall(found)


def at_times(steps: Sequences, shared: np.ndarray) -> Sequences:
    """Give each of these sequences the same times."""
    return steps.replace(step_times=np.tile(shared, len(steps)))


def are_uneven(data: Sequences) -> bool:
    """Whether the steps have times, and those are not the steps of a grid."""
    instants = with_instants(data).instants
    assert instants is not None
    if _KINDS[instants.dtype.kind] == POSITIONS:
        return False
    grid = regular_grid(_EPOCH + instants if instants.dtype.kind == "m" else instants, data.lengths)
    return grid is None or grid.n_holes > 0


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
                f"the model follows the {self.kind} of its steps, and these data have none; so "
                "each sequence is taken to begin where the fit's data began, in usual steps"
            )
        return step_positions(data.lengths).astype(float)

    def elapsed(self, data: Sequences) -> Floats:
        """Return the usual steps since the step before. A first step has one."""
        if data.elapsed is not None:
            return data.elapsed
        found = np.diff(self.readings(data), prepend=0.0)
        found[data.offsets] = 1.0
        return found

    def after(self, before: Sequences, later: Sequences) -> Sequences:
        """Return the steps that follow each of some sequences, with the time that has `elapsed`.

        Steps with no times come a usual step apart.
        """
        own = with_instants(later).instants
        assert own is not None
        if _KINDS[own.dtype.kind] == POSITIONS:
            return later.replace(elapsed=np.ones(later.n_steps))
        if _KINDS[own.dtype.kind] != self.kind:
            raise InputError(f"the model's times are {self.kind}, and these are not")
        found = np.diff(readings := self.readings(later), prepend=0.0)
        lasts = self.readings(before)[before.lengths.cumsum() - 1]
        found[later.offsets] = readings[later.offsets] - lasts
        if found.min() < 0:
            name = before.name_of(int(later.offsets.searchsorted(found.argmin(), "right")) - 1)
            raise InputError(f"the new times of {name} must rise, from its last time on")
        return later.replace(instants=own, elapsed=found)

    @property
    def usual_step(self) -> float:
        """Its length in the `time_unit`."""
        return self.unit / CALENDAR["a day"] if self.kind == DATES else self.unit

    @property
    def time_unit(self) -> str:
        return {DATES: "days", NUMBERS: "units of time"}.get(self.kind, "steps")

    def as_times(self, readings: Floats) -> np.ndarray:
        """Undo `readings`."""
        found = self.origin + self.unit * readings
        return (found * 1e3).astype("datetime64[ms]") if self.kind == DATES else found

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

    def ahead(self, data: Sequences, future: Sequences) -> Floats:
        """Return those of the steps that follow each sequence, end to end."""
        horizon, last = int(future.lengths[0]), self.readings(data)[data.lengths.cumsum() - 1]
        if future.elapsed is not None:
            return (last[:, None] + future.elapsed.reshape(-1, horizon).cumsum(axis=1)).ravel()
        coming = times_ahead(data, horizon) if self.kind == DATES else None
        if coming is not None and coming.dtype.kind == "M":  # it skips what the data skip
            return (
                _as_floats(_plain(coming.tz_localize(None).to_numpy())) - self.origin
            ) / self.unit
        return (last[:, None] + 1 + np.arange(horizon)).ravel()

    @property
    def calendar(self) -> dict[str, float]:
        """The periods of the calendar, in steps."""
        return {name: each / self.unit for name, each in CALENDAR.items() if self.kind == DATES}
