from vbhmm.study.artifact.provenance import recorded
from vbhmm.study.experiments.prior_study import run_trial
from vbhmm.study.plan.cells import Trial
from vbhmm.study.stored.npz import save_arrays

with recorded(snakemake) as spec:
    save_arrays(snakemake.output[0], run_trial(Trial.from_spec(spec)))
