"""`vbhmm fit` and `vbhmm summary`, which write a folder."""

import sys
from argparse import SUPPRESS, Namespace
from collections.abc import Callable
from typing import Any

from vbhmm.cli import flags
from vbhmm.dynamics.topology import TOPOLOGIES
from vbhmm.estimator import VBHMM
from vbhmm.fitting.covariance import COVARIANCES
from vbhmm.optimize.priors import AUTO, STARTS, is_auto
from vbhmm.structures.structure import NAMES
from vbhmm.summary.console import silence


def prior(text: str) -> float | str:
    return AUTO if is_auto(text) else float(text)


def clusters(text: str) -> int | str:
    return AUTO if is_auto(text) else int(text)


def add_commands(commands: Any) -> None:
    # An option that is not given stays absent, so the library's default applies.
    parser = commands.add_parser(
        "fit", help="find a model of a file's sequences", argument_default=SUPPRESS
    )
    flags.add_file(parser)
    flags.add_results(parser)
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
        help=f"all that are not given apart; '{AUTO}' lets the data choose them",
    )
    model.add_argument(
        "--alphabet", metavar="A,B", help="all symbols, with any that come only later"
    )
    model.add_argument("--start", choices=STARTS, help="'first' starts every sequence in state 0")
    model.add_argument("--topology", choices=TOPOLOGIES)
    model.add_argument(
        "--structure",
        metavar="A,B",
        help=f"'plain', or some of {', '.join(NAMES)}, as in cycle=24,shapes; default: auto",
    )
    model.add_argument(
        "--clusters", type=clusters, metavar="C", help=f"a mixture of so many HMMs, or '{AUTO}'"
    )
    model.add_argument(
        "--covariance", choices=COVARIANCES, help="of the Gaussian channels; default: auto"
    )
    model.add_argument(
        "--lags", type=int, metavar="P", help="regress the Gaussian channels on their last P values"
    )
    model.add_argument(
        "--exposure", metavar="COLUMN", help="to which the means of counts are proportional"
    )
    model.add_argument("--init", metavar="MODEL", help="descend from this, and keep its settings")
    model.add_argument(
        "--update", action="store_true", help="add the file's sequences to what --init has learned"
    )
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
        "--jobs", type=int, metavar="N", help="threads; default: one for each allowed core"
    )
    parser.set_defaults(command=fit)

    parser = commands.add_parser(
        "summary", help="write a fit's results again, with no new fit", argument_default=SUPPRESS
    )
    flags.add_model(parser)
    flags.add_file(parser)
    flags.add_results(parser)
    parser.set_defaults(command=summary)


def _run(job: Callable[..., tuple[str, int]], options: Namespace) -> int:
    settings = vars(options).copy()
    files, folder, quiet, _ = (settings.pop(name) for name in ("files", "out", "quiet", "command"))
    account, code = job(files, folder, settings, quiet)
    try:
        print(account, flush=True)
    except OSError as error:  # the reader or the terminal has gone; the results are in the folder
        if not (code or isinstance(error, BrokenPipeError)):
            raise
        silence(sys.stdout)
    return code


def fit(options: Namespace) -> int:
    from vbhmm.summary.fit_file import fit_file

    return _run(fit_file, options)


def summary(options: Namespace) -> int:
    from vbhmm.summary.fit_file import summarise_file

    return _run(summarise_file, options)
