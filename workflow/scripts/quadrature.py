from vbhmm.study.artifact.provenance import recorded, run_folder
from vbhmm.study.experiments.quadrature import posterior_rows, singular_rows
from vbhmm.study.stored.tables import Run

with recorded(snakemake):
    run = Run(run_folder(snakemake))
    run.write("singular", singular_rows())
    run.write("posterior", posterior_rows())
