from vbhmm.study.artifact.provenance import recorded
from vbhmm.study.plan.jobs import Plan

with recorded(snakemake) as settings:
    Plan(settings).write(snakemake.output[0])
