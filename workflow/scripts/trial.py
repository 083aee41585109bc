from vbhmm.study.cells import Trial
from vbhmm.study.prior_study import run_trial
from vbhmm.study.provenance import recorded
from vbhmm.study.storage import save_arrays

with recorded(snakemake) as spec:
    save_arrays(snakemake.output[0], run_trial(Trial.from_spec(spec)))
