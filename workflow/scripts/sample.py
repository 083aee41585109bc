from vbhmm.study.artifact.provenance import recorded
from vbhmm.study.experiments.sampling import draw
from vbhmm.study.plan.cells import Sample
from vbhmm.study.stored.npz import save_arrays

with recorded(snakemake) as spec:
    save_arrays(snakemake.output[0], draw(Sample.from_spec(spec)))
