"""The cases cover all that can be combined, and the rest is refused."""

from itertools import combinations

import numpy as np
import pytest
from coherence import members, reference
from coherence.design import (
    CASES,
    EMISSIONS,
    EVERYTHING,
    FEATURES,
    LAYERS,
    SEVERAL,
    is_allowed,
    traits,
)
from coherence.trial import Trial
from numpy.testing import assert_allclose

from vbhmm import VBHMM
from vbhmm.common.errors import InputError
from vbhmm.dynamics.form import STRUCTURES
from vbhmm.emissions.family import FAMILIES


def test_every_registered_kind_and_family_is_a_member():
    with members.registered():
        assert set(STRUCTURES) == set(members.KINDS)
    assert set(FAMILIES) == set(members.FAMILIES)


def test_every_allowed_pair_occurs_even_without_the_case_of_everything():
    found = {pair for case in CASES for pair in combinations(sorted(traits(case)), 2)}
    assert {x for x in combinations(sorted(FEATURES), 2) if is_allowed(*x)} <= found
    assert all(is_allowed(*pair) for pair in found)
    assert set(FEATURES) - traits(EVERYTHING) == {"symbols", *members.KINDS} - {"settling"}


def test_every_kind_occurs_with_every_set_of_layers_and_every_family_alone():
    chains = {case & {*members.KINDS, *LAYERS} for case in CASES}
    assert len(chains) == len(members.KINDS) * 2 ** len(LAYERS)
    alone = [case for case in CASES if SEVERAL not in traits(case)]
    assert set(EMISSIONS) <= set().union(*alone)


def test_the_recursion_for_long_sequences_agrees_with_the_list_of_paths(monkeypatch):
    trial = Trial(EVERYTHING - {"left-to-right"})
    paths = trial.truth.paths(trial.batches[0])
    listed = paths.log_total(), paths.best(), paths.state_probabilities()
    monkeypatch.setattr(reference, "LONGEST_LISTED", 0)
    found = paths.log_total(), paths.best(), paths.state_probabilities()
    for both in zip(found, listed, strict=True):
        assert_allclose(*both, atol=1e-9)


def _fit(case, **changed):
    trial = Trial(frozenset(case))
    data, keywords = trial.given(trial.batches)
    with members.registered():
        VBHMM(**trial.arguments | changed).fit(data, **keywords)


@pytest.mark.parametrize("emission", [each for each in EMISSIONS if each != "gaussian"])
def test_lags_without_a_gaussian_channel_are_refused(emission):
    with pytest.raises(InputError, match="lags need a channel of the kind 'gaussian'"):
        _fit({"plain", emission, "lags"})


@pytest.mark.parametrize("kind", members.KINDS)
@pytest.mark.parametrize(
    ("features", "changed", "message"),
    [
        ({"transition covariates"}, {"transition_prior": 0.05}, "transition_prior below 0.1"),
        ({"left-to-right"}, {"fixed": {"start": [0.5, 0.5, 0]}}, "fixed start .* forbidden"),
        (
            {"left-to-right", "clusters"},
            {"fixed": {"transition": [None, [0.1, None, None], None]}},
            "fixed transition .* forbidden",
        ),
        ({"left-to-right"}, {"transition_prior": 1 - np.eye(3)}, "forbids every entry in row 2"),
        ({"clusters"}, {"transition_prior": np.ones((6, 6))}, r"shape \(3, 3\)"),
        ({"clusters"}, {"fixed": {"start": np.full(6, 1 / 6)}}, r"shape \(3,\)"),
        ({"clusters", "fixed start"}, {"n_states": None}, "need n_states"),
        ({"clusters", "known states"}, {"n_states": 2}, "known states need a model of 3"),
        (set(), {"emission_prior": np.ones((3, 2))}, "with channels, emission_prior"),
        (set(), {"structure": ["plain", "settling"]}, "both kinds of chain"),
    ],
)
def test_arguments_that_contradict_each_other_are_refused(kind, features, changed, message):
    with pytest.raises(InputError, match=message):
        _fit({kind, "poisson", *features}, **changed)
