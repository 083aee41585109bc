"""The commands that apply a saved model, and write a table."""

import sys
from argparse import SUPPRESS, Namespace
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from vbhmm.analysis.console import Signals
from vbhmm.cli import flags
from vbhmm.common import checks
from vbhmm.common.errors import InputError
from vbhmm.common.files import write_safely
from vbhmm.data.readers import Reading
from vbhmm.learning import model_file
from vbhmm.learning.decoding import decoding
from vbhmm.learning.estimator import VBHMM, load
from vbhmm.learning.predictor import VITERBI
from vbhmm.models.stepwise import FILTERED, SMOOTHED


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


def _check_out(options: Namespace) -> None:
    inputs = [model_file.locate(options.model), *getattr(options, "files", ())]
    inputs += [Path(vars(options)[key]) for key in ("group_file", "known_file") if key in options]
    is_file = options.out is not None and options.out.is_file()
    if is_file and any(each.exists() and options.out.samefile(each) for each in inputs):
        raise InputError(f"--out: {options.out} is an input, and cannot be replaced")


def _write(options: Namespace, pieces: Iterable[str]) -> int:
    if options.out in (None, Path("/dev/stdout")):
        sys.stdout.writelines(pieces)
        return 0
    signals = Signals()
    with signals.caught():  # so that no draft is left behind
        try:
            write_safely(options.out, pieces)
        except KeyboardInterrupt:
            return signals.exit_code
    return 0


def _apply(options: Namespace, work: Callable[[VBHMM, Reading], Iterable[str]]) -> int:
    from vbhmm.analysis.new_files import naming, read_for

    _check_out(options)
    if options.command not in (decode, states) and vars(options).keys() & {"known", "known_file"}:
        raise InputError("known states are for fit, summary, decode and states")
    model, reading = read_for(options.model, options.files, vars(options))

    def pieces() -> Iterator[str]:
        with naming(options.files):
            yield from work(model, reading)

    return _write(options, pieces())


def decode(options: Namespace) -> int:
    from vbhmm.analysis.exports import as_csv, step_tables

    def work(model: VBHMM, read: Reading) -> Iterable[str]:
        known = model._known(read.states, read.data)
        found = decoding(model, read.data, known, getattr(options, "method", VITERBI))
        if options.to == "csv":
            return as_csv(step_tables(read.data, found.states, found.confidence))
        from vbhmm.analysis import tracks
        from vbhmm.analysis.results import Presentation

        genome = tracks.Genome.of(read, getattr(options, "bin_size", None))
        if options.to == "bedgraph":
            return tracks.confidence_graph(genome, found)
        names = Presentation(state_names=getattr(options, "state_names", None)).states(model)
        return tracks.bed(genome, found, names)

    return _apply(options, work)


def states(options: Namespace) -> int:
    from vbhmm.analysis.exports import as_csv, probability_tables

    def work(model: VBHMM, read: Reading) -> Iterable[str]:
        known = model._known(read.states, read.data)
        windows = model._state_rows(read.data, known, FILTERED if options.filtered else SMOOTHED)
        if options.bedgraph is None:
            return as_csv(probability_tables(read.data, windows))
        from vbhmm.analysis import tracks

        state = checks.whole_number("--bedgraph", options.bedgraph, 0, model.n_states_ - 1)
        genome = tracks.Genome.of(read, getattr(options, "bin_size", None))
        values = ((steps, rows[:, state]) for steps, rows in windows)
        return tracks.bed_graph(genome, values, f"state {state}")

    return _apply(options, work)


def predict(options: Namespace) -> int:
    from vbhmm.analysis.exports import as_csv, prediction_tables

    return _apply(options, lambda model, read: as_csv(prediction_tables(model, read.data)))


def score(options: Namespace) -> int:
    from vbhmm.analysis.exports import as_csv, score_tables

    return _apply(options, lambda m, read: as_csv(score_tables(m, read.data, options.average)))


def forecast(options: Namespace) -> int:
    from vbhmm.analysis.exports import as_csv, forecast_tables

    return _apply(options, lambda m, read: as_csv(forecast_tables(m, read.data, options.horizon)))


def cluster(options: Namespace) -> int:
    from vbhmm.analysis.exports import as_csv, cluster_tables

    return _apply(options, lambda model, read: as_csv(cluster_tables(model, read.data)))


def sample(options: Namespace) -> int:
    from vbhmm.analysis.exports import as_csv, step_tables

    _check_out(options)
    hmm = load(options.model)._hmm_of(options.group)
    data, drawn = hmm.sample_paths(options.sequences, options.length, options.seed)
    drawn = drawn.astype(np.min_scalar_type(hmm.n_states)).ravel()
    return _write(options, as_csv(step_tables(data, drawn)))
