"""Folders that `vbhmm fit` wrote, whose models remember how their files were read.

`python stored_folders.py` made `stored/folders-format-4.tar.xz` with that release. It holds the
files, the folders, and what each command printed when it was given a folder and its file.
"""

import contextlib
import io
import shlex
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from released_program import STORED
from stored_models import drawn

from vbhmm.cli import main

ARCHIVE = STORED / "folders-format-4.tar.xz"
# The file; the options that the model remembers; and those that every command needs again.
FITS = {
    "long": ("long.csv", "--channels size,count:poisson,letter --missing=-999 --group arm", ""),
    "covariates": (
        "long.csv",
        "--channels twin --emission-covariates dose,ward:categorical --transition-covariates dose",
        "",
    ),
    "symbol": ("long.csv", "--fold-case --known known", "--symbol letter"),
    "wide": ("wide.csv", "--fold-case --missing=- --group arm", "--columns t1:t16"),
    "letters": ("text.txt", "--tokens letters --fold-case", ""),
    "separated": ("separated.txt", "--separator / --missing none", ""),
}
COMMANDS = ("decode", "score")


def printed(command, name):
    """Return the table that a command prints for a folder, in the unpacked archive."""
    file, _, repeated = FITS[name]
    with contextlib.redirect_stdout(io.StringIO()) as output:
        assert main([command, name, file, *shlex.split(repeated)]) == 0
    return output.getvalue()


def write_files():
    values = drawn()
    long = pd.DataFrame({"id": np.repeat(list("pqrstuvw"), 16)})
    long["date"] = np.tile(pd.date_range("2024-02-20", periods=16), 8)
    for name in ("size", "twin", "count", "letter"):
        long[name] = np.ravel(values[name][:8])
    long["known"] = np.ravel(values["states"][:8])
    long["dose"] = np.ravel(values["emission_covariates"]["dose"][:8])
    long["ward"] = np.repeat([1, 1, 2, 2, 3, 3, 1, 2], 16)
    long["arm"] = np.repeat(values["groups"][:8], 16)
    long.loc[[5, 70], "size"] = -999
    long.drop(index=40).to_csv("long.csv", index=False)

    letters = np.array(values["letter"][:8], dtype=object)
    letters[::3, 4], letters[1, 7] = [each.upper() for each in letters[::3, 4]], "-"
    wide = pd.DataFrame(letters, columns=[f"t{step}" for step in range(1, 17)])
    wide.assign(arm=values["groups"][:8]).to_csv("wide.csv", index_label="id")
    Path("text.txt").write_text("".join(f"{''.join(r[:9])}, {''.join(r[9:])}!\n" for r in letters))
    words = {"a": "at home", "b": "at work", "c": "on the way"}
    lines = ("/".join(words.get(each, "none") for each in row) + "\n" for row in letters)
    Path("separated.txt").write_text("".join(lines))


def store():
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        write_files()
        for name, (file, remembered, repeated) in FITS.items():
            options = shlex.split(f"{remembered} {repeated} --states 2 --no-checks --quiet")
            assert main(["fit", file, "--out", name, *options]) == 0
            for command in COMMANDS:
                Path(f"{name}.{command}.csv").write_text(printed(command, name))
            if name != "letters":  # one keeps its page and figures, which are large
                shutil.rmtree(f"{name}/figures")
                Path(name, "summary.html").unlink()
        shutil.make_archive(str(ARCHIVE).removesuffix(".tar.xz"), "xztar")


if __name__ == "__main__":
    assert not ARCHIVE.exists(), "what a release stored is never renewed"
    store()
