"""mpirun, on this machine alone."""

import os
import shutil
import subprocess

import pytest

MPIRUN = [
    *("mpirun", "--allow-run-as-root", "--oversubscribe", "--quiet"),
    *("--mca", "pml", "ob1", "--mca", "btl", "self,vader"),
]
# Open MPI leaks in modules that it has unloaded by then, so no suppression can name them.
NO_LEAK_CHECK = {"ASAN_OPTIONS": "detect_leaks=0"}


class Launcher:
    def __init__(self, taskrun):
        self.taskrun = taskrun
        self.folder = taskrun.folder
        lone = {"OMPI_COMM_WORLD_SIZE": "2", "OMPI_COMM_WORLD_RANK": "0"}
        library = os.path.join(os.path.dirname(taskrun.binary), "../lib/libtaskrun.so")
        with open(library, "rb") as file:
            has_mpi = b"libstarpumpi" in file.read()
        if not has_mpi:
            taskrun_says = taskrun.run("cloudsc", env=os.environ | lone).stderr
            assert "without MPI" in taskrun_says
        if not has_mpi or shutil.which("mpirun") is None:
            (pytest.fail if os.environ.get("CI") else pytest.skip)("this build has no MPI")

    def start(self, ranks, *words, **variables):
        return subprocess.run(
            [*MPIRUN, "-n", str(ranks), *map(str, words)],
            cwd=self.folder,
            capture_output=True,
            text=True,
            timeout=200,
            env=os.environ | NO_LEAK_CHECK | variables,
        )

    def run(self, ranks, *words, **variables):
        return self.start(ranks, self.taskrun.binary, *words, **variables)

    def __call__(self, ranks, *words, **variables):
        result = self.run(ranks, *words, **variables)
        assert (result.returncode, result.stderr) == (0, ""), result.stdout
        return result.stdout

    def fails(self, ranks, *words, status, saying, **variables):
        """Expects one line with each phrase, and no change to the folder."""
        before = self.taskrun.snapshot()
        result = self.run(ranks, *words, **variables)
        assert (result.returncode, result.stderr.count("\n")) == (status, 1), result.stderr
        for phrase in saying:
            assert phrase in result.stderr
        assert self.taskrun.snapshot() == before
