"""The one fitted model. All that predicts, plots, checks or exports takes this."""

from contextlib import suppress
from dataclasses import dataclass

from vbhmm.posterior.correction import MOST_SAVED
from vbhmm.posterior.forecasts import Forecasts
from vbhmm.posterior.hidden_states import HiddenStates
from vbhmm.posterior.intervals import Intervals
from vbhmm.posterior.linear_response import TooLarge
from vbhmm.posterior.means import Means
from vbhmm.posterior.scores import Scoring


@dataclass(frozen=True, eq=False, repr=False)
class Posterior(Scoring, HiddenStates, Forecasts, Means, Intervals):
    """A fitted hidden Markov model, which never changes. `VBHMM.fit` makes one.

    Its predictions are those of the posterior mean. Where a method takes `groups`, each sequence
    gets the probabilities of its own group. Without them it gets those of all groups together.

    Attributes
    ----------
    parameters : Parameters
        The variational parameters, their priors and the free energy.
    state_labels : tuple
        The labels of the first states, if the known states of the fit were not numbers.
    settings : Settings
        The arguments of the estimator, as they were at the fit.
    search : SearchReport
        The free energies that the search met, and whether it converged.
    correction : Correction
        What widens the intervals to allow for the hidden paths.
    predictor : Predictor
        The predictions as arrays, a batch at a time, for data that are too large for one table.

    Examples
    --------
    >>> from vbhmm import VBHMM
    >>> posterior = VBHMM(2).fit([list("aaaaaabbbbbb")] * 20).posterior_
    >>> posterior.n_states, posterior.alphabet, posterior.search.converged
    (2, ('a', 'b'), True)
    """

    def __repr__(self) -> str:
        return f"<Posterior: {self.n_states} states, free energy {self.free_energy:,.1f}>"

    def __getstate__(self) -> dict[str, object]:
        correct_if_quick(self)
        return vars(self)


def correct_if_quick(posterior: Posterior) -> None:
    """Correct a model before it is stored, as its data are not. An interrupted fit is left out."""
    if not posterior.search.was_cut_short:
        with suppress(TooLarge):
            posterior.correction.compute(MOST_SAVED)
