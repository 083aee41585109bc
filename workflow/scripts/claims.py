from vbhmm.study.claims import claim_rows
from vbhmm.study.provenance import recorded, run_folder
from vbhmm.study.tables import Run

with recorded(snakemake):
    run = Run(run_folder(snakemake))
    run.write("claims", claim_rows(run))
