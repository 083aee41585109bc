"""What the checks find, in plain words."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from vbhmm.checking.held_out import OURS, RIVALS
from vbhmm.checking.simulation import N_SIMULATIONS, PAIRS, RUNS, TIMES
from vbhmm.common.arrays import Ints
from vbhmm.data.outcomes import CATEGORICAL
from vbhmm.data.sequences import Sequences
from vbhmm.learning.decoding import Decoding
from vbhmm.learning.estimator import VBHMM

if TYPE_CHECKING:
    from pandas import DataFrame

_CLEAR, _LEAST_GAIN = 2.0, 3.0  # standard errors; and nats, as few sequences can all tie
_NEARLY_ALL = 0.95  # of the steps
_ALIKE = 0.9  # the cosine of two states' probabilities; exact twins have 1
_NOTABLE_DISAGREEMENT = 0.1  # of the steps
_NEXT_TO_NOTHING = 1e-4  # of the steps, for a state that is not active either
_MOST_LISTED = 3


def on_search(model: VBHMM) -> Iterator[str]:
    if not model.converged_:
        yield "The fit has not converged."
    if len(ends := model.free_energy_by_search_) > 1 and model.n_agreeing_searches_ == 1:
        yield (
            f"The search's starts disagreed: {len(ends)} ended up to {max(ends) - min(ends):,.1f} "
            "nats apart, and only one at the lowest. A larger effort may fit better."
        )
    if model.hit_max_states_:
        yield "The size hit its bound, so the data may hold more states than these."


def on_decoding(found: Decoding) -> Iterator[str]:
    if found.disagreement >= _NOTABLE_DISAGREEMENT:
        state = int((found.shares - found.viterbi_shares).argmax())
        yield (
            f"The two decodings disagree at {found.disagreement:.0%} of the steps: the most "
            f"probable path gives state {state} {found.viterbi_shares[state]:.0%} of them, and "
            f"the posterior {found.shares[state]:.0%}. No single path describes these data well."
        )


def on_states(model: VBHMM, data: Sequences, found: Decoding) -> Iterator[str]:
    if n_empty := model.n_states_ - model.n_active_states_:
        empty = np.sort(np.argsort(found.shares)[:n_empty])
        yield (
            f"The data give next to nothing to state {' and '.join(map(str, empty))}, whose "
            "parameters are those of the prior. Fewer states would do."
        )
    is_used = found.shares > _NEXT_TO_NOTHING
    alike = np.argwhere(np.triu(found.overlap > _ALIKE, 1) & np.outer(is_used, is_used))
    if len(alike):
        pairs = "; ".join(f"{one} and {other}" for one, other in alike[:_MOST_LISTED])
        more = f" (and {len(alike) - _MOST_LISTED} more pairs)" * (len(alike) > _MOST_LISTED)
        yield f"States {pairs}{more} cannot be told apart: where one is likely, so is the other."
    if is_used.sum() > model.n_clusters_ and _copy_symbols(model, data, found.states):
        what = "the model" if model.n_clusters_ == 1 else "each cluster"
        yield (
            "The states merely copy the symbols: each nearly always gives the other away. So "
            f"{what} is close to a plain Markov chain."
        )


def _copy_symbols(model: VBHMM, data: Sequences, states: Ints) -> bool:
    if set(model.channels_.values()) - {CATEGORICAL}:
        return False
    size = len(data.alphabet)
    if not model.channels_:  # by the expected counts, which a path would overstate
        table = model.emission_posterior_ - model._priors().of_size(model.n_states_).emission
    elif size * model.n_states_ < 2**24:
        table = np.zeros((model.n_states_, size + 1))
        np.add.at(table, (states, data.codes), 1)
        table = table[:, :size]
    else:
        return False
    clusters = (table[model.cluster_of_state_ == c] for c in range(model.n_clusters_))
    told = sum(each.max(axis=0).sum() for each in clusters)
    return bool(min(told, table.max(axis=1).sum()) >= _NEARLY_ALL * table.sum() > 0)


def on_comparison(rows: "DataFrame") -> Iterator[str]:
    rivals = rows.loc[list(RIVALS)]
    name = rivals.log_prob.idxmax()
    gain, error = rivals.gain[name], rivals.gain_se[name]
    rival, amount = _named(name), f"{abs(gain):,.0f} ± {np.ceil(error):,.0f} nats"
    if gain > (margin := max(_CLEAR * error, _LEAST_GAIN)):
        yield f"A{rival[1:]} predicts held-out data better than this model, by {amount}."
    elif gain < -margin:
        yield f"This model predicts held-out data better than {rival}, the best rival, by {amount}."
    else:
        yield f"On held-out data, this model cannot be told from {rival}, the best rival."
    name = rivals.free_energy.idxmin()
    if (lower := rows.free_energy[OURS] - rivals.free_energy[name]) > 1:
        yield f"The free energy of {_named(name)} is lower than this model's, by {lower:,.0f} nats."


def on_refit(model: VBHMM, rows: "DataFrame") -> Iterator[str]:
    """Under small priors, entries that had died can come back from the posterior mean."""
    if (gain := model.free_energy_ - rows.free_energy[OURS]) > _LEAST_GAIN:
        yield (
            f"A new descent from this model ends {gain:,.0f} nats lower on these data, as the "
            "table shows. A fit with this model as `init` takes that step."
        )


def _named(rival: str) -> str:
    return "a model of independent steps" if rival == RIVALS[0] else f"a {rival}"


def on_simulation(rows: "DataFrame", data: Sequences) -> Iterator[str]:
    if not rows.is_off.any():
        yield "Simulations show no clear misfit in pairs, run lengths or the course over time."
    for statistic, what in ((PAIRS, "pairs"), (RUNS, "run lengths"), (TIMES, "course over time")):
        own = rows[rows.statistic == statistic]
        if len(off := own[own.is_off]):
            worst = off.loc[off.z.abs().idxmax()]
            yield (
                f"The model misses the {what} in {len(off):,} of {len(own):,} counts. The data "
                f"have {worst.observed:,.0f} {_counted(worst, own, data)}, where {N_SIMULATIONS} "
                f"simulations give {worst.lowest:,.0f} to {worst.highest:,.0f}."
            )


def _counted(row: Any, rows: "DataFrame", data: Sequences) -> str:
    where = f" in {row.channel!r}" if row.channel else ""
    if row.statistic == PAIRS:
        return f"pairs of {row.symbol!r} then {row.other!r}{where}"
    if row.statistic == RUNS:
        length = row.other if row.other < 3 else f"{row.other:,} to {2 * row.other - 2:,}"
        return f"runs of {row.symbol!r}{where} with a length of {length}"
    last = min(rows.other[rows.other > row.other], default=data.lengths.max()) - 1
    ends = (f"{t:,}" if data.times is None else str(data.times[t]) for t in {row.other: 0, last: 0})
    when = "position " * (data.times is None) + " to ".join(ends)
    return f"steps of {row.symbol!r}{where} at {when}"
