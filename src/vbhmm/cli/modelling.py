"""`vbhmm fit`, and the commands that use its model."""

import sys
from argparse import SUPPRESS, ArgumentParser, Namespace
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from vbhmm.common.files import write_atomically
from vbhmm.data.readers import read_file
from vbhmm.data.readers.options import FORMATS, TOKENS, Options
from vbhmm.data.sequences import Sequences
from vbhmm.learning import model_file
from vbhmm.learning.estimator import VBHMM, load, load_with_reading
from vbhmm.learning.priors import STARTS
from vbhmm.learning.topology import TOPOLOGIES

if TYPE_CHECKING:
    from pandas import DataFrame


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
            type=float,
            metavar="X",
            help=f"default: {getattr(defaults, f'{name}_prior')}",
        )
    model.add_argument("--start", choices=STARTS, help="'first' starts every sequence in state 0")
    model.add_argument("--topology", choices=TOPOLOGIES)
    model.add_argument("--seed", type=int, help="of the search; default: 0")
    model.add_argument(
        "--jobs", type=int, metavar="N", help="processes; -1 uses every core; default: 1"
    )
    parser.set_defaults(command=fit)

    for command, summary in (
        (decode, "the most probable state at every step"),
        (score, "the log-probability of each sequence"),
        (forecast, "the probabilities of the next symbols after each sequence"),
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
        else:
            _add_file(parser)
        if command is forecast:
            parser.add_argument(
                "--horizon", type=int, default=1, metavar="H", help="steps ahead; default: 1"
            )


def _add_file(parser: ArgumentParser) -> None:
    parser.add_argument(
        "file", type=Path, metavar="FILE", help="FASTA, text, CSV or TSV; may be gzipped"
    )
    group = parser.add_argument_group("reading the file")
    group.add_argument("--format", choices=FORMATS, help="default: from the file's name and header")
    group.add_argument(
        "--tokens", choices=TOKENS, help="the symbols of a text; 'letters' makes all else one space"
    )
    group.add_argument("--fold-case", action="store_true", help="read symbols in lower case")
    group.add_argument(
        "--missing", metavar="A,B", help="symbols that are gaps; default: N in FASTA"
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
        "--no-header",
        dest="header",
        action="store_false",
        help="the columns are then called 1, 2, ...",
    )
    group.add_argument("--encoding", help="default: UTF-8")


def fit(options: Namespace) -> int:
    from vbhmm.analysis.fit_file import fit_file

    settings = vars(options).copy()
    file, folder, quiet, _ = (settings.pop(name) for name in ("file", "out", "quiet", "command"))
    account, interrupted = fit_file(file, folder, settings, quiet)
    print(account)
    return 130 if interrupted else 0


def _write(options: Namespace, table: "DataFrame") -> int:
    from vbhmm.analysis.exports import as_csv

    if options.out is None:
        sys.stdout.write(as_csv(table))
    elif options.out.resolve() in (
        model_file.locate(options.model).resolve(),
        getattr(options, "file", Path()).resolve(),
    ):
        raise ValueError(f"--out: {options.out} is an input, and cannot be replaced")
    else:
        write_atomically({options.out: as_csv(table)})
    return 0


def _apply(options: Namespace, tabulate: Callable[[VBHMM, Sequences], "DataFrame"]) -> int:
    model, remembered = load_with_reading(options.model)
    settings = remembered | vars(options)
    reading = Options(**{f.name: settings[f.name] for f in fields(Options) if f.name in settings})
    data = read_file(options.file, reading).data
    # A model fitted in Python may have numbers for symbols; a file has only text.
    by_text = {str(symbol): symbol for symbol in model.alphabet_}
    data.alphabet = tuple(
        text if text in model.alphabet_ else by_text.get(text, text) for text in data.alphabet
    )
    try:
        table = tabulate(model, data)
    except ValueError as error:
        raise ValueError(f"{options.file}: {error}") from None
    return _write(options, table)


def decode(options: Namespace) -> int:
    from vbhmm.analysis.exports import steps_table

    return _apply(options, lambda model, data: steps_table(data, model.decode(data)))


def score(options: Namespace) -> int:
    import pandas as pd

    def scores(model: VBHMM, data: Sequences) -> "DataFrame":
        return pd.DataFrame(
            {
                "sequence": data.names,
                "length": data.lengths,
                "weight": data.counts,
                "log_prob": model.log_prob(data),
            }
        )

    return _apply(options, scores)


def forecast(options: Namespace) -> int:
    def forecasts(model: VBHMM, data: Sequences) -> "DataFrame":
        table = model.forecast(data, options.horizon).stack().rename("probability").reset_index()
        table["sequence"] = np.repeat(np.array(data.names, dtype=object), len(table) // len(data))
        return table[["sequence", "step", "symbol", "probability"]]

    return _apply(options, forecasts)


def sample(options: Namespace) -> int:
    from vbhmm.analysis.exports import steps_table

    hmm = load(options.model).hmm_
    return _write(
        options, steps_table(*hmm.sample_paths(options.sequences, options.length, options.seed))
    )
