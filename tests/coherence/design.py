"""Choose the cases. A case is the set of the features that its model has.

Every way to put a chain together gets a case. The other features are spread over those so that
every two occur together, and each option also without each other one.
"""

from itertools import combinations, product
from random import Random

from coherence.members import FAMILIES, KINDS

LAYERS = "clusters", "groups", "transition covariates"
OF_GAUSSIANS = "full covariance", "emission covariates", "lags"
OPTIONS = (
    *("left-to-right", "known states", "gaps", "counts", "long sequence"),
    *("fixed start", "fixed row", "fixed entry", "fixed emission"),
    *("array priors", "partial_fit", "init"),
)
EMISSIONS = "symbols", *FAMILIES
SEVERAL, CLOSED_FORM = "several channels", "closed form"
FEATURES = *KINDS, *LAYERS, *EMISSIONS, SEVERAL, *OF_GAUSSIANS, *OPTIONS
EVERYTHING = frozenset({"settling", *LAYERS, *FAMILIES, *OF_GAUSSIANS, *OPTIONS})
# Groups that differ in nothing but their shares of the clusters have an E-step of their own.
SHARED_ROWS = "shared rows"
ONLY_SHARES = frozenset({"settling", "clusters", "groups", "poisson", "counts", SHARED_ROWS})
_MOST_TRIES = 3  # for a wish that is left over; test_design.py fails if a pair is then missing
_MOST_FAMILIES = 3  # with more, the states are so plain to see that a wrong chain would not show


def is_allowed(one, other):
    """A model has one kind of chain, and plain symbols are no channel."""
    if one in KINDS and other in KINDS:
        return False
    both = {one, other}
    return "symbols" not in both or both.isdisjoint({*FAMILIES, SEVERAL, *OF_GAUSSIANS})


def has_closed_form(case):
    """Say whether `free_energy.py` can work out F̄. The other families need quadrature."""
    is_conjugate = case & set(EMISSIONS) <= {"symbols", "categorical", "poisson", "gaussian"}
    is_linked = "emission covariates" in case and case & {"categorical", "poisson"}
    return is_conjugate and not is_linked and not {"gaussian", "fixed emission"} <= case


def traits(case):
    """Return its features, those that follow from them, and "no ..." for those that it lacks."""
    found = set(case)
    if len(case & set(FAMILIES)) > 1 or "full covariance" in case:
        found.add(SEVERAL)
    if has_closed_form(case):
        found.add(CLOSED_FORM)
    return found | {f"no {each}" for each in (*LAYERS, *OPTIONS, SEVERAL) if each not in found}


def _wanted():
    flags = *LAYERS, *OPTIONS
    pairs = [each for each in combinations(FEATURES, 2) if is_allowed(*each)]
    pairs += [(one, f"no {other}") for one in flags for other in flags if one != other]
    pairs += [(each, f"no {SEVERAL}") for each in FAMILIES]
    pairs += [(each, CLOSED_FORM) for each in OF_GAUSSIANS]
    of_chains = (*KINDS, *LAYERS)
    triples = [(one, other, CLOSED_FORM) for one in of_chains for other in flags if one != other]
    return {frozenset(each) for each in pairs + triples}


def _filled(case, wanted, rng):
    """Change all but the chain of this case, one thing at a time, so as to meet the most wishes."""
    sizes = range(1, _MOST_FAMILIES + 1)
    choices = [{"symbols"}, *({*each} for n in sizes for each in combinations(FAMILIES, n))]
    if "clusters" in case:  # their search is slow with several families that need quadrature
        choices = [each for each in choices if len(each) == 1 or has_closed_form(each)]
    bit = {each: 1 << n for n, each in enumerate(set().union(*wanted))}
    masks = [sum(bit[each] for each in wish) for wish in wanted]

    def score(case):
        lacks = ~sum(bit.get(each, 0) for each in traits(case))
        # A blind search is slow on a long sequence, so an `init` then takes its place.
        is_slow = "long sequence" in case and "init" not in case
        return [mask & lacks for mask in masks].count(0), has_closed_form(case), not is_slow

    case |= {each for each in OPTIONS if rng.random() < 0.4}
    case |= {"init"} if "long sequence" in case else set()
    options = [*choices, *({*x, *OF_GAUSSIANS} for x in choices if "gaussian" in x)]
    options.sort(key=lambda each: (len(each & {*EMISSIONS}), rng.random()))
    case = max((case | each for each in options), key=score)
    for flag in (*OPTIONS, *OF_GAUSSIANS * ("gaussian" in case)):
        case = max(case, case ^ {flag}, key=score)
    return frozenset(case)


def _cases():
    layers = [{*each} for n in range(len(LAYERS) + 1) for each in combinations(LAYERS, n)]
    wanted, rng, found = _wanted(), Random(0), []

    def add(case):
        found.append(case)
        has = traits(case)
        wanted.difference_update([each for each in wanted if each <= has])

    for layer, kind in product(layers, KINDS):
        add(_filled({*layer, kind}, wanted, rng))
    for wish in sorted(wanted, key=sorted):
        for _ in range(_MOST_TRIES):
            if wish in wanted:
                add(_filled((wish & {*KINDS} or {"plain"}) | wish & {*LAYERS}, wanted, rng))
    return found


def name_of(case):
    return (
        "everything"
        if case == EVERYTHING
        else ", ".join(x for x in (*FEATURES, SHARED_ROWS) if x in case)
    )


CASES = _cases()
