"""`log_prob(average=True)`, against the posterior predictive written out path by path."""

import numpy as np
import oracles
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from vbhmm import VBHMM, Sequences
from vbhmm.cli import main

TRAINING = [[0, 0, 0, 0, 1, 2, 2, 1], [2, 1, 1, 2, 2, 0, 0, 0], [0, 0, 0, 0, 0, 1, 2, 2]]


def posterior(model):
    return model.start_posterior_, model.transition_posterior_, model.emission_posterior_


@pytest.fixture(scope="module")
def model():
    return VBHMM(2, transition_prior=0.3, emission_prior=0.3).fit(TRAINING)


def test_with_one_state_the_average_is_the_dirichlet_multinomial():
    single, row = VBHMM(1).fit(TRAINING), [1] * 30 + [0, 2]
    urn = single.emission_posterior_[0]
    expected = oracles.log_beta(urn + np.bincount(row)) - oracles.log_beta(urn)
    assert_allclose(single.log_prob([row], average=True), expected, rtol=1e-12)
    assert expected > single.log_prob([row])[0] + 5


@pytest.mark.parametrize("row", [[1], [1, 1, 1, 1, 1, 1], [0, None, 0, 0, 0, 0], [2, 2, 2, 2, 0]])
def test_the_average_matches_enumeration(model, row):
    exact, plain = oracles.log_evidence([row], posterior(model)), model.log_prob([row])[0]
    assert_allclose(model.log_prob([row], average=True), exact, atol=0.03)
    assert abs(exact - plain) > 2 * 0.03 or len(row) == 1


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("row", [[0, 2] * 5, [0, 1] * 5])
def test_a_sequence_whose_first_draws_are_rough_gets_more(model, row):
    """The first round alone misses by 0.6 nats. The tolerance is three times the error aimed at."""
    exact = oracles.log_evidence([row], posterior(model))
    assert_allclose(model.log_prob([[1], row], average=True)[1], exact, atol=0.3)


def test_a_sequence_scores_the_same_in_any_company(model):
    rows = [[0, 1, 1], [2], [0, 2] * 5, [0, 0, 2, 2, 1, 0]]
    alone = [model.log_prob([row], average=True)[0] for row in rows]
    assert_allclose(model.log_prob(rows, average=True), alone, rtol=1e-12)


def test_a_forbidden_sequence_stays_impossible():
    fitted = VBHMM(2, emission_prior=[[1, 1, 0], [1, 1, 0]]).fit(
        Sequences([[0, 1]], alphabet=range(3))
    )
    assert_array_equal(np.isneginf(fitted.log_prob([[0, 2], [0, 1]], average=True)), [True, False])


def test_a_rough_average_warns_and_a_very_long_sequence_is_refused(model):
    with pytest.warns(UserWarning, match="standard error"):
        model.log_prob([[0, 1, 0, 2] * 25], average=True)
    with pytest.raises(ValueError, match="up to 100,000 steps"):
        model.log_prob([[0] * 100_001], average=True)


def test_the_command_averages_when_asked(model, tmp_path, capsys):
    model.save(tmp_path / "model.json")
    (tmp_path / "new.txt").write_text("1 1 1 1 1 1\n")
    assert (
        main(["score", str(tmp_path / "model.json"), str(tmp_path / "new.txt"), "--average"]) == 0
    )
    printed = float(capsys.readouterr().out.split(",")[-1])
    assert_allclose(printed, model.log_prob([[1] * 6], average=True), rtol=1e-5)
