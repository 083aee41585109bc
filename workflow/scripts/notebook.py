from pathlib import Path

from vbhmm.study.artifact.provenance import recorded, run_folder
from vbhmm.study.report.notebooks import render_notebook
from vbhmm.study.resources import NOTEBOOKS, PROJECT

with recorded(snakemake):
    name = snakemake.wildcards.name
    page = render_notebook(
        PROJECT / "notebooks" / f"{name}.ipynb", run_folder(snakemake), NOTEBOOKS[name]
    )
    Path(snakemake.output[0]).write_bytes(page.encode())
