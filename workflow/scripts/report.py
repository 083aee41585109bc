from pathlib import Path

from vbhmm.replication.artifact.provenance import recorded, run_folder
from vbhmm.replication.report.typesetting import as_html, as_pdf
from vbhmm.replication.stored.tables import Run

with recorded(snakemake):
    run = Run(run_folder(snakemake))
    Path(snakemake.output[0]).write_bytes(as_html(run))
    Path(snakemake.output[1]).write_bytes(as_pdf(run))
