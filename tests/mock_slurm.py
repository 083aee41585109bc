"""Stands in for SLURM's commands: `mock_slurm.py FOLDER COMMAND ARGUMENT...`.

sbatch writes each request to FOLDER, and runs the job before it returns.
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path


def requests_in(folder):
    files = sorted(folder.glob("*.json"), key=lambda file: file.stat().st_mtime_ns)
    return [json.loads(file.read_text()) for file in files]


def sbatch(folder, arguments):
    parser = argparse.ArgumentParser(allow_abbrev=False)
    for flag in ("--job-name", "--output", "--export", "--comment", "--wrap"):
        parser.add_argument(flag)
    for flag, name in (("-A", "account"), ("-p", "partition"), ("-D", "folder")):
        parser.add_argument(flag, dest=name)
    for flag in ("--mem", "--ntasks", "--cpus-per-task"):
        parser.add_argument(flag, type=int)
    parser.add_argument("-t", dest="minutes", type=int)
    parser.add_argument("--parsable", action="store_true")
    parser.add_argument("script", nargs="?")
    job, number = parser.parse_args(arguments), str(os.getpid())
    state = "TIMEOUT"
    if job.minutes >= int(os.environ["MOCK_SLURM_MINUTES"]):  # how long every job takes
        with open(job.output.replace("%j", number), "w") as log:
            failed = subprocess.call(
                ["sh", "-c", job.wrap or Path(job.script).read_text()],
                cwd=job.folder,
                env=os.environ | {"SLURM_JOB_ID": number},
                stdout=log,
                stderr=log,
            )
        state = "FAILED" if failed else "COMPLETED"
    (folder / number).write_text(json.dumps(vars(job) | {"id": number, "state": state}))
    (folder / number).rename(folder / f"{number}.json")  # sacct must not see half a file
    print(number)


def sacct(folder, arguments):
    if "--name" in arguments:
        for job in requests_in(folder):
            if job["job_name"] == arguments[arguments.index("--name") + 1]:
                print(f"{job['id']}|{job['state']}")


def srun(folder, arguments):
    while arguments[0].startswith("-"):
        del arguments[0]
    os.execvp(arguments[0], arguments)


COMMANDS = {
    "sbatch": sbatch,
    "sacct": sacct,
    "srun": srun,
    "sacctmgr": lambda *_: print("lab"),
    "sinfo": lambda *_: print("PARTITION\nmain*\nshort"),
    "scontrol": lambda *_: None,
    "scancel": lambda *_: None,
}

if __name__ == "__main__":
    COMMANDS[sys.argv[2]](Path(sys.argv[1]), sys.argv[3:])
