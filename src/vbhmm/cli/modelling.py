"""`vbhmm fit`, and the commands that use its model."""

import sys
from argparse import SUPPRESS, ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from vbhmm.analysis.console import Signals, silence
from vbhmm.common.errors import InputError, warn
from vbhmm.common.files import write_safely
from vbhmm.data.outcomes import KINDS
from vbhmm.data.readers import Reading, read_files
from vbhmm.data.readers.options import DATE_ORDERS, FORMATS, REMEMBERED, TOKENS, Options
from vbhmm.data.sequences import UnknownSymbol
from vbhmm.learning import model_file
from vbhmm.learning.estimator import VBHMM, load, load_with_reading
from vbhmm.learning.priors import AUTO, STARTS, is_auto
from vbhmm.learning.topology import TOPOLOGIES

if TYPE_CHECKING:
    from vbhmm.analysis.exports import Tables


def prior(text: str) -> float | str:
    return AUTO if is_auto(text) else float(text)


def clusters(text: str) -> int | str:
    return AUTO if is_auto(text) else int(text)


def add_commands(commands: Any) -> None:
    # An option that is not given stays absent, so the library's default applies.
    parser = commands.add_parser(
        "fit", help="find a model of a file's sequences", argument_default=SUPPRESS
    )
    _add_file(parser)
    parser.add_argument(
        "--out",
        type=Path,
        required=True,
        metavar="DIR",
        help="for the model, the paths and a summary page",
    )
    parser.add_argument("--quiet", action="store_true", default=False, help="show no progress")
    model, defaults = parser.add_argument_group("the model"), VBHMM()
    model.add_argument("--states", type=int, metavar="K", help="default: chosen by free energy")
    model.add_argument(
        "--max-states", type=int, metavar="K", help=f"default: {defaults.max_states}"
    )
    for name in ("transition", "emission", "start"):
        model.add_argument(
            f"--{name}-prior",
            type=prior,
            metavar="X",
            help=f"a number or '{AUTO}'; default: {getattr(defaults, f'{name}_prior')}",
        )
    model.add_argument(
        "--priors",
        type=prior,
        metavar="X",
        help=f"all that are not given apart; '{AUTO}' chooses them by free energy",
    )
    model.add_argument(
        "--alphabet", metavar="A,B", help="all symbols, with any that come only later"
    )
    model.add_argument("--start", choices=STARTS, help="'first' starts every sequence in state 0")
    model.add_argument("--topology", choices=TOPOLOGIES)
    model.add_argument(
        "--clusters", type=clusters, metavar="C", help=f"a mixture of so many HMMs, or '{AUTO}'"
    )
    model.add_argument("--init", metavar="MODEL", help="descend from this, in place of a search")
    model.add_argument(
        "--fixed", metavar="A,B", help="of start, transition and emission: keep those of --init"
    )
    model.add_argument(
        "--effort",
        type=int,
        metavar="N",
        help=f"more makes more independent searches; default: {defaults.effort}",
    )
    model.add_argument("--seed", type=int, help="of the search; default: 0")
    model.add_argument(
        "--jobs", type=int, metavar="N", help="processes; -1 uses every core; default: 1"
    )
    parser.set_defaults(command=fit)

    for command, summary in (
        (decode, "the most probable state at every step"),
        (score, "the log-probability of each sequence"),
        (forecast, "the probabilities of the next symbols after each sequence"),
        (cluster, "each sequence's probability of belonging to each cluster"),
        (sample, "draw new sequences"),
    ):
        parser = commands.add_parser(command.__name__, help=summary, argument_default=SUPPRESS)
        parser.add_argument(
            "model", type=Path, metavar="MODEL", help="model.json, or the folder that holds it"
        )
        parser.add_argument(
            "--out", type=Path, default=None, metavar="CSV", help="default: standard output"
        )
        parser.set_defaults(command=command)
        if command is sample:
            parser.add_argument(
                "--sequences", type=int, default=10, metavar="N", help="default: 10"
            )
            parser.add_argument("--length", type=int, default=50, metavar="T", help="default: 50")
            parser.add_argument("--seed", type=int, default=0, help="default: 0")
            parser.add_argument(
                "--group", default=None, metavar="LABEL", help="default: all groups together"
            )
        else:
            _add_file(parser)
        if command is score:
            parser.add_argument(
                "--average",
                action="store_true",
                default=False,
                help="over the posterior, in place of taking its mean",
            )
        if command is forecast:
            parser.add_argument(
                "--horizon", type=int, default=1, metavar="H", help="steps ahead; default: 1"
            )


def _add_file(parser: ArgumentParser) -> None:
    parser.add_argument(
        "files",
        type=Path,
        nargs="+",
        metavar="FILE",
        help="FASTA, text, CSV, TSV or ChromHMM's; may be gzipped. Several are a channel "
        "each, or ChromHMM's sequences.",
    )
    group = parser.add_argument_group("reading the file")
    group.add_argument("--format", choices=FORMATS, help="default: from the file's name and header")
    group.add_argument(
        "--tokens", choices=TOKENS, help="the symbols of a text; 'letters' makes all else one space"
    )
    group.add_argument(
        "--separator", metavar="S", help="between the symbols of a text, or the cells of a table"
    )
    group.add_argument("--fold-case", action="store_true", help="read symbols in lower case")
    group.add_argument(
        "--missing", metavar="A,B", help="symbols that are gaps; default: N among nucleotides"
    )
    group.add_argument(
        "--columns",
        metavar="FIRST:LAST",
        help="the time steps of a wide table: ranges and names, with commas between",
    )
    for name, role in (
        ("id", "names"),
        ("time", "times"),
        ("symbol", "symbols"),
        ("weight", "weights"),
    ):
        where = "a long table" if name in ("time", "symbol") else "a table"
        group.add_argument(f"--{name}", metavar="COLUMN", help=f"the column of {role} in {where}")
    group.add_argument(
        "--channels",
        metavar="A,B:KIND",
        help=f"columns of a long table, or names for the files; a kind is {', '.join(KINDS)}",
    )
    group.add_argument("--group", metavar="COLUMN", help="of each sequence's group; or several")
    group.add_argument("--group-file", metavar="TABLE", help="another table, which has that column")
    group.add_argument("--known", metavar="COLUMN", help="of known states in a long table")
    group.add_argument("--known-file", metavar="FILE", help="known states, laid out as the data")
    group.add_argument(
        "--no-header",
        dest="header",
        action="store_false",
        help="the columns are then called 1, 2, ...",
    )
    group.add_argument("--date-order", choices=DATE_ORDERS, help="of dates such as 01/02/2024")
    group.add_argument(
        "--verbatim", action="store_true", help="take every row and cell of a table as it stands"
    )
    group.add_argument("--encoding", help="default: UTF-8")


def fit(options: Namespace) -> int:
    from vbhmm.analysis.fit_file import fit_file

    settings = vars(options).copy()
    files, folder, quiet, _ = (settings.pop(name) for name in ("files", "out", "quiet", "command"))
    account, code = fit_file(files, folder, settings, quiet)
    try:
        print(account, flush=True)
    except BrokenPipeError:  # the results are in the folder
        silence(sys.stdout)
    return code


def _check_out(options: Namespace) -> None:
    inputs = [model_file.locate(options.model), *getattr(options, "files", ())]
    inputs += [Path(vars(options)[key]) for key in ("group_file", "known_file") if key in options]
    is_file = options.out is not None and options.out.is_file()
    if is_file and any(each.exists() and options.out.samefile(each) for each in inputs):
        raise InputError(f"--out: {options.out} is an input, and cannot be replaced")


def _write(options: Namespace, tables: "Tables") -> int:
    from vbhmm.analysis.exports import as_csv

    if options.out in (None, Path("/dev/stdout")):
        sys.stdout.writelines(as_csv(tables))
        return 0
    signals = Signals()
    with signals.caught():  # so that no draft is left behind
        try:
            write_safely(options.out, as_csv(tables))
        except KeyboardInterrupt:
            return signals.exit_code
    return 0


def _apply(options: Namespace, tabulate: Callable[[VBHMM, Reading], "Tables"]) -> int:
    _check_out(options)
    model, reading = load_with_reading(options.model)
    remembered = {key: value for key, value in reading.items() if key in REMEMBERED}
    # It divided a text, and says nothing of a table. Tokens that are asked for come before it.
    separator = remembered.pop("separator", None)
    separator = None if "tokens" in options else separator
    given = {f.name: getattr(options, f.name) for f in fields(Options) if f.name in options}
    if model.channels_:
        remembered["channels"] = model.channels_
    if given.get("group") and not model.groups_:
        raise InputError("--group: the model has no groups")
    if options.command is not decode and given.keys() & {"known", "known_file"}:
        raise InputError("known states are for fit and decode")
    try:
        found = read_files(options.files, Options(**remembered | given), model.alphabet_, separator)
    except InputError as error:
        if "group" in given or "--group" not in str(error):
            raise
        advice = "The model has groups; pass --group '' to take them all together"
        raise InputError(f"{error}. {advice}") from None
    if model.groups_ and not found.data.groups:
        warn("without --group, every sequence gets the probabilities of all groups together")

    def tables() -> Iterator[Any]:
        files = ", ".join(map(str, options.files))
        try:
            yield from tabulate(model, found._replace(data=model._coded(found.data)))
        except UnknownSymbol as error:
            declare = "" if model.channels_ else "declare it with --alphabet at the fit, or "
            raise InputError(
                f"{files}: {error.fact}; {declare}pass --missing to read it as a gap"
            ) from None
        except InputError as error:
            raise InputError(f"{files}: {error}") from None

    return _write(options, tables())


def decode(options: Namespace) -> int:
    from vbhmm.analysis.exports import decoded, step_tables

    return _apply(
        options, lambda model, read: step_tables(read.data, decoded(model, read.data, read.states))
    )


def score(options: Namespace) -> int:
    from vbhmm.analysis.exports import score_tables

    return _apply(options, lambda model, read: score_tables(model, read.data, options.average))


def forecast(options: Namespace) -> int:
    from vbhmm.analysis.exports import forecast_tables

    return _apply(options, lambda model, read: forecast_tables(model, read.data, options.horizon))


def cluster(options: Namespace) -> int:
    from vbhmm.analysis.exports import cluster_tables

    return _apply(options, lambda model, read: cluster_tables(model, read.data))


def sample(options: Namespace) -> int:
    from vbhmm.analysis.exports import step_tables

    _check_out(options)
    hmm = load(options.model)._hmm_of(options.group)
    data, states = hmm.sample_paths(options.sequences, options.length, options.seed)
    states = states.astype(np.min_scalar_type(hmm.n_states)).ravel()
    return _write(options, step_tables(data, states))
