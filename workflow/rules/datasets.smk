from vbhmm.common.checks import MAX_BYTES
from vbhmm.analysis import FIT_OUTPUTS
from vbhmm.study.plan.config import dataset_path
from vbhmm.study.artifact.provenance import file_hash

DATASETS = {name: dataset_path(plan.settings, name, CONFIG_FILE) for name in plan.settings["datasets"]}
DATASET_OUTPUTS = [at(f"datasets/{name}/{file}") for name in DATASETS for file in FIT_OUTPUTS]


def dataset_config(wildcards):
    """The file lies outside the run, so its hash is part of the job's config."""
    own = plan.settings["datasets"][wildcards.name]
    return json.dumps(own | {"sha256": file_hash(DATASETS[wildcards.name])})


rule dataset:
    output:
        [at(f"datasets/{{name}}/{file}") for file in FIT_OUTPUTS],
        record=record("dataset.{name}"),
    log:
        log_of("dataset.{name}"),
    resources:
        # The largest fit that is accepted, and room to read the file and write the results.
        **needs(mem_mb=MAX_BYTES // 2**20 + 2000, minutes=240),
    params:
        path=lambda wildcards: str(DATASETS[wildcards.name]),
        config=dataset_config,
        code=code("dataset", *templates("analysis/summary")),
    message:
        "Fitting the data set {wildcards.name}"
    script:
        "../scripts/dataset.py"
