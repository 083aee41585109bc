"""Which structures a model holds, and which ones the argument `structure` asks for."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import compress
from math import ceil, floor
from typing import Any, NamedTuple

from vbhmm.common import checks
from vbhmm.common.errors import InputError
from vbhmm.common.labels import listed
from vbhmm.data.clock import Clock
from vbhmm.dynamics.durations import MOST_STAGES
from vbhmm.dynamics.form import PLAIN, STRUCTURES
from vbhmm.dynamics.rates import Timing
from vbhmm.emissions.mixed import MOST_PARTS
from vbhmm.structures.covariates import MODES, OWN, SHARED, Inputs, Modes

AUTO = "auto"
NAMES = (
    *("continuous-time", "covariates", "subjects", "trend", "cycle"),
    *("autocorrelation", "durations", "shapes"),
)
CONTINUOUS_TIME, COVARIATES, SUBJECTS, TREND, CYCLE, AUTOCORRELATION, DURATIONS, SHAPES = NAMES
OF_MORE_DATA = frozenset({CONTINUOUS_TIME, COVARIATES})  # they take the times or covariates in
OF_TIME = VISITS, EXACT_ENDINGS = "visits", "exact-endings"
OF_SUBJECTS = LEVELS, PACE, BOTH = "levels", "pace", "both"
HIGHEST_DEGREE, HIGHEST_ORDER, MOST_HARMONICS, MOST_HARMONICS_OF_MOVES = 8, 6, 4, 2
_SLIP = 1 / 16  # of a turn over all the data, between the periods that are tried
_WORDS = {CONTINUOUS_TIME: OF_TIME, COVARIATES: (OWN, SHARED), SUBJECTS: OF_SUBJECTS}
_RANGES = {
    TREND: (1, HIGHEST_DEGREE),
    AUTOCORRELATION: (1, HIGHEST_ORDER),
    DURATIONS: (2, MOST_STAGES),
    SHAPES: (2, MOST_PARTS),
}


class Structure(NamedTuple):
    """A field that has the name of a structure is empty or zero if the model lacks that one."""

    continuous_time: str = ""  # what is known of the times of the moves
    covariates: Modes = ()  # how each emission covariate acts
    subjects: str = ""  # what they differ in
    trend: int = 0  # its degree
    cycle: float = 0.0  # its period, in steps
    autocorrelation: int = 0  # its order
    durations: int = 0  # the stages of a state
    shapes: int = 0  # the parts of a state's distribution
    harmonics: tuple[int, int] = (0, 0)  # of the cycle: in the levels, and in the moves
    clock: Clock = Clock()
    inputs: Inputs = Inputs()  # of those covariates
    given_lags: bool = False  # then a value whose earlier noise is not all known is not scored

    @property
    def held(self) -> dict[str, Any]:
        """The structures that it holds, with their values as the argument takes them."""
        values = self._replace(covariates=dict(self.covariates))  # type: ignore[arg-type]
        return {name: value for name, value in zip(NAMES, values, strict=False) if value}

    @property
    def label(self) -> str:
        return " + ".join(self.held) or PLAIN

    @property
    def has_effects(self) -> bool:
        """Whether any parameter is shared by all states, so that each step weighs differently."""
        return any((self.covariates, self.subjects, self.trend, self.cycle, self.autocorrelation))

    def covariates_that_are(self, mode: str) -> list[str]:
        return [name for name, own in self.covariates if own == mode]

    def with_modes(self, modes: Mapping[str, str]) -> "Structure":
        return self._replace(covariates=tuple((dict(self.covariates) | dict(modes)).items()))

    @property
    def of_emissions(self) -> set[str]:
        """Those that act on the levels or the shapes of the states."""
        acts = self.subjects in (LEVELS, BOTH), self.trend, self.harmonics[0], self.shapes
        return set(compress((SUBJECTS, TREND, CYCLE, SHAPES, COVARIATES), (*acts, self.covariates)))

    @property
    def of_the_chain(self) -> tuple[str, int]:
        """The values of those that change the chain's own posterior."""
        return self.continuous_time, self.durations

    @property
    def timing(self) -> Timing | None:
        is_exact = self.continuous_time == EXACT_ENDINGS
        return Timing(self.clock, is_exact) if self.continuous_time else None

    def _with(self, name: str, value: Any) -> "Structure":
        return self._replace(**{_field(name): value})

    def without(self, name: str) -> "Structure":
        names = (name, "harmonics") if name == CYCLE else (_field(name),)
        return self._replace(**{each: self._field_defaults[each] for each in names})

    def neighbours(self, required: Mapping[str, object]) -> Iterator["Structure"]:
        """Yield those with one structure less, the next lower value of one, or a period nearby."""
        for name, value in self.held.items():
            if name not in required:
                yield self.without(name)
            if name == COVARIATES:
                yield from self._less_shared(required)
            elif required.get(name) is None and name == SUBJECTS:
                yield from (self._with(name, each) for each in (LEVELS, PACE) * (value == BOTH))
            elif required.get(name) is None and name in (TREND, AUTOCORRELATION, SHAPES):
                yield from (self._with(name, each) for each in range(_RANGES[name][0], value)[-1:])
        if self.cycle and required.get(CYCLE) is None:
            yield from (self._replace(cycle=each) for each in _periods_near(self.cycle, self.clock))
            for times in range(2, min(max(self.harmonics), int(self.cycle // 2)) + 1):
                harmonics = tuple(-(-each // times) for each in self.harmonics)
                yield self._replace(cycle=as_period(self.cycle / times), harmonics=harmonics)  # type: ignore[arg-type]
        levels, moves = self.harmonics
        fewer = (levels - 1, moves), (levels, moves - 1), (0, moves)
        yield from (
            self._replace(harmonics=h)
            for h in fewer
            if min(h) >= 0 < max(h) and h != self.harmonics
        )

    def _less_shared(self, required: Mapping[str, Any]) -> Iterator["Structure"]:
        """Effects of their own would leave noise and shapes nothing to act on."""
        shared, is_optional = self.covariates_that_are(SHARED), COVARIATES not in required
        if not (self.autocorrelation or self.shapes) and len(shared) > is_optional:
            given = required.get(COVARIATES) or ()
            yield from (self.with_modes({name: OWN}) for name in shared if name not in given)

    def describe(self) -> dict[str, object]:
        return dict(
            zip(NAMES, self, strict=False),
            harmonics=self.harmonics,
            clock=self.clock._asdict(),
            inputs=self.inputs._asdict(),
        )

    @classmethod
    def from_description(cls, stored: Mapping[str, Any]) -> "Structure":
        values = {
            _field(name): _checked(name, stored[name])
            for name in NAMES
            if name != COVARIATES and stored[name]
        }
        values[COVARIATES] = tuple(_checked(COVARIATES, dict(stored[COVARIATES])).items())
        levels, moves = (
            checks.whole_number("harmonics", each, 0, MOST_HARMONICS)
            for each in stored["harmonics"]
        )
        kind, *numbers = Clock(**stored["clock"])
        clock = Clock(str(kind), *map(float, numbers))
        return cls(
            **values,
            harmonics=(levels, moves),
            clock=clock,
            inputs=Inputs.from_description(stored["inputs"]),
        )


def _field(name: str) -> str:
    return name.replace("-", "_")


def _periods_near(period: float, clock: Clock) -> Iterator[float]:
    """Yield those that drift from this one by at most half a turn over the data."""
    slips = (1 / (1 / period + sign * _SLIP / clock.span) for sign in (-1, 1))
    for each in (*clock.calendar.values(), ceil(period) - 1, floor(period) + 1, *slips):
        if (
            2 <= each <= max(period, (clock.span + 1) / 2)
            and 0 < abs(1 / each - 1 / period) * clock.span <= 0.5
        ):
            yield as_period(each)


def as_period(steps: float) -> float:
    return round(steps) if abs(steps - round(steps)) < 1e-9 else float(steps)


NO_STRUCTURE = Structure()
_IN_WORDS = {
    CONTINUOUS_TIME: "continuous time",
    COVARIATES: "effects of covariates that the states share",
    SUBJECTS: "subjects that differ",
    TREND: "a trend",
    CYCLE: "a cycle",
    AUTOCORRELATION: "autocorrelated noise",
    DURATIONS: "stays that are not geometric",
    SHAPES: "states of a free shape",
}


def in_words(names: Iterable[str]) -> str:
    return " and ".join(_IN_WORDS[name] for name in names)


class Asked(NamedTuple):
    """The argument `structure`, checked."""

    required: dict[str, Any]  # by name: a value, or None if the free energy is to choose it
    is_open: bool = False  # whether it may choose further structures
    chain: str = PLAIN  # a registered kind

    @classmethod
    def of(cls, given: object) -> "Asked":
        if isinstance(given, str):
            given = [each for each in given.split(",") if each.strip()] or [given]
        if not isinstance(given, Iterable):
            raise _unknown(given)
        pairs = given.items() if isinstance(given, Mapping) else map(_name_and_value, given)
        required, is_open, kinds = {}, False, set()
        for key, value in pairs:
            name = key.strip().lower() if isinstance(key, str) else None
            if name in NAMES:
                is_chosen = value is None or value is True or str(value).strip().lower() == AUTO
                required[name] = None if is_chosen else _checked(name, value)
            elif name == AUTO:
                is_open = True
            elif name in STRUCTURES:
                kinds.add(name)
            else:
                raise _unknown(key)
        if len(chains := sorted(kinds | (required.keys() & {DURATIONS}))) > 1:
            raise InputError(f"structure: {chains[0]!r} and {chains[1]!r} are both kinds of chain")
        in_order = {name: required[name] for name in NAMES if name in required}
        return cls(in_order, is_open, min(kinds, default=PLAIN))

    def as_argument(self) -> dict[str, Any]:
        return self.required | dict.fromkeys(
            [AUTO] * self.is_open + [self.chain] * (self.chain != PLAIN)
        ) or {PLAIN: None}


def _name_and_value(given: object) -> tuple[object, object]:
    """The command line spells a value as in cycle=24."""
    if not isinstance(given, str) or "=" not in given:
        return given, None
    name, value = given.split("=", 1)
    try:
        return name, int(value) if value.strip().isdigit() else float(value)
    except ValueError:
        return name, value


def _unknown(given: object) -> InputError:
    options = ", ".join(map(repr, [AUTO, *STRUCTURES, *NAMES]))
    return InputError(
        f"structure must be one of {options}, or a list or dict of them, not {given!r}"
    )


def _checked(name: str, value: Any) -> Any:
    if name == CYCLE:
        return as_period(checks.number("the period of the cycle, in steps,", value, 2, 1e9))
    if name == COVARIATES and isinstance(value, Mapping):
        return {str(covariate): _word(covariate, each, MODES) for covariate, each in value.items()}
    if name in _RANGES:
        return checks.whole_number(f"the value of {name!r}", value, *_RANGES[name])
    return _word(name, value, _WORDS[name])


def _word(name: str, value: object, options: tuple[str, ...]) -> str:
    if not isinstance(value, str) or value.strip().lower() not in options:
        raise InputError(f"{name!r} must be one of {listed(options)}, not {value!r}")
    return value.strip().lower()
