from vbhmm.study.cells import Sample
from vbhmm.study.provenance import recorded
from vbhmm.study.sampling import draw
from vbhmm.study.storage import save_arrays

with recorded(snakemake) as spec:
    save_arrays(snakemake.output[0], draw(Sample.from_spec(spec)))
