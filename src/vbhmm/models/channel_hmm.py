"""The name by which some files still tell an HMM of channels."""

from vbhmm.common.arrays import Floats
from vbhmm.emissions.emissions import Emissions
from vbhmm.models.hmm import HMM


class ChannelHMM(HMM):
    def __init__(
        self, start: Floats, transition: Floats, tables: list[Floats], emissions: Emissions
    ) -> None:
        vars(self).update(vars(HMM.of(start, transition, tables, emissions)))
