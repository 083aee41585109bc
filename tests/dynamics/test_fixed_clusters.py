"""Clusters that each keep fixed values of their own, from an earlier model."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import betaln

from vbhmm import VBHMM, load, plots
from vbhmm.common.errors import InputError

SLOW, QUICK, FLAT = list("aaaabbbb"), list("cdcdcdcd"), list("eeeeeeee")


@pytest.mark.filterwarnings("ignore:the free energy is lowest at the bound")
@pytest.mark.parametrize("other", [QUICK, FLAT], ids=["equal sizes", "unequal sizes"])
def test_with_all_else_fixed_the_free_energy_is_the_evidence_of_the_shares(other, tmp_path):
    earlier = VBHMM(n_clusters=2, max_states=2, effort=0).fit([SLOW] * 30 + [other] * 20)
    assert np.bincount(earlier.cluster_of_state_).tolist() == [2, 2 if other is QUICK else 1]
    hmm, data = earlier.hmm_, [SLOW] * 5 + [other] * 15
    fixed = {"start": hmm.start, "transition": hmm.transition, "emission": hmm.emission}
    model = VBHMM(fixed=fixed).fit(data, init=earlier)
    assert_allclose(model.cluster_table(), [[6 / 22, 16 / 22]], atol=1e-6)
    within = earlier.score(data) - np.log(earlier.cluster_table().to_numpy()[0]) @ [5, 15]
    assert_allclose(model.free_energy_, -within - betaln(6, 16), atol=1e-3)
    model.partial_fit(data).save(tmp_path / "model.json")
    for each in (model, load(tmp_path / "model.json")):
        assert_allclose(each.hmm_.emission, hmm.emission)
        assert_allclose(each.hmm_.transition, hmm.transition)
        assert each.credible_intervals().parameter.tolist() == ["share"] * 2
    assert plots.transition_graph(model).axes


@pytest.mark.parametrize(
    ("fixed", "cause"),
    [
        ({"transition": np.full((4, 4), 0.25)}, "from one cluster to another"),
        ({"transition": [[0.5, 0.3, None, None], None, None, None]}, "cluster 0 sums to 0.8"),
        ({"start": [0.5, None, None, None]}, "can have no None"),
        ({"start": [0.5, 0.5, 0, 0]}, "no first state to cluster 1"),
        ({"start": [0.2, 0.3, 0.5]}, r"must have shape \(2,\)"),
    ],
)
def test_values_that_suit_no_clusters_are_refused_by_name(fixed, cause):
    earlier = VBHMM(2, n_clusters=2, effort=0).fit(data := [SLOW] * 6 + [QUICK] * 4)
    with pytest.raises(InputError, match=cause):
        VBHMM(fixed=fixed).fit(data, init=earlier)
