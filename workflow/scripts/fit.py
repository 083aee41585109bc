from vbhmm.study.artifact.provenance import recorded
from vbhmm.study.experiments.fitting import fit_cell
from vbhmm.study.plan.cells import Cell
from vbhmm.study.stored.npz import load_arrays, save_arrays

with recorded(snakemake) as spec:
    save_arrays(
        snakemake.output[0], fit_cell(Cell.from_spec(spec), load_arrays(snakemake.input[0]))
    )
