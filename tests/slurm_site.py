"""A real SLURM of one node, from Debian's packages. `python tests/slurm_site.py COMMAND...` runs
a command at one.

Its daemons have namespaces of their own, in which the only network is loopback and /etc/slurm is a
temporary folder. So they meet neither another site nor the machine's own SLURM.
"""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

import pytest

PROGRAMS = "unshare", "nsenter", "ip", "munged", "slurmctld", "slurmd", "sbatch"
FOR_ACCOUNTING = "slurmdbd", "mariadbd", "mariadb-install-db"

needs_plugin = pytest.mark.skipif(
    not find_spec("snakemake_executor_plugin_slurm"), reason="Intel Macs get no SLURM plugin"
)

# getaddrinfo offers IPv4 only if some address is not 127.0.0.1. Each later line of the shell's
# input is a command, and the end of its input ends all that it has started.
_NAMESPACE = """
mount --bind "$PWD" /etc/slurm && ip link set lo up && ip address add 127.0.0.2/8 dev lo || exit
echo ready
while read -r command; do eval "$command" </dev/null >>daemons.log 2>&1 & done
kill -s KILL 0
"""


def obstacle(accounting=False):
    """Why no site can start on this machine, or None."""
    if absent := [
        name for name in PROGRAMS + FOR_ACCOUNTING * accounting if not shutil.which(name)
    ]:
        return f"a real SLURM needs {', '.join(absent)}; .ci/run installs them on Debian"
    if os.geteuid():
        return "a real SLURM needs root"
    if subprocess.run(["unshare", "--net", "--mount", "true"], capture_output=True).returncode:
        return "a real SLURM needs namespaces of its own, which this machine does not allow"
    return None


def wait_until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.2)
    return found


def _write(file, settings):
    file.write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
    file.chmod(0o600)


class Site:
    def __init__(self, folder, shell):
        self.folder, self._shell = folder, shell
        # While this file is there, every job waits before its work.
        self.brake = folder / "brake"

    def inside(self, command, cwd="/"):
        enter = ["nsenter", f"--target={self._shell.pid}", "--net", "--mount"]
        return [*enter, "env", "--unset=SLURM_CONF", f"--chdir={cwd}", *command]

    def ask(self, *command, check=True):
        done = subprocess.run(self.inside(command), capture_output=True, text=True)
        assert not (check and done.returncode), done.stderr
        return "" if done.returncode else done.stdout

    def jobs(self, *states):
        """In the order of their submission."""
        fields = {"id": "%i", "name": "%j", "rule": "%k", "state": "%T", "cpus": "%C"}
        fields |= {"time": "%l", "memory": "%m", "account": "%a", "partition": "%P"}
        query = f"--format={'|'.join(fields.values())}", f"--states={','.join(states) or 'all'}"
        lines = self.ask("squeue", "--noheader", "--sort=i", *query).splitlines()
        return [dict(zip(fields, line.split("|"), strict=True)) for line in lines]

    def queued(self):
        return self.ask("squeue", "--noheader")

    def _start(self, daemon, is_up):
        print(daemon, file=self._shell.stdin, flush=True)
        try:
            wait_until(is_up, 60)
        except AssertionError:
            raise AssertionError((self.folder / "daemons.log").read_text()) from None

    def boot(self, accounting, settings):
        folder, host = self.folder, socket.gethostname().partition(".")[0]
        common = {"SlurmUser": "root", "AuthInfo": f"socket={folder}/munge.socket"}
        (folder / "munge.key").write_bytes(os.urandom(128))
        files = (f"--{name}-file={folder}/munge.{name}" for name in ("key", "pid", "seed"))
        munged = f"munged --foreground --force --socket={folder}/munge.socket {' '.join(files)}"
        self._start(munged, (folder / "munge.socket").exists)

        prolog = folder / "prolog"
        prolog.write_text(f"#!/bin/sh\nwhile [ -e {self.brake} ]; do /bin/sleep 0.2; done\n")
        prolog.chmod(0o755)
        own = {"ClusterName": "test", "SlurmctldHost": f"{host}(127.0.0.1)", "TaskProlog": prolog}
        own |= {"StateSaveLocation": folder / "state", "SlurmdSpoolDir": folder / "spool"}
        own |= {f"{name}PidFile": folder / f"{name}.pid" for name in ("Slurmctld", "Slurmd")}
        own |= {"ProctrackType": "proctrack/linuxproc", "TaskPlugin": "task/none", "KillWait": 1}
        own |= {"SelectType": "select/cons_tres", "SelectTypeParameters": "CR_CPU_Memory"}
        own |= {"MailProg": "/bin/true", "MpiDefault": "none", "MinJobAge": 3600}
        own |= {
            "SlurmdParameters": "config_overrides",
            "SchedulerParameters": "batch_sched_delay=0",
        }
        own |= {"NodeName": f"node NodeHostname={host} NodeAddr=127.0.0.1 CPUs=2 RealMemory=16000"}
        own |= {"PartitionName": "main Nodes=node Default=YES\nPartitionName=short Nodes=node"}
        if accounting:
            own |= {"AccountingStorageType": "accounting_storage/slurmdbd"}
            own |= {"AccountingStorageHost": "127.0.0.1"}
            own |= {"AccountingStoragePass": folder / "munge.socket"}
        _write(folder / "slurm.conf", common | own | settings)
        # slurmd loads a plugin for cgroups though nothing uses it. That of version 1 stays idle.
        _write(folder / "cgroup.conf", {"CgroupPlugin": "cgroup/v1", "CgroupMountpoint": folder})
        if accounting:
            self._boot_accounting(common, host)
        self._start("slurmctld -D", lambda: self.ask("sinfo", check=False))
        self._start("slurmd -D -N node", lambda: "idle " in self.ask("sinfo"))

    def _boot_accounting(self, common, host):
        folder = self.folder
        database = ["--no-defaults", "--user=root", f"--datadir={folder}/db"]
        database += ["--innodb-log-file-size=4M", "--innodb-flush-log-at-trx-commit=0"]
        self.ask("mariadb-install-db", *database, "--auth-root-authentication-method=normal")
        server = f"mariadbd {' '.join(database)} --socket={folder}/db.socket"
        self._start(server, (folder / "db.socket").exists)
        own = {"DbdHost": host, "DbdAddr": "127.0.0.1", "PidFile": folder / "slurmdbd.pid"}
        own |= {"StorageType": "accounting_storage/mysql", "StorageHost": "127.0.0.1"}
        _write(folder / "slurmdbd.conf", common | own | {"StorageUser": "root"})
        self._start("slurmdbd -D", lambda: self.ask("sacctmgr", "list", "cluster", check=False))
        for addition in ("cluster test", "account lab", "user root account=lab"):
            self.ask("sacctmgr", "--immediate", "add", *addition.split())


@contextmanager
def started(accounting=False, **settings):
    """`settings` go into slurm.conf."""
    # A socket's path must be short, which rules out pytest's folders.
    with tempfile.TemporaryDirectory(prefix="slurm-", ignore_cleanup_errors=True) as folder:
        command = ["unshare", "--net", "--mount", "sh", "-c", _NAMESPACE]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        environment = {"PATH": os.environ["PATH"]}
        with subprocess.Popen(
            command, cwd=folder, env=environment, process_group=0, **pipes
        ) as shell:
            assert shell.stdout.readline() == "ready\n"
            site = Site(Path(folder), shell)
            site.boot(accounting, settings)
            try:
                yield site
            finally:  # jobs have sessions of their own, and would outlive the daemons
                site.ask("scancel", "--user=root")
                wait_until(lambda: not site.queued())


if __name__ == "__main__":
    if reason := obstacle():
        sys.exit(reason)
    with started() as own:
        sys.exit(subprocess.call(own.inside(sys.argv[1:], os.getcwd())))
