"""A model of each kind in each stored format, and the questions that its release answered.

`python stored_models.py` makes `stored/format-N/` for the installed release's format. Run it once,
with a release, before the format changes. A folder that exists is never made again.
"""

import json
import warnings
from typing import NamedTuple

import numpy as np
from released_program import STORED, plain

import vbhmm
from vbhmm import VBHMM, Sequences


class Case(NamedTuple):
    channels: list[str] | None  # None for plain symbols
    arguments: dict
    extras: tuple[str, ...] = ()  # further arguments of the fit
    symbols: str = "letter"
    is_updated: bool = False  # by partial_fit


AUTO = dict.fromkeys(("start_prior", "transition_prior", "emission_prior"), "auto")
TWO = {"n_states": 2}
FULL = TWO | {"covariance": "full"}
KINDS = {
    "size": "gaussian",
    "rounded": "gaussian",
    "count": "poisson",
    "letter": "categorical",
    "fate": "categorical",
    "twin": "gaussian",
    "gappy": "gaussian",
    "burst": "negative-binomial",
    "wild": "student",
    "rain": "gamma",
    "wait": "gamma",
    "turn": "von-mises",
    "compass": "von-mises",
}
CASES = {
    "symbols": Case(None, {}),
    "auto": Case(None, AUTO),
    "arrays": Case(None, TWO | {"transition_prior": [[9, 1], [0.5, 4]]}),
    "left-to-right": Case(None, {"n_states": 3, "topology": "left-to-right", "start": "first"}),
    "fixed": Case(None, TWO | {"fixed": {"emission": [[0.8, None, None], None]}}),
    "known": Case(None, {}, ("states",)),
    "groups": Case(None, TWO, ("groups",)),
    "gaussian": Case(["size"], TWO),
    "rounded": Case(["rounded"], TWO),
    "poisson": Case(["count"], TWO),
    "channels": Case(["size", "rounded", "count", "letter"], TWO | AUTO),
    "fixed-mean": Case(["size"], TWO | {"fixed": {"emission": {"size": [[5, 1], None]}}}),
    "mixture": Case(["size", "letter"], TWO | {"n_clusters": 2, "effort": 0}, ("groups",)),
    # The rest came with format 4.
    "forward": Case(["size"], {"n_states": 3, "topology": "forward"}),
    "fixed-moves": Case(None, TWO | {"fixed": {"start": [1, 0], "transition": [[0.9, 0.1], None]}}),
    "clusters": Case(None, TWO | {"n_clusters": 2}),
    "negative-binomial": Case(["burst"], TWO),
    "student": Case(["wild"], TWO),
    "gamma": Case(["wait"], TWO),
    "rounded-gamma": Case(["rain"], TWO),
    "von-mises": Case(["turn"], TWO),
    "rounded-von-mises": Case(["compass"], TWO),
    "full": Case(["size", "count", "twin"], FULL),
    "full-with-gaps": Case(["rounded", "gappy"], FULL),
    "lags": Case(["size", "twin"], TWO | {"lags": 2}),
    "emission-covariates": Case(["twin", "letter"], TWO, ("emission_covariates",)),
    "transition-covariates": Case(["size"], TWO, ("transition_covariates",)),
    "known-with-covariates": Case(None, TWO, ("states", "transition_covariates")),
    "endings": Case(None, {}, symbols="fate"),
    "endings-in-a-channel": Case(["size", "fate"], {"n_states": 3}),
    "updated": Case(None, TWO, is_updated=True),
    "updated-channels": Case(["rounded", "twin", "rain", "wild"], FULL, is_updated=True),
    # And these with format 5.
    "clusters-with-covariates": Case(["size"], TWO | {"n_clusters": 2}, ("transition_covariates",)),
    "groups-with-fixed-moves": Case(
        None, TWO | {"fixed": {"transition": [[0.6, None], None]}}, ("groups",)
    ),
    "chosen-clusters": Case(None, {"n_clusters": "auto", "max_states": 3}, ("groups",)),
    "channel-priors": Case(["count"], TWO | {"channel_priors": {"count": {"mean": 3.0}}}),
}


def drawn():
    rng = np.random.default_rng(3)
    is_restless = np.arange(24) % 2 == 1
    states = (rng.random((24, 16)) < np.where(is_restless, 0.7, 0.08)[:, None]).cumsum(1) % 2
    letters = np.array(list("abc"))[np.where(rng.random(states.shape) < 0.85, states, 2)]
    size, dose, noise = rng.normal(5 + 3 * states, 1 + states), *rng.normal(size=(2, 24, 16))
    twin, turn = size + dose + noise / 2, rng.vonmises(3 * states, 4)
    fate = letters.copy()
    fate[::2, -1] = "x"
    columns = {
        "size": size.round(4),
        "rounded": rng.normal(4 * states, 0.6).round(),
        "count": rng.poisson(1 + 6 * states),
        "letter": letters,
        "fate": fate,
        "twin": twin.round(4),
        "gappy": np.where(rng.random(states.shape) < 0.1, None, twin.round(4)),
        "burst": rng.negative_binomial(3, 0.7 - 0.6 * states),
        "wild": (6 * states + rng.standard_t(3, states.shape)).round(4),
        "rain": rng.gamma(0.5 + 3 * states, 0.3 + states).round(1),
        "wait": rng.gamma(4, 1 + 5 * states).round(4),
        "turn": turn.round(4),
        "compass": (np.round(turn * 8 / np.pi) % 16 * np.pi / 8).round(4),
        "groups": np.where(is_restless, "restless", "calm"),
    }
    covariates = {"dose": dose.round(2).tolist(), "site": (["north", "south", "west"] * 8)}
    return {name: column.tolist() for name, column in columns.items()} | {
        "states": [[("low", "high")[row[0]], *[None] * 15] for row in states],
        "emission_covariates": covariates,
        "transition_covariates": covariates,
    }


def inputs(case, values, rows=slice(None)):
    """Return these rows' sequences, and the further arguments that go with them."""

    def cut(value):
        return {k: cut(v) for k, v in value.items()} if isinstance(value, dict) else value[rows]

    extras = {key: cut(values[key]) for key in case.extras}
    if not case.channels:
        return Sequences(values[case.symbols])[rows], extras
    columns, kinds = ({name: of[name] for name in case.channels} for of in (values, KINDS))
    return Sequences.from_channels(columns, kinds)[rows], extras


def questions(model, case, values):
    """Return a function for each question."""
    (data, extras), (few, of_few) = inputs(case, values), inputs(case, values, slice(2))
    known = {key: value for key, value in extras.items() if key != "states"}
    side = {key: value for key, value in of_few.items() if key.endswith("covariates")}
    ahead = {key: own | {"dose": [[*r, 0.5, -1] for r in own["dose"]]} for key, own in side.items()}
    attributes = """start_posterior transition_posterior emission_posterior free_energy priors
        free_energy_by_size n_active_states state_labels groups differing_rows channels alphabet
        covariance free_energy_by_search free_energy_by_clusters cluster_of_state converged
        hit_max_states auto_gain"""
    asked = {each: lambda each=each: getattr(model, f"{each}_") for each in attributes.split()}
    asked |= {
        "params": model.get_params,
        "log_prob": lambda: model.log_prob(data, **known),
        "decode": lambda: model.decode(few, **side),
        "state_probabilities": lambda: model.state_probabilities(few, **side).to_numpy(),
        "filtered": lambda: model.state_probabilities(few, filtered=True, **side).to_numpy(),
        "forecast": lambda: model.forecast(few, horizon=2, **ahead).to_numpy(),
        "clusters": lambda: model.cluster_probabilities(few, **side).to_numpy(),
        "transitions": model.transition_table,
        "emissions": lambda: [model.emission_table(each) for each in case.channels or [None]],
        "intervals": lambda: model.credible_intervals(0.9),
    }
    if not case.is_updated:
        asked["corrected"] = lambda: model.credible_intervals(0.9, data=data, **extras)
    if "transition_covariates" in extras:
        asked["effects"] = model.transition_effects
    else:
        asked["hmm"] = lambda: [model.hmm_.start, model.hmm_.transition, model.hmm_.emission]
    if "groups" in extras:
        asked["differences"] = model.group_differences
    if case.arguments.get("covariance") == "full":
        asked["correlations"] = model.correlation_table
    return asked


def folder_of(version):
    return STORED / f"format-{version}"


def stored(version, name):
    return json.loads((folder_of(version) / f"{name}.json").read_bytes())


def answers(model, version, name, keys=None):
    """Return what the model says of that format's data, to these questions or else to all."""
    asked = questions(model, CASES[name], stored(version, "data"))
    return {key: plain(asked[key]()) for key in keys or asked}


def store():
    from vbhmm.io.model_file import FORMAT_VERSION

    folder, values, found = folder_of(FORMAT_VERSION), drawn(), {}
    folder.mkdir()
    (folder / "data.json").write_text(json.dumps(values))
    for name, case in CASES.items():
        data, extras = inputs(case, values, slice(12 if case.is_updated else None))
        model = VBHMM(**case.arguments).fit(data, **extras)
        if case.is_updated:
            model.partial_fit(inputs(case, values, slice(12, None))[0])
        model.save(folder / f"{name}.json")
        found[name] = answers(vbhmm.load(folder / f"{name}.json"), FORMAT_VERSION, name)
    (folder / "answers.json").write_text(json.dumps(found))


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    store()
