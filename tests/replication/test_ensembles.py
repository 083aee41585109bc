"""Random truths, and the settings that the papers leave out."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from vbhmm.replication.estimates.collect import rows_of_fits
from vbhmm.replication.experiments.batches import fit_batch, part_of
from vbhmm.replication.experiments.carrying import carried
from vbhmm.replication.experiments.long_sequence import beginnings, fit_long_cell
from vbhmm.replication.experiments.sampling import draw
from vbhmm.replication.plan.cells import Cell, CellBatch, Truth, spec_of
from vbhmm.replication.plan.config import read_config, resolve
from vbhmm.replication.plan.ensembles import draw_truth
from vbhmm.replication.plan.jobs import ConfigError
from vbhmm.replication.plan.scope import n_resolved, predict, reasons_out_of_scope
from vbhmm.replication.resources import PROJECT

STUDY = {"T": 4, "spare_states": 1, "phi0": 1, "n": [30, 300]}


def ensemble(**changes):
    return {"ensembles": {"mine": {"K0": [1, 2], "M": 3, "truths": 2, "phi0": 1} | changes}}


def long(**changes):
    given = {"truth": "two-3", "T": [20, 50], "spare_states": 0, "phi0": 1, "replicates": 2}
    return {"long_sequence": given | changes}


def cells(settings):
    return [cell for batch in resolve(settings).batches.values() for cell in batch.cells]


@pytest.mark.parametrize("concentration", [0.3, 1, 5])
def test_a_drawn_row_has_the_stated_dirichlet(concentration):
    truths = [draw_truth(0, "full", concentration, 3, 4, index) for index in range(200)]
    for part, width in (("transition", 3), ("emission", 4)):
        entries = [row[0] for truth in truths for row in getattr(truth, part)]
        marginal = stats.beta(concentration, (width - 1) * concentration)
        assert stats.kstest(entries, marginal.cdf).pvalue > 1e-3


def test_a_left_to_right_truth_only_stays_or_moves_on():
    transition = draw_truth(0, "left-to-right", 1, 3, 2, 0).hmm().transition
    assert_array_equal(transition > 0, [[1, 1, 0], [0, 1, 1], [0, 0, 1]])


def test_more_truths_add_cells_and_change_none():
    few, more = (cells(ensemble(truths=count, phi0=[0.1, 1, 4], learners=2)) for count in (2, 5))
    assert (len(few), len(more)) == (8, 20) and more[:8] == few
    assert len({(cell.sample.truth.emission, cell.phi0) for cell in more}) == 20
    other_seed = cells(ensemble() | {"seed": 1})[0].sample.truth
    assert other_seed.emission != few[0].sample.truth.emission


def test_the_large_config_draws_truths_over_the_whole_range():
    plan = read_config(PROJECT / "config" / "random-truths.yaml")
    drawn = [cell for batch in plan.batches.values() for cell in batch.cells]
    truths = {cell.sample.truth for cell in drawn}
    assert len(truths) >= 250 and len(drawn) > 10 * len(plan.batches)
    assert {(t.K0, t.M) for t in truths} >= {(K0, M) for K0 in (1, 2, 3, 4) for M in (2, 3, 4)}
    assert {cell.xi0 for cell in drawn} == {0.5, 1, 2}


def test_an_experiment_can_name_a_drawn_truth():
    (cell,) = resolve(
        {"experiments": {"a": {"truth": "dir1-2x3-1", "T": 4, "K": 2, "phi0": 1}}}
    ).cells.values()
    assert cell.sample.truth in {each.sample.truth for each in cells(ensemble())}


def test_a_matrix_of_priors_reaches_the_learner_and_the_prediction():
    matrix = {"transition_priors": {"n": [[9, 1, 4], [1, 9, 2], [1, 1, 9]]}}
    (cell,) = cells(ensemble(K0=2, truths=1, phi0=0.25, prior="n") | matrix)
    assert Cell.from_spec(spec_of(cell)) == cell and cell.name.endswith("_n")
    assert_allclose(cell.priors().of_size(3).transition[0], [2.25, 0.25, 1])
    assert predict(cell)[1:] == (3 + 0.25 * (1 + 1), 2)  # it keeps the first state and the last


def test_a_fit_does_not_depend_on_its_batch():
    both = cells(ensemble(truths=1, counts_kind="sampled", replicates=2, n=["1e6", "1e8"]))
    together = fit_batch(CellBatch.from_spec(spec_of(CellBatch("mine", tuple(both)))))
    alone = part_of(fit_batch(CellBatch("mine", (both[1],))), both[1])
    assert set(alone) >= {"counts", "emission"}
    for key, value in alone.items():
        assert_array_equal(part_of(together, both[1])[key], value)


def test_an_ensemble_supplies_truths_to_the_study_of_priors():
    settings = {"ensembles": {"mine": {"K0": 2, "M": 3, "truths": 2, "replicates": 1}}}
    plan = resolve(settings | {"prior_study": STUDY | {"ensemble": "mine", "exact_phi0": 1}})
    assert not plan.batches
    assert [(each.sample.n, each.exact_phi0) for each in plan.trials.values()] == 2 * [
        ((30,), (1.0,)),
        ((300,), ()),
    ]


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        (ensemble(truths="1e9"), "'ensembles': 2,000,000,000 truths"),
        (ensemble(K0=5, M=5), "'ensembles.mine.T'.*5\\^7 patterns"),
        (ensemble(concentration=0), "'ensembles.mine.concentration.0'"),
        (ensemble(n=["1e6", "1e8"]), "'ensembles.mine.slope_from'"),
        ({"ensembles": {"mine": {"K0": 1, "M": 2, "truths": 1}}}, "nothing to run"),
        ({"prior_study": STUDY | {"ensemble": "none"}}, "'prior_study.ensemble'"),
        ({"prior_study": STUDY}, "'truth' is a required"),
        (
            {"prior_study": STUDY | {"truth": "two-3-start", "replicates": 2}},
            "cannot have a `start`",
        ),
        (ensemble(prior="sticky"), "'ensembles.mine.prior'.*for 4 states, but a learner has 2"),
        (ensemble(prior="none"), "'ensembles.mine.prior'.*not among"),
        (ensemble(K0=3, prior="sticky", topology="left-to-right"), "needs full transitions"),
        ({"transition_priors": {"p": [[1, 2]]}}, "'transition_priors.p'.*square"),
        ({"transition_priors": {"p": [[0]]}}, "'transition_priors.p.0.0'"),
        (long(truth="dir1.0-2x3-0"), "'long_sequence.truth'.*not among"),
        (long(T=[10, "1e7"]), "'long_sequence.T.1'"),
        (long(truth="ltr-two-3"), "'long_sequence.truth'.*every row"),
        ({"truths": {"t": {"start": [0.5], "transition": [[1]], "emission": [[0.5, 0.5]]}}}, "0.5"),
    ],
)
def test_a_wrong_config_names_its_key(settings, named):
    with pytest.raises(ConfigError, match=named):
        resolve(settings)


@pytest.mark.parametrize(
    ("truth", "K", "phi0", "slope", "reason"),
    [
        ("two-3-start", 2, 1, 3.5, "start is learned"),
        ("two-3-start", 3, 0.25, 5, "start is learned"),
        ("two-3-start", 3, 1.4, 7, "start is learned"),
        ("three-3-zero", 3, 0.1, 5.6, "zero transition"),
        ("three-3-zero", 3, 1, 6.25, "zero transition"),
        ("three-3-zero", 3, 4, 7.75, "zero transition"),
        ("three-3-zero", 4, 0.5, 7.5, "zero transition"),
    ],
)
def test_slopes_beyond_the_papers(truth, K, phi0, slope, reason):
    given = {"truth": truth, "T": 5, "K": K, "phi0": phi0}
    (cell,) = resolve({"experiments": {"mine": given}}).cells.values()
    assert_allclose(predict(cell).corrected, slope)
    (found,) = reasons_out_of_scope(cell, 1e6)
    assert reason in found


def test_a_coin_is_resolved_once_its_rare_side_is_three_errors_from_zero():
    plan = resolve({"truths": {"coin": {"transition": [[1]], "emission": [[0.001, 0.999]]}}})
    assert_allclose(n_resolved(plan.truth("coin"), 4), 9 * 0.999 / (4 * 0.001))
    twins = Truth("twins", "full", ((0.5, 0.5),) * 2, ((0.3, 0.7),) * 2)
    assert n_resolved(twins, 4) == np.inf


def test_a_long_ladder_fits_beginnings_of_one_sequence():
    (cell,) = resolve(long()).long_cells.values()
    stored = fit_long_cell(cell)
    short, other, whole, _ = beginnings(cell, stored)
    assert_array_equal(short.codes, whole.codes[:20])
    assert len(whole) == 1 and not np.array_equal(short.codes, other.codes)
    assert_allclose(stored["emission"].sum(axis=(1, 2)) - 2 * 3, [20, 20, 50, 50])


def test_a_fit_that_missed_its_optimum_takes_over_that_of_a_neighbouring_n():
    own = {"K0": 1, "M": 3, "truths": 1, "phi0": 4, "n": ["1e6", "1e8", "1e10"]}
    (batch,) = resolve({"ensembles": {"one": own}}).batches.values()
    (cell,) = batch.cells
    data, fits = draw(cell.sample), part_of(fit_batch(batch), cell)
    missed = {key: values.copy() for key, values in fits.items()}
    missed["free_energy"][:2] += 5
    missed["emission"][:2], missed["active_states"][:2] = 1.0, 1
    mended = carried(cell, missed, data)
    rows = list(rows_of_fits(cell, mended | data, recompute=True))
    for found in mended["free_energy"], [row["free_energy"] for row in rows]:
        assert_allclose(found, fits["free_energy"], rtol=0, atol=0.02)
    assert list(mended["active_states"]) == [2, 2, 2]
