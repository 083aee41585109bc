import json
import shutil
from pathlib import Path

from vbhmm.analysis.fit_file import fit_file
from vbhmm.analysis.folder import optional_outputs
from vbhmm.study.artifact.provenance import recorded

folder = Path(snakemake.output[0]).parent
with recorded(snakemake, optional_outputs(folder)) as config:
    settings = {key: value for key, value in config.items() if key not in ("path", "sha256")}
    files = json.loads(snakemake.params.files)
    paths = list(map(Path, files.pop("path")))
    # The rule's outputs depend on the clusters, so `init` must not bring its own.
    settings = {"clusters": 1} | settings | {key: path for key, (path,) in files.items()}
    try:
        account, code = fit_file(paths, folder, settings, quiet=True)
        if code:
            raise KeyboardInterrupt
    except BaseException:
        # Snakemake deletes the outputs of a job that fails, but not what lies beside its log.
        if (folder / "model.json").is_file():
            shutil.copy(folder / "model.json", Path(snakemake.log[0]).with_suffix(".model.json"))
        raise
    print(account)
