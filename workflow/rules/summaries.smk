from vbhmm.resources import NOTEBOOKS
from vbhmm.study.figure_list import figures_of

FIGURES = figures_of(plan)
MEASURED = [
    at("config.json"),
    *(at(f"{name}.csv") for name in ("fits", "terms", "slopes", "equivalence", "crossing", "descent")),
    *(at(f"{name}.csv") for name in ("singular", "posterior", "evidence", "exact_slopes", "priors")),
]


rule claims:
    input:
        MEASURED,
    output:
        report(at("claims.csv"), caption="../captions/claims.rst", category="Verdicts"),
        record=record("claims"),
    log:
        log_of("claims"),
    params:
        code=code("claims", TABLES),
    message:
        "Judging the claims"
    script:
        "../scripts/claims.py"


rule figure:
    input:
        MEASURED,
    output:
        png=report(
            at("figures/{figure}.png"),
            caption="../captions/figure.rst",
            category="Figures",
            labels={"figure": "{figure}"},
        ),
        pdf=at("figures/{figure}.pdf"),
        record=record("figure.{figure}"),
    log:
        log_of("figure.{figure}"),
    params:
        caption=lambda wildcards: FIGURES[wildcards.figure].caption,
        code=code("figure"),
    message:
        "Drawing {wildcards.figure}"
    script:
        "../scripts/figure.py"


rule render_notebook:
    input:
        MEASURED,
        at("claims.csv"),
    output:
        report(
            at("notebooks/{name}.html"),
            caption="../captions/notebook.rst",
            category="Notebooks",
            labels={"notebook": "{name}"},
        ),
        record=record("notebook.{name}"),
    log:
        log_of("notebook.{name}"),
    params:
        code=lambda wildcards: code("notebook", f"notebooks/{wildcards.name}.ipynb", *templates("notebook")),
    message:
        "Running the notebook {wildcards.name}"
    script:
        "../scripts/notebook.py"
