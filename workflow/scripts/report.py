from pathlib import Path

from vbhmm.pages.report import render_report
from vbhmm.study.provenance import recorded, run_folder
from vbhmm.study.tables import Run

with recorded(snakemake):
    Path(snakemake.output[0]).write_bytes(render_report(Run(run_folder(snakemake))).encode())
