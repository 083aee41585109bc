from vbhmm.study.artifact.provenance import recorded, run_folder
from vbhmm.study.estimates.long_tables import long_fit_rows
from vbhmm.study.stored.tables import Run

with recorded(snakemake):
    run = Run(run_folder(snakemake))
    run.write("long_fits", long_fit_rows(run))
