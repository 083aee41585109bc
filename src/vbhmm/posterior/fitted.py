"""What a fitted model holds. `model.py` adds the methods, of which each job has a file."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from vbhmm.common.arrays import Ints
from vbhmm.data.coded import Alphabet
from vbhmm.data.labels import state_names
from vbhmm.dynamics.groups import differing_rows
from vbhmm.models.hmm import HMM
from vbhmm.posterior.correction import Correction
from vbhmm.posterior.parameters import Parameters
from vbhmm.posterior.predictor import Predictor
from vbhmm.posterior.settings import SearchReport, Settings
from vbhmm.posterior.stays import as_states
from vbhmm.posterior.structured import predictor_of
from vbhmm.posterior.tables import labels

if TYPE_CHECKING:
    from pandas import Index


@dataclass(frozen=True, eq=False, repr=False)
class Fitted:
    """`Posterior` describes its fields."""

    parameters: Parameters
    state_labels: Alphabet
    settings: Settings
    search: SearchReport
    correction: Correction
    predictor: Predictor = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "predictor", predictor_of(self.parameters, self.state_labels))

    @property
    def hmm(self) -> HMM:
        """The posterior mean, of all groups together."""
        return self.predictor.hmm

    @property
    def free_energy(self) -> float:
        """The negative of the evidence lower bound (ELBO), in nats. Lower is better."""
        return self.parameters.free_energy

    @property
    def n_states(self) -> int:
        """The number of states, of all clusters together."""
        return self.hmm.n_states

    @property
    def state_names(self) -> Alphabet:
        """Each state's label, or else its number."""
        parameters = self.parameters
        names = state_names(self.state_labels, self.n_states)
        if parameters.numbers_on or self.n_clusters == 1 or not self.state_labels:
            return names
        pairs = zip(parameters.known_as, parameters.cluster_of_state, strict=True)
        return tuple(f"{names[state]} (cluster {cluster})" for state, cluster in pairs)

    @property
    def alphabet(self) -> Alphabet:
        """The symbols. A model of channels has none."""
        return self.hmm.alphabet

    @property
    def channels(self) -> dict[str, str]:
        """The kind of each channel, by name. A model of plain symbols has none."""
        return dict(self.hmm.channels)

    @property
    def covariance(self) -> str:
        """That of the Gaussian channels: "full", "low-rank", "diagonal" or "tied"."""
        return self.parameters.emissions.covariance

    @property
    def ranks(self) -> tuple[int, ...]:
        """The number of factors in each state, if the covariance is of low rank."""
        return self.parameters.emissions.ranks

    @property
    def structure(self) -> dict[str, object]:
        """What it holds beyond a plain HMM, with the values that the argument `structure` takes."""
        return self.parameters.structure.held

    @property
    def cluster_of_state(self) -> Ints:
        """The cluster to which each state belongs."""
        return self.parameters.cluster_of_state

    @property
    def n_clusters(self) -> int:
        """The number of HMMs in the mixture, which is 1 for a plain HMM."""
        return len(self.parameters.dynamics.sizes)

    @property
    def free_energy_by_clusters(self) -> dict[int, float]:
        """The lowest free energy for each number of clusters that was tried."""
        return dict(self.search.free_energy_by_clusters)

    @property
    def groups(self) -> Alphabet:
        """The labels of the groups, if the fit had any."""
        return self.parameters.form.groups

    @property
    def differing_rows(self) -> list[tuple[str, int]]:
        """The rows in which groups differ: "start" and a cluster, or "transition" and a state."""
        return differing_rows(as_states(self.parameters, None)[0])

    def _states(self, name: str) -> "Index":
        return labels(self.state_names if self.state_labels else range(self.n_states), name)
