"""One case: its truth, its data, the arguments of its fit, and the fitted model."""

import json
from copy import copy
from dataclasses import replace
from functools import cached_property
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch
from zlib import crc32

import numpy as np
from coherence.design import SHARED_ROWS, name_of
from coherence.members import ALPHABET, FAMILIES, KINDS
from coherence.reference import GROUPS, TWIN, Batch, Chain, Emissions, K, Model, Row, logit

from vbhmm import VBHMM, Sequences
from vbhmm.optimize.objective import Objective

_START = np.array([0.6, 0.25, 0.15])
_TRANSITION = np.array([[0.7, 0.2, 0.1], [0.3, 0.45, 0.25], [0.1, 0.1, 0.8]])
_START_PRIOR = np.array([2, 1, 0.5])
_TRANSITION_PRIOR = np.array([[2, 1, 0], [0.5, 2, 1], [1, 0.7, 3]])
EMISSION_PRIOR = np.resize([0.5, 1, 0.7, 1.2, 0.6], (K, len(ALPHABET)))
_SHAPES = (180, 6), (20, 2), (10, 1)  # the sequences and the steps of each batch, in half the data
_LONG = 1, 520  # beyond what numpy's kernel takes
# As their sum is that of their squares, a weighted estimate has the variance that the fit expects.
_COUNTS = [0.5] * 8 + [2.0, 0.0]


class Trial:
    def __init__(self, case, seed=0):
        self.case, self._seed = case, [seed, crc32(name_of(case).encode())]
        (self.structure,) = case & set(KINDS)
        self.kind, self.n_clusters = KINDS[self.structure], 2 if "clusters" in case else 1
        self.has_logits, self.has_groups = "transition covariates" in case, "groups" in case
        self._set_rows()
        rng = self.rng(0)
        self.truth = Model(self._true_chain(rng), self._true_emissions(rng))
        # The first fit alone chooses the rows that differ, so it needs as much data as any other.
        first = _SHAPES * (1 + ({"groups", "partial_fit"} <= case))
        shapes = first, [*_SHAPES, *[_LONG] * ("long sequence" in case)]
        self.halves = [[self.observed(*each, rng) for each in half] for half in shapes]
        self.batches = self.halves[0] + self.halves[1]

    def rng(self, purpose):
        return np.random.default_rng([purpose, *self._seed])

    # The truth.

    def _set_rows(self):
        """Work out one cluster's plain table, with the start first, and what of it is fixed."""
        case, table = self.case, np.vstack([_START, _TRANSITION])
        if "left-to-right" in case:
            table *= np.eye(1 + K, K) + np.eye(1 + K, K, -1)
        if "array priors" in case:
            table[1:] *= _TRANSITION_PRIOR > 0
        self._table = table = table / table.sum(axis=1, keepdims=True)
        self._fixed = fixed = np.full(table.shape, np.nan)
        if "fixed start" in case:
            fixed[0] = table[0]
        if "fixed entry" in case:
            fixed[2, 1] = table[2, 1]
        if "fixed row" in case:  # the last state of a left-to-right chain has no choice anyway
            row = 2 if "left-to-right" in case and "fixed entry" not in case else 3
            fixed[row] = table[row]
        self.is_learned = (table > 0) & np.isnan(fixed)
        self.rows, values = {}, self.by_row([table] * self.n_clusters)
        for key, given in self.by_row([fixed] * self.n_clusters, np.nan).items():
            total = sum(values[key].values())
            allowed = {at: value / total for at, value in values[key].items() if value}
            held = {at: value for at, value in allowed.items() if not np.isnan(given[at])}
            if allowed:
                self.rows[key] = Row([at for at in allowed if at not in held], held)

    def by_row(self, tables, share=1.0):
        """Turn each cluster's plain table into a value for each row and outcome of the kind."""
        # Unless it is fixed or has groups, one logit picks the cluster and the first state.
        is_joint = self.has_logits and not self.has_groups and "fixed start" not in self.case
        found = {}
        if self.n_clusters > 1 and not is_joint:
            found["share", None] = dict.fromkeys(range(self.n_clusters), share)
        for cluster, table in enumerate(tables):
            start = found.setdefault(("start", None if is_joint else cluster), {})
            start |= dict(enumerate(table[0], K * cluster))
        for name in self.kind.tables(tables[0][1:]):
            for cluster, table in enumerate(tables):
                first = K * cluster * (name not in self.kind.not_over_states)
                for state, row in enumerate(self.kind.tables(table[1:])[name], K * cluster):
                    found[name, state] = dict(enumerate(row, first))
        return found

    @cached_property
    def differing(self):
        """The rows in which the groups truly differ."""
        keys = ("share", None), ("start", 0), (next(iter(self.kind.tables(_TRANSITION))), 0)
        choose = {key for key, row in self.rows.items() if len(row.free) > 1}
        keys = keys[:1] if SHARED_ROWS in self.case else keys
        return choose & set(keys) if self.has_groups else set()

    def _true_chain(self, rng):
        values, self.coefficients = self.by_row([self._table] * self.n_clusters), {}
        for key, row in self.rows.items():
            intercepts = np.log([values[key][at] for at in row.free])
            intercepts += rng.uniform(-0.3, 0.3, len(row.free))
            intercepts[:1] += 0.6 * (key[0] == "share")  # the rows that differ get more data
            slopes = rng.uniform(-0.6, 0.6, len(row.free)) * self.has_logits
            for group in range(len(GROUPS)):
                self.coefficients[key, group] = np.column_stack([intercepts, slopes])
            if key in self.differing:  # the odds of its first outcome
                change = np.array(
                    [0.3, 0.0] if key[0] == "share" else [1.6, 0.25 * self.has_logits]
                )
                self.coefficients[key, 0][0] += change
                self.coefficients[key, 1][0] -= change
        weights = {key: logit(each) for key, each in self.coefficients.items()}
        return Chain(self.kind, self.n_clusters, self.rows, weights)

    def _true_emissions(self, rng):
        case, states = self.case, range(K * self.n_clusters)
        channels = [None] if "symbols" in case else [each for each in FAMILIES if each in case]
        tables = {x: [FAMILIES[x or "categorical"].truth(k) for k in states] for x in channels}
        if "full covariance" in case:
            tables[TWIN] = [{"mean": float(k % 2), "sd": 2 - 0.2 * k} for k in states]
        found = Emissions(tables, "lags" in case, {})
        lags = [f"lag 1 of {each}" for each in found.gaussians] if TWIN in tables else ["lag 1"]
        inputs = lags * ("lags" in case) + ["effect of dose"] * ("emission covariates" in case)
        for channel, state in product(found.gaussians if inputs else [], states):
            slopes = {x: rng.uniform(-1, 1) * (0.15 if x in lags else 0.7) for x in inputs}
            mean, sd = tables[channel][state].values()
            tables[channel][state] = {"intercept": mean, **slopes, "sd": sd}
        for row in tables["gaussian"] if TWIN in tables else []:
            row[f"correlation with {TWIN}"] = rng.uniform(-0.7, 0.7)
        if "fixed emission" in case:  # what is fixed holds for each cluster
            for table in tables.values():
                table[::K] = table[:1] * self.n_clusters
        return found

    def blank(self, n_sequences, length, rng):
        """Return a batch with its covariates and groups, but no values."""
        shape = n_sequences, length
        group = rng.integers(len(GROUPS), size=n_sequences) * self.has_groups
        wind, dose = rng.choice([-1.0, 0.0, 0.5, 2.0], shape), rng.normal(0.5, size=shape)
        return Batch(group, np.ones(n_sequences), wind, dose, np.full(shape, -1), {})

    def observed(self, n_sequences, length, rng):
        batch = self.truth.drawn(self.blank(n_sequences, length, rng), rng)
        if "known states" in self.case:
            batch.known = np.where(rng.random(batch.known.shape) < 0.1, batch.states % K, -1)
        for values in batch.values.values() if "gaps" in self.case else []:
            values[rng.random(values.shape) < 0.12] = np.nan
        if "counts" in self.case and n_sequences > 1:
            batch.counts = np.resize(_COUNTS, n_sequences)
        return batch

    # What a user would pass.

    @cached_property
    def arguments(self):
        case = self.case
        found = {"n_states": K, "structure": self.structure, "n_clusters": self.n_clusters}
        found |= {"lags": int("lags" in case), "effort": 0, "n_jobs": 1}
        if "full covariance" in case:
            found["covariance"] = "full"
        if "left-to-right" in case:
            found |= {"topology": "left-to-right", "start": "first"}
        if "array priors" in case:
            found |= {"start_prior": _START_PRIOR, "transition_prior": _TRANSITION_PRIOR}
        if set(self.truth.emissions.tables) <= {None, "categorical"}:
            # "auto" may choose a sparse prior, whose intervals leave out the truth of rare symbols.
            found["emission_prior"] = 1.0
        if "array priors" in case and case & {"symbols", "categorical"}:
            by_channel = {"categorical": EMISSION_PRIOR}
            found["emission_prior"] = EMISSION_PRIOR if "symbols" in case else by_channel
        values, fixed = np.where(np.isnan(self._fixed), None, self._fixed).tolist(), {}
        if "fixed start" in case:
            fixed["start"] = values[0]
        if case & {"fixed row", "fixed entry"}:
            fixed["transition"] = values[1:]
        if "fixed emission" in case:
            fixed["emission"] = self._fixed_emissions()
        return found | {"fixed": fixed or None}

    def _fixed_emissions(self):
        """Fix the first parameter of state 0 in each channel, or in the first of a joint pair."""
        rows = {name: [*table[0].values()] for name, table in self.truth.emissions.tables.items()}
        if TWIN in rows:
            rows[f"gaussian, {TWIN}"] = rows.pop("gaussian") + rows.pop(TWIN)
        found = {name: [[a, *[None] * len(b)], None, None] for name, (a, *b) in rows.items()}
        return found.get(None, found)

    def given(self, batches, use_known=True):
        """Return the data, and the keywords that go with them."""

        def listed(of_batch):
            return [row for each in batches for row in of_batch(each).tolist()]

        def cells(channel, batch):
            values = batch.values[channel]
            if channel in (None, "categorical"):
                values = np.array(list(ALPHABET))[np.nan_to_num(values).astype(int)]
            return np.where(np.isnan(batch.values[channel]), None, values)

        columns = {x: listed(lambda each, x=x: cells(x, each)) for x in batches[0].values}
        counts = listed(lambda each: each.counts) if "counts" in self.case else None
        if None in columns:
            data = Sequences(columns[None], alphabet=ALPHABET, counts=counts)
        else:
            kinds = {each: "gaussian" if each == TWIN else each for each in columns}
            data = Sequences.from_channels(columns, kinds, counts=counts)
        found = self.covariates(batches)
        if self.has_groups:
            found["groups"] = listed(lambda each: np.array(GROUPS)[each.group])
        if use_known and "known states" in self.case:
            found["states"] = listed(lambda each: np.where(each.known < 0, None, each.known))
        return data, found

    def covariates(self, batches):
        return {
            f"{role}_covariates": {name: [x for b in batches for x in getattr(b, name).tolist()]}
            for role, name in (("transition", "wind"), ("emission", "dose"))
            if f"{role} covariates" in self.case
        }

    # The fit.

    def fit(self):
        """Keep the `model`, any that came `before` its update, and the last `objective`."""
        is_updated, take_step = "partial_fit" in self.case, Objective.take_step

        def watched(objective, *arguments):
            self.objective = objective
            return take_step(objective, *arguments)

        self.init = self.before = None
        with patch.object(Objective, "take_step", watched):
            if "init" in self.case:
                batch = self.observed(60, 6, self.rng(1))  # its known states make a search short
                data, keywords = self.given([batch])
                keywords["states"] = (batch.states % K).tolist()
                self.init = VBHMM(**self.arguments).fit(data, **keywords)
            data, keywords = self.given(self.halves[0] if is_updated else self.batches)
            self.model = VBHMM(**self.arguments).fit(data, **keywords, init=self.init)
            if is_updated:
                self.before, (data, keywords) = copy(self.model), self.given(self.halves[1])
                self.model.partial_fit(data, **keywords)
        return self

    # The fitted model, read from its public tables.

    def key_of(self, parameter, state, outcome):
        if parameter == "start":
            return "start", None if ("start", None) in self.rows else outcome // K
        return parameter, None if parameter == "share" else int(state)

    def chain_estimates(self, model, level=0.95):
        """Yield the key, the groups and the line of each probability, or else of each effect."""
        every = range(len(GROUPS))
        if self.has_logits:
            lines = list(model.transition_effects(level).itertuples())
        else:
            lines = list(model.group_differences(level).itertuples()) if self.has_groups else []
            apart = {self.key_of(x.parameter, x.state, x.outcome) for x in lines}
            pooled = model.credible_intervals(level).query("parameter != 'emission'").itertuples()
            lines += [
                x for x in pooled if self.key_of(x.parameter, x.state, x.outcome) not in apart
            ]
        for line in lines:
            group = getattr(line, "group", None)
            groups = every if group is None else [GROUPS.index(group)]
            yield self.key_of(line.parameter, line.state, line.outcome), groups, line

    def read(self, model):
        found = {at: np.zeros(each.shape) for at, each in self.coefficients.items()}
        for key, groups, line in self.chain_estimates(model):
            row = self.rows[key]
            for values in (found[key, group][row.free.index(line.outcome)] for group in groups):
                if self.has_logits:
                    values[["intercept", "wind"].index(line.term)] = line.mean
                else:
                    values[0] = np.log(line.mean / row.left_over)
        weights = {
            at: logit(each) if self.has_logits else lambda _, each=each: each.T[:1]
            for at, each in found.items()
        }
        tables = {
            x: model.emission_table(x).to_dict("records") for x in self.truth.emissions.tables
        }
        if TWIN in tables:
            correlations = model.correlation_table()[TWIN].xs("gaussian", level="channel")
            for row, each in zip(tables["gaussian"], correlations, strict=True):
                row[f"correlation with {TWIN}"] = each
        emissions = self.truth.emissions._replace(tables=tables, effects={})
        if "covariates" in model.structure_:
            for line in filter(self.is_linked, model.credible_intervals().itertuples()):
                emissions.effects.setdefault((line.channel, line.state), []).append(line.mean)
                tables[line.channel][line.state].pop(line.outcome, None)
            emissions = emissions._replace(
                centre=model.posterior_.parameters.structure.inputs.centres[0]
            )
        return Model(replace(self.truth.chain, weights=weights), emissions)

    def is_linked(self, line):
        """Whether it is an effect through a link. In truth, the dose has none."""
        is_effect = str(line.outcome).startswith("effect of")
        return is_effect and line.channel in self.truth.emissions.others

    @cached_property
    def fitted(self):
        return self.read(self.model)


def saved(model):
    with TemporaryDirectory() as folder:
        model.save(path := Path(folder, "model.json"))
        return json.loads(path.read_text())
