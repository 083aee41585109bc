"""Small models of every sort that `fit` accepts, each with its data."""

import warnings
from dataclasses import dataclass, field

import numpy as np

from vbhmm import VBHMM, Sequences

DRAWS = {
    "categorical": lambda rng, high: np.array(list("abc"))[high + rng.integers(2, size=len(high))],
    "poisson": lambda rng, high: rng.poisson(2 + 6 * high),
    "negative-binomial": lambda rng, high: rng.negative_binomial(3, 0.6 - 0.4 * high),
    "gaussian": lambda rng, high: rng.normal(3 * high),
    "student": lambda rng, high: rng.standard_t(3, len(high)) + 4 * high,
    "gamma": lambda rng, high: rng.gamma(2, 1 + 4 * high) * (rng.random(len(high)) < 0.8),
    "von-mises": lambda rng, high: rng.vonmises(np.pi * high, 3),
}
LENGTHS = {
    "one": [120],
    "few": [40] * 3,
    "many": [8] * 20,
    "one very short": [3],
    "one step each": [1] * 40,
    "long and short": [100, *[1, 2] * 10],
}
FEATURES = (
    *("lags", "emission number", "emission label", "transition number", "transition label"),
    *("groups", "clusters", "known", "fixed", "left-to-right", "weights", "repeats"),
    *("partial_fit", "gaps", "constant", "rounded", "code", "ending", "free size", "one state"),
)


@dataclass
class Case:
    data: Sequences
    arguments: dict = field(default_factory=dict)
    given: dict = field(default_factory=dict)
    is_updated: bool = False

    def fitted(self):
        model = VBHMM(effort=0, **self.arguments)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "the free energy is lowest at the bound")
            model.fit(self.data, **self.given)
        return model.partial_fit(self.data, **self.given) if self.is_updated else model


def case(kinds, layout, features, seed=0):
    """The first sequence alone has its group and its level of a label."""
    rng, lengths = np.random.default_rng(seed), np.array(LENGTHS[layout])
    n_steps, ends = lengths.sum(), lengths.cumsum()
    high = np.arange(n_steps) // 5 % 2

    def cut(values):
        return [list(each) for each in np.split(np.asarray(values, object), ends[:-1])]

    channels = {f"x{place}": DRAWS[kind](rng, high) for place, kind in enumerate(kinds)}
    declared = dict(zip(channels, kinds, strict=True))
    if "rounded" in features:
        channels = {n: x.round() if x.dtype == float else x for n, x in channels.items()}
    if "code" in features:
        channels["x0"][:: max(n_steps // 3, 3)] = 0 if kinds[0] == "von-mises" else 999
    if "constant" in features:
        channels["same"], declared["same"] = np.repeat(channels["x0"][0], n_steps), kinds[0]
    if "ending" in features:
        channels["life"] = np.where(np.isin(np.arange(n_steps), ends[::2] - 1), "dead", "alive")
        declared["life"] = "categorical"
    if "gaps" in features:
        channels = {n: np.where(rng.random(n_steps) < 0.3, None, x) for n, x in channels.items()}
    counts = rng.uniform(0.2, 3, len(lengths)) if "weights" in features else None
    counts = rng.integers(1, 4, len(lengths)) if "repeats" in features else counts
    data = Sequences.from_channels(
        {n: cut(x) for n, x in channels.items()}, declared, counts=counts
    )

    found = Case(data, {"n_states": 1 if "one state" in features else 2})
    found.is_updated = "partial_fit" in features
    rare = np.where(np.arange(len(lengths)) == 0, "rare", "usual")
    for role in ("emission", "transition"):
        covariates = {
            "number": cut(rng.normal(size=n_steps)),
            "label": cut(np.repeat(rare, lengths) if len(lengths) > 1 else np.where(high, *"ab")),
        }
        if own := {f"{role} {n}": x for n, x in covariates.items() if f"{role} {n}" in features}:
            found.given[f"{role}_covariates"] = own
    if "groups" in features:
        found.given["groups"] = rare.tolist()
    if "known" in features:
        names = np.array(["low", "high"])[high]
        found.given["states"] = cut(np.where(rng.random(n_steps) < 0.3, names, None))
    for feature, arguments in {
        "lags": {"lags": 1},
        "clusters": {"n_clusters": 2},
        "fixed": {"fixed": {"transition": [[0.8, 0.2], None]}},
        "left-to-right": {"topology": "left-to-right", "start": "first"},
        "free size": {"n_states": None, "max_states": 4},
    }.items():
        found.arguments |= arguments if feature in features else {}
    return found
