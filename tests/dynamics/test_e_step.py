"""Blocks and strata give what one pass over the whole chain does."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from vbhmm import VBHMM, Sequences
from vbhmm.inference.forward_backward import by_outcome, expected_counts
from vbhmm.inference.trellis import Trellis
from vbhmm.inference.weights import Weights
from vbhmm.optimize.objective import Objective


@pytest.mark.slow
@pytest.mark.parametrize("lengths", [[6] * 60, [50] * 8, [600, 3, 3, 700]], ids=len)
@pytest.mark.parametrize("differ", [False, True])
def test_the_counts_of_clusters_in_groups_are_those_of_each_groups_whole_table(lengths, differ):
    rng = np.random.default_rng(0)
    rows, groups = [rng.integers(3, size=n).tolist() for n in lengths], np.arange(len(lengths)) % 2
    model = VBHMM(2, n_clusters=2, effort=0).fit([[0, 1, 2]] * 4, groups=[0, 1] * 2).posterior_
    fitted, data = model.parameters, Sequences(rows).replace(groups=tuple(groups.tolist()))
    pooled = fitted.dynamics.pooled
    chain = fitted.form.dynamics(pooled, pooled.differs | differ)
    objective = Objective(Trellis(data, cases=chain.cases(data)), chain, fitted.emission_prior)
    counts = rng.uniform(0, 5, (3, objective.size))
    found = objective.evaluate(counts)

    natural, free_energy = objective.conjugate.mean_natural_and_kl(counts)
    tables, _, update = chain.weights(natural[:, : chain.size], objective.trellis.cases)
    emitted = np.pad(natural[:, chain.size :].reshape(3, 4, 3), ((0, 0), (0, 0), (0, 1)))
    moves, statistics = np.zeros(tables.shape), 0.0
    for group in range(2):
        trellis, table = Trellis(Sequences(rows[group::2], alphabet=range(3))), tables[:, group]
        weights, counting = Weights(table[:, 0], table[:, 1:], emitted), objective.outcomes.counting
        total, whole = expected_counts(trellis, weights, trellis.counts, counting)
        moves[:, group], statistics = whole.chain(), statistics + whole.emission
        free_energy = free_energy - total
    assert_allclose(found.free_energy, free_energy, rtol=1e-11)
    expected = np.hstack([update(moves), statistics.reshape(3, -1)])
    assert_allclose(found.expected, expected, rtol=1e-8, atol=1e-10)


def test_a_sequence_that_counts_for_next_to_nothing_adds_nothing():
    """A cluster's faintest members are such sequences."""
    trellis = Trellis(Sequences(np.random.default_rng(1).integers(3, size=(2, 40))))
    even = Weights(*(np.log(np.full((1, *shape), 1 / 3)) for shape in ((3,), (3, 3), (3, 4))))
    faint, none = (
        expected_counts(trellis, even, np.array([1.0, count]), by_outcome)[1].flat()
        for count in (5e-324, 0.0)
    )
    assert_allclose(faint, none, equal_nan=False)
