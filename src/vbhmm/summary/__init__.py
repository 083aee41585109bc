"""A user's own fit: from a file to tables and a summary page."""

MODEL, PATHS, SEGMENTS, PAGE = "model.json", "paths.csv", "segments.csv", "summary.html"
FIT_OUTPUTS = MODEL, PATHS, SEGMENTS, PAGE
CLUSTERS, GROUPS, EFFECTS = "clusters.csv", "groups.csv", "effects.csv"
# These are left out, with a note, where they would replace somebody else's file.
INTERVALS, BED, BED_GRAPH, FIGURE_FOLDER = (
    "intervals.csv",
    "segments.bed",
    "confidence.bedgraph",
    "figures",
)
STRUCTURES, SUBJECTS = "structures.csv", "subjects.csv"
FIGURES = (
    *("emissions", "sequences", "over-time", "by-cluster", "by-group"),
    *("transitions", "start", "sizes", "simulation"),
    *("effects", "series", "densities", "residuals", "forecast"),
    *("subjects", "trend", "cycle", "autocorrelation", "durations", "shapes"),
    *("continuous-time", "covariates", "correlations"),
)


def fit_outputs(settings: dict[str, object]) -> tuple[str, ...]:
    """For a fit with these settings, named as the flags of `vbhmm fit` are."""
    has_clusters, has_groups = settings.get("clusters", 1) != 1, bool(settings.get("group"))
    effects = (EFFECTS,) * bool(settings.get("transition_covariates"))
    return FIT_OUTPUTS + (CLUSTERS,) * has_clusters + (GROUPS,) * has_groups + effects
