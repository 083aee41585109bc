"""What users pass beside their observations, and the one way in which it joins them."""

from collections.abc import Mapping
from typing import NamedTuple

from vbhmm.data.coded import Alphabet
from vbhmm.data.coding import Coding
from vbhmm.data.covariates import CovariatesLike, among, with_covariates
from vbhmm.data.labels import group_numbers, with_states
from vbhmm.data.sequences import GroupsLike, Sequences, SequencesLike


class SideData(NamedTuple):
    """The keywords of a public method, as the user gave them. None means that one was not given."""

    groups: GroupsLike = None
    states: SequencesLike | None = None
    emission_covariates: CovariatesLike = None
    transition_covariates: CovariatesLike = None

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
    data = with_covariates(data, side[-2:])
    if side.states is not None:
        data = with_states(data, side.states)
    if side.groups is not None:
        numbers, labels = group_numbers(side.groups, data, groups)
        data = data.replace(groups=tuple(labels[number] for number in numbers.tolist()))
    return data
