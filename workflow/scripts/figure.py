from pathlib import Path

from vbhmm.figures import draw
from vbhmm.study.figure_list import figures_of
from vbhmm.study.provenance import recorded, run_folder
from vbhmm.study.tables import Run
from vbhmm.style import as_bytes

with recorded(snakemake):
    run = Run(run_folder(snakemake))
    figure = draw(run, figures_of(run.plan)[snakemake.wildcards.figure])
    for format in ("png", "pdf"):
        Path(snakemake.output[format]).write_bytes(as_bytes(figure, format))
