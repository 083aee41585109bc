from vbhmm.study.cells import Cell
from vbhmm.study.exact_bayes import estimate_cell
from vbhmm.study.provenance import recorded
from vbhmm.study.storage import save_arrays

with recorded(snakemake) as spec:
    estimates = estimate_cell(Cell.from_spec(spec["cell"]), spec["particles"], spec["runs"])
    save_arrays(snakemake.output[0], estimates)
