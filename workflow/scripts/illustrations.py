from vbhmm.study.artifact.provenance import recorded, run_folder
from vbhmm.study.experiments.illustrations import crossing_rows, descent_rows
from vbhmm.study.stored.tables import Run

with recorded(snakemake) as settings:
    run = Run(run_folder(snakemake))
    run.write("crossing", crossing_rows())
    run.write("descent", descent_rows(**settings))
