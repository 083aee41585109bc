from pathlib import Path

from vbhmm.analysis.fit_file import fit_file
from vbhmm.study.artifact.provenance import recorded

with recorded(snakemake) as config:
    settings = {key: value for key, value in config.items() if key not in ("path", "sha256")}
    folder = Path(snakemake.output[0]).parent
    account, interrupted = fit_file(Path(snakemake.params.path), folder, settings, quiet=True)
    if interrupted:
        raise KeyboardInterrupt
    print(account)
