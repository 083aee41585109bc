from vbhmm.display.style import as_bytes, laid_out
from vbhmm.replication.artifact.provenance import recorded, run_folder
from vbhmm.replication.figures import draw
from vbhmm.replication.plan.figure_list import figures_of
from vbhmm.replication.stored.tables import Run

with recorded(snakemake):
    run = Run(run_folder(snakemake))
    for name, spec in figures_of(run.plan).items():
        figure = laid_out(draw(run, spec))
        for format in ("png", "pdf"):
            (run.folder / "figures" / f"{name}.{format}").write_bytes(as_bytes(figure, format))
