"""Turn the arguments of a fit into what the search needs, or refuse them by name."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from vbhmm.common import checks
from vbhmm.common.errors import InputError
from vbhmm.data.coded import Alphabet
from vbhmm.data.coding import MAX_INPUTS
from vbhmm.data.design import Design
from vbhmm.data.forms import (
    check_measurements,
    check_steps,
    familiar,
    n_values,
    width_of,
    without_targets,
)
from vbhmm.data.labels import group_numbers, in_order_of_passage, numbered_states
from vbhmm.data.matching import without_empty_channels
from vbhmm.data.sequences import Sequences, SequencesLike, as_sequences
from vbhmm.data.side import SideData, with_side_data
from vbhmm.dynamics.form import PLAIN, Form
from vbhmm.emissions.emissions import DIAGONAL, LOW_RANK, TIED, Emissions, regressors_for
from vbhmm.emissions.family import SCALES
from vbhmm.emissions.fixed import parse_fixed
from vbhmm.emissions.linear_gaussian import MOST_IN_A_TABLE
from vbhmm.emissions.outcome_table import OutcomeTable
from vbhmm.fitting import scope
from vbhmm.fitting.covariance import checked_covariance, forms_to_try
from vbhmm.inference.forward_backward import expected_counts
from vbhmm.inference.layout import Counts
from vbhmm.inference.trellis import Trellis
from vbhmm.models.hmm import HMM
from vbhmm.optimize.priors import AUTO, Priors, is_auto, known_as
from vbhmm.posterior.model import Posterior
from vbhmm.posterior.settings import Settings
from vbhmm.priors import logit
from vbhmm.search import limits
from vbhmm.search.settings import MOST_CHOSEN_CLUSTERS
from vbhmm.search.structures.optimiser import Mixture
from vbhmm.structures.covariates import Inputs
from vbhmm.structures.structure import CONTINUOUS_TIME, NAMES, SHAPES, Asked

_NO_INPUTS = Inputs()


@dataclass
class Problem:
    settings: Settings
    data: Sequences  # with any groups and known states
    priors: Priors  # of a plain HMM, with which a search begins
    form: Form
    largest: int  # of a cluster's states
    chooses_size: bool
    n_clusters: int | None  # None is to be chosen
    state_labels: Alphabet
    start: Mixture | None  # of a descent that takes the place of the search
    earlier: Posterior | HMM | None  # the `init` that it comes from
    asked: Asked
    structures: tuple[str, ...]  # those that it allows
    inputs: Inputs = _NO_INPUTS  # of emission covariates that may act through a link
    stops_early: bool = False  # its plain search, at states that may only stand in for a structure

    @property
    def is_plain(self) -> bool:
        """Whether the search for a single plain HMM is all that its form needs."""
        return self.form.is_markov and not self.form.groups and self.n_clusters == 1


def checked_sizes(settings: Settings) -> tuple[int, int | None]:
    """Check all that can be checked without data. Return the most states, and the clusters."""
    checks.whole_number("max_iter", settings.max_iter)
    checks.number("tol", settings.tol)
    checks.whole_number("effort", settings.effort, 0, limits.MAX_EFFORT)
    checks.whole_number("lags", settings.lags, 0, MAX_INPUTS)
    checked_covariance(settings.covariance)
    scope.exposure_of(settings)
    checks.generator(settings.random_state)
    name = "max_states" if settings.n_states is None else "n_states"
    largest = checks.whole_number(name, getattr(settings, name), 1, limits.MAX_STATES)
    n_clusters = None
    if not is_auto(given := settings.n_clusters):
        n_clusters = checks.whole_number(
            f"n_clusters, unless {AUTO!r},", given, 1, limits.MAX_CLUSTERS
        )
    if (most := n_clusters or MOST_CHOSEN_CLUSTERS) * largest > limits.MAX_STATES:
        raise InputError(
            f"up to {most} clusters of {largest} states are more than the limit of "
            f"{limits.MAX_STATES} states in all"
        )
    return largest, n_clusters


def training_data(
    data: SequencesLike, lengths: ArrayLike | None, side: SideData, init: Posterior | HMM | None
) -> Sequences:
    """Return what a user passed to a fit as one object, with the channels of any `init`."""
    lengths = without_targets(data := familiar(data), lengths)
    check_measurements([data])
    if not isinstance(data, Sequences):  # before they are coded, which takes a while
        check_steps(n_values(data) // (1 if lengths is None else width_of(data) or 1))
    if init is None:
        return with_side_data(without_empty_channels(as_sequences(data, lengths=lengths)), side)
    if isinstance(init, Posterior):
        side = side.found_in(data, init.predictor.codings)
    return with_side_data(_hmm_of(init).matched(data, lengths), side)


def pose(settings: Settings, data: Sequences, init: Posterior | HMM | None) -> list[Problem]:
    """Return a problem for each form of covariance that is to be tried."""
    checked_sizes(settings)
    lags, of_init = int(settings.lags), None
    if init is not None:
        earlier = _hmm_of(init).emissions
        lags, of_init = lags or earlier.regressors.lags, earlier.covariance
    if isinstance(init, Posterior) and is_auto(settings.structure):
        chain, held = init.parameters.form.structure, init.parameters.structure.held
        if kept := held | ({} if chain == PLAIN else {chain: None}):
            settings = replace(settings, structure=kept)
    limits.check_data(data)
    if (
        isinstance(init, Posterior)
        and init.parameters.form.design
        and not data.transition_covariates
    ):
        raise InputError("init has transition covariates, so pass transition_covariates too")
    data = (regressors := regressors_for(data, lags)).attached(data)
    forms = forms_to_try(settings, data.channels, of_init)
    if SHAPES in Asked.of(settings.structure).required and DIAGONAL in forms:
        forms = [DIAGONAL]
    exposure = [name] if (name := scope.exposure_of(settings)) else []
    tried = [
        Emissions.for_data(data, form, regressors)
        .not_regressed_on(exposure)
        .under(settings.channel_priors)
        for form in forms
    ]
    settings = replace(settings, channel_priors=tried[0].given_priors or None)
    paid = float(np.log(len(tried)))
    design = Design.for_data(data) if data.transition_covariates else None
    return [_pose(settings, data, each, design, paid, init) for each in tried]


def pose_again(model: Posterior, settings: Settings, data: Sequences) -> Problem:
    """Pose a descent from this model that keeps its scales and the levels of its covariates."""
    emissions, design = model.parameters.emissions, model.parameters.form.design
    settings = replace(settings, structure=model.parameters.form.structure)
    return _pose(settings, data, emissions, design, 0.0, model)


def _pose(
    settings: Settings,
    data: Sequences,
    emissions: Emissions,
    design: Design | None,
    paid: float,
    init: Posterior | HMM | None,
) -> Problem:
    largest, n_clusters = checked_sizes(settings)
    chooses_size, sizes = settings.n_states is None, None
    if init is not None:
        sizes = _sizes_of(init, settings.n_states, n_clusters)
        largest, chooses_size, n_clusters = max(sizes), False, len(sizes)
    fixed = parse_fixed(settings.fixed, emissions, sizes or [largest] * (not chooses_size))
    priors = Priors.parse(
        emissions, start=settings.start, topology=settings.topology, **settings.priors()
    )
    # Tables and earlier models give the states' numbers a meaning.
    has_indices = bool(sizes or fixed or priors.has_arrays)
    n_indices = np.inf if has_indices else 0 if chooses_size else largest
    data, state_labels = numbered_states(data, getattr(init, "state_labels", ()) or None, n_indices)
    n_known = 0 if data.known is None else max(len(state_labels), int(data.known.max()) + 1)
    tuning = priors.tuning._replace(paid=paid)
    if all(each.symbols or each.name in emissions.given_priors for each in emissions.families):
        tuning = tuning._replace(parts=tuple(part for part in tuning.parts if part != SCALES))
    numbers_on = isinstance(init, Posterior) and n_clusters != 1 and init.parameters.numbers_on
    priors = replace(priors, fixed=fixed, n_known=n_known, tuning=tuning, numbers_on=numbers_on)
    if priors.has_arrays and chooses_size:
        raise InputError("a prior that is an array needs n_states")
    if n_known > (most := sum(sizes) if sizes and numbers_on else largest):
        if not chooses_size:
            raise InputError(
                f"the known states need a model of {n_known:,}, but n_states is {most}"
            )
        # The bound is one on the search, and nothing is left to search for.
        largest = checks.whole_number("the number of known states", n_known, 1, limits.MAX_STATES)
        chooses_size = False
    if state_labels and not has_indices:
        structure = not priors.topology.is_symmetric, priors.starts_in_first
        data, state_labels = in_order_of_passage(data, state_labels, *structure)
    group_labels, asked = _group_labels(data), scope.asked_of(settings, init is not None)
    priors = replace(priors, may_skip=CONTINUOUS_TIME in asked.required)
    limits.check(data, priors, shape := tuple(sizes or [largest]))
    if n_clusters != 1 and data.counts.sum() < (n_clusters or 2):
        raise InputError("clusters are sets of whole sequences, and the data have too few of those")
    form = Form(asked.chain, group_labels, design)
    scope.require(asked, ruled_out := scope.obstacles(asked, data, priors, form))
    if emissions.covariance == TIED and (
        n_clusters != 1 or (fixed and "emission" in (settings.fixed or ()))
    ):
        raise InputError(f"covariance={TIED!r} cannot be combined with clusters or fixed emissions")
    if fixed and any(
        f.has_many_channels and not np.isnan(t).all()
        for f, t in zip(emissions.families, fixed.emission, strict=True)
    ):
        raise InputError(
            f"the parameters of a {LOW_RANK} covariance, or of over {MOST_IN_A_TABLE} correlated "
            "channels, cannot be fixed"
        )
    if not form.is_markov:
        _check_richer(priors.under(form), data, shape if sizes else shape * (n_clusters or 1))
    start = None
    if init is not None:
        outcomes = OutcomeTable(emissions, (trellis := Trellis(data)).outcomes)
        weights = _hmm_of(init).weights_for(data, known_as(shape, numbers_on))
        _, batch = expected_counts(trellis, weights, trellis.counts, outcomes.counting)
        batch = batch._replace(emission=outcomes.settled(batch.emission))
        clusters = Counts(*(part[0] for part in batch)).clusters(shape)
        in_groups = np.full(max(1, len(group_labels)), 1 / max(1, len(group_labels)))
        start = Mixture(np.outer(in_groups, [each.start.sum() for each in clusters]), clusters)
    sized = largest, chooses_size, n_clusters
    allowed = tuple(name for name in NAMES if name not in ruled_out)
    return Problem(settings, data, priors, form, *sized, state_labels, start, init, asked, allowed)


def _hmm_of(init: Posterior | HMM) -> HMM:
    if not isinstance(init, Posterior | HMM):
        raise InputError(f"init must be a fitted VBHMM or an HMM, not {type(init).__name__}")
    return init if isinstance(init, HMM) else init.hmm


def _sizes_of(init: Posterior | HMM, n_states: int | None, n_clusters: int | None) -> list[int]:
    """Return the number of states in each of its clusters."""
    hmm = _hmm_of(init)
    sizes = np.bincount(getattr(init, "cluster_of_state", [0] * hmm.n_states)).tolist()
    if n_clusters not in (None, 1, len(sizes)):  # 1 is the default
        raise InputError(f"init has {len(sizes)} clusters, but n_clusters is {n_clusters}")
    if n_states is not None and set(sizes) != {n_states}:
        found = " + ".join(map(str, sizes))
        raise InputError(f"init has {found} states, but n_states is {n_states}")
    checks.whole_number("the states of init", hmm.n_states, 1, limits.MAX_STATES)
    return sizes


def _check_richer(priors: Priors, data: Sequences, sizes: tuple[int, ...]) -> None:
    """Refuse now what the last stages of the search could not do."""
    chain = np.append(priors.start, priors.transition)
    if priors.form.design and chain[chain > 0].min() < logit.SMALLEST_PRIOR:
        raise InputError(
            "transition covariates cannot be combined with a start_prior or transition_prior "
            f"below {logit.SMALLEST_PRIOR}: no Gaussian on the log-odds is like so sparse a prior"
        )
    rows = priors.components(sizes)[0]
    dynamics = priors.form.dynamics(rows, ~rows.differs)
    dynamics.floats_for(dynamics.cases(data))  # it checks the memory


def _group_labels(data: Sequences) -> Alphabet:
    if data.groups is None:
        return ()
    numbers, labels = group_numbers(data.groups, data)
    if not (sizes := np.bincount(numbers, data.counts, len(labels))).all():
        raise InputError(f"every count in group {labels[sizes.argmin()]!r} is zero")
    return labels
