include: "workflow/rules/common.smk"
include: "workflow/rules/theorems.smk"
include: "workflow/rules/equivalence.smk"


rule all:
    default_target: True
    input:
        at("slopes.csv"),
        at("equivalence.csv"),
        at("descent.csv"),
