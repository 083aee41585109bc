from vbhmm.replication.artifact.provenance import recorded
from vbhmm.replication.experiments.size_study import score_sizes
from vbhmm.replication.plan.cells import CellBatch
from vbhmm.replication.stored.npz import save_arrays

with recorded(snakemake) as spec:
    scores = score_sizes(CellBatch.from_spec(spec["batch"]), spec["particles"], spec["runs"])
    save_arrays(snakemake.output[0], scores)
