"""What the checks find, in plain words."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from vbhmm.common.arrays import Ints
from vbhmm.common.labels import spelled_time
from vbhmm.common.numbering import numbered
from vbhmm.data.columns import CATEGORICAL
from vbhmm.data.sequences import Sequences
from vbhmm.diagnostics.alternatives import Alternative
from vbhmm.diagnostics.bounds import Excess
from vbhmm.diagnostics.criteria import Criteria
from vbhmm.diagnostics.held_out import (
    AUTOREGRESSION,
    INDEPENDENT,
    LEAST_GAIN,
    ORDER,
    OURS,
    SHAPE,
    margins,
)
from vbhmm.diagnostics.residuals import DISTRIBUTION, SIZES, VALUES
from vbhmm.diagnostics.simulation import N_SIMULATIONS, PAIRS, RUNS, TIMES
from vbhmm.diagnostics.small_states import EMPTY, OF_OUTLIERS, small_states
from vbhmm.optimize.priors import is_auto
from vbhmm.posterior.decoding import Decoding
from vbhmm.posterior.model import Posterior
from vbhmm.structures.structure import in_words

if TYPE_CHECKING:
    from pandas import DataFrame, Series

_NEARLY_ALL = 0.95  # of the steps
_ALIKE = 0.9  # the cosine of two states' probabilities; exact twins have 1
_NOTABLE_DISAGREEMENT = 0.1  # of the steps
_NEXT_TO_NOTHING = 1e-4  # of the steps, for a state that is not active either
_NEAR_TIE = 3.0  # nats; odds of 20 to 1
_SMALLEST_P = 1e-15
_MOST_LISTED, _MOST_PLACES = 3, 5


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
            places = ", ".join(_place(data, step) for step in steps[:_MOST_PLACES].tolist())
            places += " and others" * (len(steps) > _MOST_PLACES)
            held = "one step" if len(steps) == 1 else f"{len(steps):,} steps"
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
            "those of the prior, and do not count in AIC and BIC. Fewer states would do."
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
        has_memory = len(model.predictor.state_of) > model.n_states
        yield "The states merely copy the symbols: each nearly always gives the other away." + (
            "" if has_memory else f" So {what} is close to a plain Markov chain."
        )


def _copy_symbols(model: Posterior, data: Sequences, states: Ints) -> bool:
    if set(model.channels.values()) - {CATEGORICAL}:
        return False
    if not model.channels:  # by the expected counts, which a path would overstate
        table = model.parameters.posterior.emission - model.parameters.prior.emission
    else:
        combinations, firsts = numbered([each.values for each in data.columns], data.is_blank)
        if len(firsts) * model.n_states >= 2**24:
            return False
        table = np.zeros((model.n_states, len(firsts) + 1))
        np.add.at(table, (states, combinations), 1)
        table = table[:, :-1]
    clusters = (table[model.cluster_of_state == c] for c in range(model.n_clusters))
    told = sum(each.max(axis=0).sum() for each in clusters)
    return bool(min(told, table.max(axis=1).sum()) >= _NEARLY_ALL * table.sum() > 0)


def _nats(row: "Series", sign: int = 1) -> str:
    return f"{sign * row.gain:z,.0f} ± {np.ceil(row.gain_se):,.0f} nats".replace("-", "−")


def on_comparison(model: Posterior, rows: "DataFrame") -> Iterator[str]:
    def named(rival: str) -> str:
        if rival == INDEPENDENT:
            return f"a {'mixture' if model.channels else 'model'} of {rival}"
        return f"{'an' if rival == AUTOREGRESSION else 'a'} {rival}"

    rivals = rows.drop(OURS).sort_values("log_prob", ascending=False, kind="stable")
    needed = margins(rivals)
    if len(better := rivals[rivals.gain > needed]):
        yield (
            f"A{named(better.index[0])[1:]} predicts held-out data better than this model, by "
            f"{_nats(better.iloc[0])}."
        )
    elif len(level := rivals[rivals.gain >= -needed]):
        yield (
            f"On held-out data, this model cannot be told from {named(level.index[0])}: it gains "
            f"{_nats(level.iloc[0], -1)}."
        )
    else:
        yield (
            f"This model predicts held-out data better than {named(rivals.index[0])}, the best "
            f"rival, by {_nats(rivals.iloc[0], -1)}."
        )
    # A rival chooses the scale of its priors from another list, which is worth some nats a channel.
    n_numeric = sum(kind != CATEGORICAL for kind in model.channels.values())
    best = rivals.free_energy.idxmin()
    if (lower := rows.free_energy[OURS] - rivals.free_energy[best]) > LEAST_GAIN * (1 + n_numeric):
        yield f"The free energy of {named(best)} is lower than this model's, by {lower:,.0f} nats."


def on_order_and_shape(model: Posterior, rows: "DataFrame") -> Iterator[str]:
    has = {
        "lags": model.parameters.emissions.regressors.lags,
        "covariates": any(model.predictor.codings.values()),
        "clusters": model.n_clusters > 1,
        "shared effects": model.parameters.structure.has_effects,
    }
    others = " and ".join(what for what, is_there in has.items() if is_there)
    beyond = f" beyond its {others}" * bool(others)
    if rows.is_clear[ORDER]:
        yield (
            f"The model gains from the order of the steps{beyond}: its states predict held-out "
            f"data better in their order than in none, by {_nats(rows.loc[ORDER])}."
        )
    elif model.n_states > model.n_clusters:
        yield (
            "The model has no clear gain over independent steps from the same states, so nothing "
            f"shows that it has found structure in time{beyond}."
        )
    if rows.is_clear.get(SHAPE):
        yield (
            "The states miss the shape of the data: with the order left aside, another mixture "
            f"predicts held-out data better than they do, by {_nats(rows.loc[SHAPE])}."
        )


def on_criteria(found: Criteria) -> Iterator[str]:
    if found.passed_over:
        yield (
            f"The likelihood is {found.passed_over:,.0f} nats higher at other parameters, which "
            "make another model. AIC and BIC are taken at the parameters of this one."
        )
    elif not found.is_reached:
        yield (
            "The climb to the maximum of the likelihood was cut short, so AIC and BIC may be a "
            "little too high."
        )


def on_alternatives(found: list[Alternative]) -> Iterator[str]:
    for argument, value, gain, n_states, n_steps in found[:_MOST_LISTED]:
        if argument == "kinds":
            what = f"The kind {next(iter(value.values()))!r} for {' and '.join(map(repr, value))}"
            flag = "--channels " + ",".join(f"{name}:{kind}" for name, kind in value.items())
        elif argument == "structure":
            what, flag = f"A model with {in_words(value)}", f"--structure {','.join(value)}"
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


def on_misfits(
    counts: "DataFrame", excesses: list[Excess], tests: "DataFrame", data: Sequences
) -> list[str]:
    all_clear = "Simulations show no clear misfit in pairs, run lengths or the course over time"
    all_clear += ", and the residuals pass their tests." if len(tests) else "."
    return [*_on_residuals(tests), *_on_simulation(counts, excesses, data)] or [all_clear]


def _on_residuals(rows: "DataFrame") -> Iterator[str]:
    rows = rows[rows.is_off].sort_values("p", kind="stable")
    # Values that depend on each other have sizes that do, less clearly. That is nothing further.
    is_second = rows.channel.where(rows.test != DISTRIBUTION).duplicated()
    rows = rows[~(is_second & (rows.test == SIZES))]
    for test in (VALUES, SIZES, DISTRIBUTION):
        if not len(off := rows[rows.test == test]):
            continue
        channel, _, p, at, observed, expected, _ = off.iloc[0]
        whose = f"residuals of {channel!r}"
        chance = f"p = {p:.1g}" if p > _SMALLEST_P else f"p < {_SMALLEST_P:g}"
        if test == DISTRIBUTION:
            said = (
                f"The {whose} are not normal ({chance}): {observed:.1%} lie below {at:z.1f}, where "
                f"{expected:.1%} should. The states' distributions do not suit these values."
            )
        else:
            what, missed = (
                (whose, "level") if test == VALUES else (f"sizes of the {whose}", "spread")
            )
            said = (
                f"The {what} are autocorrelated ({chance}), by {observed:.2g} at lag {at:.0f}. The "
                f"model misses how the {missed} depends on earlier steps."
            )
        more = len(off) - 1
        yield said + f" That also holds for {more:,} more of the channels." * bool(more)


def _on_simulation(rows: "DataFrame", excesses: list[Excess], data: Sequences) -> Iterator[str]:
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
                f"The model misses the {what} in {len(off):,} of {len(own):,} counts. The number "
                f"of {_counted(worst, own, data)} is {worst.observed:,.0f}, where {N_SIMULATIONS} "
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
