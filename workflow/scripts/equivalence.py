from vbhmm.study.artifact.provenance import recorded, run_folder
from vbhmm.study.experiments.equivalence import equivalence_rows
from vbhmm.study.stored.tables import Run

with recorded(snakemake) as settings:
    Run(run_folder(snakemake)).write("equivalence", equivalence_rows(**settings))
