include: "workflow/rules/common.smk"
include: "workflow/rules/config.smk"
include: "workflow/rules/theorems.smk"
include: "workflow/rules/drifts.smk"
include: "workflow/rules/ensembles.smk"
include: "workflow/rules/long_sequence.smk"
include: "workflow/rules/channels.smk"
include: "workflow/rules/equivalence.smk"
include: "workflow/rules/open_questions.smk"
include: "workflow/rules/datasets.smk"
include: "workflow/rules/large_runs.smk"
include: "workflow/rules/summaries.smk"
include: "workflow/rules/artifacts.smk"


rule all:
    default_target: True
    input:
        TARGETS,
