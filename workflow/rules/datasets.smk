from vbhmm.common.checks import MAX_BYTES
from vbhmm.summary import FIT_OUTPUTS, fit_outputs
from vbhmm.replication.plan.config import dataset_files
from vbhmm.replication.artifact.provenance import file_hash

DATASETS = {
    name: dataset_files(plan.settings, name, CONFIG_FILE) for name in plan.settings["datasets"]
}
OUTPUTS_OF = {name: fit_outputs(own) for name, own in plan.settings["datasets"].items()}
DATASET_OUTPUTS = [at(f"datasets/{name}/{file}") for name in DATASETS for file in OUTPUTS_OF[name]]
# A job that fails leaves the earlier results, so only its missing record shows that it is due.
DATASET_OUTPUTS += [record(f"dataset.{name}") for name in DATASETS]


def dataset_config(wildcards):
    """The files lie outside the run, so their hashes are part of the job's config."""
    hashes = [file_hash(path) for paths in DATASETS[wildcards.name].values() for path in paths]
    return json.dumps(plan.settings["datasets"][wildcards.name] | {"sha256": " ".join(hashes)})


# A rule's outputs cannot depend on its wildcards, so there is one for each set of them.
for outputs in sorted({FIT_OUTPUTS, *OUTPUTS_OF.values()}):
    suffix = "".join(f"_{Path(file).stem}" for file in outputs if file not in FIT_OUTPUTS)

    rule:
        name:
            f"dataset{suffix}"
        output:
            # Without `update`, Snakemake would delete a finished fit before the job starts.
            [update(at(f"datasets/{{name}}/{file}")) for file in outputs],
            record=record("dataset.{name}"),
        log:
            log_of("dataset.{name}"),
        wildcard_constraints:
            name="|".join(name for name, files in OUTPUTS_OF.items() if files == outputs) or "(?!)",
        resources:
            # The largest fit that is accepted, and room to read the file and write the results.
            **needs(mem_mb=MAX_BYTES // 2**20 + 2000, minutes=240),
        params:
            files=lambda wildcards: json.dumps(DATASETS[wildcards.name], default=str),
            config=dataset_config,
            code=code("dataset", *templates("summary/summary")),
        message:
            "Fitting the data set {wildcards.name}"
        script:
            "../scripts/dataset.py"
