from vbhmm.replication.resources import NOTEBOOKS
from vbhmm.replication.plan.figure_list import figures_of

FIGURES = figures_of(plan)
PNGS = [at(f"figures/{name}.png") for name in FIGURES]
PDFS = [at(f"figures/{name}.pdf") for name in FIGURES]
CAPTIONS = sorted({spec.caption_file for spec in FIGURES.values()})
RENDERED = list(NOTEBOOKS) if plan.settings["notebooks"] else []
STANDALONE = ("1-tour", "5-your-own-sequences")  # the notebooks that do not read the run
MEASURED = [at("config.json"), *(at(f"{name}.csv") for name in TABLES if name not in JUDGED_TABLES)]


rule claims:
    input:
        MEASURED,
    output:
        report(at("claims.csv"), caption="../captions/claims.rst", category="Verdicts"),
        report(at("exceptions.csv"), caption="../captions/exceptions.rst", category="Verdicts"),
        record=record("claims"),
    log:
        log_of("claims"),
    resources:
        **needs(),
    params:
        code=code("claims", SCHEMA_FILE, *LARGE_TABLES),
    message:
        "Judging the claims"
    script:
        "../scripts/claims.py"


# One job draws them all, because importing seaborn takes longer than drawing a figure.
rule figures:
    input:
        [table for table in MEASURED if table != at("refits.csv")],
    output:
        [
            report(
                at(f"figures/{name}.png"),
                caption=f"../captions/figures/{spec.kind}.rst",
                category="Figures",
                labels={"figure": name},
            )
            for name, spec in FIGURES.items()
        ],
        PDFS,
        record=record("figures"),
    log:
        log_of("figures"),
    priority: FIRST
    resources:
        **needs(mem_mb=4000, minutes=30),
    params:
        code=code("figures", *LARGE_TABLES),
    message:
        "Drawing the figures"
    script:
        "../scripts/figures.py"


rule render_notebook:
    input:
        lambda wildcards: (
            []
            if wildcards.name in STANDALONE
            else [*MEASURED, at("claims.csv"), at("exceptions.csv"), *PNGS]
        ),
    output:
        report(
            at("notebooks/{name}.html"),
            caption="../captions/notebook.rst",
            category="Notebooks",
            labels={"notebook": "{name}"},
        ),
        at("notebooks/{name}.ipynb"),
        record=record("notebook.{name}"),
    log:
        log_of("notebook.{name}"),
    priority: -1  # those that need no result then run beside the figures
    resources:
        **needs(mem_mb=2000, minutes=30),
    params:
        code=lambda wildcards: code(
            "notebook",
            f"notebooks/{wildcards.name}.ipynb",
            *templates("replication/report/notebook"),
            *CAPTIONS,
            *LARGE_TABLES,
        ),
    message:
        "Running the notebook {wildcards.name}"
    script:
        "../scripts/notebook.py"
