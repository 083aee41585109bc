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
from vbhmm.common.errors import InputError, located
from vbhmm.common.files import write_safely
from vbhmm.common.signals import Signals
from vbhmm.data import ahead
from vbhmm.data.clock import as_times, at_times
from vbhmm.data.options import as_list
from vbhmm.data.sequences import Sequences
from vbhmm.io import model_file
from vbhmm.io.readers import FileData
from vbhmm.models.stepwise import FILTERED, SMOOTHED
from vbhmm.posterior.decoding import Decoding, decoding
from vbhmm.posterior.model import Posterior
from vbhmm.posterior.predictor import VITERBI
from vbhmm.summary.console import say
from vbhmm.summary.new_files import covariates_for, naming, read_for

_STANDARD_OUTPUT = Path("/dev/stdout")
_N_SEQUENCES, _LENGTH = 10, 50  # of a sample
_MOST_STEPS = 10**9  # far more than the memory holds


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
    add = adders[forecast]
    add(
        "--horizon", type=int, metavar="H", help="default: 1, or all the steps that have covariates"
    )
    add("--times", metavar="A,B", help="of the steps ahead, for a model in continuous time")
    in_file = "of the steps ahead; default: FILE's last rows, which have no observations"
    add("--covariates", type=Path, metavar="TABLE", help=in_file)
    add = adders[sample]
    add("--sequences", type=int, metavar="N", help=f"default: {_N_SEQUENCES}")
    add("--length", type=int, metavar="T", help=f"default: {_LENGTH}, or the rows of --covariates")
    add("--seed", type=int, default=0, help="default: 0")
    add("--group", default=None, metavar="LABEL", help="default: all groups together")
    add("--covariates", type=Path, metavar="TABLE", help="of the new steps; each id is a sequence")
    add("--id", metavar="COLUMN", help="the column of names in that table")
    add("--time", metavar="COLUMN", help="the column of times in that table")
    flags.add_spelling(add)


def _check_out(options: Namespace, out: Path | None) -> None:
    inputs = [model_file.locate(options.model), *getattr(options, "files", ())]
    beside = "group_file", "known_file", "covariates"
    inputs += [Path(vars(options)[key]) for key in beside if key in options]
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


def _number(options: Namespace, name: str) -> int | None:
    """Return the count of that option, or None if it was not given."""
    given = vars(options).get(name)
    return None if given is None else checks.whole_number(f"--{name}", given, 1, _MOST_STEPS)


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

    (model, reading), horizon = _read(options), _number(options, "horizon")
    data, future, codings = reading.data, None, model.predictor.codings
    times = as_times(as_list(options.times)) if "times" in options else None
    if times is not None:
        model.predictor.require_timing()
        horizon = len(times)
    if "covariates" in options:
        settings = {"time": data.given.time_title or None} | reading.remembered | vars(options)
        settings |= {"group": None, "sheet": None}  # those are the data's alone
        table = covariates_for(model, options.covariates, settings, data)
        with located(options.covariates):
            future = ahead.after(data, table, codings, horizon, settings.get("date_order"))
    with naming(options.files):
        if future is None and (any(codings.values()) or model.predictor.timing):
            data, future = ahead.at_the_end(data, codings, horizon)
        if future is not None and times is not None:
            future = at_times(future, times)
        horizon = horizon or (1 if future is None else int(future.lengths.max()))
        return _write(options.out, as_csv(forecast_tables(model, data, horizon, future)))


def cluster(options: Namespace) -> int:
    from vbhmm.summary.exports import as_csv, cluster_tables

    return _apply(options, lambda model, read: as_csv(cluster_tables(model, read.data)))


def _steps_to_sample(model: Posterior, remembered: dict[str, Any], options: Namespace) -> Sequences:
    column = remembered.get("group") if model.groups and options.group is None else None
    settings = remembered | vars(options) | {"group": column}
    table = covariates_for(model, options.covariates, settings)
    n_sequences, length = _number(options, "sequences"), _number(options, "length")
    with located(options.covariates):
        if table.names and n_sequences:
            raise InputError("it has a sequence for each id, so leave --sequences out")
        shape = n_sequences or _N_SEQUENCES, length, _LENGTH
        steps = ahead.to_sample(table, model.predictor.codings, *shape)
    return steps.replace(groups=steps.groups or model.predictor.in_group(options.group, len(steps)))


def sample(options: Namespace) -> int:
    from vbhmm.summary.exports import as_csv, labels_of, step_tables

    _check_out(options, options.out)
    model, remembered = model_file.read_model(options.model)
    if "covariates" in options:
        steps = _steps_to_sample(model, remembered, options)
        data, drawn = model.predictor.sample_at(steps, checks.generator(options.seed))
    elif names := [name for coding in model.predictor.codings.values() for name, _ in coding]:
        raise InputError(f"the model needs the covariate {names[0]!r}: pass --covariates TABLE")
    else:
        shape = getattr(options, "sequences", _N_SEQUENCES), getattr(options, "length", _LENGTH)
        data, drawn = model.predictor.sample(*shape, options.seed, options.group)
    drawn = drawn.astype(np.min_scalar_type(model.n_states))
    return _write(options.out, as_csv(step_tables(data, drawn, labels=labels_of(model))))
