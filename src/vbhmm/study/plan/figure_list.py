"""Which figures a run has, and their captions. A caption says what is drawn, not the outcome."""

from typing import NamedTuple

from vbhmm.study.plan.jobs import Plan
from vbhmm.study.resources import PROJECT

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
    def caption_file(self) -> str:
        return f"workflow/captions/figures/{self.kind}.rst"

    @property
    def caption(self) -> str:
        return " ".join((PROJECT / self.caption_file).read_text(encoding="utf-8").split())


def figures_of(plan: Plan) -> dict[str, FigureSpec]:
    """By file name."""
    figures = {
        "main": FigureSpec("main", "Measured slopes against the theory and against BIC"),
        "overview": FigureSpec("overview", "Every hand-made cell against its prediction"),
    }
    for name in plan.settings["experiments"]:
        experiment = plan.experiment(name)
        for kind in experiment["figures"]:
            figures[f"{name}.{kind}"] = FigureSpec(kind, experiment["title"], name)
    for name in plan.settings.get("channel_experiments", {}):
        title = plan.channel_experiment(name)["title"]
        figures[f"{name}.channels"] = FigureSpec("channels", title, name)
    titles = dict(_TITLES)
    if plan.batches:
        titles |= {
            "separation": "Agreement against how well a truth is separated",
            "decay": "The predicted free energy, from large n down to small",
            "phases": "Where pruning sets in",
        }
    if plan.long_cells:
        titles["long_sequence"] = "One long sequence"
    if plan.exact_cells:
        titles |= {
            "exact_slopes": "Exact Bayes beside VB",
            "gap": "The gap of eq. 4",
            "singular": "Exact Bayes at a singularity",
        }
    if plan.trials:
        titles |= {
            "prior_selection": "The prior and the choice of size",
            "prior_counting": "The prior and the count of active states",
            "prior_error": "The prior and prediction",
        }
    return figures | {kind: FigureSpec(kind, title) for kind, title in titles.items()}
