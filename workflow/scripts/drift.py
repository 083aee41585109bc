from vbhmm.replication.artifact.provenance import run_pack
from vbhmm.replication.experiments.predictions import predict_drifts
from vbhmm.replication.plan.cells import CellBatch
from vbhmm.replication.stored.npz import save_arrays

run_pack(snakemake, lambda spec, file: save_arrays(file, predict_drifts(CellBatch.from_spec(spec))))
