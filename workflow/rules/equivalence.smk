rule equivalence:
    output:
        at("equivalence.csv"),
        record=record("equivalence"),
    log:
        log_of("equivalence"),
    resources:
        **needs(minutes=30),
    params:
        config=json.dumps({"seed": plan.settings["seed"]} | plan.settings["equivalence"]),
        code=code("equivalence", SCHEMA_FILE),
    message:
        "Comparing Boltzmann chains with HMMs"
    script:
        "../scripts/equivalence.py"
