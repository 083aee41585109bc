from vbhmm.study.cells import Cell
from vbhmm.study.fitting import fit_cell
from vbhmm.study.provenance import recorded
from vbhmm.study.storage import load_arrays, save_arrays

with recorded(snakemake) as spec:
    save_arrays(
        snakemake.output[0], fit_cell(Cell.from_spec(spec), load_arrays(snakemake.input[0]))
    )
