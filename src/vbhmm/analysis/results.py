"""What a fit writes after its model: tables, tracks, checks, figures and the page."""

from dataclasses import dataclass

import numpy as np

from vbhmm.analysis import (
    BED,
    BED_GRAPH,
    CLUSTERS,
    GROUPS,
    INTERVALS,
    exports,
    page,
    summary,
    tracks,
)
from vbhmm.analysis.console import Progress, say
from vbhmm.analysis.folder import Folder
from vbhmm.checking import N_TICKS, remarks, run_checks
from vbhmm.checking.criteria import n_parameters
from vbhmm.common import checks
from vbhmm.common.arrays import Ints
from vbhmm.common.errors import InputError
from vbhmm.data.readers import Reading
from vbhmm.data.readers.options import Symbols, as_list
from vbhmm.data.sequences import Sequences
from vbhmm.display.style import as_bytes
from vbhmm.learning import response, tables
from vbhmm.learning.decoding import decoding
from vbhmm.learning.estimator import VBHMM
from vbhmm.learning.predictor import VITERBI, require_method
from vbhmm.plots.legends import of_states

_MOST_CORRECTED = 1000  # parameters; each takes a pass, and a search makes a few thousand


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

    def states(self, model: VBHMM) -> list[str]:
        """The size may not have been known, so names to spare are no error."""
        names = [name.strip() for name in as_list(self.state_names or [])]
        if len(names) > model.n_states_:
            say(f"note: there are {len(names)} names for {model.n_states_} states")
        return of_states(model, names[: model.n_states_] or None)

    def symbols(self) -> dict[str, str]:
        if isinstance(self.symbol_names, dict):
            return self.symbol_names
        pairs = [each.rpartition("=") for each in as_list(self.symbol_names or [])]
        if not all(symbol and name.strip() for symbol, _, name in pairs):
            raise InputError("--symbol-names takes pairs such as EM=employed,JL=jobless")
        return {symbol.strip() or symbol: name.strip() for symbol, _, name in pairs}


def write_results(
    model: VBHMM,
    reading: Reading,
    folder: Folder,
    how: Presentation,
    progress: Progress,
    title: str,
    lines: list[str],
) -> list[str]:
    """`lines` head the page. Returns a line on each state, and the remarks."""
    data, names = model._coded(reading.data), how.states(model)
    known = model._known(reading.states, data)

    def write(name: str, rows: exports.Tables, total: int | None = None) -> None:
        folder.write(name, exports.as_csv(progress.rows(f"writing {name}", rows, total)))

    progress.phase("decoding")
    decoded = decoding(model, data, known, how.method)
    write(
        "paths.csv", exports.step_tables(data, decoded.states, decoded.confidence), len(data.codes)
    )
    write("segments.csv", exports.segment_tables(data, decoded))
    if model.n_clusters != 1:
        write(CLUSTERS, exports.cluster_tables(model, data), len(data))
    if reading.format in ("fasta", "chromhmm"):
        progress.phase(f"writing {BED} and {BED_GRAPH}")
        genome = tracks.Genome.of(reading, how.bin_size)
        folder.offer(BED, tracks.bed(genome, decoded, names))
        folder.offer(BED_GRAPH, tracks.confidence_graph(genome, decoded))

    found, inflation = None, None
    said = [*remarks.on_states(model, data, decoded), *remarks.on_decoding(decoded)]
    said += remarks.on_search(model)
    why_narrow = "the checks were not run"
    if how.checks:
        progress.phase("checking the fit", N_TICKS)
        found = run_checks(model, data, known, decoded, np.random.default_rng(0), progress.tick)
        said = found.remarks
        inflation, why_narrow = _inflation(model, data, known, progress)
    result, tails = model._result(), tables.tails(0.95)
    intervals, differences = tables.credible_intervals(result, tails, inflation), None
    folder.offer(INTERVALS, exports.as_csv([intervals.assign(corrected=bool(inflation))]))
    if model.groups_:
        differences = tables.group_differences(result, model._grouped(), tails, inflation)
        write(GROUPS, iter([differences]))

    rows = summary.states_table(model, data, decoded, names, how.symbols())
    content = page.Content(
        model, data, reading.states, decoded, names, how.symbols(), found, intervals, differences
    )
    progress.phase("drawing")
    images = {}
    for name, figure in page.figures(content):
        images[name] = as_bytes(figure)
        figure.set_layout_engine("none")  # laying it out again would take as long as drawing it
        folder.offer_figure(name, as_bytes(figure, "pdf"))
        progress.tick()
    text = page.render_summary(title, lines, said, rows, content, images, why_narrow)
    folder.write("summary.html", [text])
    in_account = set(remarks.on_search(model))
    return [*map(summary.state_line, rows), *(each for each in said if each not in in_account)]


def _inflation(
    model: VBHMM, data: Sequences, known: Ints | None, progress: Progress
) -> tuple[response.Inflation | None, str]:
    """Or else why the intervals stay too narrow."""
    if n_parameters(model) > _MOST_CORRECTED:
        return None, f"the model has over {_MOST_CORRECTED:,} parameters"
    progress.phase("correcting the intervals")
    try:
        return response.inflation(model._result(), model._priors(), data, known, progress.tick), ""
    except InputError as error:
        return None, str(error)
