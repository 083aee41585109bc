"""Which tables a run has, and their columns."""

from functools import cache
from typing import Any

import yaml

from vbhmm.study.resources import PROJECT

SCHEMA_FILE = "workflow/schemas/tables.yaml"
JUDGED_TABLES = ("claims", "exceptions")  # the others are measured
# A run of a version that lacked these sections of the config has no such files.
_OF_SECTION = {
    "ensemble_fits": "ensembles",
    "ensemble_slopes": "ensembles",
    "long_fits": "long_sequence",
    "channel_fits": "channel_experiments",
}


@cache
def schemas() -> dict[str, dict[str, str]]:
    """The columns of each table, in order, with their types."""
    return yaml.safe_load((PROJECT / SCHEMA_FILE).read_text(encoding="utf-8"))["tables"]


def tables_of(settings: dict[str, Any]) -> list[str]:
    """The tables that a run with these settings wrote."""
    return [name for name in schemas() if name not in _OF_SECTION or _OF_SECTION[name] in settings]
