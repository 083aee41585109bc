"""What users pass beside their observations, and the one way in which it joins them."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from vbhmm.common.errors import InputError
from vbhmm.data.coded import COVARIATE_ROLES, Alphabet, steps_of
from vbhmm.data.coding import Coding
from vbhmm.data.covariates import CovariatesLike, among, covariate_columns
from vbhmm.data.labels import group_numbers, with_states
from vbhmm.data.sequences import GroupsLike, Sequences, SequencesLike, only_gaps


class SideData(NamedTuple):
    """The keywords of a public method, as the user gave them. None means that one was not given."""

    groups: GroupsLike = None
    states: SequencesLike | None = None
    emission_covariates: CovariatesLike = None
    transition_covariates: CovariatesLike = None

    @property
    def covariates(self) -> dict[str, CovariatesLike]:
        """Return both kinds, by their role."""
        return {role: getattr(self, role) for role in COVARIATE_ROLES}

    def found_in(self, data: SequencesLike, codings: Mapping[str, Coding]) -> "SideData":
        """Take any of a model's covariates that were not given from the columns of these data."""
        lacking = [role for role in codings if getattr(self, role) is None]
        return self._replace(**{role: among(data, dict(codings[role])) for role in lacking})


NO_SIDE_DATA = SideData()


def with_side_data(data: Sequences, side: SideData, groups: Alphabet | None = None) -> Sequences:
    """Return the data with all that is given, in place of what they had of it.

    A model passes its `groups`, in which those given are then spelled. The known states keep the
    user's labels until `numbered_states` gives them a model's numbers.
    """
    for role, given in side.covariates.items():
        if given is not None:
            data = data.replace(**{role: covariate_columns(role, given, data)})
    if side.states is not None:
        data = with_states(data, side.states)
    if side.groups is not None:
        numbers, labels = group_numbers(side.groups, data, groups)
        data = data.replace(groups=tuple(labels[number] for number in numbers.tolist()))
    return data


def with_future(data: Sequences, horizon: int, side: SideData) -> tuple[Sequences, Sequences]:
    """Return the data and the steps ahead, as gaps, with covariates that go on for those steps."""
    past, future = data.replace(), only_gaps(np.full(len(data), horizon))
    offsets, future.names = data.offsets + horizon * np.arange(len(data)), data.names
    for role, given in side.covariates.items():
        try:
            columns = () if given is None else covariate_columns(role, given, data, horizon)
        except InputError as error:
            raise InputError(
                f"{error} (a forecast's covariates go on for the steps ahead)"
            ) from None
        for part, firsts in ((past, offsets), (future, offsets + data.lengths)):
            setattr(part, role, tuple(c.take(steps_of(firsts, part.lengths)) for c in columns))
    return past, future
