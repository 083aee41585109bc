"""What `vbhmm fit` reports: a short account, and one page with the plots."""

import warnings

import numpy as np

from vbhmm import plots
from vbhmm.analysis import divisions
from vbhmm.analysis.exports import segment_edges
from vbhmm.common.arrays import Floats, Ints
from vbhmm.data.outcomes import CATEGORICAL
from vbhmm.data.readers import Reading
from vbhmm.data.sequences import Alphabet, Sequences
from vbhmm.display.html import png_url, render
from vbhmm.display.style import as_bytes
from vbhmm.learning.estimator import VBHMM

_TOP_SYMBOLS, _NOTABLE_SHARE = 6, 0.05
_NOTABLE_GAIN = 20  # nats; far more than choosing three numbers gains from noise


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def describe_data(reading: Reading) -> str:
    data = reading.data
    parts = [counted(len(data), "sequence"), counted(len(data.codes), "step")]
    if data.channels:
        seen = np.bincount(data.codes, minlength=len(data.alphabet) + 1)
        gaps = sum(int(seen @ column.with_blank().is_gap) for column in data.alphabet.columns)
        kinds = ", ".join(f"{name!r} ({kind})" for name, kind in data.channels.items())
        parts.append(f"{counted(len(data.channels), 'channel')}: {kinds}")
    else:
        gaps = int((data.codes == len(data.alphabet)).sum())
        parts.append(counted(len(data.alphabet), "symbol"))
    parts += [counted(gaps, "gap")] if gaps else []
    parts += [counted(len(set(data.groups)), "group")] if data.groups else []
    if states := reading.states:
        parts.append(counted(int((states.codes < len(states.alphabet)).sum()), "known state"))
    parts += [f"a total weight of {data.counts.sum():,.6g}"] if (data.counts != 1).any() else []
    return f"Read as {reading.description}: {', '.join(parts)}."


def account(model: VBHMM, interrupted: bool, is_continued: bool = False) -> list[str]:
    how, tried = "as asked", model.free_energy_by_size_
    if is_continued:
        how = "from the earlier model"
    elif model.n_states is None:
        sizes = "sizes 1 to" if len(tried) == max(tried) else f"{len(tried)} sizes up to"
        how = f"the lowest free energy of {sizes} {max(tried)}"
        how = "chosen by free energy" if model.n_clusters_ > 1 else how
    lines = [
        f"{counted(model.n_states_, 'state')} ({how}), {model.n_active_states_} of them active. "
        f"Free energy {model.free_energy_:,.1f} nats.",
        *divisions.account(model),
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
    for state in range(model.n_states_):
        steps, segments = n_steps[state], n_segments[state]
        row = {"state": str(state)}
        if labels := model.state_labels_:
            row["known as"] = str(labels[state]) if state < len(labels) else ""
        if model.n_clusters_ > 1:
            row["cluster"] = str(model.cluster_of_state_[state])
        row |= {
            "share of steps": f"{steps / len(states):.1%}",
            "segments": f"{segments:,}",
            "mean length": f"{steps / segments:,.1f}" if segments else "",
            "emits most": _emitted(model, state),
        }
        rows.append(row)
    return rows


def _emitted(model: VBHMM, state: int) -> str:
    if not model.channels_:
        return _likeliest(model.alphabet_, model.hmm_.emission[state], 0.01)
    parts, marks = [], []
    for channel, _ in model._result().channels():
        values, name = model.hmm_.emission[channel.name][state], plots.symbol_label(channel.name)
        if plots.is_mark(channel.alphabet):
            marks += [f"{name} {values[1]:.0%}"] * bool(values[1] >= _NOTABLE_SHARE)
        elif channel.alphabet:
            parts.append(f"{name}: {_likeliest(channel.alphabet, values, _NOTABLE_SHARE)}")
        else:
            pairs = zip(channel.parameters, values, strict=True)
            parts.append(f"{name}: " + ", ".join(f"{what} {value:.4g}" for what, value in pairs))
    return "; ".join(parts + marks) or "no mark"


def _likeliest(alphabet: Alphabet, probabilities: Floats, least: float) -> str:
    """Those with at least this share of the highest probability."""
    top = np.argsort(-probabilities, kind="stable")[:_TOP_SYMBOLS]
    shown = top[probabilities[top] >= least * probabilities.max()]
    return ", ".join(f"{plots.symbol_label(alphabet[m])} {probabilities[m]:.0%}" for m in shown)


def state_line(row: dict[str, str]) -> str:
    notes = [f"{key} {row[key]}" for key in ("known as", "cluster") if row.get(key)]
    note = f"({', '.join(notes)})  " if notes else ""
    return f"  state {row['state']:>2} {row['share of steps']:>6}  {note}{row['emits most']}"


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
        shares=divisions.shares_table(model),
        differences=divisions.differences_table(model),
        has_numbers=set(model.channels_.values()) - {CATEGORICAL},
        has_clusters=model.n_clusters_ > 1,
        images=images,
        model=repr(model),
    )
