"""Check that all that `uv run` installs is pinned, and has a wheel for each of our platforms."""

import os
import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]
PLATFORMS = (
    "x86_64-manylinux_2_28",
    "aarch64-manylinux_2_28",
    "x86_64-apple-darwin",
    "aarch64-apple-darwin",
)
OLDEST_MACOS = "13.0"
# Snakemake needs it. It is pure Python, so its source installs without a compiler.
SOURCE_ONLY = "connection-pool"


def uv(*arguments: str, given: str = "") -> str:
    """Return the requirements that this command prints, or exit with its error."""
    command = ["uv", *arguments, "--no-header", "--no-annotate"]
    environment = os.environ | {"MACOSX_DEPLOYMENT_TARGET": OLDEST_MACOS}
    done = subprocess.run(
        command, input=given, cwd=ROOT, env=environment, capture_output=True, text=True
    )
    if done.returncode:
        sys.exit(done.stderr)
    return done.stdout


project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
pins = {pin.partition(";")[0] for pin in project["tool"]["uv"]["constraint-dependencies"]}
# Asked for wheels from the start, uv would step back to versions that `uv run` does not take.
locked = uv("export", "--all-groups", "--no-emit-project", "--no-hashes")
for platform in PLATFORMS:
    print(platform, end=": ", flush=True)
    wheels = "--python-platform", platform, "--only-binary", ":all:", "--no-binary", SOURCE_ONLY
    taken = uv("pip", "compile", "-", "--no-deps", *wheels, given=locked).split()
    if unpinned := sorted(set(taken) - pins):
        sys.exit(f"pyproject.toml has no pin for {', '.join(unpinned)}")
    print(f"{len(taken)} packages, all from wheels but {SOURCE_ONLY}")
