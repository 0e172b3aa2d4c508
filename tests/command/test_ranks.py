"""The command under mpirun, beside one process."""

import json
import os
import re
import time
from pathlib import Path

import numpy as np
import pytest
from arrays import load, save

CASES = {
    "physics": "physics --set=columns=100 --set=steps=3",  # four blocks: one of five ranks has none
    "spectral": "spectral --set=grid=O16 --set=fields=4 --set=steps=2",
    "mpdata": "mpdata --set=grid=O12 --set=case=B --set=tracers=2 --set=steps=7 --set=dt=900",
    "gcr": "gcr --set=grid=O10",
    "timestep": "timestep --set=grid=O6 --set=levels=13 --set=steps=3 --set=radiation_every=2",
}
OTHERS = {
    "stages": "mpdata --set=grid=O9 --set=steps=4 --set=dt=900 --set=gauge=standard --no-fusion",
    "tiles": CASES["timestep"] + " --tiles=3",
    "heft": CASES["timestep"] + " --policy=heft --tiles=2",
    "dmda": CASES["gcr"] + " --policy=dmda",
    "cards": CASES["mpdata"] + " --devices=fpga",
    "single": CASES["mpdata"] + " --precision=single",
    "box": "mpdata-structured --set=nx=23 --set=ny=9 --set=steps=5",
    "thin box": "mpdata-structured --set=nx=4 --set=nz=3 --set=steps=5 --set=passes=3",
    "advection": "pw-advection --set=nx=11 --set=ny=6 --set=nz=5",
    "correlate": "correlate --set=nx=40 --set=ny=30",
    "bifourier": "bifourier --set=fields=7",
    "until": f"{Path(__file__).parents[2]}/examples/relax.txtpb --set=size=5001",
}
TOILING = """
parameters [{ name: "steps" default: "120" }, { name: "nanoseconds" default: "2e5" }]
dimensions { name: "n" size: "6400" }
outputs: ["y", "size"]
steps { task { codelet: "fill" } }
steps { loop { count: "steps"
  steps { task { codelet: "toil" } }
  steps { task { codelet: "norm" bind: ["x=y", "result=size"] } } } }
format_version: 1"""


def assert_as_alone(taskrun, mpirun, ranks, words, tolerance=1e-12):
    printed = mpirun(ranks, *words, "--output=ranks.nc")
    assert printed.count("graph  ") == 1
    found, expected = load(taskrun.folder / "ranks.nc"), taskrun.outputs(*words)
    assert found.keys() == expected.keys()
    for name, values in expected.items():
        if values.dtype.kind == "f":
            assert np.abs(found[name] - values).max() <= tolerance * np.abs(values).max(), name
    return printed


@pytest.fixture
def toiling(taskrun):
    plugin = Path(taskrun.binary).parents[1] / "lib/libtoil.so"
    return [taskrun.write("toil.txtpb", TOILING), "--plugin", plugin, "--block=32", "--devices=cpu"]


@pytest.mark.parametrize("ranks", [1, 2, 3, 5])
@pytest.mark.parametrize("case", CASES)
def test_ranks_agree_with_one_process(taskrun, mpirun, case, ranks):
    assert_as_alone(taskrun, mpirun, ranks, [*CASES[case].split(), "--devices=cpu"])


@pytest.mark.parametrize("case", OTHERS)
def test_other_graphs_and_plans_agree(taskrun, mpirun, case):
    words = OTHERS[case].split()
    assert_as_alone(taskrun, mpirun, 3, words + ["--devices=cpu"] * (case != "cards"))


@pytest.mark.parametrize("words", ["--devices=cuda", "--devices=cpu,cuda --tiles=3"])
@pytest.mark.parametrize("case", CASES)
def test_two_ranks_share_a_gpu(taskrun, mpirun, gpu, case, words):
    assert_as_alone(taskrun, mpirun, 2, f"{CASES[case]} {words}".split(), 1e-6)


def test_more_ranks_than_points(taskrun, mpirun):
    assert_as_alone(taskrun, mpirun, 5, ["mpdata-structured", "--set=nx=3", "--set=steps=3"])


@pytest.mark.parametrize("columns", [100, 333, 70])
def test_each_rank_reads_its_own_columns_and_compares_them(taskrun, mpirun, data, columns):
    words = ["cloudsc", "--input", data / "input.h5", f"--set=columns={columns}", "--devices=cpu"]
    printed = assert_as_alone(taskrun, mpirun, 3, [*words, "--reference", data / "reference.h5"])
    assert printed.count("  ok\n") == 21


def test_grib_pictures_and_output_steps_are_those_of_one_process(taskrun, mpirun, spectral_data):
    words = ["sh-wind", "--input", spectral_data / "grib/vod1000_T20.grib1"]
    flow = [*CASES["mpdata"].split(), "--output-every=3", "--draw-field=4", "--devices=cpu"]
    for run, name in ((taskrun, "one"), (lambda *more: mpirun(3, *more), "three")):
        run(*words, "--devices=cpu", f"--output={name}.grib")
        run(*flow, f"--output={name}.nc", f"--output={name}.png")
    files = taskrun.snapshot()
    assert (files["one.grib"], files["one.png"]) == (files["three.grib"], files["three.png"])
    one, three = (load(taskrun.folder / f"{name}.nc")["psi_at_step"] for name in ("one", "three"))
    assert len(one) == 2
    assert np.array_equal(one, three)


def test_one_report_and_one_trace_have_all_ranks(taskrun, mpirun):
    words = [*CASES["timestep"].split(), "--devices=cpu", "--trace=trace.json", "--report=run.html"]
    mpirun(3, *words, "--report=run.json")
    report = json.loads((taskrun.folder / "run.json").read_text())
    assert [device["rank"] for device in report["devices"]] == [0, 1, 2]
    assert [part["name"] for part in report["energy"]] == ["host"]
    assert sum(report["ranks"]["shares"]) == pytest.approx(1)
    assert report["ranks"]["sent_bytes"] > 3 * 13 * 360 * 8
    if report["joules_source"] == "modelled":  # the cores idle once, however many ranks there are
        working = 4.5 * sum(one["busy_seconds"] * one["threads"] for one in report["devices"])
        idle = 1.5 * len(os.sched_getaffinity(0)) * report["seconds"]
        assert report["joules"] == pytest.approx(working + idle, rel=0.1)
    events = json.loads((taskrun.folder / "trace.json").read_text())["traceEvents"]
    tracks = {event["args"]["name"] for event in events if event["name"] == "thread_name"}
    assert {f"rank {n}: {name}" for n in range(3) for name in ("cpu0", "exchanges")} <= tracks
    assert any(event["name"].startswith("all-to-all, to fields") for event in events)
    assert "rank 2: exchanges" in (taskrun.folder / "run.html").read_text()


def test_only_halos_cross_in_a_step(taskrun, mpirun):
    def sent(steps):
        words = ["mpdata", "--set=grid=O32", f"--set=steps={steps}", "--set=dt=99", "--devices=cpu"]
        mpirun(2, *words, "--report=run.json")
        return json.loads((taskrun.folder / "run.json").read_text())["ranks"]["sent_bytes"]

    ring = 144 * 3 * 8
    assert 2 * 5 * ring <= (sent(12) - sent(2)) / 10 <= 2 * 7 * ring


@pytest.mark.parametrize(
    "words",
    [
        "cloudsc --set=columns=16000",
        "mpdata --set=grid=O96 --set=levels=100 --set=tracers=4 --set=steps=1 --set=dt=9",
    ],
    ids=lambda words: words.split()[0],
)
@pytest.mark.skipif("TASKRUN_SANITIZED" in os.environ, reason="the sanitizer has its own memory")
def test_a_ranks_memory_falls_with_their_number(taskrun, mpirun, words):
    def megabytes(ranks):
        timed = ["/usr/bin/time", "-f", "%M", "-a", "-o", f"{ranks}.txt", taskrun.binary]
        result = mpirun.start(ranks, *timed, *words.split(), "--devices=cpu", "--output=out.nc")
        assert result.returncode == 0, result.stderr
        return max(map(int, (taskrun.folder / f"{ranks}.txt").read_text().split())) / 1000

    program = 170
    assert megabytes(4) - program < 0.3 * (megabytes(1) - 60)


@pytest.mark.parametrize("more", ["", "--rebalance=2 --output-every=13"])
def test_a_slow_rank_hands_work_to_the_others(taskrun, mpirun, toiling, more):
    words = [*toiling, *more.split(), "--set=steps=67", "--report=run.json", "--output=out.nc"]
    mpirun(3, *words, TOIL_SLOW="1")
    ranks = json.loads((taskrun.folder / "run.json").read_text())["ranks"]
    imbalances = [one["imbalance"] for one in ranks["rounds"]]
    assert imbalances[0] > 1.3
    assert min(imbalances[:10]) < 1.05
    assert ranks["shares"] == pytest.approx([0.4, 0.2, 0.4], abs=0.06)
    assert 0 < ranks["rounds"][0]["moved_bytes"] < 0.2 * 6400 * 8
    assert np.array_equal(load(taskrun.folder / "out.nc")["y"], 67 * np.arange(6400))


@pytest.mark.parametrize(
    "words",
    [
        "mpdata --set=grid=O12 --set=case=B --set=steps=61 --set=dt=900 --output-every=4",
        "mpdata-structured --set=nx=40 --set=steps=61",
        "physics --set=columns=200 --set=steps=25 --set=radiation_every=2",
        "physics --set=columns=200 --set=steps=31 --set=radiation_every=5 --output-every=12",
        "timestep --set=grid=O6 --set=levels=11 --set=steps=10 --set=radiation_every=1",
    ],
    ids=lambda words: words.split()[0],
)
def test_new_cuts_change_no_result(taskrun, mpirun, words):
    """Three ranks on few cores are never in balance."""
    words = [*words.split(), "--devices=cpu", "--rebalance=1"]
    assert "balance    " in assert_as_alone(taskrun, mpirun, 3, words)


def test_bad_input_gets_one_message(taskrun, mpirun):
    mpirun.fails(3, "physics", "--set=colums=3", status=2, saying=["taskrun: --set", "'columns'"])
    mpirun.fails(3, "--no-such-option", status=2, saying=["no option"])
    words = ["mpdata", "--set=grid=O8", "--output=out.nc"]
    mpirun.fails(3, *words, "--set=dt=1e6", status=2, saying=["largest stable step"])
    psi = np.ones((544, 3))
    psi[500, 1] = np.nan
    save(taskrun.folder / "in.h5", {"psi": psi})
    saying = ["rank 2", "psi[node 500, tracer 0, level 1] is NaN"]
    mpirun.fails(3, *words, "--input=in.h5", status=2, saying=saying)
    mpirun.fails(2, "physics", "--output=no/such/folder.nc", status=2, saying=["folder.nc"])
    mpirun.fails(2, "physics", "--deadline=9", status=2, saying=["--deadline", "ranks"])
    other = [":", "-n", "1", taskrun.binary, "physics", "--set=steps=2"]
    mpirun.fails(1, "physics", *other, status=2, saying=["ranks 0 and 1 differ"])


def test_a_solver_that_does_not_converge_says_so_once(mpirun):
    words = ["gcr", "--set=grid=O16", "--set=preconditioner=line", "--set=most_iterations=10"]
    mpirun.fails(3, *words, "--output=out.nc", status=1, saying=["10: 0.0135"])


@pytest.mark.parametrize("rank", ["0", "2", "all"])
def test_a_task_that_fails_ends_all_ranks(mpirun, toiling, rank):
    words = [*toiling, "--set=steps=1000000", "--output-every=5", "--output=out.nc"]
    saying = ["task 'toil' failed"] + ["rank 2 on "] * (rank == "2")
    mpirun.fails(3, *words, status=1, saying=saying, TOIL_FAILS=rank)


@pytest.mark.parametrize("rank", "01")
def test_a_rank_that_is_killed_ends_the_others_and_leaves_no_file(taskrun, mpirun, toiling, rank):
    before, start = taskrun.snapshot(), time.monotonic()
    words = [*toiling, "--set=steps=1000000", "--output-every=5", "--output=out.nc"]
    assert mpirun.run(3, *words, TOIL_DIES=rank).returncode == 128 + 9
    assert time.monotonic() - start < 60  # of hours
    assert taskrun.snapshot() == before


def test_other_commands_speak_once(taskrun, mpirun):
    assert mpirun(3, "--version") == taskrun("--version")
    assert mpirun(3, "check", "gcr") == taskrun("check", "gcr")


def test_a_script_may_check_before_it_runs(taskrun, mpirun):
    script = f"{taskrun.binary} check gcr && {taskrun.binary} gcr --set grid=O6 --devices cpu"
    result = mpirun.start(2, "sh", "-c", script)
    assert (result.returncode, result.stderr) == (0, "")
    assert "ranks      2" in result.stdout


def test_ranks_may_stay_apart(mpirun):
    printed = mpirun(2, "cloudsc", "--set=columns=9", TASKRUN_MPI="off")
    assert printed.count("graph  ") == 2


def scaling(taskrun, *words):
    printed = taskrun("simulate", *words, "--report=scaling.json")
    report = json.loads((taskrun.folder / "scaling.json").read_text())
    assert "(modelled" in printed
    assert report["seconds_source"] == report["joules_source"] == "modelled"
    return report["scaling"]


def test_strong_scaling_ends_where_halos_outweigh_the_work(taskrun):
    words = ["mpdata", "--platform=cluster", "--set=grid=O1280", "--set=levels=137"]
    rows = scaling(taskrun, *words, "--set=steps=100")
    assert [row["nodes"] for row in rows] == [2**n for n in range(13)]
    assert rows[1]["seconds"] == pytest.approx(rows[0]["seconds"] / 2, rel=0.1)
    assert rows[1]["rank_bytes"] == pytest.approx(rows[0]["rank_bytes"] / 2, rel=0.15)
    assert rows[-1]["efficiency"] < 0.2
    assert rows[-1]["exchange_seconds"] > rows[-1]["seconds"] / 2


def test_weak_scaling_of_columns_keeps_the_time(taskrun):
    words = ["physics", "--platform=cluster", "--set=columns=65536", "--grow=columns"]
    one, all_nodes = scaling(taskrun, *words, "--nodes=1,4096")
    assert all_nodes["grown"] == str(65536 * 4096)
    assert all_nodes["seconds"] == pytest.approx(one["seconds"], rel=0.01)
    assert all_nodes["joules"] == pytest.approx(4096 * one["joules"], rel=0.01)


def test_a_size_that_fits_only_many_nodes_says_so(taskrun):
    words = ["physics", "--platform=cluster", "--set=columns=2e7", "--nodes=1,64"]
    few, many = scaling(taskrun, *words)
    assert re.search("needs .* of host memory", few["fault"])
    assert many["efficiency"] == 1


def test_bad_clusters(taskrun):
    words = ["simulate", "gcr", "--platform"]
    taskrun.refuses(*words, "cluster", "--nodes=5000", saying=["--nodes 5000", "only 4096"])
    taskrun.refuses(*words, "cluster", "--grow=alpha", saying=["--grow alpha", "whole number"])
    text = taskrun("list", "cluster")
    for old, new, saying in [("nodes: 4096", "nodes: 0", "nodes is 0"), ("rate: 24e9", "", "rate")]:
        taskrun.refuses(*words, taskrun.write("c.txtpb", text.replace(old, new)), saying=[saying])
