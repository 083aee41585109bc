LONG = {name: at(f"long/{name}.npz") for name in plan.long_cells}


rule long:
    output:
        at("long/{name}.npz"),
        record=record("long.{name}"),
    log:
        log_of("long.{name}"),
    priority: FIRST
    resources:
        **needs(mem_mb=2000, minutes=240),
    params:
        config=spec("long/{name}.npz"),
        code=code("long"),
    message:
        "Fitting one long sequence for {wildcards.name}"
    script:
        "../scripts/long.py"


rule long_table:
    input:
        at("config.json"),
        *LONG.values(),
    output:
        at("long_fits.csv"),
        record=record("long_table"),
    log:
        log_of("long_table"),
    resources:
        **needs(mem_mb=2000, minutes=60),
    params:
        code=code("long_table", SCHEMA_FILE),
    message:
        "Collecting the long sequences"
    script:
        "../scripts/long_table.py"
