"""Bring the document of a saved model up to the present format, one version at a time."""

from dataclasses import replace
from typing import Any

from vbhmm.common import checks
from vbhmm.dynamics.form import PLAIN
from vbhmm.emissions.emissions import Emissions
from vbhmm.emissions.endings import NO_ENDINGS
from vbhmm.emissions.fixed import parse_fixed
from vbhmm.inference.layout import joined
from vbhmm.io import stored_structure
from vbhmm.optimize.priors import PRIOR_NAMES, Priors

Document = dict[str, Any]


def migrated(document: Document) -> Document:
    for step in (_from_1, _from_2, _from_3, _from_4, _from_5)[
        int(document["format_version"]) - 1 :
    ]:
        document = document | step(document)
    return document


def _from_1(old: Document) -> Document:
    """It had no "auto", and made one search."""
    return {"priors": old["params"], "free_energy_by_search": [old["free_energy"]]}


def _from_2(old: Document) -> Document:
    return {"state_labels": [], "division": None}


def _from_3(old: Document) -> Document:
    """Its prior followed from three arguments, 1 unless given, and its sds included the blur."""
    new: Document = {"price": 0.0, "tuned": [], "runner_up": None, "inflation": None}
    new |= {
        "endings": NO_ENDINGS._asdict(),
        "params": dict.fromkeys(PRIOR_NAMES, 1.0) | old["params"],
    }
    if "channels" in old:
        if [each["kind"] for each in old["channels"]].count("gaussian") > 1:
            new["params"]["covariance"] = "diagonal"
        blurred = {"is_deblurred": False}
        new["channels"] = [c | blurred if c["kind"] == "gaussian" else c for c in old["channels"]]
    emissions, params, size = (
        Emissions.from_description(old),
        old["params"],
        len(old["posterior"]["start"]),
    )
    priors = Priors.parse(
        emissions,
        start=params.get("start", "learn"),
        topology=params.get("topology", "full"),
        **{name: old["priors"].get(name, 1.0) for name in PRIOR_NAMES},
    )
    if fixed := parse_fixed(params.get("fixed"), emissions, [size]):
        priors = replace(priors, fixed=fixed)
    sizes = old["division"]["sizes"] if old["division"] else [size]
    prior = joined(
        [priors.of_size(checks.whole_number("a cluster's size", k, 1, size)) for k in sizes]
    )
    return new | {"prior": prior._asdict()}


def _from_4(old: Document) -> Document:
    """It cut no interval into pieces. A regression's channels have no default for that."""
    if "channels" not in old:
        return {}
    return {
        "channels": [
            each | {"channels": [[*own, 1] for own in each["channels"]]}
            if each["kind"] == "linear-gaussian"
            else each
            for each in old["channels"]
        ]
    }


def _from_5(old: Document) -> Document:
    """It had no structures, nor known states within clusters, and never updated its logits."""
    return {
        "params": {"structure": PLAIN} | old["params"],
        "structure": stored_structure.NOTHING,
        "division": old["division"] and old["division"] | {"numbers_on": True},
        "logits": old.get("logits") and old["logits"] | {"prior": None},
    }
