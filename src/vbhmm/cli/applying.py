"""The commands that apply a saved model, and write a table."""

import sys
from argparse import SUPPRESS, Namespace
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from vbhmm.cli import flags
from vbhmm.common import checks
from vbhmm.common.errors import InputError
from vbhmm.common.files import write_safely
from vbhmm.common.signals import Signals
from vbhmm.io import model_file
from vbhmm.io.readers import FileData
from vbhmm.models.stepwise import FILTERED, SMOOTHED
from vbhmm.posterior.decoding import Decoding, decoding
from vbhmm.posterior.model import Posterior
from vbhmm.posterior.predictor import VITERBI
from vbhmm.summary.console import say
from vbhmm.summary.new_files import naming, read_for

_STANDARD_OUTPUT = Path("/dev/stdout")


def add_commands(commands: Any) -> None:
    adders = {}
    for command, summary in (
        (decode, "the most probable state at every step"),
        (states, "every state's probability at every step"),
        (predict, "the probabilities of each step's symbol, from the steps before"),
        (score, "the log-probability of each sequence"),
        (forecast, "the probabilities of the next symbols after each sequence"),
        (cluster, "each sequence's probability of belonging to each cluster"),
        (sample, "draw new sequences"),
    ):
        parser = commands.add_parser(command.__name__, help=summary, argument_default=SUPPRESS)
        flags.add_model(parser)
        parser.add_argument(
            "--out", type=Path, default=None, metavar="CSV", help="default: standard output"
        )
        parser.set_defaults(command=command)
        if command is not sample:
            flags.add_file(parser)
        if command is decode:
            flags.add_decoding(parser)
        adders[command] = parser.add_argument

    to_bed = "bed has the segments, and bedgraph the confidence"
    adders[decode]("--to", choices=("csv", "bed", "bedgraph"), default="csv", help=to_bed)
    add = adders[states]
    add("--filtered", action="store_true", default=False, help="from the steps so far alone")
    add("--bedgraph", type=int, default=None, metavar="STATE", help="that state's, as a track")
    flags.add_bin_size(add)
    averaged = "over the posterior, in place of taking its mean"
    adders[score]("--average", action="store_true", default=False, help=averaged)
    adders[forecast]("--horizon", type=int, default=1, metavar="H", help="steps ahead; default: 1")
    add = adders[sample]
    add("--sequences", type=int, default=10, metavar="N", help="default: 10")
    add("--length", type=int, default=50, metavar="T", help="default: 50")
    add("--seed", type=int, default=0, help="default: 0")
    add("--group", default=None, metavar="LABEL", help="default: all groups together")


def _check_out(options: Namespace, out: Path | None) -> None:
    inputs = [model_file.locate(options.model), *getattr(options, "files", ())]
    inputs += [Path(vars(options)[key]) for key in ("group_file", "known_file") if key in options]
    if out and out.is_file() and any(each.exists() and out.samefile(each) for each in inputs):
        raise InputError(f"--out: {out} is an input, and cannot be replaced")


def _write(out: Path | None, pieces: Iterable[str]) -> int:
    if out is None or out == _STANDARD_OUTPUT:
        sys.stdout.writelines(pieces)
        return 0
    signals = Signals()
    with signals.caught():  # so that no draft is left behind
        try:
            write_safely(out, pieces)
        except KeyboardInterrupt:
            return signals.exit_code
    return 0


def _read(options: Namespace) -> tuple[Posterior, FileData]:
    _check_out(options, options.out)
    if options.command in (predict, score, forecast) and vars(options).keys() & {
        "known",
        "known_file",
    }:
        raise InputError("known states are for fit, summary, decode, states and cluster")
    return read_for(options.model, options.files, vars(options))


def _apply(options: Namespace, work: Callable[[Posterior, FileData], Iterable[str]]) -> int:
    model, reading = _read(options)
    with naming(options.files):
        return _write(options.out, work(model, reading))


def _apply_as_tracks(
    options: Namespace, work: Callable[[Posterior, FileData], Callable[[Any], Iterable[str]]]
) -> int:
    """`work` gives a function from a track to its lines. Each cell type gets a file."""
    from vbhmm.summary import tracks

    (model, reading), out = _read(options), options.out or _STANDARD_OUTPUT
    cells = tracks.tracks_of(reading, getattr(options, "bin_size", None))
    if len(cells) > 1 and (out == _STANDARD_OUTPUT or (out.exists() and not out.is_file())):
        raise InputError(
            f"these {len(cells)} cell types need a track each: with --out states.bed they go to "
            f"{tracks.files_of(cells, Path('states.bed'))[0]} and so on"
        )
    files = tracks.files_of(cells, out)
    for file in files:
        _check_out(options, file)
    with naming(options.files):
        lines = work(model, reading)
    for track, file in zip(cells, files, strict=True):
        if code := _write(file, lines(track)):
            return code
    if len(files) > 1:
        say(f"Wrote {', '.join(map(str, files))}")
    return 0


def decode(options: Namespace) -> int:
    from vbhmm.summary.exports import as_csv, labels_of, step_tables

    def decoded(model: Posterior, read: FileData) -> Decoding:
        return decoding(model, read.data, getattr(options, "method", VITERBI))

    def table(model: Posterior, read: FileData) -> Iterable[str]:
        found = decoded(model, read)
        return as_csv(step_tables(read.data, found.states, found.confidence, labels_of(model)))

    def track(model: Posterior, read: FileData) -> Callable[[Any], Iterable[str]]:
        from vbhmm.summary import tracks
        from vbhmm.summary.results import Presentation

        if options.to == "bedgraph":
            percent = tracks.confidence_in_percent(decoded(model, read))
            return partial(tracks.bed_graph, percent=percent, title="confidence")
        names = Presentation(state_names=getattr(options, "state_names", None)).states(model)
        return partial(tracks.bed, decoded=decoded(model, read), names=names)

    return _apply(options, table) if options.to == "csv" else _apply_as_tracks(options, track)


def states(options: Namespace) -> int:
    from vbhmm.summary.exports import Windows, as_csv, labels_of, probability_tables

    def windows(model: Posterior, read: FileData) -> Windows:
        return model.predictor.state_windows(read.data, FILTERED if options.filtered else SMOOTHED)

    def table(model: Posterior, read: FileData) -> Iterable[str]:
        return as_csv(probability_tables(read.data, windows(model, read), labels_of(model)))

    def track(model: Posterior, read: FileData) -> Callable[[Any], Iterable[str]]:
        from vbhmm.summary import tracks

        state = checks.whole_number("--bedgraph", options.bedgraph, 0, model.n_states - 1)
        percent = tracks.in_percent(rows[:, state] for _, rows in windows(model, read))
        return partial(tracks.bed_graph, percent=percent, title=f"state {state}")

    return _apply(options, table) if options.bedgraph is None else _apply_as_tracks(options, track)


def predict(options: Namespace) -> int:
    from vbhmm.summary.exports import as_csv, prediction_tables

    return _apply(options, lambda model, read: as_csv(prediction_tables(model, read.data)))


def score(options: Namespace) -> int:
    from vbhmm.summary.exports import as_csv, score_tables

    return _apply(options, lambda m, read: as_csv(score_tables(m, read.data, options.average)))


def forecast(options: Namespace) -> int:
    from vbhmm.summary.exports import as_csv, forecast_tables

    return _apply(options, lambda m, read: as_csv(forecast_tables(m, read.data, options.horizon)))


def cluster(options: Namespace) -> int:
    from vbhmm.summary.exports import as_csv, cluster_tables

    return _apply(options, lambda model, read: as_csv(cluster_tables(model, read.data)))


def sample(options: Namespace) -> int:
    from vbhmm.summary.exports import as_csv, labels_of, step_tables

    _check_out(options, options.out)
    model = model_file.read_model(options.model).model
    shape = options.sequences, options.length
    data, drawn = model.predictor.sample(*shape, options.seed, options.group)
    drawn = drawn.astype(np.min_scalar_type(model.n_states))
    return _write(options.out, as_csv(step_tables(data, drawn, labels=labels_of(model))))
