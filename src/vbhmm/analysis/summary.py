"""What `vbhmm fit` says of the data, the search and each state."""

import numpy as np

from vbhmm.analysis import divisions
from vbhmm.analysis.exports import segments
from vbhmm.common.arrays import Floats
from vbhmm.data.readers import Reading
from vbhmm.data.sequences import Alphabet, Sequences
from vbhmm.learning.decoding import Decoding
from vbhmm.learning.estimator import VBHMM
from vbhmm.plots.legends import SymbolNames, label, of_symbols
from vbhmm.plots.parameters import is_mark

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


def states_table(
    model: VBHMM, data: Sequences, decoded: Decoding, names: list[str], symbols: SymbolNames
) -> divisions.Rows:
    totals, rows = np.zeros((3, model.n_states_)), []
    for _, _, lengths, states, confidence in segments(data, decoded):
        totals += [
            np.bincount(states, w, model.n_states_) for w in (None, lengths, lengths * confidence)
        ]
    for state, (n_segments, steps, sure) in enumerate(totals.T):
        row = {"state": str(state)}
        if names != list(map(str, range(len(names)))):
            row["name"] = names[state] if names[state] != str(state) else ""
        if model.n_clusters_ > 1:
            row["cluster"] = str(model.cluster_of_state_[state])
        row |= {
            "share of steps": f"{decoded.shares[state]:.1%}",
            "segments": f"{n_segments:,.0f}",
            "mean length": f"{steps / n_segments:,.1f}" if steps else "",
            "confidence": f"{sure / steps:.0%}" if steps else "",
            "emits most": _emitted(model, state, symbols),
        }
        rows.append(row)
    return rows


def _emitted(model: VBHMM, state: int, names: SymbolNames) -> str:
    if not model.channels_:
        return _likeliest(model.alphabet_, model.hmm_.emission[state], 0.01, names)
    parts, marks = [], []
    for channel, _ in model._result().channels():
        values, name = model.hmm_.emission[channel.name][state], label(channel.name)
        if is_mark(channel.alphabet):
            marks += [f"{name} {values[1]:.0%}"] * bool(values[1] >= _NOTABLE_SHARE)
        elif channel.alphabet:
            parts.append(f"{name}: {_likeliest(channel.alphabet, values, _NOTABLE_SHARE, names)}")
        else:
            pairs = zip(channel.parameters, values, strict=True)
            parts.append(f"{name}: " + ", ".join(f"{what} {value:.4g}" for what, value in pairs))
    return "; ".join(parts + marks) or "no mark"


def _likeliest(alphabet: Alphabet, probabilities: Floats, least: float, names: SymbolNames) -> str:
    """Those with at least this share of the highest probability."""
    top = np.argsort(-probabilities, kind="stable")[:_TOP_SYMBOLS]
    shown = top[probabilities[top] >= least * probabilities.max()]
    pairs = zip(of_symbols([alphabet[m] for m in shown], names), probabilities[shown], strict=True)
    return ", ".join(f"{text} {probability:.0%}" for text, probability in pairs)


def state_line(row: dict[str, str]) -> str:
    notes = [
        word + row[key] for key, word in (("name", ""), ("cluster", "cluster ")) if row.get(key)
    ]
    note = f"({', '.join(notes)})  " if notes else ""
    return f"  state {row['state']:>2} {row['share of steps']:>6}  {note}{row['emits most']}"
