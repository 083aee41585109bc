"""The estimator that users call: arguments and data go in, and a `Posterior` comes out."""

import inspect
from collections.abc import Callable, Mapping
from copy import deepcopy
from functools import partial, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, Self, TypeVar, cast

from numpy.typing import ArrayLike

from vbhmm.common.arrays import Seed
from vbhmm.common.errors import InputError
from vbhmm.common.files import write_safely
from vbhmm.common.scikit_learn import ForScikitLearn, ignoring_targets, not_fitted
from vbhmm.common.signals import reliable_ctrl_c
from vbhmm.data.covariates import CovariatesLike
from vbhmm.data.sequences import GroupsLike, SequencesLike
from vbhmm.data.side import SideData
from vbhmm.fitting.defaults import completed
from vbhmm.fitting.problem import checked_sizes, pose, training_data
from vbhmm.fitting.run import search
from vbhmm.fitting.structures import continuation, continued
from vbhmm.fitting.update import updated
from vbhmm.io import model_file
from vbhmm.models.hmm import HMM
from vbhmm.optimize.objective import Objective
from vbhmm.posterior.model import Posterior, correct_if_quick
from vbhmm.posterior.priors import auto_gain, priors_by_argument
from vbhmm.posterior.settings import Settings, StructureLike

_Arguments = ParamSpec("_Arguments")
_Value = TypeVar("_Value")


def _attribute(of: Callable[[Posterior], _Value]) -> _Value:
    return cast(_Value, property(lambda self: of(self.posterior_)))


def _method(
    of_posterior: Callable[Concatenate[Posterior, _Arguments], _Value],
) -> Callable[Concatenate["VBHMM", _Arguments], _Value]:
    @wraps(of_posterior)
    def method(self: "VBHMM", /, *args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Value:
        return of_posterior(self.posterior_, *args, **kwargs)

    return method


class VBHMM(ForScikitLearn):
    """A hidden Markov model fitted by variational Bayes, with a search for the global optimum.

    Parameters
    ----------
    n_states : int, optional
        The size of the model. By default the free energy chooses it.
    max_states : int, default 12
        The largest size that may be chosen.
    transition_prior, emission_prior, start_prior : "auto", float or array-like, default "auto"
        Dirichlet parameters. "auto" lets the data choose them. An array has the shape (K, K),
        (K, M) or (K,), and a zero in it forbids its entry. An array needs `n_states`, and the
        states then keep their indices. With channels, `emission_prior` may be a dict with a number
        or an array for each categorical channel.
    channel_priors : dict, optional
        By the channel's name, priors that the data do not change. That of a Poisson channel is a
        dict with the "mean" of its rates. That of a Gaussian channel has the "mean" and the "sd"
        that it expects of a state, and the "weight" of that mean, in observations.
    start : {"learn", "first"}, default "learn"
        "first" is for sequences that all start in state 0.
    topology : {"full", "left-to-right", "forward"}, default "full"
        Left-to-right states can only stay or move to the next. Forward states can stay or move to
        any later one.
    structure : str, list or dict, default "auto"
        What the model holds beyond a plain HMM. "auto" lets the free energy choose, unless priors,
        fixed parts, clusters or `init` are given. "plain" is none. Otherwise name some of
        "continuous-time", "covariates", "subjects", "trend", "cycle", "autocorrelation",
        "durations" and "shapes", with "auto" among them if more may be chosen. A dict gives values
        too, as in {"cycle": 24} or {"covariates": "shared"}.
    n_clusters : int or "auto", default 1
        Fits a mixture of so many HMMs, each with its own `n_states`.
    covariance : {"auto", "full", "low-rank", "diagonal", "tied"}, default "auto"
        How the Gaussian channels are correlated within a state: freely, through a few factors, or
        not at all. "auto" lets the free energy choose among those three. "tied" gives all states
        one full covariance, or one sd. Up to 200 channels can be correlated.
    lags : int, default 0
        In each state, the Gaussian channels are regressed on so many of their last values.
    exposure : str, optional
        The name of an emission covariate to which the means of counts are proportional, such as
        the time for which each was counted.
    fixed : dict, optional
        Parameters that are not learned, under the keys "start", "transition" and "emission". Each
        is shaped like its table, with None for what is learned. With channels, "emission" is a
        dict of such tables, in which any single entry may be fixed. It needs `n_states`.
    max_iter : int, default 500
        The most steps of the final descent. A fit that needs more has not converged.
    tol : float, default 0.001
        The descent has converged when about so many nats are left to gain.
    effort : int, default 1
        Independent searches run until one more than this many agree on the lowest free energy, or
        until three times as many have been tried. A quick fit of five states or more needs twice
        as many confirmations. 0 makes one search.
    random_state : int, numpy.random.Generator or None, default 0
        Seeds the search. None draws a fresh seed.
    n_jobs : int, optional
        Threads for a large fit. By default there is one for each allowed core. The result is the
        same.

    Attributes
    ----------
    posterior_ : Posterior
        The fitted model. The estimator's predictions are those of this posterior, and so are its
        other attributes that end in an underscore. docs/library.md lists them.

    Examples
    --------
    >>> from vbhmm import HMM, VBHMM
    >>> truth = HMM([0.5, 0.5], [[0.9, 0.1], [0.2, 0.8]], [[0.9, 0.1], [0.1, 0.9]])
    >>> VBHMM().fit(truth.sample(50, 40, random_state=0)).n_states_
    2
    """

    posterior_: Posterior

    # The study replaces these.
    _objective_type: type[Objective] = Objective
    _completed = staticmethod(completed)

    def __init__(
        self,
        n_states: int | None = None,
        *,
        max_states: int = Settings.max_states,
        transition_prior: ArrayLike = Settings.transition_prior,
        emission_prior: ArrayLike | Mapping[str, ArrayLike] = Settings.emission_prior,
        start_prior: ArrayLike = Settings.start_prior,
        channel_priors: Mapping[str, Mapping[str, float]] | None = None,
        start: str = Settings.start,
        topology: str = Settings.topology,
        structure: StructureLike = Settings.structure,
        n_clusters: int | str = Settings.n_clusters,
        covariance: str = Settings.covariance,
        lags: int = Settings.lags,
        exposure: str | None = None,
        fixed: Mapping[str, object] | None = None,
        max_iter: int = Settings.max_iter,
        tol: float = Settings.tol,
        effort: int = Settings.effort,
        random_state: Seed = Settings.random_state,
        n_jobs: int | None = None,
    ) -> None:
        self.n_states = n_states
        self.max_states = max_states
        self.transition_prior = transition_prior
        self.emission_prior = emission_prior
        self.start_prior = start_prior
        self.channel_priors = channel_priors
        self.start = start
        self.topology = topology
        self.structure = structure
        self.n_clusters = n_clusters
        self.covariance = covariance
        self.lags = lags
        self.exposure = exposure
        self.fixed = fixed
        self.max_iter = max_iter
        self.tol = tol
        self.effort = effort
        self.random_state = random_state
        self.n_jobs = n_jobs

    @ignoring_targets
    def fit(
        self,
        data: SequencesLike,
        lengths: ArrayLike | None = None,
        *,
        y: object = None,
        groups: GroupsLike = None,
        states: SequencesLike | None = None,
        emission_covariates: CovariatesLike = None,
        transition_covariates: CovariatesLike = None,
        init: "VBHMM | Posterior | HMM | None" = None,
        progress: Callable[[int, float], None] | None = None,
    ) -> Self:
        """Find the posterior with the lowest free energy.

        After a KeyboardInterrupt, which is raised again, the estimator holds the best fit so far,
        with `converged_` false.

        Parameters
        ----------
        data : Sequences, or anything that it accepts
            The sequences to learn from.
        lengths : array-like of int, optional
            Cuts flat `data` into sequences, as in hmmlearn.
        y : ignored
            scikit-learn passes it.
        groups : list or Series, optional
            The group of each sequence. Groups may differ in their start and transitions.
        states : shaped like the data, optional
            The states that are known, with None for the others.
        emission_covariates : dict or DataFrame, optional
            Numbers or labels by name, each shaped like a channel or with one value a sequence.
            They act on the mean of every channel, or on the log-odds of its symbols.
        transition_covariates : dict or DataFrame, optional
            In the same form. A step's values drive the move into that step, or the start if it is
            the first, through a multinomial logit.
        init : VBHMM, Posterior or HMM, optional
            An earlier model to descend from, in place of a search.
        progress : callable, optional
            It is called as `progress(size, free_energy)` while the search goes on.

        Returns
        -------
        VBHMM
            The estimator itself, with a new `posterior_`.

        Examples
        --------
        >>> from vbhmm import VBHMM
        >>> VBHMM(2).fit(list("aaabbbaaaabb"), lengths=[6, 6]).alphabet_
        ('a', 'b')
        """
        earlier = init.posterior_ if isinstance(init, VBHMM) else init
        checked_sizes(
            settings := settings_of(self)
        )  # before the data are read, which takes a while
        side = SideData(groups, states, emission_covariates, transition_covariates)
        sequences = training_data(data, lengths, side, earlier)
        if isinstance(earlier, Posterior) and (coded := continuation(earlier, settings, sequences)):
            with reliable_ctrl_c():
                self.posterior_ = continued(earlier, settings, coded)
            return self
        problems = list(map(self._completed, pose(settings, sequences, earlier)))
        with reliable_ctrl_c():
            search(problems, self._objective_type, progress, partial(setattr, self, "posterior_"))
        return self

    @ignoring_targets
    def partial_fit(
        self,
        data: SequencesLike,
        lengths: ArrayLike | None = None,
        *,
        y: object = None,
        groups: GroupsLike = None,
        states: SequencesLike | None = None,
        emission_covariates: CovariatesLike = None,
        transition_covariates: CovariatesLike = None,
    ) -> Self:
        """Learn from further sequences, with the posterior so far as the prior.

        The model keeps its size, its alphabet, its priors and the order of its states. An
        estimator that has no model yet makes a whole `fit`.

        Parameters
        ----------
        data, lengths, y, groups, states, emission_covariates, transition_covariates
            As in `fit`. Each sequence is a new one, which begins as the earlier ones did.

        Returns
        -------
        VBHMM
            The estimator itself, with a new `posterior_`.

        Examples
        --------
        >>> from vbhmm import VBHMM
        >>> model = VBHMM(2).fit([list("aaaaaabbbbbb")] * 20).partial_fit("aaaaaaaa")
        >>> model.emission_table().idxmax(axis=1).tolist()
        ['a', 'b']
        """
        if not self.__sklearn_is_fitted__():
            return self.fit(
                data,
                lengths,
                groups=groups,
                states=states,
                emission_covariates=emission_covariates,
                transition_covariates=transition_covariates,
            )
        side = groups, states, emission_covariates, transition_covariates
        with reliable_ctrl_c():
            encoded = self.posterior_.predictor.encode(data, lengths, *side)
            self.posterior_ = updated(self.posterior_, encoded)
        return self

    hmm_ = _attribute(lambda own: own.hmm)
    n_states_ = _attribute(lambda own: own.n_states)
    n_active_states_ = _attribute(lambda own: own.parameters.n_active_states)
    state_labels_ = _attribute(lambda own: own.state_labels)
    alphabet_ = _attribute(lambda own: own.alphabet or None)
    channels_ = _attribute(lambda own: own.channels)
    covariance_ = _attribute(lambda own: own.covariance)
    ranks_ = _attribute(lambda own: own.ranks)
    start_posterior_ = _attribute(lambda own: own.parameters.posterior.start)
    transition_posterior_ = _attribute(lambda own: own.parameters.posterior.transition)
    emission_posterior_ = _attribute(lambda own: own.parameters.posterior.emission)
    priors_ = _attribute(priors_by_argument)
    auto_gain_ = _attribute(auto_gain)
    free_energy_ = _attribute(lambda own: own.free_energy)
    free_energy_by_size_ = _attribute(lambda own: dict(own.search.free_energy_by_size))
    free_energy_by_search_ = _attribute(lambda own: list(own.search.free_energy_by_search))
    free_energy_by_clusters_ = _attribute(lambda own: own.free_energy_by_clusters)
    structure_ = _attribute(lambda own: own.structure)
    free_energy_by_structure_ = _attribute(lambda own: dict(own.search.free_energy_by_structure))
    n_agreeing_searches_ = _attribute(lambda own: own.search.n_agreeing)
    converged_ = _attribute(lambda own: own.search.converged)
    hit_max_states_ = _attribute(lambda own: own.search.hit_max_states)
    n_clusters_ = _attribute(lambda own: own.n_clusters)
    cluster_of_state_ = _attribute(lambda own: own.cluster_of_state)
    groups_ = _attribute(lambda own: own.groups)
    differing_rows_ = _attribute(lambda own: own.differing_rows)

    log_prob = _method(Posterior.log_prob)
    score = ignoring_targets(_method(Posterior.score))
    decode = _method(Posterior.decode)
    state_probabilities = _method(Posterior.state_probabilities)
    filter = _method(Posterior.filter)
    residuals = _method(Posterior.residuals)
    predict_next = _method(Posterior.predict_next)
    forecast = _method(Posterior.forecast)
    cluster_probabilities = _method(Posterior.cluster_probabilities)
    sample = _method(Posterior.sample)
    transition_table = _method(Posterior.transition_table)
    rate_table = _method(Posterior.rate_table)
    transition_effects = _method(Posterior.transition_effects)
    stationary_distribution = _method(Posterior.stationary_distribution)
    mean_stays = _method(Posterior.mean_stays)
    emission_table = _method(Posterior.emission_table)
    correlation_table = _method(Posterior.correlation_table)
    cluster_table = _method(Posterior.cluster_table)
    credible_intervals = _method(Posterior.credible_intervals)
    structure_table = _method(Posterior.structure_table)
    subject_table = _method(Posterior.subject_table)
    group_differences = _method(Posterior.group_differences)

    def save(self, path: str | Path) -> None:
        """Write the fitted model as versioned JSON, which `load` reads.

        Parameters
        ----------
        path : str or Path
            The file. One that is there is replaced in a single step.

        Examples
        --------
        >>> from vbhmm import VBHMM
        >>> VBHMM(2).fit([list("aaaaaabbbbbb")] * 20).save("model.json")
        """
        correct_if_quick(self.posterior_)
        write_safely(Path(path), [model_file.dumps(self.posterior_)])

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The arguments of the estimator, as scikit-learn asks for them.

        Parameters
        ----------
        deep : ignored
            No argument is an estimator itself.

        Returns
        -------
        dict
            By name. A subclass has its own arguments, and those that it passes on with `**`.

        Examples
        --------
        >>> from vbhmm import VBHMM
        >>> VBHMM(3).get_params()["n_states"]
        3
        """
        names: list[str] = []
        for kind in (each for each in type(self).__mro__ if "__init__" in vars(each)):
            _, *own = inspect.signature(vars(kind)["__init__"]).parameters.values()
            names += [p.name for p in own if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
            if all(p.kind is not p.VAR_KEYWORD for p in own):
                break
        return {name: getattr(self, name) for name in names if name in vars(self)}

    def set_params(self, **params: object) -> Self:
        """Change arguments for the next fit. A model that has been fitted stays as it is.

        Parameters
        ----------
        **params
            Any arguments of the estimator.

        Returns
        -------
        VBHMM
            The estimator itself.

        Examples
        --------
        >>> from vbhmm import VBHMM
        >>> VBHMM(3).set_params(effort=2)
        VBHMM(n_states=3, effort=2)
        """
        if unknown := set(params) - set(self.get_params() | Settings().arguments()):
            raise InputError(f"VBHMM has no parameter {min(unknown)!r}")
        vars(self).update(params)
        return self

    def __repr__(self) -> str:
        given, defaults = self.get_params(), Settings().arguments()
        changed = [
            f"{name}={value!r}"
            for name, value in given.items()
            if name not in defaults or repr(value) != repr(defaults[name])
        ]
        return f"{type(self).__name__}({', '.join(changed)})"

    def __sklearn_is_fitted__(self) -> bool:
        return "posterior_" in vars(self)

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            if name.endswith("_") and not name.startswith("_") and "posterior_" not in vars(self):
                raise not_fitted(f"the model has no {name} yet: call fit first")
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")


Model = VBHMM | Posterior  # what the public functions take as a fitted model


def settings_of(estimator: VBHMM) -> Settings:
    return Settings(**{name: getattr(estimator, name) for name in Settings().arguments()})


def posterior_of(model: Model) -> Posterior:
    if not isinstance(model, VBHMM | Posterior):
        raise InputError(f"the model must be a fitted VBHMM, not {type(model).__name__}")
    return model.posterior_ if isinstance(model, VBHMM) else model


def load(path: str | Path) -> VBHMM:
    """Open a saved model, of this release or of any earlier one.

    Parameters
    ----------
    path : str or Path
        A file that `VBHMM.save` wrote, or a folder that `vbhmm fit` wrote.

    Returns
    -------
    VBHMM
        A fitted estimator, with the arguments that it had at the fit.

    Examples
    --------
    >>> from vbhmm import VBHMM, load
    >>> VBHMM(2).fit([list("aaaaaabbbbbb")] * 20).save("model.json")
    >>> load("model.json").n_states_
    2
    """
    posterior = model_file.read_model(path).model
    estimator = VBHMM(**deepcopy(posterior.settings.arguments()))
    estimator.posterior_ = posterior
    return estimator
