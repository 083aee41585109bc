"""What Snakemake's SLURM plugin leaves to us.

It waits for ever if its query of the jobs' states fails, or if a job has left the queue before it
looks. It also knows nothing of jobs that an earlier, killed start has left behind.
"""

import re
import subprocess

from vbhmm.common.errors import InputError

# The plugin looks every 180 seconds at the longest, and will not use squeue with a MinJobAge below
# three of its shortest intervals.
_LEAST_JOB_AGE, _INTERVALS = 200, 3
_PATIENCE = 60  # seconds


def _answer(*command: str) -> str | None:
    """None if the command is absent or fails."""
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=_PATIENCE)
    except (OSError, subprocess.TimeoutExpired):
        return None
    return None if done.returncode else done.stdout


def status_command(preferred: str, interval: int) -> str:
    """One of sacct and squeue that can tell how a job ended at this site."""
    if (settings := _answer("scontrol", "show", "config")) is None:
        raise InputError(
            "SLURM does not answer `scontrol show config`. Start this on a login node of the "
            "cluster, or leave out --profile to run it on this machine"
        )
    found = re.search(r"^MinJobAge\s*=\s*(\d+)", settings, re.MULTILINE)
    age, needed = int(found[1]) if found else 0, max(_LEAST_JOB_AGE, _INTERVALS * interval)
    works = {
        "squeue": lambda: age >= needed,
        "sacct": lambda: _answer("sacct", "--clusters", "all", "--name", "vbhmm") is not None,
    }
    for command in sorted(works, key=lambda each: each != preferred):
        if works[command]():
            return command
    raise InputError(
        f"Snakemake could not learn how jobs end at this site: sacct does not work, and squeue "
        f"needs a MinJobAge of {needed} seconds or more, not {age}. Ask the administrators for "
        "either, or leave out --profile and run it all in one job, as in "
        "`srun --cpus-per-task 8 --mem 16G vbhmm replicate`"
    )


def require_none_left(name: str) -> None:
    """Of the jobs with this name. A second job would write the same files."""
    if name and (jobs := (_answer("squeue", "--noheader", "--name", name) or "").splitlines()):
        raise InputError(
            f"an earlier start of this run still has jobs in SLURM's queue ({len(jobs)}). Let them "
            f"end, or cancel them with `scancel --name {name}`, and then start again"
        )


def cancel(name: str) -> None:
    """The plugin misses the jobs that it is submitting or asking about when it is stopped."""
    _answer("scancel", "--name", name)
