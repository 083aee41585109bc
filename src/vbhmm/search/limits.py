"""Refuse a fit that is too large, or impossible, before any work is done."""

import numpy as np

from vbhmm.common import checks
from vbhmm.common.arrays import log
from vbhmm.common.errors import InputError
from vbhmm.data.forms import check_steps
from vbhmm.data.sequences import Sequences
from vbhmm.emissions.emissions import Emissions
from vbhmm.emissions.outcome_table import OutcomeTable
from vbhmm.inference.layout import Layout
from vbhmm.inference.outcomes import outcomes_of
from vbhmm.inference.trellis import stored_floats
from vbhmm.inference.weights import Weights
from vbhmm.models.base import best_paths
from vbhmm.optimize.priors import Priors
from vbhmm.search.settings import MAX_STATES_ONE_BY_ONE, PARTINGS, SMALL_AFTER_ALL
from vbhmm.search.wide import headroom

MAX_STATES = 256  # the time of a pass grows with their square
MAX_CLUSTERS = 32
MAX_CORRELATED = 200  # Gaussian channels; a state's statistics grow with their square
MAX_EFFORT = 1000  # more is a typing error
MAX_SYMBOLS = 100_000  # beyond this, the candidates of even a few states fill the memory
MAX_WEIGHTED_STEPS = 1e13  # beyond this, rounding in the free energy exceeds 0.05 nats
# For exact Bayes, which evaluates the likelihood about 10⁵ times.
MAX_PARAMETERS = 100
MAX_DISTINCT_STEPS = 20_000
# Arrays of a candidate's size that may be alive at once: in a halving, and in a screening.
_COPIES_IN_HALVING, _COPIES_IN_SCREEN = 20, 6
_TABLES_OF_WEIGHTS = 4  # of a candidate's outcomes, as they are summed, levelled and raised
_FLOATS_PER_VALUE = 10  # of a channel in an outcome: itself, and T(x) while its table is built
_COPIES_OF_STATISTICS = 3  # the same, where channels are regressed or correlated
_FLOATS_PER_SEQUENCE = 36  # its name, and what finding its equals and arranging it take


def estimated_bytes(data: Sequences, n_states: int, emissions: Emissions) -> float:
    """The data, the stored messages, and the working copies of a round of candidates."""
    is_wide, width = n_states > MAX_STATES_ONE_BY_ONE, emissions.width
    size = (SMALL_AFTER_ALL if is_wide else n_states) + 1  # that search explores one state more
    splits, reductions = 5 * size + 3, size * (size + 1) // 2
    candidates = max(_COPIES_IN_HALVING * splits, _COPIES_IN_SCREEN * reductions)
    if emissions.is_wide:
        candidates = _COPIES_IN_HALVING * PARTINGS
    working = candidates * Layout(size, width).size
    if is_wide:  # it keeps a fit of each size that it passes
        size = headroom(n_states)
        working = max(working, (2 * _COPIES_IN_HALVING + size // 4) * Layout(size, width).size)
    floats = 2 * data.n_steps + stored_floats(data.lengths, size)
    floats += _FLOATS_PER_SEQUENCE * len(data) + working
    if not (outcomes := outcomes_of(data)).are_symbols:  # tables with a row for each outcome
        floats += sum(each.values.nbytes for each in data.columns) / 8
        of_values = _FLOATS_PER_VALUE * len(emissions.channels)
        listed = (f.width for f in emissions.families if not (f.symbols or f.is_wide))
        of_products = _COPIES_OF_STATISTICS * sum(listed)
        floats += len(outcomes) * (_TABLES_OF_WEIGHTS * size + max(of_values, of_products))
    return float(8 * floats)


def check(data: Sequences, priors: Priors, sizes: tuple[int, ...]) -> None:
    if (n_states := max(sizes)) > MAX_STATES_ONE_BY_ONE and not priors.allows_wide_search:
        raise InputError(
            f"more than {MAX_STATES_ONE_BY_ONE} states need full transitions, priors that are not "
            "arrays, and no known states or fixed parameters"
        )
    _at_most(priors.emissions.width, MAX_SYMBOLS, "distinct symbols")
    check_memory(data, priors.emissions, n_states)
    if priors.names_states:
        # Decoding names the first sequence that zeros or known states rule out.
        rows, emitting = priors.components(sizes)
        chain, emission = rows.wiring.tables(log(rows.prior))[None], emitting.prior
        of_numbers = priors.emissions.natural_of_numbers(0 * emission)
        natural = np.where(priors.emissions.allowed(emission), of_numbers, -np.inf)
        counted = data.subset(np.flatnonzero(data.counts > 0))
        if priors.fixed:
            priors.fixed.require_support(priors.emissions, counted)
        emitted = OutcomeTable(priors.emissions, outcomes_of(counted), emitting.known_as)
        allowed = Weights(chain[:, 0], chain[:, 1:], emitted.log_weights(natural)[None])
        best_paths(counted, allowed)


def check_memory(data: Sequences, emissions: Emissions, n_states: int) -> None:
    checks.memory(
        estimated_bytes(data, n_states, emissions),
        f"{n_states} states, {len(outcomes_of(data)):,} symbols or distinct values and "
        f"{len(data):,} sequences",
        "Use fewer states, merge rare symbols, or give equal sequences once with a count",
    )


def check_data(data: Sequences) -> None:
    check_steps(data.n_steps)
    _at_most(float(data.counts @ data.lengths), MAX_WEIGHTED_STEPS, "time steps after weighting")
    if not np.any(~data.is_blank & np.repeat(data.counts > 0, data.lengths)):
        raise InputError("there is nothing to fit: every count is zero or every symbol is a gap")


def _at_most(amount: float, limit: float, what: str) -> None:
    if amount > limit:
        raise InputError(f"the data have {amount:,.0f} {what}; the limit is {limit:,.0f}")
