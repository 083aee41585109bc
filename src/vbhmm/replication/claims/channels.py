"""The law for other emissions than one symbol a step, with P in place of M − 1."""

from collections.abc import Iterator

import pandas as pd

from vbhmm import theory
from vbhmm.data.columns import CATEGORICAL, GAUSSIAN, POISSON
from vbhmm.replication.claims.finding import Claim, claim, estimates
from vbhmm.replication.estimates.channel_tables import channel_cells
from vbhmm.replication.plan.verdicts import LARGEST_ALLOWANCE, Rule
from vbhmm.replication.stored.tables import Run

_DERIVED, _TABLE = "docs/families.md", "channel_fits.csv"
_FAMILIES = {
    CATEGORICAL: ("several channels of symbols", "M − 1 for each channel"),
    POISSON: ("Poisson counts", "1 for each rate"),
    GAUSSIAN: ("Gaussian measurements", "2 for each mean and sd"),
}


def claims(run: Run) -> Iterator[Claim]:
    cells = channel_cells(run)
    for family in _FAMILIES:
        yield from _of_family(run.rule, family, cells[cells.family == family])

    symbols, normal = cells[cells.family == CATEGORICAL], cells[cells.family == GAUSSIAN]
    counts = cells[cells.family == POISSON]
    yield _control(
        run.rule,
        "control.joined_channels",
        "Channels of symbols cost as much as one symbol for each of their combinations.",
        "the law with M = Π (M of each channel)",
        symbols.assign(P=symbols.n_combinations - 1),
    )
    yield _control(
        run.rule,
        "control.poisson_variance",
        "A Poisson state pays for a variance as well as for a mean.",
        "the law with 2 in P for each rate",
        counts.assign(P=counts.P + counts.n_poisson),
    )
    yield _control(
        run.rule,
        "control.gaussian_mean_only",
        "A Gaussian state pays for its mean, and not for its sd.",
        "the law with 1 in P for each mean and sd",
        normal.assign(P=normal.P - normal.n_gaussian),
    )


def _of_family(rule: Rule, family: str, cells: pd.DataFrame) -> Iterator[Claim]:
    (name, counted), below, above = (
        _FAMILIES[family],
        cells[~cells.is_active],
        cells[cells.is_active],
    )
    expected = f"the law, where P counts {counted}"
    yield claim(
        f"channels.{family}",
        f"With {name}, F̄ + log p₀ has the law's slope below the threshold.",
        _DERIVED,
        expected,
        estimates(rule, below, below.slope, below.slope_se, below.predicted),
        _TABLE,
    )
    # At the n that Gaussian fits can reach, the usual precision would take a hundred replicates.
    allowance = LARGEST_ALLOWANCE if family == GAUSSIAN else None
    yield claim(
        f"channels.{family}_active",
        f"With {name}, F̄ + log p₀ has the law's slope above the threshold.",
        _DERIVED,
        expected,
        estimates(rule, above, above.slope, above.slope_se, above.predicted, allowance),
        _TABLE,
    )
    known = above.dropna(subset="penalty")
    yield claim(
        f"channels.{family}_penalty",
        f"With {name}, F̄ + log p(X | posterior mean) has the law's slope above the threshold.",
        _DERIVED,
        expected,
        estimates(rule, known, known.penalty, known.penalty_se, known.predicted),
        _TABLE,
    )


def _control(rule: Rule, id: str, text: str, expected: str, cells: pd.DataFrame) -> Claim:
    """The cells have a wrong P."""
    wrong = list(map(theory.equation_8, cells.K0, cells.K, cells.P + 1, cells.phi0))
    cells = cells.assign(wrong=wrong).query("wrong != predicted")
    is_nearer = (cells.slope - cells.predicted).abs() < (cells.slope - cells.wrong).abs()
    cause = "the slope is nearer to that of a state's own parameters"
    cells = cells.assign(diagnosis=cells.diagnosis.mask(is_nearer, cause))
    found = estimates(rule, cells, cells.slope, cells.slope_se, cells.wrong)
    return claim(id, text, "a control", expected, found, _TABLE)
