from vbhmm.study.artifact.provenance import recorded, run_folder
from vbhmm.study.estimates.exact_tables import evidence_rows, exact_slope_rows
from vbhmm.study.stored.tables import Run

with recorded(snakemake):
    run = Run(run_folder(snakemake))
    run.write("evidence", evidence_rows(run))
    run.write("exact_slopes", exact_slope_rows(run))
