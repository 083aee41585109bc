"""What the checks find, in plain words."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from vbhmm.common.arrays import Ints
from vbhmm.common.labels import spelled_time
from vbhmm.data.outcomes import CATEGORICAL
from vbhmm.data.sequences import Sequences
from vbhmm.diagnostics.alternatives import Alternative
from vbhmm.diagnostics.bounds import Excess
from vbhmm.diagnostics.held_out import AUTOREGRESSION, INDEPENDENT, OURS
from vbhmm.diagnostics.simulation import N_SIMULATIONS, PAIRS, RUNS, TIMES
from vbhmm.diagnostics.small_states import EMPTY, OF_OUTLIERS, small_states
from vbhmm.optimize.priors import is_auto
from vbhmm.posterior.decoding import Decoding
from vbhmm.posterior.model import Posterior

if TYPE_CHECKING:
    from pandas import DataFrame

_CLEAR, _LEAST_GAIN = 2.0, 3.0  # standard errors; and nats, as few sequences can all tie
_NEARLY_ALL = 0.95  # of the steps
_ALIKE = 0.9  # the cosine of two states' probabilities; exact twins have 1
_NOTABLE_DISAGREEMENT = 0.1  # of the steps
_NEXT_TO_NOTHING = 1e-4  # of the steps, for a state that is not active either
_NEAR_TIE = 3.0  # nats; odds of 20 to 1
_MOST_LISTED = 3


def on_search(model: Posterior) -> Iterator[str]:
    if not model.search.converged:
        yield "The fit has not converged."
    if disagreement := model.search.disagreement:
        yield f"The search's starts disagreed: {disagreement}. A larger effort may fit better."
    if model.search.hit_max_states and not model.search.was_cut_short:
        yield "The size hit its bound, so the data may hold more states than these."
    if model.search.converged:  # or else some sizes may not have been searched
        yield from _on_ties(model)


def _on_ties(model: Posterior) -> Iterator[str]:
    clusters = None
    if is_auto(model.settings.n_clusters):
        by_number = model.free_energy_by_clusters.items()
        others = ((k, each - model.free_energy) for k, each in by_number if k != model.n_clusters)
        clusters = min(others, key=lambda each: each[1], default=None)
    for what, own, other in (
        ("states", model.n_states, model.search.runner_up if model.n_clusters == 1 else None),
        ("clusters", model.n_clusters, clusters),
    ):
        if other and other[1] < _NEAR_TIE:
            yield (
                f"The number of {what} is a near tie: the free energy with {other[0]} is only "
                f"{max(other[1], 0):.1f} nats above that with {own}, so the data allow either."
            )


def _state(model: Posterior, state: int) -> str:
    return repr(model.state_names[state]) if model.state_labels else str(state)


def on_decoding(model: Posterior, found: Decoding) -> Iterator[str]:
    if found.disagreement >= _NOTABLE_DISAGREEMENT:
        state = int((found.shares - found.viterbi_shares).argmax())
        yield (
            f"The two decodings disagree at {found.disagreement:.0%} of the steps: the most "
            f"probable path gives state {_state(model, state)} {found.viterbi_shares[state]:.0%} "
            f"of them, and the posterior {found.shares[state]:.0%}. No single path describes "
            "these data well."
        )


def _on_small_states(model: Posterior, data: Sequences, found: Decoding) -> Iterator[str]:
    empty, rare = [], []
    for state, kind, visits, steps in small_states(model, data, found):
        name = _state(model, state)
        if kind == OF_OUTLIERS:
            places = ", ".join(_place(data, step) for step in steps.tolist())
            held = "one step" if len(steps) == 1 else f"{len(steps)} steps"
            yield (
                f"State {name} is an outlier's state: it holds only {held}, far from the others "
                f"(at {places}). If a value is an error, make it a gap."
            )
        elif kind == EMPTY:
            empty.append(name)
        else:
            rare.append(f"{name} (about {visits:,.0f} of the steps)")
    if empty:
        yield (
            f"The data give next to nothing to state {' and '.join(empty)}, whose parameters are "
            "those of the prior. Fewer states would do."
        )
    if rare:
        yield f"The parameters are uncertain for the rare state {' and '.join(rare)}."


def _place(data: Sequences, step: int) -> str:
    sequence = int(data.offsets.searchsorted(step, "right")) - 1
    times = data.times_at(np.array([step]))
    when = (
        f"position {step - data.offsets[sequence]:,}" if times is None else spelled_time(times[0])
    )
    return when + f" of {data.name_of(sequence)}" * (len(data) > 1)


def on_states(model: Posterior, data: Sequences, found: Decoding) -> Iterator[str]:
    yield from _on_small_states(model, data, found)
    is_used = found.shares > _NEXT_TO_NOTHING
    alike = np.argwhere(np.triu(found.overlap > _ALIKE, 1) & np.outer(is_used, is_used))
    if len(alike):
        named = ([_state(model, state) for state in pair] for pair in alike[:_MOST_LISTED])
        pairs = "; ".join(map(" and ".join, named))
        more = f" (and {len(alike) - _MOST_LISTED} more pairs)" * (len(alike) > _MOST_LISTED)
        yield f"States {pairs}{more} cannot be told apart: where one is likely, so is the other."
    if is_used.sum() > model.n_clusters and _copy_symbols(model, data, found.states):
        what = "the model" if model.n_clusters == 1 else "each cluster"
        yield (
            "The states merely copy the symbols: each nearly always gives the other away. So "
            f"{what} is close to a plain Markov chain."
        )


def _copy_symbols(model: Posterior, data: Sequences, states: Ints) -> bool:
    if set(model.channels.values()) - {CATEGORICAL}:
        return False
    size = len(data.alphabet)
    if not model.channels:  # by the expected counts, which a path would overstate
        table = model.parameters.posterior.emission - model.parameters.prior.emission
    elif size * model.n_states < 2**24:
        table = np.zeros((model.n_states, size + 1))
        np.add.at(table, (states, data.codes), 1)
        table = table[:, :size]
    else:
        return False
    clusters = (table[model.cluster_of_state == c] for c in range(model.n_clusters))
    told = sum(each.max(axis=0).sum() for each in clusters)
    return bool(min(told, table.max(axis=1).sum()) >= _NEARLY_ALL * table.sum() > 0)


def on_comparison(model: Posterior, rows: "DataFrame") -> Iterator[str]:
    def named(rival: str) -> str:
        if rival == INDEPENDENT:
            return f"a {'mixture' if model.channels else 'model'} of {rival}"
        return f"{'an' if rival == AUTOREGRESSION else 'a'} {rival}"

    rivals = rows.drop(OURS)
    margins = np.maximum(_CLEAR * rivals.gain_se, _LEAST_GAIN)
    is_beaten, best = rivals.gain < -margins, rivals.log_prob.idxmax()
    rival = named(best)
    amount = f"{abs(rivals.gain[best]):,.0f} ± {np.ceil(rivals.gain_se[best]):,.0f} nats"
    if rivals.gain[best] > margins[best]:
        yield f"A{rival[1:]} predicts held-out data better than this model, by {amount}."
    elif not is_beaten[best]:
        yield f"On held-out data, this model cannot be told from {rival}, the best rival."
    elif is_beaten[INDEPENDENT]:
        yield f"This model predicts held-out data better than {rival}, the best rival, by {amount}."
    if not is_beaten[INDEPENDENT] and model.n_states > 1:
        beyond = " beyond its lags" * bool(model.parameters.emissions.regressors.lags)
        yield (
            "The model has no clear gain over independent steps, so nothing shows that it has "
            f"found structure in time{beyond}."
        )
    best = rivals.free_energy.idxmin()
    if (lower := rows.free_energy[OURS] - rivals.free_energy[best]) > _LEAST_GAIN:
        yield f"The free energy of {named(best)} is lower than this model's, by {lower:,.0f} nats."


def on_alternatives(found: list[Alternative]) -> Iterator[str]:
    for argument, value, gain, n_states, n_steps in found[:_MOST_LISTED]:
        if argument == "kinds":
            what = f"The kind {next(iter(value.values()))!r} for {' and '.join(map(repr, value))}"
            flag = "--channels " + ",".join(f"{name}:{kind}" for name, kind in value.items())
        else:
            what = (
                "A full covariance" if argument == "covariance" else f"A regression on lag {value}"
            )
            flag = f"--{argument} {value}"
        yield (
            f"{what} would fit far better: on {n_steps:,} steps its free energy is {gain:,.0f} "
            f"nats lower, with {n_states} {'states' if n_states > 1 else 'state'}. The option is "
            f"{argument}={value!r}, or {flag}."
        )


def on_simulation(rows: "DataFrame", excesses: list[Excess], data: Sequences) -> Iterator[str]:
    if not rows.is_off.any() and not excesses:
        yield "Simulations show no clear misfit in pairs, run lengths or the course over time."
    for channel, bound, is_below, share in sorted(excesses, key=lambda e: -e.share)[:_MOST_LISTED]:
        where = f"{'below' if is_below else 'above'} {bound:g}"
        where = where if bound else "negative" if is_below else "positive"
        yield (
            f"Of the simulated values of {channel!r}, {share:.{0 if share > 0.02 else 1}%} are "
            f"{where}, and none of the real ones. The states' distributions do not suit that range."
        )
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
    ends = (
        f"{t:,}" if data.times is None else spelled_time(data.times[t])
        for t in {row.other: 0, last: 0}
    )
    when = "position " * (data.times is None) + " to ".join(ends)
    return f"steps of {row.symbol!r}{where} at {when}"
