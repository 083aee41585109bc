from pathlib import Path

from vbhmm.pages.notebooks import render_notebook
from vbhmm.resources import NOTEBOOKS, PROJECT
from vbhmm.study.provenance import recorded, run_folder

with recorded(snakemake):
    name = snakemake.wildcards.name
    page = render_notebook(
        PROJECT / "notebooks" / f"{name}.ipynb", run_folder(snakemake), NOTEBOOKS[name]
    )
    Path(snakemake.output[0]).write_bytes(page.encode())
