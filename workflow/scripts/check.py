from dataclasses import asdict

from vbhmm.study.artifact.manifest import build_manifest, describe_run
from vbhmm.study.artifact.provenance import recorded, run_folder, write_json
from vbhmm.study.artifact.verify import check

with recorded(snakemake):
    outcome = check(run_folder(snakemake), build_manifest(snakemake.input.records))
    made = describe_run(snakemake.input.records)
    write_json(snakemake.output[0], {"outcome": asdict(outcome), "made": made})
