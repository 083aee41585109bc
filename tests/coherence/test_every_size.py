"""Every kind of chain at the sizes that the cases lack, at which a row may have no entry."""

import numpy as np
import pytest
from coherence.members import KINDS, registered
from coherence.trial import Trial, saved
from plain import Plain

from vbhmm import VBHMM, load

pytestmark = pytest.mark.parametrize("kind", KINDS)


@pytest.fixture(autouse=True)
def _kinds():
    with registered():
        yield


def test_it_chooses_the_true_size(kind):
    trial = Trial(frozenset({kind, "gaussian"}))
    data, _ = trial.given(trial.batches)
    assert VBHMM(**trial.arguments | {"n_states": None}).fit(data).n_states_ == 3


def test_with_one_state_it_is_no_chain_at_all(kind):
    trial = Trial(frozenset({kind, "poisson", "groups", "transition covariates"}))
    data, keywords = trial.given(trial.batches)
    model = Plain(**trial.arguments | {"n_states": 1}).fit(data, **keywords)
    assert model.free_energy_ == pytest.approx(Plain(1).fit(data).free_energy_, abs=1e-6)


@pytest.mark.slow
def test_its_clusters_may_differ_in_size(kind, tmp_path):
    rng = np.random.default_rng(0)
    switching = 5.0 * (np.cumsum(rng.random((20, 12)) < 0.3, axis=1) % 2)
    data = rng.normal(np.vstack([switching, np.full((10, 12), 20.0)])).tolist()
    model = VBHMM(structure=kind, n_clusters=2, max_states=3, effort=0).fit(data)
    assert model.cluster_of_state_.tolist() == [0, 0, 1]
    model.save(tmp_path / "model.json")
    assert saved(load(tmp_path / "model.json")) == saved(model)


def test_its_first_state_may_never_be_left(kind):
    data, prior = [list("aaaaaa"), list("bbbaaa")] * 20, [[1, 0], [1, 1]]
    model = VBHMM(2, structure=kind, transition_prior=prior, effort=0).fit(data)
    assert model.decode(data[1:2])[0].tolist() == [1, 1, 1, 0, 0, 0]
    assert model.transition_table().loc[0].tolist() == [1, 0]
