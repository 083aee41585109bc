from pathlib import Path

from vbhmm.study.artifact.provenance import recorded, run_folder
from vbhmm.study.report.page import render_report
from vbhmm.study.stored.tables import Run

with recorded(snakemake):
    Path(snakemake.output[0]).write_bytes(render_report(Run(run_folder(snakemake))).encode())
