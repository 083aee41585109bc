"""scikit-learn's pipelines pass our arguments on, with and without metadata routing."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
from sklearn import clone, config_context
from sklearn.exceptions import NotFittedError, UnsetMetadataPassedError
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from vbhmm import VBHMM
from vbhmm.common.errors import InputError

X = np.random.default_rng(0).normal(4.0 * (np.arange(60) // 10 % 2))[:, None]
SCALED, LENGTHS = StandardScaler().fit_transform(X), [15, 25, 20]
ROWS = [list("aaabbb"), list("ababab"), list("bbbaaa"), list("bababa")]
routing = config_context(enable_metadata_routing=True)


@pytest.fixture(scope="module")
def direct():
    return VBHMM(2).fit(SCALED, LENGTHS)


@pytest.mark.parametrize("y", [None, np.arange(60) % 2])
def test_a_pipeline_passes_the_lengths_of_a_step(direct, y):
    pipeline = make_pipeline(StandardScaler(), VBHMM(2)).fit(X, y, vbhmm__lengths=LENGTHS)
    assert pipeline[-1].free_energy_ == direct.free_energy_
    assert pipeline.score(X, y) == direct.score(SCALED) != direct.score(SCALED, LENGTHS)


def test_an_update_takes_targets_and_lengths():
    one, other = (VBHMM(1).fit("ab") for _ in range(2))
    one.partial_fit(list("aab"), None, lengths=[1, 2])
    assert one.free_energy_ == other.partial_fit(list("aab"), [1, 2]).free_energy_


@routing
def test_routing_passes_the_lengths_unasked(direct):
    pipeline = make_pipeline(StandardScaler(), VBHMM(2)).fit(X, lengths=LENGTHS)
    assert pipeline[-1].free_energy_ == direct.free_energy_
    assert pipeline.score(X) == direct.score(SCALED)
    assert pipeline.score(X, lengths=LENGTHS) == direct.score(SCALED, LENGTHS)
    with pytest.raises(UnsetMetadataPassedError):
        pipeline.score(X, sample_weight=np.ones(60))


@routing
def test_groups_are_the_splitters_unless_they_are_asked_for():
    groups, folds = list("pqpq"), GroupKFold(2)
    routed = cross_val_score(VBHMM(1), ROWS, cv=folds, params={"groups": groups})
    assert list(routed) == list(cross_val_score(VBHMM(1), ROWS, cv=folds.split(ROWS, None, groups)))
    asking = clone(VBHMM(2).set_fit_request(groups="arm").set_score_request(groups=True))
    assert make_pipeline(FunctionTransformer(), asking).fit(ROWS, arm=groups)[-1].groups_ == (
        "p",
        "q",
    )
    with pytest.raises(InputError, match="no argument 'colour'"):
        asking.set_partial_fit_request(colour=True)


def test_an_unfitted_model_raises_scikit_learns_error_also_from_a_worker():
    with pytest.raises(NotFittedError, match="call fit first") as caught:
        VBHMM().decode("ab")
    sent = pickle.loads(pickle.dumps(caught.value))
    assert isinstance(sent, NotFittedError) and sent.args == caught.value.args


def test_the_error_does_not_import_scikit_learn():
    code = "import sys, vbhmm; assert not hasattr(vbhmm.VBHMM(), 'hmm_'); print(*sys.modules)"
    assert "sklearn" not in subprocess.check_output([sys.executable, "-c", code], text=True).split()
