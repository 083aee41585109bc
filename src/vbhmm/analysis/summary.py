"""What `vbhmm fit` reports: a short account, and one page with the plots."""

import warnings

import numpy as np

from vbhmm import plots
from vbhmm.analysis.exports import segment_edges
from vbhmm.common.arrays import Ints
from vbhmm.data.readers import Reading
from vbhmm.data.sequences import Sequences
from vbhmm.display.html import png_url, render
from vbhmm.display.style import as_bytes
from vbhmm.learning.estimator import VBHMM

_TOP_SYMBOLS = 6
_NOTABLE_GAIN = 20  # nats; far more than choosing three numbers gains from noise


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def describe_data(reading: Reading) -> str:
    data = reading.data
    gaps = int((data.codes == len(data.alphabet)).sum())
    parts = [
        counted(len(data), "sequence"),
        counted(len(data.codes), "step"),
        counted(len(data.alphabet), "symbol"),
    ]
    parts += [counted(gaps, "gap")] if gaps else []
    parts += [f"a total weight of {data.counts.sum():,.6g}"] if (data.counts != 1).any() else []
    return f"Read as {reading.description}: {', '.join(parts)}."


def account(model: VBHMM, interrupted: bool) -> list[str]:
    tried = model.free_energy_by_size_
    sizes = "sizes 1 to" if len(tried) == max(tried) else f"{len(tried)} sizes up to"
    how = "as asked" if model.n_states else f"the lowest free energy of {sizes} {max(tried)}"
    lines = [
        f"{counted(model.n_states_, 'state')} ({how}), {model.n_active_states_} of them active. "
        f"Free energy {model.free_energy_:,.1f} nats."
    ]
    if interrupted:
        lines.append("The search was interrupted: this is the best model found until then.")
    elif not model.converged_:
        lines.append("The last descent had not converged when it reached its limit of steps.")
    if len(model.free_energy_by_search_) > 1:
        lines.append(_agreement(model))
    if model.hit_max_states_:
        lines.append("That is the bound on the size: a larger --max-states may fit better.")
    chosen = [
        f"{name.removesuffix('_prior')} {value:g}"
        for name, value in model.priors_.items()
        if isinstance(getattr(model, name), str)
    ]
    if chosen:
        lines.append(f"Priors chosen by free energy: {', '.join(chosen)}.")
    if not interrupted and (gain := model.auto_gain_) > _NOTABLE_GAIN:
        lines.append(f"--priors auto would lower the free energy by at least {int(gain):,} nats.")
    return lines


def _agreement(model: VBHMM) -> str:
    ends, agreeing = model.free_energy_by_search_, model.n_agreeing_searches_
    line = f"{agreeing} of {len(ends)} independent searches reached that."
    if agreeing < len(ends):
        line += f" The worst ended {max(ends) - min(ends):,.1f} nats higher."
    return line + (" A larger --effort may fit better." if agreeing == 1 else "")


def states_table(model: VBHMM, data: Sequences, states: Ints) -> list[dict[str, str]]:
    n_steps = np.bincount(states, minlength=model.n_states_)
    n_segments = np.bincount(states[segment_edges(data, states)[:-1]], minlength=model.n_states_)
    rows = []
    for state, emission in enumerate(model.hmm_.emission):
        steps, segments = n_steps[state], n_segments[state]
        top = [
            m
            for m in np.argsort(-emission, kind="stable")[:_TOP_SYMBOLS]
            if emission[m] >= emission.max() / 100
        ]
        rows.append(
            {
                "state": str(state),
                "share of steps": f"{steps / len(states):.1%}",
                "segments": f"{segments:,}",
                "mean length": f"{steps / segments:,.1f}" if segments else "",
                "emits most": ", ".join(
                    f"{plots.symbol_label(model.alphabet_[m])} {emission[m]:.0%}" for m in top
                ),
            }
        )
    return rows


def render_summary(
    title: str,
    lines: list[str],
    model: VBHMM,
    data: Sequences,
    states: Ints,
    rows: list[dict[str, str]],
) -> str:
    with warnings.catch_warnings():
        # The plots' font lacks some scripts; the table on the page spells those symbols out.
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        figures = {
            "emissions": plots.emission_heatmap(model),
            "transitions": plots.transition_graph(model),
            "paths": plots.draw_paths(states, data.lengths, model.n_states_),
            "sizes": plots.free_energy_by_size(model),
        }
        images = {name: png_url(as_bytes(figure)) for name, figure in figures.items()}
    return render(
        "vbhmm.analysis",
        "summary.html",
        title=f"Hidden Markov model of {title}",
        lines=lines,
        states=rows,
        images=images,
        model=repr(model),
    )
