"""The other commands, and how a run behaves as a process."""

import json
import os
import pty
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from arrays import load


def test_conversion_round_trips_and_equals_the_installed_graph(taskrun):
    for source, target in [("cloudsc", "a.json"), ("a.json", "b.txtpb"), ("b.txtpb", "c.pb")]:
        taskrun("convert", source, target)
    installed = Path(taskrun.binary).parents[1] / "share/taskrun/graphs/cloudsc.pb"
    assert (taskrun.folder / "c.pb").read_bytes() == installed.read_bytes()
    assert "c.pb: ok" in taskrun("check", "c.pb")


def test_graphviz_draws_the_stages_and_keeps_names_as_text(taskrun):
    graph = {"name": 'a "b" \\N &lt;', "steps": [{"include": {"graph": "cloudsc"}}]}
    (taskrun.folder / "g.json").write_text(json.dumps(graph | {"format_version": 1}))
    taskrun("convert", "g.json", "g.dot")
    drawn = json.loads(subprocess.check_output(["dot", "-Tjson", taskrun.folder / "g.dot"]))
    labels = [node.get("label") for node in drawn["objects"]]
    ends = (labels.index("cloudsc-scheme"), labels.index("cloudsc-budget"))
    [edge] = [edge for edge in drawn["edges"] if (edge["tail"], edge["head"]) == ends]
    assert "WATER_CHANGE" in edge["label"]
    assert drawn["name"].startswith('a "b"')


def test_list_describes_graphs_and_codelets(taskrun):
    everything = taskrun("list")
    for name in ("cloudsc", "fill", "copy", "axpy", "dot", "norm", "synthetic", "cloudsc-fused"):
        assert f"\n  {name} " in everything
    assert "PTSPHY in files" in taskrun("list", "cloudsc")
    assert "read and write" in taskrun("list", "axpy")


def test_the_examples_give_their_known_answers(taskrun, device):
    taskrun(taskrun.examples / "relax.txtpb", "--output", "relax.nc", "--devices", device)
    result = load(taskrun.folder / "relax.nc")
    assert 0.5e-3 < result["error"] <= 1e-3
    assert np.allclose(result["x"], 3, rtol=1e-6, atol=0)

    taskrun(taskrun.examples / "rainfall.txtpb", "--output", "rain.nc", "--devices", device)
    result = load(taskrun.folder / "rain.nc")
    assert np.array_equal(result["precipitation"], result["PFPLSL"] + result["PFPLSN"])


def test_a_loop_that_does_not_converge_exits_1_and_writes_nothing(taskrun):
    result = taskrun.run(taskrun.examples / "relax.txtpb", "--set", "rate=1e-9", "--output", "o.nc")
    assert (result.returncode, taskrun.snapshot()) == (1, {})
    assert "did not converge" in result.stderr


def test_only_a_run_starts_starpu_and_only_in_the_cache_folder(taskrun, tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    hidden = ("XDG_CACHE_HOME", "TASKRUN_CACHE")
    environment = {k: v for k, v in os.environ.items() if k not in hidden} | {"HOME": str(home)}
    for words in (["check", "cloudsc"], ["list"], ["convert", "cloudsc", "g.pb"]):
        taskrun(*words, env=environment)
    assert not list(home.iterdir())

    words = [taskrun.binary, "cloudsc", "--set", "columns=5", "--devices", "cpu"]
    rivals = [subprocess.Popen(words, env=environment, stdout=subprocess.DEVNULL) for _ in range(6)]
    assert [rival.wait() for rival in rivals] == [0] * 6
    assert [path.name for path in home.iterdir()] == [".cache"]
    assert "columns/s" in taskrun(*words[1:], env=environment | {"HOME": "/proc/none"})


@pytest.mark.parametrize("allowed", [slice(-1, None), slice(0, 1), slice(1, None)])
def test_every_thread_stays_in_the_mask(taskrun, device, allowed):
    mask = set(sorted(os.sched_getaffinity(0))[allowed])
    if not mask:
        pytest.skip("needs two CPUs")
    words = [taskrun.binary, "cloudsc", "--set", "steps=30", "--devices", device]
    process = subprocess.Popen(["taskset", "-c", ",".join(map(str, mask)), *words])
    threads = set()
    while process.poll() is None:
        time.sleep(0.002)
        try:
            folder = Path(f"/proc/{process.pid}")
            if (folder / "comm").read_text() == "taskrun\n":
                for thread in map(int, os.listdir(folder / "task")):
                    assert os.sched_getaffinity(thread) <= mask
                    threads.add(thread)
        except (FileNotFoundError, ProcessLookupError):
            continue
    assert (process.returncode, len(threads) > 1) == (0, True)


def test_each_numa_node_is_a_device_and_they_share_the_work(taskrun):
    if not {0, 1} <= os.sched_getaffinity(0):
        pytest.skip("needs CPUs 0 and 1")
    pretended = os.environ | {"HWLOC_SYNTHETIC": "numa:2 core:1 pu:1", "HWLOC_THISSYSTEM": "1"}
    assert "NUMA node 1, threads: 1" in taskrun("devices", env=pretended)
    printed = taskrun("cloudsc", "--devices", "cpu", "--output", "two.nc", env=pretended)
    assert "cpu0" in printed and "cpu1" in printed
    taskrun("cloudsc", "--devices", "cpu", "--output", "one.nc")
    one, two = load(taskrun.folder / "one.nc"), load(taskrun.folder / "two.nc")
    assert np.array_equal(one["TENDENCY_LOC_T"], two["TENDENCY_LOC_T"])


def test_a_terminal_shows_progress(taskrun):
    screen, terminal = pty.openpty()
    words = [taskrun.binary, "cloudsc", "--set", "steps=1000000", "--devices", "cpu"]
    process = subprocess.Popen(words, stderr=terminal)
    os.close(terminal)
    shown = b""
    while shown.count(b"running [") < 3:
        shown += os.read(screen, 1000)
    process.terminate()
    assert process.wait(timeout=5) != 0
    assert b"0%" in shown


def test_bench_prints_ours_beside_its_peers(taskrun):
    if os.environ.get("TASKRUN_SANITIZED"):
        pytest.skip("too slow with sanitizers")
    printed = taskrun("bench", "cloudsc-cpu", "overhead-cpu", "startup")
    for phrase in ("columns/s", "measured roofline", "flow graph", "ratio", "50% efficiency"):
        assert phrase in printed
