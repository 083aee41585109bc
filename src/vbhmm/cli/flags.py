"""Flags that several commands share."""

from argparse import ArgumentParser
from collections.abc import Callable
from pathlib import Path
from typing import Any

from vbhmm.data.columns import KINDS
from vbhmm.data.options import DATE_ORDERS, FORMATS, TOKENS
from vbhmm.posterior.predictor import METHODS


def add_model(parser: ArgumentParser) -> None:
    parser.add_argument(
        "model", type=Path, metavar="MODEL", help="model.json, or the folder that holds it"
    )


def add_bin_size(add: Callable[..., Any]) -> None:
    add("--bin-size", type=int, metavar="N", help="bases a step; default: 1, or 200 for ChromHMM")


def add_decoding(parser: ArgumentParser) -> Callable[..., Any]:
    add = parser.add_argument_group("the results").add_argument
    add("--method", choices=METHODS, help="the likeliest path (the default), or state at each step")
    add("--state-names", metavar="A,B", help="in the order of the states")
    add_bin_size(add)
    return add


def add_results(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--out",
        type=Path,
        required=True,
        metavar="DIR",
        help="for the model, the paths and a summary page",
    )
    parser.add_argument("--quiet", action="store_true", default=False, help="show no progress")
    add = add_decoding(parser)
    add("--symbol-names", metavar="A=X,B=Y", help="for the page and its figures")
    skipped = "skip held-out data and simulations"
    add("--no-checks", dest="checks", action="store_false", help=skipped)


def add_file(parser: ArgumentParser) -> None:
    parser.add_argument(
        "files",
        type=Path,
        nargs="+",
        metavar="FILE",
        help="FASTA, text, CSV, TSV, a workbook or ChromHMM's; may be compressed. Several are a "
        "channel each, or ChromHMM's sequences.",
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
        "--missing",
        metavar="A,B",
        help="more symbols or numbers that are gaps; '' keeps NA and ambiguity codes as symbols",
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
        help=f"columns of a long table, or names for the files; a kind is {', '.join(KINDS)}; by "
        "default, numbers with fractions are gaussian",
    )
    group.add_argument(
        "--emission-covariates",
        metavar="A,B:categorical",
        help="further columns, on which the values or the symbols depend",
    )
    group.add_argument(
        "--transition-covariates",
        metavar="A,B:categorical",
        help="further columns, on which the start and the moves between states depend",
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
    group.add_argument(
        "--verbatim", action="store_true", help="take every row and cell of a table as it stands"
    )
    add_spelling(group.add_argument)


def add_spelling(add: Callable[..., object]) -> None:
    add("--date-order", choices=DATE_ORDERS, help="of dates such as 01/02/2024")
    add("--decimal", metavar="MARK", help="point or comma, where 1,200 could be either")
    add("--sheet", metavar="NAME", help="of a workbook, or its number; default: the first")
    add("--encoding", help="default: UTF-8, or else UTF-16 or cp1252")
