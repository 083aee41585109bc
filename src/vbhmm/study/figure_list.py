"""Which figures a run has, and their captions. A caption says what is drawn, not the outcome."""

from typing import NamedTuple

from vbhmm.study.config import Plan

_BARS = "Bars are ±1 standard error, often smaller than the marker."
CAPTIONS = {
    "overview": (
        "Measured slope minus the corrected prediction for every sampled cell in scope. "
        f"The shaded band is the allowance of the verdict rule. {_BARS}"
    ),
    "slope_by_phi0": (
        "The coefficient of log n against the transition prior φ₀, beside the theory and BIC. "
        f"Open markers, where present, use expected counts n·p₀ in place of sampled data. {_BARS}"
    ),
    "slope_by_K": f"The coefficient of log n against K, beside the theory and BIC. {_BARS}",
    "growth_by_K": (
        "The coefficient of log n above that of the true model, d₀/2, against K for each truth. "
        f"Dotted lines are BIC's growth for each truth. {_BARS}"
    ),
    "active_states": (
        "The number of active states, as mean ± standard error over replicates (no error is "
        "printed where all agree). A state is active if it holds more than N^¼ of the N visits."
    ),
    "free_energy": (
        "F̄ + log p₀ against n. Lines have the predicted slope and pass through the mean of the "
        f"points in the range of the slope; they are dotted below that range. {_BARS}"
    ),
    "selection": (
        "F̄ above its lowest value over K on the same data, with one curve for each n. The scale "
        f"is linear up to 10 nats and logarithmic above. {_BARS}"
    ),
    "limits": (
        "Cells that meet the paper's assumptions (A1) to (A4), but for which docs/corrections.md "
        f"constructs a posterior that costs less than eq. 8. {_BARS}"
    ),
    "crossing": (
        "The paper's Fig. 1, computed exactly for b* = 0.4 and T = 4 in the plane b₁ = b*. Left: "
        "the "
        "KL divergence from the truth, with the two sets of true parameters. Right: the rank of "
        "the 3 × 3 Fisher information."
    ),
    "proof": (
        "Left: plain VB-EM from random starts (K₀ = 2, K = 4, M = 3, φ₀ = 0.1). Middle: the first "
        "term of F̄ in each sampled cell in scope. Right: the exact KL term minus eq. 11 in the "
        "same "
        "cells. The last two are means over replicates, relative to the largest n, with ±1 "
        "standard error."
    ),
    "equivalence": (
        "For each random chain and check, the largest gap in log-probability over all paths and "
        "strings. Gaps of exactly zero are drawn at 10⁻¹⁷. The dashed line is the tolerance."
    ),
    "exact_slopes": (
        "The coefficient of log n for exact Bayes and for VB on the same counts, sampled or "
        "expected "
        "as each label says, with each theoretical value only where it applies. † marks a cell "
        f"in which the sampler's diagnostics raised a doubt at some n. {_BARS}"
    ),
    "gap": f"F̄ − F on the same sampled data. Dots are single data sets. {_BARS}",
    "singular": (
        "The model of Fig. 1 with uniform priors and expected counts. Left: the exact free energy "
        "less its log n term. Middle and right: the two posteriors of a₁₂ and b₂, with the sets of "
        "true parameters dashed."
    ),
    "prior_selection": (
        "How often a method gives the true size. Top: the lowest free energy over K. Bottom: the "
        f"active states of the largest learner. BIC is applied to maximum-likelihood fits. {_BARS}"
    ),
    "prior_error": (
        "n times the exact KL divergence from the truth to the predictive distribution. VB is "
        "averaged "
        "over its posterior. Maximum likelihood (ML) is averaged over the data sets where its "
        "error is "
        f"finite; its label gives the share where it is infinite. {_BARS}"
    ),
}
_TITLES = {
    "limits": "Where Theorem 1 needs more than it assumes",
    "crossing": "The paper's Fig. 1: non-identifiability",
    "proof": "Steps of the proof",
    "equivalence": "Boltzmann chains against HMMs",
}


class FigureSpec(NamedTuple):
    kind: str
    title: str
    experiment: str | None = None

    @property
    def caption(self) -> str:
        return CAPTIONS[self.kind]


def figures_of(plan: Plan) -> dict[str, FigureSpec]:
    """By file name, in the order of the report."""
    figures = {"overview": FigureSpec("overview", "Every cell against its prediction")}
    for name in plan.settings["experiments"]:
        experiment = plan.experiment(name)
        for kind in experiment["figures"]:
            figures[f"{name}.{kind}"] = FigureSpec(kind, experiment["title"], name)
    titles = dict(_TITLES)
    if plan.exact_cells:
        titles |= {
            "exact_slopes": "Exact Bayes beside VB",
            "gap": "The gap of eq. 4",
            "singular": "Exact Bayes at a singularity",
        }
    if plan.trials:
        titles |= {
            "prior_selection": "The prior and the choice of size",
            "prior_error": "The prior and prediction",
        }
    return figures | {kind: FigureSpec(kind, title) for kind, title in titles.items()}
