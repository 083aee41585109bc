from vbhmm.study.artifact.provenance import recorded
from vbhmm.study.experiments.channels import fit_channel_cell
from vbhmm.study.plan.channels import ChannelCell
from vbhmm.study.stored.npz import save_arrays

with recorded(snakemake) as spec:
    save_arrays(snakemake.output[0], fit_channel_cell(ChannelCell.from_spec(spec)))
