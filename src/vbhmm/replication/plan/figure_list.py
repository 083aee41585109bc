"""Which figures a run has, and their captions. A caption says what is drawn, not the outcome."""

from typing import NamedTuple

from vbhmm.data.columns import GAUSSIAN, POISSON
from vbhmm.replication.plan.jobs import Plan
from vbhmm.replication.plan.scope import meets_law
from vbhmm.replication.resources import PROJECT, REFERENCE

# For each kind of figure, the tables that it is drawn from.
_TABLES = {
    ("overview", "limits", "slope_by_phi0", "slope_by_K", "growth_by_K"): ("slopes",),
    ("main", "drift", "matrix_priors"): ("slopes", "ensemble_slopes"),
    ("active_states", "free_energy", "selection"): ("fits",),
    ("finite_slopes",): ("ensemble_slopes",),
    ("law", "separation", "decay", "phases"): ("ensemble_fits", "ensemble_slopes"),
    ("proof",): ("descent", "fits", "terms"),
    ("singular",): ("singular", "posterior"),
    ("gap",): ("evidence",),
    ("channels", "families"): ("channel_fits",),
    ("long_sequence",): ("long_fits",),
    ("prior_selection", "prior_error"): ("priors",),
    ("size_choices",): ("sizes",),
}
# A large run is there for its own claims, which these figures are not about.
_NOT_OF_LARGE_RUNS = ("main", "overview", "limits")


class FigureSpec(NamedTuple):
    kind: str
    title: str
    experiment: str | None = None
    run: str | None = None  # a large run, if it is not drawn from the run's own tables

    @property
    def caption_file(self) -> str:
        return f"workflow/captions/figures/{self.kind}.rst"

    @property
    def caption(self) -> str:
        return " ".join((PROJECT / self.caption_file).read_text(encoding="utf-8").split())

    @property
    def tables(self) -> tuple[str, ...]:
        return next((own for kinds, own in _TABLES.items() if self.kind in kinds), (self.kind,))


def figures_of(plan: Plan) -> dict[str, FigureSpec]:
    """By file name. That of a large run's figure begins with the run's."""
    figures = _own_figures(plan)
    for run in plan.settings["large_runs"]:
        for name, spec in _own_figures(Plan.read(REFERENCE / run / "config.json")).items():
            if spec.kind not in _NOT_OF_LARGE_RUNS:
                figures[f"{run}.{name}"] = spec._replace(run=run)
    return figures


def _own_figures(plan: Plan) -> dict[str, FigureSpec]:
    settings, chains, drawn = plan.settings, plan.settings["equivalence"], plan.drawn
    claims = settings.get("claims", ["law", "random"])
    at_their_n = drawn if {"random", "prediction"} & {*claims} else []
    families = {cell.truth.family for cell in plan.channel_cells.values()}
    wanted = [
        ("law" in claims and any(map(meets_law, drawn)), "law", "The law and its phases"),
        (plan.cells or drawn, "main", "Measured slopes against the theory and against BIC"),
        (plan.cells, "overview", "Every hand-made cell against its prediction"),
        (plan.cells, "limits", "Where Theorem 1 needs more than it assumes"),
        (plan.drift_batches, "drift", "The drift on sampled data, measured and predicted"),
        (settings["illustrations"], "crossing", "The paper's Fig. 1: non-identifiability"),
        (settings["illustrations"], "proof", "Steps of the proof"),
        (settings["illustrations"], "singular", "Exact Bayes at a singularity"),
        (chains.get("chains"), "equivalence", "Boltzmann chains against HMMs"),
        (chains.get("fitted"), "chain_fits", "Fitting a chain in its energies"),
        (at_their_n, "finite_slopes", "Random truths against the limit, and against their own n"),
        (at_their_n, "separation", "Agreement against how well a truth is separated"),
        (at_their_n, "decay", "The predicted free energy, from large n down to small"),
        (at_their_n, "phases", "Where pruning sets in"),
        (any(c.prior for c in (*drawn, *plan.cells.values())), "matrix_priors", "Matrix priors"),
        (families & {POISSON, GAUSSIAN}, "families", "The law for counts and measurements"),
        (plan.long_cells, "long_sequence", "One long sequence"),
        (plan.exact_cells, "exact_slopes", "Exact Bayes beside VB"),
        (plan.exact_cells, "gap", "The gap of eq. 4"),
        (plan.trials, "prior_error", "The prior and the generalisation error"),
        (plan.trials, "prior_selection", "The prior and the choice of size"),
        (plan.size_batches, "size_choices", "Choosing the size from few sequences"),
    ]
    figures = {kind: FigureSpec(kind, title) for applies, kind, title in wanted if applies}
    for name in settings["experiments"]:
        experiment = plan.experiment(name)
        for kind in experiment["figures"]:
            figures[f"{name}.{kind}"] = FigureSpec(kind, experiment["title"], name)
    for name in settings["channel_experiments"]:
        title = plan.channel_experiment(name)["title"]
        figures[f"{name}.channels"] = FigureSpec("channels", title, name)
    return figures
