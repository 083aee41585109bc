from vbhmm.figures import draw
from vbhmm.study.figure_list import figures_of
from vbhmm.study.provenance import recorded, run_folder
from vbhmm.study.tables import Run
from vbhmm.style import as_bytes

with recorded(snakemake):
    run = Run(run_folder(snakemake))
    for name, spec in figures_of(run.plan).items():
        figure = draw(run, spec)
        for format in ("png", "pdf"):
            (run.folder / "figures" / f"{name}.{format}").write_bytes(as_bytes(figure, format))
