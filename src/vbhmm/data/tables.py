"""From any table to sequences. Files and data frames both come this way."""

from dataclasses import replace

from vbhmm.common.errors import InputError
from vbhmm.data import building, layout, long, wide
from vbhmm.data.columns import CATEGORICAL
from vbhmm.data.header import TIME_WORD, UNNAMED, are_numbered
from vbhmm.data.long import Reading
from vbhmm.data.options import Known, Options, symbols_of
from vbhmm.data.table import Table


def read(table: Table, options: Options, known: Known = None, kind: str | None = None) -> Reading:
    """`known` are a model's symbols. `kind` is that of the observations, if it is settled."""
    if not len(table):
        raise InputError("the data hold no symbol")
    named = options.channel_kinds()
    if is_whole := len(named) == 1 and options.format != "long" and _lacks(table, options, *named):
        ((name, kind),) = named.items()
        known, options = symbols_of(known, name), replace(options, channels=None)
    if kind is None and (symbols_of(known) is not None or options.alphabet is not None):
        kind = CATEGORICAL
    if layout.is_long(table, options, kind):
        reading = long.read(table, options, known, kind)
    else:
        reading = wide.read(table, options, symbols_of(known), kind)
    if is_whole:
        return reading._replace(data=building.as_channel(reading.data, name, kind))
    return reading


def _lacks(table: Table, options: Options, name: str) -> bool:
    """Whether no column has this channel's name, as in a wide table, or in one with a single
    column of values if the channel has no name of its own. The whole table is then that channel."""
    header = table.header
    if options.symbol or options.columns is not None or options.format == "wide":
        return not options.covariate_kinds()
    if header.called(name) or options.covariate_kinds():
        return False
    others = {*header.id_columns(), *range(table.n_index)}
    titles = [title for place, title in enumerate(header) if place not in others]
    is_single = sum(not TIME_WORD.search(title.lower()) for title in titles) == 1
    return are_numbered(titles) or (is_single and (name == UNNAMED or not table.has_titles))
