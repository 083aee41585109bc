from vbhmm.study.artifact.provenance import recorded
from vbhmm.study.experiments.exact_bayes import estimate_cell
from vbhmm.study.plan.cells import Cell
from vbhmm.study.stored.npz import save_arrays

with recorded(snakemake) as spec:
    estimates = estimate_cell(Cell.from_spec(spec["cell"]), spec["particles"], spec["runs"])
    save_arrays(snakemake.output[0], estimates)
