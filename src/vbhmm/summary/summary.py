"""What `vbhmm fit` says of the data, the search and each state."""

from collections.abc import Iterator

import numpy as np
from pandas import DataFrame

from vbhmm.common.arrays import Floats
from vbhmm.data.coded import Alphabet
from vbhmm.data.columns import GAUSSIAN
from vbhmm.data.sequences import Sequences
from vbhmm.emissions.emissions import DIAGONAL, TIED
from vbhmm.emissions.endings import EXCEPTIONS
from vbhmm.io.readers import FileData
from vbhmm.optimize.priors import is_auto
from vbhmm.plots.graph import ending_states
from vbhmm.plots.legends import SymbolNames, label, of_states, of_symbols
from vbhmm.plots.parameters import is_mark
from vbhmm.posterior.decoding import Decoding
from vbhmm.posterior.model import Posterior
from vbhmm.posterior.priors import auto_gain
from vbhmm.structures.structure import CONTINUOUS_TIME, EXACT_ENDINGS
from vbhmm.summary import divisions, structures
from vbhmm.summary.exports import segments

_TOP_SYMBOLS, _NOTABLE_SHARE = 6, 0.05
_MOST_CHANNELS = 12  # in a line
_NOTABLE_GAIN = 20  # nats; far more than choosing three numbers gains from noise


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def describe_data(reading: FileData) -> str:
    data = reading.data
    parts = [counted(len(data), "sequence"), counted(data.n_steps, "step")]
    blanks = {each.name: int(np.count_nonzero(each.is_gap)) for each in data.columns}
    gaps = sum(blanks.values())
    if data.channels:
        kinds = ", ".join(
            f"{name!r} ({kind if blanks[name] < data.n_steps else 'no values'})"
            for name, kind in list(data.channels.items())[:_MOST_CHANNELS]
        )
        kinds += " and so on" * (len(data.channels) > _MOST_CHANNELS)
        parts.append(f"{counted(len(data.channels), 'channel')}: {kinds}")
    else:
        parts.append(counted(len(data.columns[0].alphabet), "symbol"))
    of_roles = {
        "covariate": data.emission_covariates,
        "transition covariate": data.transition_covariates,
    }
    for noun, covariates in of_roles.items():
        named = (f"{c.name!r} ({'labels' if c.alphabet else 'numbers'})" for c in covariates)
        parts += [f"{counted(len(covariates), noun)}: {', '.join(named)}"] * bool(covariates)
    parts += [counted(gaps, "gap")] if gaps else []
    parts += [counted(len(set(data.groups)), "group")] if data.groups else []
    if states := reading.states:
        parts.append(counted(int((~states.is_blank).sum()), "known state"))
    parts += [f"a total weight of {data.counts.sum():,.6g}"] if (data.counts != 1).any() else []
    return f"Read as {reading.description}: {', '.join(parts)}."


def account(model: Posterior, interrupted: bool, is_continued: bool = False) -> list[str]:
    """What the search found. Any doubts about it are among the remarks."""
    size, energy = counted(model.n_states, "state"), f"Free energy {model.free_energy:,.1f} nats."
    if interrupted or model.search.was_cut_short:
        clusters = f" in {model.n_clusters} clusters" * (model.n_clusters > 1)
        return [
            f"{size}{clusters} so far. {energy}",
            "The search was interrupted: this is the best model found until then.",
        ]
    how, tried = "as asked", model.search.free_energy_by_size
    if is_continued:
        how = "from the earlier model"
    elif model.settings.n_states is None:
        sizes = "sizes 1 to" if len(tried) == max(tried) else f"{len(tried)} sizes up to"
        how = f"the lowest free energy of {sizes} {max(tried)}"
        how = "chosen by free energy" if model.n_clusters > 1 else how
    # A model that descended from another has compared no sizes.
    is_said = is_continued or model.settings.n_states is not None or len(tried) > 1
    n_active = model.parameters.n_active_states
    lines = [
        f"{size}{f' ({how})' * is_said}, {n_active} of them active. {energy}",
        *structures.account(model, size),
        *divisions.account(model),
    ]
    if model.covariance == TIED:
        lines.append("All states have one covariance, or one sd (tied covariance).")
    elif list(model.channels.values()).count(GAUSSIAN) > 1:
        are = "are independent" if model.covariance == DIAGONAL else "are correlated"
        if model.ranks:
            ranks = " to ".join(map(str, sorted({min(model.ranks), max(model.ranks)})))
            are += f" through {ranks} factor{'s' * (ranks != '1')}"
        lines.append(
            f"Within a state, the Gaussian channels {are} ({model.covariance} covariance)."
        )
    names = of_states(model, None)
    for state in ending_states(model):
        lines.append(f"State {names[state]} is never left: its symbol only ever ends a sequence.")
    timing, forms = model.predictor.timing, model.search.free_energy_by_structure
    if ending_states(model) and CONTINUOUS_TIME in forms and not (timing and timing.is_exact):
        lines.append(f"If its times are exact, pass --structure {CONTINUOUS_TIME}={EXACT_ENDINGS}.")
    if model.search.n_agreeing > 1:
        lines.append(_agreement(model))
    if model.search.hit_max_states:
        lines.append("A larger --max-states may fit better.")
    if chosen := ", ".join(_chosen_priors(model)):
        lines.append(f"Priors chosen by free energy: {chosen}.")
    if (gain := auto_gain(model)) > _NOTABLE_GAIN:
        lines.append(f"--priors auto would lower the free energy by at least {int(gain):,} nats.")
    return lines


def _chosen_priors(model: Posterior) -> Iterator[str]:
    """The range of each Dirichlet prior that was "auto" and has something to weigh."""
    parameters = model.parameters
    tables = {
        "start": [parameters.prior.start[None]],
        "transition": [parameters.prior.transition],
        "emission": [each.prior for each in parameters.components if each.family.symbols],
    }
    if not parameters.form.is_markov:
        del tables["start"], tables["transition"]
    for name, own in tables.items():
        rows = (row[row > EXCEPTIONS] for table in own for row in table)
        ends = [end for row in rows if len(row) > 1 for end in (row.min(), row.max())]
        if ends and is_auto(getattr(model.settings, f"{name}_prior")):
            texts = (f"{float(f'{end:.2g}'):g}" for end in (min(ends), max(ends)))
            yield f"{name} {' to '.join(dict.fromkeys(texts))}"


def _agreement(model: Posterior) -> str:
    ends, agreeing = model.search.free_energy_by_search, model.search.n_agreeing
    line = f"{agreeing} of {len(ends)} independent searches reached that."
    if agreeing < len(ends):
        line += f" The worst ended {max(ends) - min(ends):,.1f} nats higher."
    return line


def states_table(
    model: Posterior, data: Sequences, decoded: Decoding, names: list[str], symbols: SymbolNames
) -> divisions.Rows:
    totals, rows = np.zeros((3, model.n_states)), []
    tables = {name: model.emission_table(name) for name in model.channels}
    for _, _, lengths, states, confidence in segments(data, decoded):
        totals += [
            np.bincount(states, w, model.n_states) for w in (None, lengths, lengths * confidence)
        ]
    for state, (n_segments, steps, sure) in enumerate(totals.T):
        row = {"state": str(state)}
        if names != list(map(str, range(len(names)))):
            row["name"] = names[state] if names[state] != str(state) else ""
        if model.n_clusters > 1:
            row["cluster"] = str(model.cluster_of_state[state])
        row |= {
            "share of steps": f"{decoded.shares[state]:.1%}",
            "segments": f"{n_segments:,.0f}",
            "mean length": f"{steps / n_segments:,.1f}" if steps else "",
            "confidence": f"{sure / steps:.0%}" if steps else "",
            "emits most": _emitted(model, tables, state, symbols),
        }
        rows.append(row)
    return rows


def _emitted(model: Posterior, tables: dict[str, DataFrame], state: int, names: SymbolNames) -> str:
    if not model.channels:
        return _likeliest(model.alphabet, model.hmm.tables[0][state], 0.01, names)
    parts, marks = [], []
    for channel in model.parameters.emissions.marginals:
        name, row = label(channel.name), tables[channel.name].iloc[state]
        values = row.to_numpy()
        if is_mark(channel.symbols):
            marks += [f"{name} {values[1]:.0%}"] * bool(values[1] >= _NOTABLE_SHARE)
        elif channel.symbols:
            parts.append(f"{name}: {_likeliest(channel.symbols, values, _NOTABLE_SHARE, names)}")
        else:
            estimates = ", ".join(f"{what} {value:.4g}" for what, value in row.dropna().items())
            parts.append(f"{name}: {estimates or 'no values'}")
    if len(parts) > _MOST_CHANNELS:
        parts = [*parts[: _MOST_CHANNELS // 4], "and so on"]
    return "; ".join(parts + marks) or "no mark"


def _likeliest(alphabet: Alphabet, probabilities: Floats, least: float, names: SymbolNames) -> str:
    """Those with at least this share of the highest probability."""
    top = np.argsort(-probabilities, kind="stable")[:_TOP_SYMBOLS]
    shown = top[probabilities[top] >= least * probabilities.max()]
    pairs = zip(of_symbols([alphabet[m] for m in shown], names), probabilities[shown], strict=True)
    return ", ".join(f"{text} {probability:.0%}" for text, probability in pairs)


def state_line(row: dict[str, str]) -> str:
    cluster = f"cluster {row['cluster']}" if "cluster" in row else ""
    notes = list(filter(None, [row.get("name", "").removesuffix(f" ({cluster})"), cluster]))
    note = f"({', '.join(notes)})  " if notes else ""
    return f"  state {row['state']:>2} {row['share of steps']:>6}  {note}{row['emits most']}"
