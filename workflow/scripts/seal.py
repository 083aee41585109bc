from vbhmm.study.artifact.manifest import build_manifest
from vbhmm.study.artifact.provenance import write_json

write_json(snakemake.output[0], build_manifest(snakemake.input.records))
