"""The probability of a sequence, averaged over the posterior r(θ).

Let p₁(x, y) be the product of each step's own average, as if θ were drawn afresh for each. That is
an HMM, and for symbols it is the posterior mean. Then

    ⟨p(x | θ)⟩ = p₁(x) · ⟨w(y)⟩,    w(y) = ⟨p(x, y | θ)⟩ / p₁(x, y),

with the path y drawn from p₁(y | x). Given y, w is a product over the parts of the model.

- A Dirichlet row is an urn. It starts with the posterior's parameters u, and gains a ball for each
  earlier use in this sequence. So each use gives (1 + uses / u) / (1 + row's uses / Σu). Drawing θ
  instead would miss the rare large values from which an entry with a small u gets its mean.
- A state's numbers have the average Z(S + T) / Z(S) · h, where Z is the family's evidence, S the
  statistics of the fit, and T those of these numbers. That takes a T which is observed.
- The logits of covariates have no closed form, so each path gets a draw of their coefficients.
  Their p₁ is the probability at the mean coefficients.
"""

from typing import NamedTuple

import numpy as np

from vbhmm.common.arrays import Flags, Floats, Ints, cumulative, finite_or_zero, log_sum
from vbhmm.common.errors import InputError, warn
from vbhmm.common.signals import checkpoint
from vbhmm.data.columns import Column
from vbhmm.data.sequences import Sequences
from vbhmm.dynamics.form import rows_of
from vbhmm.dynamics.logits import Logits
from vbhmm.emissions.component import Component
from vbhmm.emissions.partly_fixed import given
from vbhmm.inference.forward_backward import log_filtered, log_weights
from vbhmm.inference.levels import levelled
from vbhmm.inference.trellis import Trellis
from vbhmm.inference.weights import Weights
from vbhmm.posterior.parameters import Parameters
from vbhmm.posterior.predictor import Predictor

MAX_LENGTH = 100_000  # paths are drawn step by step
_DRAWS = 128  # in a round
_MOST_ROUNDS = 32
_FLOATS_AT_ONCE = 2**22
_NODES = 64  # about so many copies of some statistics are made by a family's quadrature
_NOTABLE_ERROR = 0.1  # nats


class _Drawn(NamedTuple):
    """Paths through some sequences."""

    data: Sequences
    owner: Ints  # the sequence of each step
    paths: Ints  # (draws, steps), of sub-states

    def by_sequence(self, by_step: Floats, repeats: int = 1) -> Floats:
        """Add up the last axis, which has so many entries for each step."""
        return np.add.reduceat(by_step, self.data.offsets * repeats, axis=-1)


def averaged_log_prob(predictor: Predictor, parameters: Parameters, data: Sequences) -> Floats:
    """Return log ⟨p(x | θ)⟩ of each sequence.

    A sequence gets further rounds of draws while its error is notable, as far as its length allows.
    """
    if (structure := parameters.structure).has_effects or structure.shapes or structure.timing:
        raise InputError(
            f"average=True has no closed form under the structure {structure.label}; leave it out, "
            "or fit with structure='plain'"
        )
    if data.lengths.max() > MAX_LENGTH:
        raise InputError(
            f"average=True takes sequences of up to {MAX_LENGTH:,} steps, "
            f"not {data.lengths.max():,}"
        )
    most_steps, rough, data = (
        _FLOATS_AT_ONCE // _DRAWS,
        np.arange(len(data)),
        data.replace(known=None),
    )
    sums, (first, gains, errors) = np.full((2, len(data)), -np.inf), np.empty((3, len(data)))
    for done in range(_MOST_ROUNDS):
        found = []
        for batch in data.subset(rough).batches(most_steps, most_steps // len(predictor.state_of)):
            log_p, log_w = _round(predictor, parameters, batch, done)
            found.append([log_p, log_sum(log_w, axis=0), log_sum(2 * log_w, axis=0)])
        first[rough], *new = np.hstack(found)
        sums[:, rough] = np.logaddexp(sums[:, rough], new)  # of w and of its square
        n_draws = (done + 1) * _DRAWS
        gains[rough], squares = sums[:, rough] - np.log(n_draws)
        errors[rough] = np.sqrt(np.expm1(squares - 2 * gains[rough]).clip(0) / (n_draws - 1))
        goes_on = (errors > _NOTABLE_ERROR) & ((done + 2) * data.lengths <= MAX_LENGTH)
        if not len(rough := np.flatnonzero(goes_on)):
            break
    if n_rough := int((errors > _NOTABLE_ERROR).sum()):
        warn(
            f"the average has a standard error of at least {errors.max():.1g} nats at worst, and "
            f"of over {_NOTABLE_ERROR} for {n_rough:,} of {len(data):,} sequences: they are long "
            "for the data that the model has seen"
        )
    return first + gains


def _round(
    predictor: Predictor, parameters: Parameters, data: Sequences, seed: int
) -> tuple[Floats, Floats]:
    """Return log p₁ of each sequence, and log w as (draws, sequences), which is always finite."""
    state_of, log_p = predictor.state_of, np.empty(len(data))
    paths = np.empty((_DRAWS, data.n_steps), np.min_scalar_type(len(state_of)))
    of_emissions = np.empty((_DRAWS, len(data)))
    for stratum in predictor.strata(data):
        columns, row_of = parameters.emissions.distinct_rows(part := stratum.data)
        parts = list(zip(parameters.components, columns, strict=True))
        alone = [_each_alone(*each) for each in parts]
        weights = stratum.chain._replace(emission=np.sum(alone, axis=0)[None, state_of])
        trellis = Trellis.under(weights, part, share=False)
        log_p[stratum.sequences] = log_weights(trellis, weights)[0]
        paths[:, stratum.steps_in(data)] = drawn = _paths(part, trellis, weights, seed)
        states = _Drawn(part, np.repeat(np.arange(len(part)), part.lengths), state_of[drawn])
        of_emissions[:, stratum.sequences] = sum(
            _of_family(*each, by_row, row_of, states)
            for each, by_row in zip(parts, alone, strict=True)
        )
    whole = _Drawn(data, np.repeat(np.arange(len(data)), data.lengths), paths)
    return log_p, of_emissions + _of_chain(parameters, whole, seed)


def _paths(data: Sequences, trellis: Trellis, weights: Weights, seed: int) -> Ints:
    """Draw (draws, steps) from the end backwards.

    Every sequence gets the same random numbers, so its result does not depend on the others.
    """
    filtered, rng = (
        log_filtered(trellis, levelled(trellis, weights)[0])[0],
        np.random.default_rng(seed),
    )
    paths, lasts = np.empty((_DRAWS, data.n_steps), np.intp), np.cumsum(data.lengths) - 1
    for back in range(data.lengths.max()):
        here = lasts[data.lengths > back] - back
        logs = filtered[here]
        if back:
            into, following = weights.moves_into(here + 1).mT, paths[:, here + 1]
            logs = logs + (into[following] if into.ndim == 2 else into[range(len(here)), following])
        uniform = (rng.permutation(_DRAWS) + rng.random(_DRAWS)) / _DRAWS
        paths[:, here] = (cumulative(logs)[..., :-1] <= uniform[:, None, None]).sum(axis=-1)
    return paths


def _each_alone(component: Component, column: Column) -> Floats:
    """Return the log of each value's own average in each state, (K, values)."""
    if (family := component.family).symbols:
        return family.log_likelihoods(component.estimate(), column)
    if family.hidden(column) is not None:
        raise InputError(
            f"average=True has no closed form for channel {family.marginals[0].name!r}, as a part "
            "of its values is hidden. That is so for the kinds student and negative-binomial, for "
            "coarsely rounded values, and for a gap among correlated channels"
        )
    statistics, log_base = family.observed_statistics(column)
    found = _log_gains(component, statistics[:, None]).T + log_base
    return np.where(family.rules_out(component.fixed, column), -np.inf, found)


def _log_gains(component: Component, added: Floats) -> Floats:
    """Return log Z(S + T) − log Z(S) for each of these T, from (·, K or 1, W) to (·, K)."""
    posterior, fitted = given(component.family, component.fixed), component.statistics
    size = max(1, _FLOATS_AT_ONCE // (_NODES * fitted.size))
    pieces = (fitted + added[first : first + size] for first in range(0, len(added), size))
    after = np.vstack([posterior.log_evidence(each, component.prior) for each in pieces])
    return after - posterior.log_evidence(fitted, component.prior)


def _of_family(
    component: Component, column: Column, alone: Floats, row_of: Ints, drawn: _Drawn
) -> Floats:
    """Return its part of log w. The paths are of states, and `row_of` is each step's value."""
    from scipy.sparse import csr_array  # slow to import

    family, n_states, n_sequences = component.family, len(alone), len(drawn.data)
    if family.symbols:
        used = np.where(
            column.is_gap[row_of], -1, drawn.paths * family.width + column.values[row_of]
        )
        row = np.arange(n_states).repeat(family.width)
        return _of_urns(
            drawn, used, component.posterior.ravel(), row, np.isnan(component.fixed).ravel()
        )
    statistics, log_base = family.observed_statistics(column)
    total = -drawn.by_sequence(finite_or_zero(alone - log_base)[drawn.paths, row_of])
    for of_draw, path in zip(total, drawn.paths, strict=True):
        checkpoint()
        cells = drawn.owner * n_states + path, row_of
        visits = csr_array((np.ones(len(path)), cells), (n_sequences * n_states, len(statistics)))
        added = (visits @ statistics).reshape(n_sequences, n_states, -1)
        of_draw += finite_or_zero(_log_gains(component, added)).sum(axis=1)
    return total


def _of_chain(parameters: Parameters, drawn: _Drawn, seed: int) -> Floats:
    """Return the part of log w that the start and the moves give."""
    (data, _, paths), dynamics, q = drawn, parameters.dynamics, parameters.chain
    cases, before = dynamics.cases(data), 1 + np.roll(paths, 1, axis=1).astype(np.intp)
    before[:, data.offsets] = 0
    case = np.zeros(data.n_steps, int) if (found := cases.at_steps(data.lengths)) is None else found
    if isinstance(dynamics, Logits):
        root, rng = np.linalg.cholesky(dynamics.covariance(q)), np.random.default_rng([seed, 1])
        total = -drawn.by_sequence(finite_or_zero(dynamics.mean(q, cases)[case, before, paths]))
        for of_draw, origin, path in zip(total, before, paths, strict=True):
            checkpoint()
            shift = np.zeros(len(q))
            means = dynamics.split(shift)[1][:, :, 0]
            means[:] = (root @ rng.normal(size=(*root.shape[:2], 1))).reshape(means.shape)
            # A draw and its mirror image cancel each other's error to the first order.
            both = [
                dynamics.mean(each, cases)[case, origin, path] for each in (q + shift, q - shift)
            ]
            of_draw += np.logaddexp(*drawn.by_sequence(finite_or_zero(np.array(both)))) - np.log(2)
        return total
    rows = rows_of(dynamics, q)[0]
    balls, entries = rows.posterior(q), rows.entries  # for each group, and then for all
    used = np.moveaxis(rows.wiring.factors, 0, -1)[before, paths]
    used = np.where(used < 0, -1, used + (cases.groups[case, None] % len(balls)) * len(entries))
    row = (entries.row + len(entries.firsts) * np.arange(len(balls))[:, None]).ravel()
    is_free = np.tile(entries.is_free, len(balls))
    return _of_urns(drawn, used.reshape(_DRAWS, -1), balls.ravel(), row, is_free)


def _of_urns(drawn: _Drawn, used: Ints, balls: Floats, row: Ints, is_free: Flags) -> Floats:
    """Return log w of Dirichlet rows. Each step has some `used` entries, with −1 for none.

    A fixed entry counts as none, as the others share what it leaves.
    """
    repeats = used.shape[1] // len(drawn.owner)
    owner, used = drawn.owner.repeat(repeats), np.where(is_free[used], used, -1)
    by_use = _log_growth(owner, used, balls)
    by_use -= _log_growth(
        owner, np.append(row, -1)[used], np.bincount(row, balls * is_free).astype(float)
    )
    return drawn.by_sequence(by_use, repeats)


def _log_growth(owner: Ints, used: Ints, balls: Floats) -> Floats:
    """Return log(1 + earlier uses / balls) for each use, in another order within each sequence."""
    balls = np.append(np.inf, np.where(balls > 0, balls, np.inf))
    keys, index = np.sort(owner * len(balls) + used + 1), np.arange(len(owner))
    uses = index - np.maximum.accumulate(index * (np.diff(keys, prepend=-1) != 0), axis=1)
    return np.log1p(uses / balls[keys % len(balls)])
