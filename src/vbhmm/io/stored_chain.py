"""The parts of a model file that hold its chain: each parameter is a table under its name."""

from typing import Any

import numpy as np

from vbhmm.common import checks
from vbhmm.common.arrays import Floats
from vbhmm.common.errors import InputError
from vbhmm.common.labels import as_json_or_text, from_json
from vbhmm.data.design import Design
from vbhmm.dynamics.base import Dynamics
from vbhmm.dynamics.entries import SHARE, START, TRANSITION, ByName
from vbhmm.dynamics.form import Form, rows_of
from vbhmm.dynamics.groups import differing_rows
from vbhmm.dynamics.logits import Logits
from vbhmm.emissions.fixed import Fixed, by_cluster
from vbhmm.inference.layout import Counts
from vbhmm.optimize.priors import chain_prior
from vbhmm.posterior.parameters import Parameters
from vbhmm.structures.structure import Asked, Structure

Document = dict[str, Any]  # as JSON has it
_SHARES = "shares"


def listed(tables: ByName) -> Document:
    return {_SHARES if name == SHARE else name: each.tolist() for name, each in tables.items()}


def by_parameter(stored: Document) -> Document:
    return {SHARE if name == _SHARES else name: each for name, each in stored.items()}


def _tables(parameters: Parameters, groups: int | slice) -> ByName:
    rows, counts = rows_of(parameters.dynamics, parameters.chain)
    return rows.entries.as_tables(rows.posterior(counts)[groups], rows.n_states)


def further_tables(parameters: Parameters) -> ByName:
    """Return the posterior of all groups together, for a richer kind and for rates."""
    plain = (SHARE, START) if parameters.form.timing else (SHARE, START, TRANSITION)
    return {name: each for name, each in _tables(parameters, -1).items() if name not in plain}


def division(parameters: Parameters, by_clusters: dict[int, float]) -> Document | None:
    groups, dynamics = parameters.form.groups, parameters.dynamics
    if not groups and list(by_clusters) == [1]:
        return None
    return {
        "sizes": dynamics.sizes,
        "groups": list(map(as_json_or_text, groups)),
        **listed({SHARE: np.ones((max(1, len(groups)), 1))} | _tables(parameters, slice(-1))),
        "differing": differing_rows(dynamics),
        "free_energy_by_clusters": by_clusters,
        "numbers_on": parameters.numbers_on,
    }


def logits(parameters: Parameters) -> Document | None:
    if not isinstance(chain := parameters.dynamics, Logits):
        return None
    prior = chain.logit_prior
    later = listed({"means": prior.means, "precision": prior.precision}) if chain.is_later else None
    tables = chain.split(parameters.chain)[1]
    return chain.design.describe() | {"tables": tables.tolist(), "prior": later}


def sizes(stored: Document | None, n_states: int) -> tuple[int, ...]:
    given = stored["sizes"] if stored else [n_states]
    if sum(found := tuple(checks.whole_number("a cluster's size", k) for k in given)) != n_states:
        raise InputError("the clusters and groups do not match the states")
    return found


def read(
    document: Document, priors: list[Counts], fixed: Fixed | None, structure: Structure
) -> tuple[Form, Dynamics, Floats]:
    """Build the chain of clusters with these priors, and return its posterior too."""
    divided, stored = document["division"], document["logits"]
    kind = Asked.of(document["params"]["structure"]).chain
    groups = from_json(divided["groups"]) if divided else ()
    form = Form(
        kind,
        groups,
        stored and Design.from_description(stored),
        structure.durations,
        structure.timing,
    )
    pooled = form.pooled(
        list(map(chain_prior, priors, by_cluster(fixed, [len(each.start) for each in priors])))
    )
    differing = (
        {(str(name), int(index)) for name, index in divided["differing"]} if divided else set()
    )
    if not differing <= set(pooled.row_names):
        raise InputError("a row that differs is not one of the model's")
    dynamics = form.dynamics(pooled, np.array([row in differing for row in pooled.row_names]))
    rows, counts = rows_of(dynamics, np.empty(dynamics.size))
    given = by_parameter(divided or {name: [each] for name, each in document["posterior"].items()})
    tables = rows.entries.as_tables(np.ones(rows.of_group.shape), rows.n_states)
    for name, is_allowed in tables.items():
        tables[name] = checks.non_negative_array(name, given[name])
        if not np.array_equal(tables[name] > 0, is_allowed):
            raise InputError(f"the posterior of {name} does not match the states and their prior")
    counts[rows.of_group] = rows.entries.from_tables(tables) - rows.entries.prior
    if not isinstance(dynamics, Logits):
        return form, dynamics, counts
    if later := stored["prior"]:
        like = dynamics.logit_prior
        means, precision = (
            _like(later[key], getattr(like, key).shape) for key in ("means", "precision")
        )
        np.linalg.cholesky(precision)  # or it is none
        dynamics = dynamics.under(means, precision)
    return form, dynamics, np.append(counts, _like(stored["tables"], dynamics.shape))


def _like(values: object, shape: tuple[int, ...]) -> Floats:
    if (array := checks.real_array("logits", values)).shape != shape or not np.isfinite(
        array
    ).all():
        raise InputError("the logits do not match the states and the covariates")
    return array
