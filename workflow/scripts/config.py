from vbhmm.study.config import Plan
from vbhmm.study.provenance import recorded

with recorded(snakemake) as settings:
    Plan(settings).write(snakemake.output[0])
