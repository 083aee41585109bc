from vbhmm.study.artifact.provenance import recorded
from vbhmm.study.experiments.long_sequence import fit_long_cell
from vbhmm.study.plan.cells import LongCell
from vbhmm.study.stored.npz import save_arrays

with recorded(snakemake) as spec:
    save_arrays(snakemake.output[0], fit_long_cell(LongCell.from_spec(spec)))
