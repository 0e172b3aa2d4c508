"""Tests of the taskrun command, as users call it."""

import functools
import importlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import h5py
import pytest
from arrays import load, save

pytest.register_assert_rewrite("launcher")
from launcher import Launcher  # noqa: E402

ROOT = Path(__file__).resolve().parents[2]
BINARY = os.environ.get("TASKRUN", str(ROOT / "build/bin/taskrun"))


class Command:
    """Runs taskrun in a scratch folder."""

    binary = BINARY
    examples = ROOT / "examples"

    def __init__(self, folder):
        self.folder = folder

    def run(self, *arguments, **options):
        words = [BINARY, *map(str, arguments)]
        return subprocess.run(
            words, cwd=self.folder, capture_output=True, text=True, timeout=300, **options
        )

    def __call__(self, *arguments, **options):
        result = self.run(*arguments, **options)
        assert (result.returncode, result.stderr) == (0, ""), result.stdout
        return result.stdout

    def refuses(self, *arguments, saying):
        """Expects status 2, one line with each phrase, and no change to the folder."""
        before = self.snapshot()
        result = self.run(*arguments)
        assert (result.returncode, result.stdout) == (2, ""), result.stderr
        assert result.stderr.count("\n") == 1, result.stderr
        for phrase in saying:
            assert phrase in result.stderr
        assert self.snapshot() == before

    def report(self, *arguments, **options):
        self(*arguments, "--report", "report.json", **options)
        return json.loads((self.folder / "report.json").read_text())

    def outputs(self, *arguments, inputs=None, **parameters):
        """Runs a graph on these arrays, and gives its outputs."""
        if inputs is not None:
            save(self.folder / "in.h5", inputs)
            arguments += ("--input", "in.h5")
        settings = [f"--set={name}={value}" for name, value in parameters.items()]
        self(*arguments, *settings, "--output", "out.nc")
        return load(self.folder / "out.nc")

    def write(self, name, text):
        (self.folder / name).write_bytes(text.encode())
        return name

    def snapshot(self):
        return {path.name: path.read_bytes() for path in self.folder.iterdir() if path.is_file()}


@pytest.fixture(scope="session")
def bus_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("starpu-bus")


@pytest.fixture(autouse=True)
def cache(tmp_path_factory, bus_cache, monkeypatch):
    """No test sees costs that another has measured. They share StarPU's slow look at the links."""
    folder = tmp_path_factory.mktemp("cache")
    (folder / "starpu-bus").symlink_to(bus_cache)
    monkeypatch.setenv("TASKRUN_CACHE", str(folder))
    return folder


@pytest.fixture(autouse=True)
def audit_log(cache, monkeypatch):
    """The independent checker sees every plan, and stops the program at a fault."""
    monkeypatch.setenv("TASKRUN_PLUGINS", str(Path(BINARY).parents[1] / "lib/libauditor.so"))
    monkeypatch.setenv("TASKRUN_AUDIT_LOG", str(cache / "audited"))
    return cache / "audited"


@pytest.fixture
def taskrun(tmp_path):
    return Command(tmp_path)


@pytest.fixture
def mpirun(taskrun):
    return Launcher(taskrun)


@pytest.fixture
def module(audit_log):
    """The Python module of the same build."""
    if "TASKRUN_SANITIZED" in os.environ:
        pytest.skip("Python cannot load a sanitized library")
    sys.path.insert(0, str(Path(BINARY).parents[1] / "python"))
    return importlib.import_module("taskrun")


def data_folder(name):
    folder = Path(os.environ.get("TASKRUN_DATA", ROOT.parent / "shared/data")) / name
    if not folder.is_dir():
        reason = f"the reference data is not in {folder}; set TASKRUN_DATA"
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    return folder


@pytest.fixture(scope="session")
def data():
    """The folder with ECMWF's files."""
    return data_folder("cloudsc")


@pytest.fixture(scope="session")
def radiation_data():
    return data_folder("radiation")


@pytest.fixture(scope="session")
def spectral_data():
    return data_folder("spectral")


@pytest.fixture(scope="session")
def advection_data():
    return data_folder("pw-advection")


@pytest.fixture(scope="session")
def mpdata_data():
    return data_folder("mpdata")


@pytest.fixture(scope="session")
def gcr_data():
    return data_folder("gcr")


@functools.cache
def why_absent(device):
    found = subprocess.run([BINARY, "devices", "--devices", device], capture_output=True, text=True)
    return found.stderr.strip() if found.returncode != 0 else ""


def present(device):
    if why_absent(device):
        pytest.skip(why_absent(device))
    return device


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    return present(request.param)


@pytest.fixture(params=["cpu", "cuda", "fpga"])
def any_device(request):
    return present(request.param)


@pytest.fixture
def gpu():
    return present("cuda")


@pytest.fixture
def edited_input(data, tmp_path):
    """Gives a copy of input.h5 that `edit` has changed."""

    def make(edit):
        path = tmp_path / "edited.h5"
        shutil.copyfile(data / "input.h5", path)
        with h5py.File(path, "r+") as file:
            edit(file)
        return path.name

    return make
