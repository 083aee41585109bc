"""For tests of plain HMMs on data that a default fit gives a structure, such as equal stays."""

from functools import partial

from vbhmm import VBHMM

Plain = partial(VBHMM, structure="plain")
