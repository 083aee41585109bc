"""The intervals of stays and of what acts on them, where states are lines of stages."""

import json
from functools import cache

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from vbhmm import VBHMM, load
from vbhmm.common.errors import InputError

STAGES, MEAN, N_STEPS = 4, 10, 100
DOSES = np.linspace(-1, 1, 24)
VARIANCE = MEAN**2 / STAGES - MEAN  # of a stay through all the stages
WITH_DOSES = {"transition_covariates": {"dose": DOSES.tolist()}}


def series(apart, seed, slower_by=1.0):
    """Two states take turns. Stays at a positive dose may be longer."""
    rng, found = np.random.default_rng(seed), []
    for dose in DOSES:
        advance = STAGES / MEAN / (slower_by if dose > 0 else 1)
        lengths = rng.geometric(advance, (N_STEPS, STAGES)).sum(axis=1)
        path = np.repeat(np.arange(N_STEPS) + rng.integers(2), lengths) % 2
        found.append(rng.normal(apart * path[:N_STEPS]))
    return found


def fit(data, **side):
    return VBHMM(2, structure={"durations": STAGES + 1}, effort=0, n_jobs=1).fit(data, **side)


@cache
def dosed(apart, seed=0):
    return fit(series(apart, seed), **WITH_DOSES)


def sds_of_effects(model, **options):
    rows = model.transition_effects(**options).query("parameter == 'transition' and term == 'dose'")
    return (rows.upper - rows.lower).to_numpy() / 3.92


def sds_of_stays(model, **options):
    rows = model.structure_table(**options).query("term == 'mean stay'")
    return np.log(rows.upper / rows.lower).to_numpy() / 3.92


def test_visible_stays_give_the_error_of_a_regression_on_their_lengths():
    """The log-odds of leaving are −log(mean − 1). They may bend, which widens some intervals."""
    n_stays = len(DOSES) * N_STEPS / (2 * MEAN)
    expected = np.sqrt(VARIANCE / (n_stays * DOSES.var())) / (MEAN - 1)
    found = np.median([sds_of_effects(dosed(6, seed)) for seed in range(3)])
    assert found == pytest.approx(expected, rel=0.3)


def test_hidden_stays_widen_the_effects_as_they_do_the_means():
    model = dosed(1.5)
    of_effects, of_stays = (
        f(model) / f(model, method="vb") for f in (sds_of_effects, sds_of_stays)
    )
    assert (of_effects > 1.2).all()
    assert_allclose(of_effects, of_stays, rtol=0.3)


def test_a_covariate_without_an_effect_leaves_the_stays_as_uncertain_as_they_were():
    assert_allclose(sds_of_stays(dosed(1.5)), sds_of_stays(fit(series(1.5, 0))), rtol=0.12)


@pytest.mark.slow
def test_the_stays_are_judged_at_the_doses_at_which_their_states_occur():
    data = [each + 9 * (dose > 0) for each, dose in zip(series(3, 0), DOSES, strict=True)]
    model = VBHMM(2, n_clusters=2, structure={"durations": STAGES + 1}, effort=0)
    without, found = (np.sort(sds_of_stays(model.fit(data, **side))) for side in ({}, WITH_DOSES))
    assert_allclose(found, without, rtol=0.3)


def test_the_stays_of_groups_that_differ_are_as_uncertain_as_in_separate_fits():
    """Each group has half of a state's steps."""
    data, half = series(1.5, 0, slower_by=2.5), len(DOSES) // 2
    model = fit(data, groups=(DOSES > 0).tolist())
    assert len(model.group_differences())
    apart = np.hypot(sds_of_stays(fit(data[:half])), sds_of_stays(fit(data[half:]))) / 2
    assert_allclose(sds_of_stays(model), apart, rtol=0.2)


@pytest.mark.parametrize(("sds", "has_doses"), [(sds_of_effects, True), (sds_of_stays, False)])
def test_updates_narrow_them_about_as_a_fit_of_all_the_data_does(sds, has_doses):
    def side(times):
        return {"transition_covariates": {"dose": times * DOSES.tolist()}} if has_doses else {}

    parts = [series(3, seed) for seed in range(4)]
    model = fit(parts[0], **side(1))
    for part in parts[1:]:
        model.partial_fit(part, **side(1))
    assert_allclose(sds(model), sds(fit(np.vstack(parts).tolist(), **side(4))), rtol=0.3)


@pytest.mark.slow
def test_many_updates_keep_the_correction_of_hidden_stays():
    model = fit(series(1.5, 0), **WITH_DOSES)
    first = sds_of_stays(model)
    for seed in range(1, 25):
        model.partial_fit(series(1.5, seed), **WITH_DOSES)
    assert_allclose(sds_of_stays(model), first / np.sqrt(25), rtol=0.15)


def test_a_saved_model_keeps_the_correction(tmp_path):
    dosed(1.5).save(path := tmp_path / "model.json")
    pd.testing.assert_frame_equal(load(path).transition_effects(), dosed(1.5).transition_effects())
    document = json.loads(path.read_text())
    document["structure"]["inflation_of_odds"].pop()
    path.write_text(json.dumps(document))
    with pytest.raises(InputError, match="damaged"):
        load(path)
