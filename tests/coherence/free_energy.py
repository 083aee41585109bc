"""F̄ from a model's file, by the closed forms of docs/models.md and a sum over all paths.

F̄ = KL(posterior ‖ prior) − Σ count · log Z, and the price of the priors. After `partial_fit`, the
earlier posterior is the prior, the earlier F̄ is added, and the sum is over the new sequences.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from coherence.members import ALPHABET
from coherence.reference import GROUPS, K, Paths, patterns
from coherence.trial import saved
from scipy.linalg import block_diag
from scipy.special import digamma, gammaln, logsumexp, multigammaln, polygamma

_EFFECT_VARIANCE = 2.5**2 / 2  # of one outcome's slope; the log-odds of two have twice that


def free_energy(trial, factor=1.0):
    """Take the posterior with its conjugate parameters times `factor`."""
    now, before = saved(trial.model), trial.before and saved(trial.before)
    names = {"shares", "emission", *(name for name, _ in trial.rows)}
    for tables in (now["posterior"], now["division"] or {}):
        tables |= {name: np.multiply(tables[name], factor) for name in names & {*tables}}
    chain, total = _chain(trial, now, before)
    total += before["free_energy"] if before else now["price"]
    emitters, divergence = _emissions(trial, now, before["posterior"] if before else now["prior"])
    for batch in trial.halves[1] if before else trial.batches:
        emitted = np.stack([sum(each(batch) for each in state) for state in emitters], axis=-1)
        total -= batch.counts @ Paths(chain, emitted, batch).log_total()
    return total + divergence


def _dirichlet(posterior, prior):
    """Return ⟨log θ⟩ and the KL divergence."""
    logs = digamma(posterior) - digamma(posterior.sum())
    normalisers = [gammaln(each.sum()) - gammaln(each).sum() for each in (posterior, prior)]
    return logs, normalisers[0] - normalisers[1] + (posterior - prior) @ logs


def _chain(trial, now, before):
    """Return the chain of the weights exp⟨log θ⟩, and its KL divergence."""
    start, transition = (np.array(now["prior"][each]) for each in ("start", "transition"))
    blocks = [slice(K * cluster, K * cluster + K) for cluster in range(trial.n_clusters)]
    priors = trial.by_row([np.vstack([start[at], transition[at, at]]) for at in blocks])
    differing = {("share", None), *trial.model.differing_rows_} if trial.has_groups else set()
    every = range(len(GROUPS))
    copies = [
        (key, groups)
        for key in trial.rows
        for groups in ([[each] for each in every] if key in differing else [every])
    ]
    weights, total = {}, 0.0
    for number, (key, groups) in enumerate(copies):
        if len(free := trial.rows[key].free) < 2:
            continue
        prior = np.array([priors[key][each] for each in free])
        if trial.has_logits:
            found, divergence = _logit(number, free, prior, now, before)
        else:
            prior = _stored_row(before, key, groups[0])[free] if before else prior
            logs, divergence = _dirichlet(_stored_row(now, key, groups[0])[free], prior)
            found = lambda _, logs=logs: logs[None]  # noqa: E731
        weights |= {(key, each): found for each in groups}
        total += divergence
    return replace(trial.truth.chain, weights=weights), total


def _stored_row(document, key, group):
    name = "shares" if key[0] == "share" else key[0]
    division = document["division"]
    table = np.array(division[name][group] if division else document["posterior"][name])
    return table if table.ndim == 1 else table[key[1]]


def _normal(table, precision):
    """Return the means and the precision of one logit, and the contrast of each outcome."""
    curvatures = table[:, 1:] @ table[:, 1:].mT
    contrasts = np.eye(len(table)) - curvatures[:, 0, 0] / curvatures[:, 0, 0].sum()
    added = (np.kron(np.outer(c, c), g) for c, g in zip(contrasts, curvatures, strict=True))
    return table[:, 0], precision + sum(added), contrasts


def _logit(number, free, shapes, now, before):
    centre = np.column_stack([digamma(shapes), 0 * shapes])
    expected = block_diag(*(np.diag([1 / polygamma(1, x), 1 / _EFFECT_VARIANCE]) for x in shapes))
    if before:
        centre, expected, _ = _normal(np.array(before["logits"]["tables"][number])[free], expected)
    stored = now["logits"]
    means, precision, contrasts = _normal(np.array(stored["tables"][number])[free], expected)
    covariance, offset = np.linalg.inv(precision), (means - centre).ravel()
    ratio = expected @ covariance
    divergence = ratio.trace() - offset.size + offset @ expected @ offset
    divergence -= np.linalg.slogdet(ratio)[1]

    def weights(wind):
        inputs = np.column_stack([1 + 0 * wind, (wind - stored["centres"]) / stored["scales"]])
        along = np.array([np.kron(contrasts, each) for each in inputs])
        scores, variances = inputs @ means.T, np.vecdot(along @ covariance, along)
        return scores - logsumexp(scores + variances / 2, axis=1, keepdims=True)

    return weights, divergence / 2


class _Row(NamedTuple):
    """What a file says of one state and family."""

    posterior: np.ndarray
    prior: np.ndarray
    original: np.ndarray  # the prior before any update
    held: float | None  # its first parameter, if that is fixed


def _emissions(trial, now, reference):
    """Return each state's functions from a batch to ⟨log density⟩, and the KL divergence."""
    tables = now["posterior"], reference, now["prior"]
    posterior, prior, original = (np.array(each["emission"]) for each in tables)
    channels = now.get("channels", [{"kind": "categorical", "name": None}])
    emitters, total, first = [[] for _ in posterior], 0.0, 0
    for channel in channels:
        size = 1 + len(channel.get("inputs", ())) + len(channel.get("channels", [0]))
        width, form = {"categorical": (len(ALPHABET), _symbols), "poisson": (2, _counts)}.get(
            channel["kind"], (size * (size + 1) // 2, _regression)
        )
        at, first = slice(first, first + width), first + width
        for state, of_state in enumerate(emitters):
            row = _Row(posterior[state, at], prior[state, at], original[state, at], None)
            if "fixed emission" in trial.case and state % K == 0:
                held, *_ = trial.truth.emissions.tables[channel["name"]][0].values()
                row = row._replace(held=held)
            emitter, divergence = form(trial, channel, row)
            of_state.append(emitter)
            total += divergence
    return emitters, total


def _where_seen(channel, log_weight):
    def emitter(batch):
        values = batch.values[channel["name"]]
        return np.where(np.isnan(values), 0.0, log_weight(np.nan_to_num(values).astype(int)))

    return emitter


def _symbols(_, channel, row):
    posterior, prior, _, held = row
    logs, divergence = _dirichlet(*(each[1 if held else 0 :] for each in (posterior, prior)))
    if held:
        logs = np.append(np.log(held), logs + np.log1p(-held))
    return _where_seen(channel, logs.take), divergence


def _counts(_, channel, row):
    posterior, prior, _, held = row
    (rate, shape), (rate_before, shape_before) = posterior, prior
    mean, mean_log = shape / rate, digamma(shape) - np.log(rate)
    divergence = (shape - shape_before) * mean_log - (rate - rate_before) * mean
    divergence += shape * np.log(rate) - gammaln(shape)
    divergence -= shape_before * np.log(rate_before) - gammaln(shape_before)
    if held:
        mean, mean_log, divergence = held, np.log(held), 0.0
    return _where_seen(channel, lambda x: x * mean_log - mean - gammaln(x + 1)), divergence


class _NormalWishart:
    """y ~ N(Bx, Λ⁻¹), from the prior plus the summed products of w = (x, y)."""

    def __init__(self, triangle, n_channels, prior_weight):
        size = int(np.sqrt(2 * len(triangle)))
        self.sums, x, y = np.zeros((size, size)), slice(-n_channels), slice(-n_channels, None)
        self.sums[np.tril_indices(size)] = self.sums.T[np.tril_indices(size)] = triangle
        self.freedom = freedom = n_channels + self.sums[0, 0] - prior_weight
        spread = np.linalg.inv(self.sums[x, x])
        slopes = self.sums[y, x] @ spread
        scatter = self.sums[y, y] - slopes @ self.sums[x, y]
        residual = np.hstack([-slopes, np.eye(n_channels)])
        # ⟨(y − Bx)ᵀ Λ (y − Bx)⟩ = wᵀ form w.
        self.form = freedom * residual.T @ np.linalg.solve(scatter, residual)
        self.form[x, x] += n_channels * spread
        log_scatter = np.linalg.slogdet(scatter / 2)[1]
        self.log_determinant = digamma((freedom - np.arange(n_channels)) / 2).sum() - log_scatter
        self.log_normaliser = multigammaln(freedom / 2, n_channels) - freedom / 2 * log_scatter
        self.log_normaliser += n_channels / 2 * np.linalg.slogdet(spread)[1]


def _regression(trial, channel, row):
    """A missing channel is integrated out of the weight."""
    units = channel.get("channels") or [[channel["name"], channel["centre"], channel["scale"]]]
    centres, scales = np.array([each[1:3] for each in units]).T
    new, old = (_NormalWishart(each, len(units), row.original[0]) for each in row[:2])
    divergence = (new.freedom - old.freedom) * new.log_determinant / 2
    divergence += old.log_normaliser - new.log_normaliser
    divergence -= ((new.sums - old.sums) * new.form).sum() / 2

    def emitter(batch):
        values, given = trial.truth.emissions.regressed(batch)
        inputs = [
            (given[name] - centre) / scale for name, centre, scale in channel.get("inputs", ())
        ]
        w = np.dstack([given["intercept"], *inputs, (values - centres) / scales])
        found = np.zeros(batch.wind.shape)
        for steps, seen in patterns(values):
            has = np.append(np.ones(1 + len(inputs), bool), seen)
            lacking, across = new.form[np.ix_(~has, ~has)], new.form[np.ix_(~has, has)]
            form = new.form[np.ix_(has, has)] - across.T @ np.linalg.solve(lacking, across)
            squares = np.vecdot(w[steps][:, has] @ form, w[steps][:, has])
            found[steps] = (new.log_determinant - np.linalg.slogdet(lacking)[1] - squares) / 2
            found[steps] -= np.log(np.sqrt(2 * np.pi) * scales[seen]).sum()
        return found

    return emitter, divergence
