from vbhmm.replication.artifact.provenance import recorded
from vbhmm.replication.experiments.predictions import predict_batch
from vbhmm.replication.plan.cells import CellBatch
from vbhmm.replication.stored.npz import save_arrays

with recorded(snakemake) as spec:
    save_arrays(snakemake.output[0], predict_batch(CellBatch.from_spec(spec)))
