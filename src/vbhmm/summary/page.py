"""The summary page, and its figures."""

import warnings
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure

from vbhmm import plots
from vbhmm.common.errors import InputError
from vbhmm.data.columns import CATEGORICAL, GAUSSIAN
from vbhmm.data.sequences import Sequences
from vbhmm.diagnostics import Checks, criteria_line
from vbhmm.diagnostics.held_out import OURS
from vbhmm.display.html import png_url, render
from vbhmm.emissions.emissions import DIAGONAL
from vbhmm.estimator import VBHMM
from vbhmm.plots.distributions import draw_densities
from vbhmm.plots.legends import of_symbols
from vbhmm.plots.parameters import draw_emissions
from vbhmm.plots.paths import draw_paths, suits_lines
from vbhmm.plots.series import draw_forecast, draw_series
from vbhmm.plots.structures import draw_structure
from vbhmm.posterior.decoding import Decoding
from vbhmm.posterior.model import Posterior
from vbhmm.summary import divisions, effects, structures

_MOST_LISTED = 400  # parameters; the file has them all
_MOST_AHEAD = 20


class Content(NamedTuple):
    model: Posterior
    data: Sequences
    decoded: Decoding
    state_names: list[str]
    symbol_names: dict[str, str]
    checks: Checks | None
    intervals: Any
    differences: Any
    effects: Any
    structures: Any
    method: str  # of those intervals


def _has_numbers(model: Posterior) -> bool:
    return bool(set(model.channels.values()) - {CATEGORICAL})


def figures(content: Content) -> Iterator[tuple[str, Figure]]:
    model, data, names = content.model, content.data, content.state_names
    both: dict[str, Any] = {"state_names": names, "symbol_names": content.symbol_names}
    with warnings.catch_warnings():
        # The plots' font lacks some scripts; the table on the page spells those symbols out.
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        yield "emissions", draw_emissions(model, data, **both)
        if model.covariance != DIAGONAL and list(model.channels.values()).count(GAUSSIAN) > 1:
            yield "correlations", plots.correlations(model, state_names=names)
        for name in model.structure:
            yield name, draw_structure(model, data, name, names, content.method)
        states = content.decoded.states
        if not suits_lines(data):
            yield "sequences", draw_paths(model, data, states, True, **both)
        if _has_numbers(model):
            name = "sequences" if suits_lines(data) else "series"
            yield name, draw_series(model, data, states, **both)
            with suppress(InputError):  # a kind need not define the tails that these two take
                yield "densities", draw_densities(model, data, names)
                yield "residuals", plots.residual_check(model, data)
            if not any(model.predictor.codings.values()):  # covariates are not known ahead
                horizon = int(np.clip(data.lengths[0] // 5, 1, _MOST_AHEAD))
                yield (
                    "forecast",
                    draw_forecast(model, data, None, horizon, np.random.default_rng(0), data),
                )
        divided = {"by-cluster": model.n_clusters > 1, "by-group": len(set(data.groups or ())) > 1}
        undivided = ["over-time"] * (not suits_lines(data))
        for name in [name for name, applies in divided.items() if applies] or undivided:
            by = name.removeprefix("by-") if name in divided else None
            yield name, plots.over_time(model, data, by=by, **both)
        yield "transitions", plots.transition_graph(model, state_names=names)
        if content.effects is not None:
            yield (
                "effects",
                plots.transition_effects(model, method=content.method, state_names=names),
            )
        yield (
            "start",
            plots.start_probabilities(model, intervals=content.intervals, state_names=names),
        )
        if not model.search.was_cut_short:
            yield "sizes", plots.free_energy_by_size(model)
        if content.checks and len(content.checks.simulation):
            drawn = plots.simulation_check(content.checks, symbol_names=content.symbol_names)
            yield "simulation", drawn


def _comparison_rows(checks: Checks | None) -> divisions.Rows:
    rows = []
    for each in checks.comparison.itertuples() if checks and checks.comparison is not None else ():
        gain = f"{each.gain:+,.0f} ± {np.ceil(each.gain_se):,.0f}"
        row = {
            "model": each.Index,
            "held-out log-probability a step": f"{each.log_prob:.4f} ± {each.log_prob_se:.4f}",
            "gain over this HMM, nats": "" if each.Index == OURS else gain,
            "next symbol right": f"{each.accuracy:.1%} ± {max(each.accuracy_se, 0.001):.1%}",
            "free energy": f"{each.free_energy:,.1f}",
        }
        rows.append({title: text for title, text in row.items() if not text.startswith("nan%")})
    return rows


def _long_run_rows(content: Content) -> divisions.Rows:
    columns = content.model.stationary_distribution(), content.model.mean_stays()
    return [
        {
            "state": name,
            "share in the long run": f"{share:.1%}",
            f"mean stay, {columns[1].name}": f"{stay:,.{1 if stay >= 1 else 4}f}"
            if np.isfinite(stay)
            else "never left",
        }
        for name, share, stay in zip(content.state_names, *columns, strict=True)
    ]


def _parameter_rows(content: Content, of_chain: divisions.ChainNames) -> divisions.Rows:
    rows, names = [], content.state_names
    for each in content.intervals.head(_MOST_LISTED).itertuples():
        if each.parameter == "emission":
            channel = f"{each.channel}: " if content.model.channels else ""
            what = f"{names[each.state]} emits {channel}"
            what += of_symbols([each.outcome], content.symbol_names)[0]
        else:
            what = of_chain.of_entry(each.parameter, each.state, each.outcome)
        bounds = f"{each.lower:.3g} to {each.upper:.3g}"
        rows.append({"parameter": what, "mean": f"{each.mean:.3g}", "95% interval": bounds})
    return rows


def render_summary(
    title: str,
    lines: list[str],
    remarks: list[str],
    states: divisions.Rows,
    content: Content,
    images: dict[str, bytes],
    why_narrow: str,
) -> str:
    model, checks = content.model, content.checks
    of_chain = divisions.ChainNames(model, content.state_names)
    return render(
        "vbhmm.summary",
        "summary.html",
        title=f"Hidden Markov model of {title}",
        lines=lines,
        remarks=remarks,
        states=states,
        long_run=_long_run_rows(content),
        decoded=content.decoded,
        comparison=_comparison_rows(checks),
        criteria=checks and criteria_line(checks.criteria),
        shares=divisions.shares_table(content.intervals, content.differences),
        differences=divisions.differences_table(content.differences, of_chain),
        parameters=_parameter_rows(content, of_chain),
        effects=effects.rows(content.effects, of_chain),
        structures=structures.sections(model, content.structures, content.state_names),
        tried=structures.tried(model),
        why_narrow=why_narrow,
        has_numbers=_has_numbers(model),
        has_lines=suits_lines(content.data),
        has_inputs=bool(model.parameters.emissions.regressors.channels),
        has_links=bool(model.parameters.structure.covariates),
        timing=model.predictor.timing,
        has_known=content.data.known is not None,
        has_clusters=model.n_clusters > 1,
        images={name: png_url(png) for name, png in images.items()},
        model=repr(VBHMM(**model.settings.arguments())),
    )
