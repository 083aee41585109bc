"""Which tables a run has, and their columns."""

from functools import cache

import yaml

from vbhmm.study.resources import PROJECT

SCHEMA_FILE = "workflow/schemas/tables.yaml"
JUDGED_TABLES = ("claims", "exceptions")  # the others are measured


@cache
def schemas() -> dict[str, dict[str, str]]:
    """The columns of each table, in order, with their types."""
    return yaml.safe_load((PROJECT / SCHEMA_FILE).read_text(encoding="utf-8"))["tables"]
