"""Record what each job read, ran and wrote, so that a result can later be shown to be current."""

import ast
import hashlib
import json
import os
import re
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from vbhmm.common.collector import collect_seldom
from vbhmm.replication.failures import logged
from vbhmm.replication.resources import PACKAGE, PROJECT

FORCED = "VBHMM_FORCED"  # the workflow sets this variable if it was told to run jobs again
_SOURCE = "src/vbhmm/"
_IMPORT = re.compile(
    r"^ *(from [\w.]+ import (?:\([^)]*\)|.*)|import [\w.]+(?= as |,| *#|$).*)", re.M
)
# Their versions are part of the code of every job that imports them.
_LIBRARIES = (
    *("numpy", "scipy", "numba", "llvmlite", "pandas", "matplotlib", "seaborn"),
    *("charset_normalizer", "narwhals", "python_calamine"),
    *("jinja2", "latex2mathml", "mistune", "nbconvert", "typst"),
)
_version = cache(version)


def file_hash(path: str | Path) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_json(path: str | Path) -> Any:
    return json.loads(Path(path).read_text(encoding="utf-8"))


def write_json(path: str | Path, value: Any) -> None:
    Path(path).write_text(json.dumps(value, indent=1) + "\n", encoding="utf-8")


def locate(name: str) -> Path:
    """A file, named as in a checkout, in this installation."""
    return PACKAGE / name.removeprefix(_SOURCE) if name.startswith(_SOURCE) else PROJECT / name


def _imports(name: str) -> set[str]:
    """Everything that a source file imports, as dotted names."""
    source = locate(name).read_text(encoding="utf-8") if name.endswith(".py") else ""
    if name.endswith(".ipynb"):
        cells = read_json(locate(name))["cells"]
        source = "\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code")
    found = set()
    # Every start of Snakemake reads all the source, and parsing all of it would take a second.
    for node in ast.parse("\n".join(_IMPORT.findall(source))).body:
        if isinstance(node, ast.Import):
            found |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            found |= {f"{node.module}.{alias.name}" for alias in node.names}
    return found


@cache
def _source_of(dotted: str) -> str:
    """The module that is, or else defines, this name."""
    stem = "src/" + dotted.replace(".", "/")
    candidates = [f"{stem}.py", f"{stem}/__init__.py"] if "." in dotted else [f"{stem}/__init__.py"]
    return next((name for name in candidates if locate(name).is_file()), "") or _source_of(
        dotted.rpartition(".")[0]
    )


@cache
def _needs(name: str) -> tuple[set[str], list[str]]:
    """The packages that a file imports, and those of our own files."""
    imported = _imports(name)
    ours = {_source_of(each) for each in imported if each.partition(".")[0] == "vbhmm"}
    return {each.partition(".")[0] for each in imported}, list(ours)


def code_of(*entry_points: str) -> dict[str, dict[str, str]]:
    """Hashes of these files and of all of vbhmm that they import, with library versions."""
    files, libraries, waiting = {}, set[str](), list(entry_points)
    while waiting:
        name = waiting.pop()
        if name not in files:
            files[name] = file_hash(locate(name))
            packages, sources = _needs(name)
            libraries, waiting = libraries | packages, waiting + sources
    versions = {library: _version(library) for library in _LIBRARIES if library in libraries}
    return {"files": dict(sorted(files.items())), "libraries": versions}


def run_folder(snakemake: Any) -> Path:
    return Path(snakemake.output.record).parents[1]


class _Task(NamedTuple):
    """What one record is about: a job, or one member of a job that packs several."""

    rule: str
    config: Any
    code: Any
    inputs: list[str]
    outputs: list[str]
    record: str

    def _hashes(self, paths: Iterable[str | Path]) -> dict[str, str]:
        folder = Path(self.record).parents[1]
        there = (Path(path) for path in paths if Path(path).is_file() and path != self.record)
        return {path.relative_to(folder).as_posix(): file_hash(path) for path in there}

    def _described(self) -> dict[str, Any]:
        own = {"rule": self.rule, "config": self.config, "code": self.code}
        return own | {"inputs": self._hashes(self.inputs)}

    def is_current(self) -> bool:
        try:
            stored = read_json(self.record)
        except (OSError, ValueError):
            return False
        wanted = self._described() | {"outputs": self._hashes(self.outputs)}
        return all(stored.get(key) == value for key, value in wanted.items())

    @contextmanager
    def running(self, log: str, optional: Iterable[Path] = ()) -> Iterator[None]:
        collect_seldom()
        described, began = self._described(), time.perf_counter()
        yield
        seconds = round(time.perf_counter() - began, 2)
        with open(log, "a", encoding="utf-8") as file:
            print(f"{Path(self.record).stem} finished in {seconds} s", file=file)
        outputs = self._hashes([*self.outputs, *optional])
        write_json(self.record, described | {"outputs": outputs, "seconds": seconds})


@contextmanager
def recorded(snakemake: Any, optional: Iterable[Path] = ()) -> Iterator[Any]:
    """Run a job's body, giving it its part of the config, and then write its record.

    A rule cannot declare outputs that depend on the data, so those are given as `optional`.
    """
    config, code = (json.loads(snakemake.params.get(key, "null")) for key in ("config", "code"))
    files = list(snakemake.input), list(snakemake.output), snakemake.output.record
    log = snakemake.log[0]
    with logged(log), _Task(snakemake.rule, config, code, *files).running(log, optional):
        yield config


def run_pack(snakemake: Any, work: Callable[[Any, str], None]) -> None:
    """Call `work` with the config and the output of each member that is out of date.

    Each has a record of its own, as if it had been a job. All share the pack's inputs.
    """
    rule, code = snakemake.rule.partition("_")[0], json.loads(snakemake.params.code)
    configs, outputs = json.loads(snakemake.params.config), snakemake.output
    with logged(log := snakemake.log[0]):
        for config, output, record in zip(configs, outputs.files, outputs.records, strict=True):
            task = _Task(rule, config, code, list(snakemake.input), [output], record)
            if os.environ.get(FORCED) or not task.is_current():
                with task.running(log):
                    work(config, output)
