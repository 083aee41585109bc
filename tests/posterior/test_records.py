"""A state that ends a sequence has no measurements, so it takes no part in their predictions."""

import numpy as np
import pandas as pd
import pytest

from vbhmm import VBHMM, plots, read


def patients(kind):
    """The living have one state. A third of the steps end in a death."""
    rng, rows = np.random.default_rng(0), []
    for patient in range(400):
        values = rng.gamma(2, 5, rng.geometric(1 / 3) + 1).round(2) + 0.01
        rows += [(patient, x, rng.choice(["a", "b", "b"]), "alive") for x in values]
        rows.append((patient, np.nan, None, "dead"))
    frame = pd.DataFrame(rows, columns=["id", "x", "y", "status"])
    return frame, read(frame, id="id", channels=f"x:{kind},y,status")


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("gaussian", {"structure": "plain"}),
        ("gamma", {"structure": "plain"}),
        ("gaussian", {"structure": "plain", "lags": 1}),
        ("gaussian", {"structure": {"autocorrelation": 1}}),
        ("gamma", {"structure": {"subjects": "levels"}}),
    ],
)
def test_a_prediction_is_that_of_the_living(kind, settings):
    frame, data = patients(kind)
    model = VBHMM(2, **settings).fit(data)
    alive = read(frame[:2], id="id", channels=f"x:{kind},y,status")
    far = model.forecast(alive, 12).iloc[-1]
    assert far["status", "dead"] > 0.9
    assert far["x"].tolist() == pytest.approx([frame.x.mean(), frame.x.std()], rel=0.08)
    assert far["y", "b"] == pytest.approx(2 / 3, abs=0.03)
    drawn = model.sample(50, 10, random_state=0).columns
    is_dead = drawn[2].objects() == "dead"
    assert 0.3 < is_dead.mean() < 1 and all((each.is_gap == is_dead).all() for each in drawn[:2])
    band = plots.forecast_band(model, alive, 60).axes[0].patches[-1].get_data().values
    assert band[:4] == pytest.approx(frame.x.mean(), rel=0.3) and np.isnan(band[-1])


def test_residuals_are_those_of_the_living():
    frame, data = patients("gamma")
    model = VBHMM(2, structure="plain").fit(data)
    residuals = model.residuals(data)["x"].dropna()
    assert len(residuals) == frame.x.count()
    assert [residuals.mean(), residuals.std()] == pytest.approx([0, 1], abs=0.05)
