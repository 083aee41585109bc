"""By how much the intervals of a posterior must be widened; `linear_response.py` has the method."""

import numpy as np

from vbhmm.data.columns import UNKNOWN
from vbhmm.data.sequences import Sequences
from vbhmm.emissions.family import SYMBOLS
from vbhmm.posterior.linear_response import OtherData, Tick, by_response
from vbhmm.posterior.parameters import Inflation, Parameters

MAX_PARAMETERS = 3000  # each costs a pass over the data, and the matrices 72 MB each
MOST_SAVED = 1200  # for a correction that nobody asked for; a search makes a few thousand passes


class Correction:
    """It is worked out on first use, as that takes a pass over the data for each parameter.

    The data are let go afterwards. They are never stored with it, not even in a pickle.
    """

    def __init__(
        self,
        parameters: Parameters,
        training: Sequences | None = None,
        inflation: Inflation | None = None,
    ) -> None:
        self._parameters, self._training, self._inflation = parameters, training, inflation

    @property
    def inflation(self) -> Inflation | None:
        """If it has been worked out."""
        return self._inflation

    @property
    def is_available(self) -> bool:
        return self._inflation is not None or self._training is not None

    def compute(self, most: int = MAX_PARAMETERS, tick: Tick = lambda *_: None) -> Inflation | None:
        """It raises `TooLarge` beyond `most` parameters."""
        if self._training is not None:
            self._inflation = _inflation(self._parameters, self._training, most, tick)
            self._training = None
        return self._inflation

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_training": None}


def _inflation(parameters: Parameters, data: Sequences, most: int, tick: Tick) -> Inflation:
    is_large = np.count_nonzero(parameters.posterior.flat()) > MOST_SAVED
    if is_large and _hides_nothing(parameters, data):
        found = parameters.no_inflation()
    else:
        try:
            strict = parameters.without_exceptions()
            found = by_response(strict.objective(data), strict, most, tick)
        except OtherData:  # the F̄ of a structure counts the exceptions, which a tiny prior shows
            found = by_response(parameters.objective(data), parameters, most, tick)
    if SYMBOLS not in parameters.tuned:
        return found
    # A prior that the data chose is no further evidence, so it counts as one observation at most.
    return found._replace(
        emission=[
            by * np.maximum(own.posterior / (own.statistics + 1), 1.0) if own.family.symbols else by
            for by, own in zip(found.emission, parameters.components, strict=True)
        ]
    )


def _hides_nothing(parameters: Parameters, data: Sequences) -> bool:
    """Then VB's posterior is the exact one."""
    matches = np.bincount(parameters.known_as[parameters.dynamics.state_of])
    is_known = len(matches) == 1 or (data.known is not None and UNKNOWN not in data.known)
    return bool(is_known and matches.max() == 1 and not parameters.structure.held)
