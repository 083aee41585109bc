"""What a fit writes after its model: tables, tracks, checks, figures and the page."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from vbhmm.common import checks
from vbhmm.common.errors import InputError
from vbhmm.data.options import Symbols, as_list
from vbhmm.data.sequences import Sequences
from vbhmm.diagnostics import N_TICKS, remarks, run_checks
from vbhmm.display.style import as_bytes, laid_out
from vbhmm.io.model_file import dumps
from vbhmm.io.readers import FileData
from vbhmm.plots.legends import full_names, of_states
from vbhmm.posterior.correction import MOST_SAVED
from vbhmm.posterior.decoding import Decoding, decoding
from vbhmm.posterior.intervals import CORRECTED, VB
from vbhmm.posterior.model import Posterior
from vbhmm.posterior.predictor import VITERBI, require_method
from vbhmm.summary import (
    BED,
    BED_GRAPH,
    CLUSTERS,
    EFFECTS,
    GROUPS,
    INTERVALS,
    MODEL,
    PAGE,
    PATHS,
    SEGMENTS,
    STRUCTURES,
    SUBJECTS,
    effects,
    exports,
    page,
    summary,
    tracks,
)
from vbhmm.summary.console import Progress, say
from vbhmm.summary.folder import Folder
from vbhmm.summary.our_files import figure_name


@dataclass(frozen=True)
class Presentation:
    """Named as the flags are."""

    method: str = VITERBI
    checks: bool = True
    state_names: Symbols | None = None
    symbol_names: Symbols | dict[str, str] | None = None
    bin_size: int | None = None

    def __post_init__(self) -> None:
        require_method(self.method)
        checks.whole_number("--bin-size", 1 if self.bin_size is None else self.bin_size, 1, 10**9)
        self.symbols()

    def states(self, model: Posterior) -> list[str]:
        """The size may not have been known, so names to spare are no error."""
        names = [name.strip() for name in as_list(self.state_names or [])]
        if len(names) > model.n_states:
            say(f"note: there are {len(names)} names for {model.n_states} states")
        return full_names(model, names[: model.n_states])

    def symbols(self) -> dict[str, str]:
        if isinstance(self.symbol_names, dict):
            return self.symbol_names
        pairs = [each.rpartition("=") for each in as_list(self.symbol_names or [])]
        if not all(symbol and name.strip() for symbol, _, name in pairs):
            raise InputError("--symbol-names takes pairs such as EM=employed,JL=jobless")
        return {symbol.strip() or symbol: name.strip() for symbol, _, name in pairs}


def write_results(
    model: Posterior,
    reading: FileData,
    folder: Folder,
    how: Presentation,
    progress: Progress,
    title: str,
    lines: list[str],
) -> list[str]:
    """`lines` head the page. Returns a line on each state, and the remarks."""
    data, labels, full = (
        model.predictor.encode(reading.data, states=reading.states),
        exports.labels_of(model),
        how.states(model),
    )
    names = of_states(model, full)

    def write(name: str, rows: exports.Tables, total: int | None = None) -> None:
        folder.write(name, exports.as_csv(progress.rows(f"writing {name}", rows, total)))

    progress.phase("decoding")
    decoded = decoding(model, data, how.method)
    steps = exports.step_tables(data, decoded.states, decoded.confidence, labels)
    write(PATHS, steps, data.n_steps)
    write(SEGMENTS, exports.segment_tables(data, decoded, labels))
    if model.settings.n_clusters != 1:
        write(CLUSTERS, exports.cluster_tables(model, data), len(data))
    if reading.format in ("fasta", "chromhmm"):
        progress.phase("writing the tracks")
        _write_tracks(tracks.tracks_of(reading, how.bin_size), decoded, full, folder)

    was_corrected = model.correction.inflation is not None
    model, why_narrow = _corrected(model, data, progress)
    if not why_narrow and not was_corrected:
        folder.write(MODEL, [dumps(model, reading.remembered)])
    method, flag = VB if why_narrow else CORRECTED, {"corrected": not why_narrow}
    intervals, differences = model.credible_intervals(method=method), None
    folder.offer(INTERVALS, exports.as_csv([intervals.assign(**flag)]))
    if model.groups:
        differences = model.group_differences(method=method)
        write(GROUPS, iter([differences.assign(**flag)]))
    of_covariates = None
    if model.parameters.form.design:
        of_covariates = model.transition_effects(method=method)
        write(EFFECTS, iter([of_covariates.assign(**flag)]))
    of_structures = model.structure_table(method=method) if model.structure else None
    if of_structures is not None:
        folder.offer(STRUCTURES, exports.as_csv([of_structures.assign(**flag)]))
    if model.parameters.spreads:
        folder.offer(SUBJECTS, exports.as_csv([model.subject_table(data)]))

    found = None
    if how.checks:
        progress.phase("checking the fit", N_TICKS)
        found = run_checks(model, data, decoded, np.random.default_rng(0), progress.tick)
        said = found.remarks
    else:
        said = [*remarks.on_states(model, data, decoded), *remarks.on_decoding(model, decoded)]
        said += remarks.on_search(model)
    said = [*effects.remarks(of_covariates), *said]

    rows = summary.states_table(model, data, decoded, names, how.symbols())
    content = page.Content(
        model,
        data,
        decoded,
        names,
        how.symbols(),
        found,
        intervals,
        differences,
        of_covariates,
        of_structures,
        method,
    )
    progress.phase("drawing")
    images = {}
    for name, figure in page.figures(content):
        images[name] = as_bytes(laid_out(figure))
        folder.offer(figure_name(name), as_bytes(figure, "pdf"))
        progress.tick()
    text = page.render_summary(title, lines, said, rows, content, images, why_narrow)
    folder.write(PAGE, [text])
    narrow = [f"The intervals are VB's own, which are too narrow: {why_narrow}."] * bool(why_narrow)
    return [*map(summary.state_line, rows), *said, *narrow]


def _write_tracks(
    cells: list[tracks.Track], decoded: Decoding, names: list[str], folder: Folder
) -> None:
    percent = tracks.confidence_in_percent(decoded)
    files = (tracks.files_of(cells, Path(name)) for name in (BED, BED_GRAPH))
    for track, bed, graph in zip(cells, *files, strict=True):
        folder.offer(bed.name, tracks.bed(track, decoded, names))
        folder.offer(graph.name, tracks.bed_graph(track, percent, "confidence"))


def _corrected(model: Posterior, data: Sequences, progress: Progress) -> tuple[Posterior, str]:
    """The model with the correction of its intervals; or else as it was, and the reason."""
    if model.correction.inflation:
        return model, ""
    if model.search.was_cut_short:
        return model, "the fit was interrupted"
    progress.phase("correcting the intervals")
    try:
        if not model.correction.is_available:
            model = model.with_data(data)
        model.correction.compute(MOST_SAVED, progress.tick)
    except InputError as error:
        return model, str(error)
    return model, ""
