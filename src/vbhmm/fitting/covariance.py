"""Which forms of covariance among the Gaussian channels a fit has to try."""

from collections.abc import Mapping

from vbhmm.common.errors import InputError
from vbhmm.data.columns import GAUSSIAN
from vbhmm.emissions.emissions import DIAGONAL, FULL, TIED
from vbhmm.optimize.priors import AUTO
from vbhmm.posterior.settings import Settings
from vbhmm.search.limits import MAX_CORRELATED

COVARIANCES = AUTO, FULL, DIAGONAL, TIED


def checked_covariance(value: object) -> str:
    if not isinstance(value, str) or value.strip().lower() not in COVARIANCES:
        raise InputError(
            f"covariance must be {AUTO!r}, {FULL!r}, {DIAGONAL!r} or {TIED!r}, not {value!r}"
        )
    return value.strip().lower()


def forms_to_try(settings: Settings, channels: dict[str, str], of_init: str | None) -> list[str]:
    """Under "auto", given priors, fixed emissions or an earlier model leave no choice."""
    names = [name for name, kind in channels.items() if kind == GAUSSIAN]
    asked = checked_covariance(settings.covariance)
    if asked in (FULL, TIED) and len(names) > MAX_CORRELATED:
        raise InputError(
            f"a {asked} covariance takes up to {MAX_CORRELATED} Gaussian channels, "
            f"not {len(names):,}"
        )
    if asked == TIED and not names:
        raise InputError(f"covariance={TIED!r} needs a Gaussian channel, and these data have none")
    if asked == TIED or (asked == AUTO and of_init == TIED):
        return [TIED]
    if not 1 < len(names) <= MAX_CORRELATED:
        return [DIAGONAL]
    if asked != AUTO:
        return [asked]
    given = settings.channel_priors
    if isinstance(given, Mapping) and not given.keys().isdisjoint(names):
        return [DIAGONAL]
    held = settings.fixed.get("emission") if isinstance(settings.fixed, Mapping) else None
    if isinstance(held, Mapping) and not held.keys().isdisjoint([*names, ", ".join(names)]):
        return [FULL if ", ".join(names) in held else DIAGONAL]
    return [of_init] if of_init else [FULL, DIAGONAL]
