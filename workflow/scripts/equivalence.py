from vbhmm.study.equivalence import equivalence_rows
from vbhmm.study.provenance import recorded, run_folder
from vbhmm.study.tables import Run

with recorded(snakemake) as settings:
    Run(run_folder(snakemake)).write("equivalence", equivalence_rows(**settings))
