CHANNELS = {name: at(f"channels/{name}.npz") for name in plan.channel_cells}


rule channels:
    output:
        at("channels/{name}.npz"),
        record=record("channels.{name}"),
    log:
        log_of("channels.{name}"),
    priority: FIRST
    resources:
        **needs(mem_mb=2000, minutes=240),
    params:
        config=spec("channels/{name}.npz"),
        code=code("channels"),
    message:
        "Fitting the channels of {wildcards.name}"
    script:
        "../scripts/channels.py"


rule channel_table:
    input:
        at("config.json"),
        *CHANNELS.values(),
    output:
        at("channel_fits.csv"),
        record=record("channel_table"),
    log:
        log_of("channel_table"),
    resources:
        **needs(mem_mb=2000, minutes=60),
    params:
        code=code("channel_table", SCHEMA_FILE),
    message:
        "Collecting the fits of channels"
    script:
        "../scripts/channel_table.py"
