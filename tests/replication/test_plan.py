import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from vbhmm.cli import main
from vbhmm.replication.estimates.slopes import estimate_slope
from vbhmm.replication.experiments.channels import fit_channel_cell
from vbhmm.replication.experiments.fitting import fit_cell
from vbhmm.replication.experiments.sampling import data_sets, draw
from vbhmm.replication.plan.channel_truth import ChannelTruth
from vbhmm.replication.plan.config import read_config, resolve
from vbhmm.replication.plan.jobs import ConfigError, Plan
from vbhmm.replication.plan.scope import meets_law, predict, reasons_out_of_scope
from vbhmm.replication.resources import PROJECT, REFERENCE
from vbhmm.replication.stored.npz import load_arrays


def experiment(**changes):
    return {"experiments": {"mine": {"truth": "two-3", "T": 5, "K": 3, "phi0": 0.1} | changes}}


def only_cell(settings):
    (cell,) = resolve(settings).cells.values()
    return cell


def channels(**changes):
    own = {"transition": [[0.7, 0.3], [0.4, 0.6]], "poisson": [[0.2, 1]], "T": 4, "K": 3, "phi0": 1}
    return {"channel_experiments": {"mine": own | changes}}


def truth(**parts):
    return {"truths": {"t": {"transition": [[1]], "emission": [[0.5, 0.5]]} | parts}}


def test_own_experiments_replace_the_default_ones_and_take_numbers_as_typed():
    plan = resolve(experiment(n=["1e6", "1.0E+8"], phi0="1e-1"), Path("my study.yaml"))
    (cell,) = plan.cells.values()
    assert (plan.settings["run"], cell.sample.n, cell.phi0) == ("my-study", (10**6, 10**8), 0.1)


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"sede": 1}, "'sede' was unexpected"),
        ({"run": "Reference"}, "'run'"),
        ({"run": "../elsewhere"}, "'run'"),
        ({"replicates": 1}, "'replicates'"),
        ({"n": ["1e6", "1e13"]}, "'n.1'"),
        (experiment(n=["1e6", "1e11"]), "can be sampled"),
        (experiment(truth="two-2", T=11, n=["1e6", "1e8", "1e12"], counts_kind="expected"), "n·T"),
        ({"verdict": {"tolerance": float("nan")}}, "tolerance"),
        ({"experiments": {}}, "nothing to run"),
        (experiment(K=200), "'experiments.mine.K.0'"),
        (experiment(phi0=0), "'experiments.mine.phi0.0'"),
        (experiment(phi=1), "'phi' was unexpected"),
        (experiment(truth="nine"), "'experiments.mine.truth'"),
        (experiment(n=[100, "1e6"]), "'slope_from'"),
        (experiment(T=20), "'n'.*at most 100,000"),
        (experiment(T=20, counts_kind="expected"), "'experiments.mine.counts_kind'"),
        (experiment(K=[*range(1, 12)], phi0=[*range(1, 60)]), "'experiments.mine': 649 cells"),
        (channels(poisson=[[1]]), "mine.poisson.*each of 2 states"),
        (channels(poisson=[[1, 1]]), "not well separated"),
        (channels(poisson=[[1, 30]], n=[1e6, 1e8]), "is sampled, and n can be at most"),
        (channels(categorical=[[[0.5, 0.5]]]), "mine.*emission"),
        (channels(categorical=[[[0, 1], [0.5, 0.5]]]), "above zero"),
        (channels(T=3), "mine.T"),
        (channels(K=1), "mine.K"),
        (truth(emission=[[0.5, 0.6]]), "'truths.t'.*sums to 1.1"),
        (truth(transition=[[1, 0], [1]]), "'truths.t'.*equal length"),
        (
            truth(
                topology="left-to-right", transition=[[0, 1], [1, 0]], emission=np.eye(2).tolist()
            ),
            "'truths.t.transition'",
        ),
    ],
)
def test_a_wrong_config_names_its_key(settings, named):
    with pytest.raises(ConfigError, match=named):
        resolve(settings)


def test_the_default_run_covers_the_theorems_and_is_the_reference():
    plan = resolve({})
    assert Plan.read(REFERENCE / "config.json").cells == plan.cells
    sampled = [cell for cell in plan.cells.values() if cell.sample.counts_kind == "sampled"]
    in_scope = [cell for cell in sampled if not reasons_out_of_scope(cell, 10**6)]
    assert len(in_scope) >= 60
    assert sum(cell.sample.truth.topology == "left-to-right" for cell in in_scope) >= 12


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"K": 1}, "K < K0"),
        ({"truth": "ltr-two-3", "xi0": 0.4}, "xi0 < 1/2"),
        ({"T": 3, "phi0": 2}, "too short"),
        ({"truth": "two-2", "T": 4, "K": 4, "phi0": 2, "xi0": 0.1}, "too short"),
        ({"truth": "dir1-3x2-0", "T": 5, "K": 4, "xi0": 0.1}, "cannot tell its states apart"),
        ({"truth": "equal-rows-2"}, "not minimal"),
        ({"truth": "never"}, "zero probability"),
    ],
)
def test_a_cell_outside_the_law_has_no_prediction(changes, reason):
    never = {"transition": [[0.7, 0.3], [0.4, 0.6]], "emission": [[0.5, 0.5, 0], [0.1, 0.2, 0.7]]}
    cell = only_cell(experiment(**changes) | {"truths": {"never": never}})
    (found,) = reasons_out_of_scope(cell, 10**6)
    assert reason in found and np.isnan(predict(cell).corrected) and not meets_law(cell)


def test_a_small_emission_prior_is_in_scope_and_has_the_laws_slope():
    cell = only_cell(experiment(truth="two-3", T=5, K=3, phi0=1.25, xi0=0.1))
    assert not reasons_out_of_scope(cell, 10**6)
    assert predict(cell) == pytest.approx((3 + 2 * 1.25, 6 - 3 * 0.4, 3))
    assert "not well separated" in reasons_out_of_scope(cell, 10)[0] and meets_law(cell)


def test_half_of_the_laws_cells_have_a_small_emission_prior_and_all_meet_its_conditions():
    plan = read_config(PROJECT / "config" / "law.yaml")
    cells = [cell for batch in plan.batches.values() for cell in batch.cells]
    assert all(map(meets_law, cells))
    assert 2 * sum(cell.xi0 < 0.5 for cell in cells) == len(cells) >= 150


def test_a_data_set_does_not_depend_on_the_rest_of_its_ladder():
    short = draw(only_cell(experiment(n=["1e6", "1e8"], replicates=2)).sample)["counts"]
    long = draw(only_cell(experiment(n=[10, "1e6", "1e8"], replicates=3)).sample)["counts"]
    assert_array_equal(short.reshape(2, 2, -1), long.reshape(3, 3, -1)[1:, :2])


def test_long_sequences_are_sampled_as_prefixes_and_can_be_fitted():
    cell = only_cell(experiment(T=20, K=2, n=[50, 1200], slope_from=50, replicates=2))
    stored = draw(cell.sample)
    small, other, large, _ = data_sets(cell.sample, stored)
    assert_array_equal(small.codes, large.codes[: 50 * 20])
    assert len(large) == 1200 and not np.array_equal(small.codes, other.codes)
    assert fit_cell(cell, stored)["active_states"].tolist()[2:] == [2, 2]


def test_a_truth_with_channels_has_the_information_of_the_textbook():
    def least(**channel):
        return ChannelTruth.from_spec({"name": "", "transition": [[1]]} | channel).least_information

    assert_allclose(least(poisson=[[0.5]], categorical=[[[0.2, 0.8]]])(2), 2 * 0.5)
    assert_allclose(least(categorical=[[[0.2, 0.8]], [[0.1, 0.9]]])(3), 3 / (0.2 * 0.8))


def test_the_data_of_a_cell_with_channels_follow_its_truth():
    own = {"transition": [[1]], "poisson": [[0.5]], "categorical": [[[0.2, 0.8]]], "T": 3, "K": 1}
    (cell,) = resolve(channels(**own, n=[1e6, 1e8], replicates=2)).channel_cells.values()
    unused, used, steps, total = fit_channel_cell(cell)["emission"][-1, 0]
    assert_allclose([used / (unused + used), total / steps, steps], [0.8, 0.5, 3e8], rtol=1e-3)
    assert cell.prediction().corrected == 1


def test_the_slope_ignores_offsets_and_takes_its_error_from_the_ladders():
    rows = pd.DataFrame(
        [(n, r) for n in (10, 1000, 10**6) for r in range(3)], columns=["n", "replicate"]
    )
    values = (2 + 0.1 * rows.replicate) * np.log(rows.n) + 50 * rows.replicate**2
    assert_allclose(estimate_slope(rows, values), [2.1, 0.1 / np.sqrt(3)])


def test_the_search_has_a_seed_of_its_own_which_leaves_the_data_alone():
    settings = experiment(phi0=4, n=[100, 1000], slope_from=100, replicates=2) | {"seed": 5}
    plain, same, other = (
        only_cell(settings | extra) for extra in ({}, {"search_seed": 5}, {"search_seed": 0})
    )
    assert plain.sample == other.sample
    stored = draw(plain.sample)
    plain, same, other = (fit_cell(cell, stored)["emission"] for cell in (plain, same, other))
    assert np.array_equal(plain, same) and not np.array_equal(plain, other)


def test_replicate_keeps_out_of_the_reference_and_of_other_files(tmp_path, capsys):
    (tmp_path / "report.html").write_text("mine")
    for folder, cause in (
        (tmp_path, "holds other files"),
        (tmp_path / "reference", "choose another"),
    ):
        assert main(["replicate", "--config", "smoke", "--out", str(folder)]) == 2
        assert cause in capsys.readouterr().err
    assert (tmp_path / "report.html").read_text() == "mine"


def test_arrays_that_an_older_numpy_stored_have_no_further_key(tmp_path):
    np.savez(file := tmp_path / "old.npz", format_version=1, counts=[1, 2])
    with zipfile.ZipFile(file, "a") as archive, archive.open("allow_pickle.npy", "w") as member:
        np.save(member, False)
    assert list(load_arrays(file)) == ["counts"]
