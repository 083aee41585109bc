"""Write the manual's example files into the working folder. All of them are simulated."""

import numpy as np
import pandas as pd
from scipy.special import expit

from vbhmm import HMM


def river(rng):
    """Three regimes of flow, with a few days missing."""
    chain = HMM([0, 1, 0], [[0.97, 0.03, 0], [0.02, 0.96, 0.02], [0, 0.08, 0.92]], np.ones((3, 1)))
    states = chain.sample_paths(1, 365, rng)[1][0]
    flow = rng.normal(np.array([12, 20, 34])[states], np.array([1.5, 2.5, 5])[states]).round(1)
    table = pd.DataFrame({"date": pd.date_range("2023-01-01", periods=365), "flow": flow})
    return table.drop(range(200, 206))


def track(rng):
    """Animals rest or travel. Far from water they set off more often, and stop less often."""
    rows = []
    for animal in ("A", "B", "C", "D"):
        travels, water = False, np.abs(rng.normal(0, 0.3, 200).cumsum() % 6 - 3)
        for day, distance in enumerate(water.round(2)):
            travels ^= rng.random() < expit(-0.5 - distance if travels else distance - 3.5)
            step = rng.gamma(3, 1.0) if travels else rng.gamma(1.5, 0.15)
            angle = rng.vonmises(0, 3) if travels else rng.vonmises(np.pi, 0.5)
            rows.append((animal, day + 1, round(step, 3), round(angle, 3), distance))
    return pd.DataFrame(rows, columns=["id", "day", "step", "angle", "water"])


def careers(rng):
    """Two years in a row of months, for people of two regions."""
    emission = [[0.94, 0.03, 0.03], [0.02, 0.95, 0.03], [0.05, 0.15, 0.8]]
    tables = []
    for region, finds in (("north", 0.05), ("south", 0.25)):
        moves = [[0.9, 0.05, 0.05], [0, 0.97, 0.03], [0, finds, 1 - finds]]
        hmm = HMM([0.8, 0.1, 0.1], moves, emission, ["school", "job", "none"])
        months = [f"m{month}" for month in range(1, 25)]
        own = pd.DataFrame(list(hmm.sample(60, 24, rng)), columns=months)
        tables.append(own.assign(region=region))
    return pd.concat(tables, ignore_index=True).rename_axis("id").reset_index()


def pulse(rng):
    """Four days of twenty patients, who are calm or restless. Each has a pulse of their own."""
    hours, tables = pd.date_range("2024-05-06", periods=96, freq="h"), []
    for patient in range(1, 21):
        is_restless = (rng.integers(2) + (rng.random(96) < 0.1).cumsum()) % 2
        level = 68 + rng.normal(0, 6) + 5 * np.cos(2 * np.pi * (hours.hour - 15) / 24)
        beats = rng.normal(level + 16 * is_restless, 4).round(1)
        tables.append(pd.DataFrame({"id": patient, "time": hours, "pulse": beats}))
    return pd.concat(tables)


def clinic(rng):
    """Uneven visits of patients who fall ill, recover or die. The day of a death is known."""
    rows = []
    for patient in range(1, 201):
        arm, falls_ill = ("control", 3.0) if patient % 2 else ("treated", 1.0)
        rates = np.array([[0, falls_ill, 0.1], [2, 0, 1]]) / 1000
        state, change = 0, rng.exponential(1 / rates[0].sum())
        days = np.r_[0, rng.lognormal(4.5, 0.7, 15).cumsum()].astype(int)
        for day in days[days < 1800]:
            while state < 2 and change < day:
                state = rng.choice(3, p=rates[state] / rates[state].sum())
                change += rng.exponential(1 / rates[state].sum()) if state < 2 else 0
            if state == 2:
                rows.append((patient, arm, int(change) + 1, np.nan, "dead"))
                break
            rows.append((patient, arm, day, round(rng.normal(5 + 3 * state), 1), "alive"))
    return pd.DataFrame(rows, columns=["patient", "arm", "day", "marker", "status"])


for seed, make in enumerate((river, track, careers, pulse, clinic)):
    make(np.random.default_rng(seed)).to_csv(f"{make.__name__}.csv", index=False)
