import atexit
import compileall
import json
import os
import shlex
import sys
from functools import cache
from pathlib import Path

from vbhmm.common.collector import collect_seldom
from vbhmm.common.errors import InputError
from vbhmm.replication import failures, slurm
from vbhmm.replication.plan.config import resolve
from vbhmm.replication.plan.typed import read_yaml
from vbhmm.replication.resources import PACKAGE, require_posix
from vbhmm.replication.stored.schemas import JUDGED_TABLES, RULE_OF, SCHEMA_FILE, tables_of
from vbhmm.replication.artifact.provenance import FORCED, code_of

collect_seldom()

# Snakemake puts this path into shell commands unquoted, and its folder too: quote each part.
sys.executable = os.path.join(*map(shlex.quote, os.path.split(sys.executable)))

# Else glibc hands numpy's large temporaries back after each step, which slows a fit by a tenth.
os.environ.setdefault("MALLOC_TOP_PAD_", str(2**26))

settings = dict(config)
# `vbhmm replicate` works inside the run's own folder.
in_run_folder = settings.pop("in_run_folder", False)
CONFIG_FILE = Path(workflow.configfiles[-1]) if workflow.configfiles else None
try:
    require_posix()
    # Snakemake has read them already, but without a word on what YAML changed or dropped.
    for file in workflow.configfiles:
        read_yaml(Path(file))
    plan = resolve(settings, CONFIG_FILE)
except InputError as error:
    sys.exit(f"error: {error}")
RUN = Path() if in_run_folder else Path("results", plan.settings["run"])


def at(name):
    return str(RUN / name)


TABLES = tables_of(plan)


def table(name):
    """As an input: the table, if this run has it."""
    return [at(f"{name}.csv")] * (name in TABLES)


def record(job):
    return at(f"provenance/{job}.json")


def log_of(job):
    return at(f"logs/{job}.log")


def spec(file):
    """The settings of the job that makes this file, as a param."""
    return lambda wildcards: json.dumps(plan.specs[file.format(**wildcards)])


@cache
def code(script, *files):
    """As a param, this reruns a rule when any code behind it changes."""
    return json.dumps(code_of(f"workflow/scripts/{script}.py", *files))


STYLE = "src/vbhmm/display/page.css"


def templates(page):
    return [STYLE, *(f"src/vbhmm/{name}.html" for name in ("display/page", page))]


def needs(mem_mb=1000, minutes=10):
    """What a job asks of a cluster. A retry asks for more, as either may have run out."""
    return {
        "mem_mb": lambda wildcards, attempt: mem_mb * attempt,
        "runtime": lambda wildcards, attempt: minutes * attempt,
        "lanes": 1,  # see profiles/slurm/config.yaml
    }


def resources_set_for(kind):
    """`--set-resources fit:runtime=30` applies to every pack of that kind."""
    given = workflow.resource_settings.overwrite_resources.get(kind, {})
    return {name: resource.value for name, resource in given.items()}


wildcard_constraints:
    cell="[^/]+",
    name="[^/]+",


report: "../captions/workflow.rst"


def locked(file):
    """The system releases this lock when the process ends, however it ends."""
    import fcntl  # Windows has none, and must get as far as require_posix

    lock = open(file, "a+")
    try:
        fcntl.lockf(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        raise InputError(f"another snakemake is working in {RUN.resolve()}") from None
    except OSError:
        logger.warning("This file system has no locks: start only one snakemake for each run.")
    return lock


def watch_slurm(lock):
    """The lock's file keeps the name of the last start's SLURM jobs."""
    lock.seek(0)
    slurm.require_none_left(lock.read())
    lock.truncate(0)
    if workflow.executor_plugin.name == "slurm":
        executor = workflow.scheduler._executor
        slurm.Watch(executor, workflow.executor_settings.init_seconds_before_status_checks)
        name = executor.run_uuid
        print(name, end="", file=lock, flush=True)
        if not workflow.remote_execution_settings.immediate_submit:
            atexit.register(slurm.cancel, name)


onstart:
    RUN.mkdir(parents=True, exist_ok=True)
    try:
        workflow.run_lock = locked(RUN / ".lock")
        watch_slurm(workflow.run_lock)
    except InputError as error:
        sys.exit(f"error: {error}")
    if workflow.dag_settings.forceall or workflow.dag_settings.forcerun:
        os.environ[FORCED] = "1"
    # Containers often set PYTHONDONTWRITEBYTECODE, and each job would then compile the package.
    compileall.compile_dir(PACKAGE, quiet=2)


# Snakemake and its plugins have more to say after `onerror`. What is registered first runs last.
CAUSES, COMPLETE_LOGS = [], []
atexit.register(failures.say_last, CAUSES, COMPLETE_LOGS)


onerror:
    began, failed = (RUN / ".lock").stat().st_mtime, workflow.scheduler.failed
    CAUSES.extend(sorted(cause for job in failed for cause in failures.causes(job.log, began)))
    COMPLETE_LOGS.extend(Path(file).resolve() for file in log)
