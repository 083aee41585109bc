from vbhmm.study.provenance import recorded, run_folder
from vbhmm.study.slopes import slope_rows
from vbhmm.study.tables import Run

with recorded(snakemake):
    run = Run(run_folder(snakemake))
    run.write("slopes", slope_rows(run.plan, run["fits"]))
