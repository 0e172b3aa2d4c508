"""The examples, built against an installed tree that has been moved."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import BINARY, ROOT

BUILD = Path(BINARY).parents[1]
pytestmark = pytest.mark.skipif(
    "TASKRUN_SANITIZED" in os.environ or not (BUILD / "cmake_install.cmake").exists(),
    reason="there is no ordinary build tree to install",
)


def call(*words, cwd=None, **variables):
    environment = {k: v for k, v in os.environ.items() if k != "TASKRUN_PLUGINS"} | variables
    result = subprocess.run(
        [*map(str, words)], cwd=cwd, env=environment, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    call("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


def built(example, prefix, folder):
    call(
        "cmake",
        "-S",
        ROOT / "examples" / example,
        "-B",
        folder,
        "-GNinja",
        f"-DCMAKE_PREFIX_PATH={prefix}",
    )
    call("cmake", "--build", folder)
    return folder


def precipitation_in(printed):
    return [float(number) for number in re.findall(r"([\d.]+) mm", printed)]


def test_the_tree_needs_nothing_of_the_build(prefix):
    libraries = call("ldd", prefix / "bin/taskrun")
    assert all(
        str(prefix) in line
        for line in libraries.splitlines()
        if re.search("taskrun|starpu|cudart", line)
    )
    assert "columns/s" in call(prefix / "bin/taskrun", prefix / "share/taskrun/graphs/cloudsc.pb")


def test_the_public_headers_need_no_other_library(prefix, tmp_path):
    source = tmp_path / "all.cpp"
    source.write_text(
        "".join(
            f"#include <taskrun/{name}>\n" for name in ("taskrun.h", "taskrun.hpp", "codelet.hpp")
        )
    )
    headers = call("c++", "-std=c++20", "-M", f"-I{prefix}/include", source)
    assert "codelet.hpp" in headers
    assert not re.search(
        "starpu|cuda|tbb|protobuf|fmt/|detail/", headers.replace(str(tmp_path), "")
    )


def test_the_fortran_model_is_the_same_by_cmake_and_pkg_config(prefix, tmp_path):
    printed = call(built("fortran", prefix, tmp_path) / "model", OMP_PROC_BIND="true")
    rain = precipitation_in(printed)
    assert len(rain) == 6 and all(0 < amount < 1 for amount in rain)
    flags = call(
        "pkg-config",
        "--cflags",
        "--libs",
        "taskrun-fortran",
        PKG_CONFIG_PATH=f"{prefix}/lib/pkgconfig",
    )
    call("gfortran", ROOT / "examples/fortran/model.f90", *shlex.split(flags), cwd=tmp_path)
    assert call(tmp_path / "a.out") == printed


def test_a_c_host_builds_by_pkg_config(prefix, tmp_path, data):
    flags = call(
        "pkg-config", "--cflags", "--libs", "taskrun", PKG_CONFIG_PATH=f"{prefix}/lib/pkgconfig"
    )
    call(
        "cc",
        "-std=c99",
        "-pedantic-errors",
        ROOT / "tests/hosts/replay.c",
        *shlex.split(flags),
        cwd=tmp_path,
    )
    case = ["physics", "--input", data / "input.h5", "--set", "steps=2", "--block", 24]
    call(prefix / "bin/taskrun", "plan", *case, "--output", "plan.pb", cwd=tmp_path)
    call(tmp_path / "a.out", "plan.pb", data / "input.h5", cwd=tmp_path)
    assert (tmp_path / "state.raw").stat().st_size == 5 * 137 * 24 * 8


def test_the_cpp_host_changes_its_time_step_under_one_plan(prefix, tmp_path):
    printed = call(built("cpp", prefix, tmp_path) / "host")
    assert len(precipitation_in(printed)) == 3 and min(precipitation_in(printed)) > 0
    assert "plans: 1, bytes copied: 0" in printed


def test_the_plugin_has_every_device_that_taskrun_has(prefix, tmp_path):
    plugin = ["--plugin", built("plugin", prefix, tmp_path) / "relaxation.so"]
    command = prefix / "bin/taskrun"
    assert (
        call(command, "list", "relaxation", *plugin).splitlines()[1]
        == call(command, "list", "axpy").splitlines()[1]
    )
    assert "columns/s" in call(command, ROOT / "examples/plugin/relaxed_physics.txtpb", *plugin)


def test_columns_codelets_link_straight_into_a_fortran_program(prefix, tmp_path):
    example = ROOT / "examples/plugin"
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.25)
        project(linked LANGUAGES CXX Fortran)
        find_package(taskrun REQUIRED)
        add_executable(linked linked.f90)
        target_link_libraries(linked PRIVATE taskrun::fortran)
        taskrun_target_codelets(linked {example}/relaxation.cpp)""")
    (tmp_path / "linked.f90").write_text("""
        use taskrun
        type(taskrun_job) :: job
        double precision, target :: warming(256)
        call job%create('relaxed_physics.txtpb')
        call job%option('standard-case', 'true')
        call job%bind('warming', warming)
        call job%run()
        print *, maxval(warming)
        end""")
    assert float(call(built(tmp_path, prefix, tmp_path / "build") / "linked", cwd=example)) > 1


def test_the_python_experiment_ends_in_a_plot(prefix, tmp_path):
    packages = f"{prefix}/lib/python3/dist-packages"
    call(
        sys.executable,
        ROOT / "examples/python/experiment.py",
        cwd=tmp_path,
        PYTHONPATH=packages,
        MPLBACKEND="agg",
    )
    assert (tmp_path / "experiment.png").stat().st_size > 10_000
