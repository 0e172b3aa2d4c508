"""Hosts in each language, and plug-ins, beside the command."""

import os
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest

CASE = ["physics", "--set", "columns=100", "--set", "steps=2"]
HALVING = """
parameters { name: "sign" default: "1" }
dimensions { name: "n" size: "3000" }
outputs: "y"
steps { task { codelet: "fill" set: "value=5" } }
steps { task { codelet: "halve" } }
format_version: 1
"""


def start(taskrun, program, *arguments, **variables):
    return subprocess.run(
        [Path(taskrun.binary).with_name(program), *map(str, arguments)],
        cwd=taskrun.folder,
        capture_output=True,
        text=True,
        env=os.environ | variables,
    )


def library(taskrun, name):
    return Path(taskrun.binary).parents[1] / "lib" / name


def stored(taskrun, name, dataset):
    with h5py.File(taskrun.folder / name) as file:
        return file[dataset][()]


@pytest.mark.parametrize("language", ["c", "cpp", "fortran", "python"])
def test_each_interface_gives_the_commands_bits(taskrun, data, device, language, request):
    source = data / "input.h5"
    taskrun(
        "plan",
        *CASE,
        "--input",
        source,
        "--devices",
        device,
        "--block",
        24,
        "--tiles",
        2,
        "--output",
        "plan.pb",
    )
    taskrun(*CASE, "--input", source, "--plan", "plan.pb", "--output", "command.nc")
    if language == "python":
        module = request.getfixturevalue("module")
        job = module.Job("physics", plan=taskrun.folder / "plan.pb", input=source)
        job.set(columns=100, steps=2)
        arrays = job.allocate(24)
        job.fill()
        job.run()
        for name in ("PQ", "PA", "PCLV", "precipitation"):
            assert np.array_equal(job.read(name), stored(taskrun, "command.nc", name))
        state = arrays["PT"]
    else:
        result = start(taskrun, f"replay-{language}", "plan.pb", source)
        assert (result.returncode, result.stdout, result.stderr) == (0, "", "")
        state = np.fromfile(taskrun.folder / "state.raw").reshape(5, 137, 24)
    assert np.array_equal(np.hstack(state)[:, :100], stored(taskrun, "command.nc", "PT"))


def test_a_fortran_scheme_joins_a_graph_on_the_cpus_that_the_host_gives(taskrun):
    cpus = sorted(os.sched_getaffinity(0))[:2]
    if len(cpus) < 2:
        pytest.skip("there is only one CPU")
    bound = {"OMP_PROC_BIND": "true", "OMP_PLACES": "threads"}
    given = start(taskrun, "scheme", ",".join(map(str, cpus)), **bound)
    assert (given.returncode, given.stdout, given.stderr) == (0, "2\n", "")
    left = start(taskrun, "scheme", **bound)
    assert (left.returncode, left.stdout) == (0, "1\n")
    assert left.stderr.count("may use only CPU") == 1


def test_fortran_transforms_fields_on_a_grid_that_it_names(taskrun):
    result = start(taskrun, "fields")
    assert (result.returncode, result.stdout.split()) == (0, ["280.861136", "279.138864"])


def test_fortran_without_stat_stops_with_the_message(taskrun):
    result = start(taskrun, "replay-fortran", "plan.pb", "absent.h5")
    assert result.returncode != 0
    assert "taskrun: absent.h5" in result.stderr


@pytest.mark.parametrize(("precision", "error"), [("double", 1e-12), ("single", 1e-4)])
def test_a_columns_plugin_runs_on_each_device_in_our_chain(taskrun, device, precision, error):
    graph = taskrun.examples / "plugin/relaxed_physics.txtpb"
    options = [
        "--set",
        "steps=1",
        "--set",
        "columns=700",
        "--devices",
        device,
        "--precision",
        precision,
    ]
    plugin = ["--plugin", library(taskrun, "relaxation.so")]
    taskrun("physics", *options, "--output", "plain.nc")
    report = taskrun.report(graph, *options, *plugin, "--output", "relaxed.nc")
    assert [used["kind"] for used in report["devices"]] == [device]

    before = stored(taskrun, "plain.nc", "PT").astype(float)
    change = -np.expm1(-450 / 3600) * np.maximum(220 - before, 0)
    assert change.max() > 0.1
    assert np.abs(stored(taskrun, "relaxed.nc", "PT") - before - change).max() < error
    assert np.abs(stored(taskrun, "relaxed.nc", "warming") - change.sum(0)).max() < 10 * error
    assert "physics-update, relaxation" in taskrun("plan", graph, *options, *plugin)


def test_a_c_plugin_is_listed_runs_and_fails_by_name(taskrun):
    plugin = ["--plugin", library(taskrun, "libhalve.so")]
    graph = taskrun.write("halving.txtpb", HALVING)
    taskrun.refuses(graph, saying=["there is no codelet 'halve'"])
    assert "Runs on: cpu" in taskrun("list", "halve", *plugin)
    taskrun(graph, *plugin, *plugin, "--output", "out.nc")
    assert np.array_equal(stored(taskrun, "out.nc", "y"), np.full(3000, 2.5))
    failed = taskrun.run(graph, *plugin, "--set", "sign=-1")
    assert failed.returncode == 1
    assert "halving.txtpb:6" in failed.stderr and "task 'halve' failed" in failed.stderr


def test_a_plugins_costs_outlast_runs_without_it(taskrun, cache):
    plugin = ["--plugin", library(taskrun, "libhalve.so")]
    taskrun("calibrate", taskrun.write("halving.txtpb", HALVING), "--devices", "cpu", *plugin)
    taskrun("cloudsc", "--devices", "cpu")
    assert "halve" not in taskrun("list", "local")
    assert 'codelet: "halve"' in taskrun("list", "local", *plugin)


def test_what_is_no_plugin_is_refused(taskrun):
    taskrun.refuses("cloudsc", "--plugin", "absent.so", saying=["absent.so: cannot be loaded"])
    text = taskrun.write("text.so", "no library")
    taskrun.refuses("cloudsc", "--plugin", text, saying=["text.so: cannot be loaded"])
    maps = Path("/proc/self/maps").read_text().split()
    other = next(word for word in maps if "/libz.so" in word or "/libm.so" in word)
    taskrun.refuses("cloudsc", "--plugin", other, saying=["no codelet"])
