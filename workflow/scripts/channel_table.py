from vbhmm.study.artifact.provenance import recorded, run_folder
from vbhmm.study.estimates.channel_tables import channel_fit_rows
from vbhmm.study.stored.tables import Run

with recorded(snakemake):
    run = Run(run_folder(snakemake))
    run.write("channel_fits", channel_fit_rows(run))
