"""Which forms of covariance among the Gaussian channels a fit has to try."""

from collections.abc import Mapping

from vbhmm.common.errors import InputError
from vbhmm.common.labels import listed
from vbhmm.data.columns import GAUSSIAN
from vbhmm.emissions.emissions import DIAGONAL, FULL, LOW_RANK, TIED
from vbhmm.emissions.linear_gaussian import MOST_IN_A_TABLE
from vbhmm.optimize.priors import AUTO
from vbhmm.posterior.settings import Settings
from vbhmm.search.limits import MAX_CORRELATED

COVARIANCES = AUTO, FULL, LOW_RANK, DIAGONAL, TIED
_FEWEST_FOR_FACTORS = 10  # channels; with fewer, a full covariance costs little more


def checked_covariance(value: object) -> str:
    if not isinstance(value, str) or value.strip().lower() not in COVARIANCES:
        raise InputError(f"covariance must be one of {listed(COVARIANCES)}, not {value!r}")
    return value.strip().lower()


def forms_to_try(settings: Settings, channels: dict[str, str], of_init: str | None) -> list[str]:
    """Under "auto", given priors, fixed emissions or an earlier model leave no choice."""
    names = [name for name, kind in channels.items() if kind == GAUSSIAN]
    asked = checked_covariance(settings.covariance)
    if asked == TIED and not names:
        raise InputError(f"covariance={TIED!r} needs a Gaussian channel, and these data have none")
    forms = _forms(settings, names, of_init) if asked == AUTO else [asked]
    if forms != [DIAGONAL] and len(names) > MAX_CORRELATED:
        raise InputError(
            f"up to {MAX_CORRELATED} Gaussian channels can be correlated, not {len(names):,}; keep "
            f"fewer, or pass covariance={DIAGONAL!r} if they are independent within a state"
        )
    return forms if len(names) > 1 or forms == [TIED] else [DIAGONAL]


def _forms(settings: Settings, names: list[str], of_init: str | None) -> list[str]:
    given = settings.channel_priors
    if of_init == TIED:
        return [TIED]
    if isinstance(given, Mapping) and not given.keys().isdisjoint(names):
        return [DIAGONAL]
    held = settings.fixed.get("emission") if isinstance(settings.fixed, Mapping) else None
    if isinstance(held, Mapping) and not held.keys().isdisjoint([*names, ", ".join(names)]):
        return [FULL if ", ".join(names) in held else DIAGONAL]
    if of_init:
        return [of_init]
    if len(names) > MOST_IN_A_TABLE:  # the first is the quickest, and may rule the others out
        return [LOW_RANK, FULL, DIAGONAL]
    return [FULL, DIAGONAL] + [LOW_RANK] * (len(names) >= _FEWEST_FOR_FACTORS)
