from vbhmm.study.artifact.provenance import recorded, run_folder
from vbhmm.study.experiments.prior_study import trial_rows
from vbhmm.study.stored.tables import Run

with recorded(snakemake):
    run = Run(run_folder(snakemake))
    trials = run.plan.trials.values()
    run.write("priors", [row for trial in trials for row in trial_rows(run.folder, trial)])
