rule config:
    output:
        at("config.json"),
        record=record("config"),
    log:
        log_of("config"),
    localrule: True
    params:
        config=spec("config.json"),
        code=code("config"),
    message:
        "Writing the resolved config"
    script:
        "../scripts/config.py"
