"""The Python module."""

import gc
import os
import signal
import threading
import time
import weakref

import h5py
import numpy as np
import pytest


@pytest.fixture
def accumulation(module):
    graph = module.Graph("accumulation")
    graph.parameter("size", 10, int)
    graph.parameter("alpha", 1)
    graph.dimension("n", "size")
    graph.buffer("x", "n")
    graph.buffer("y", "n")
    graph.inputs("x", "y")
    graph.outputs("y")
    graph.task("axpy")
    return graph


def test_arrays_are_used_in_place_and_kept_alive(module, accumulation, device):
    job = module.Job(accumulation, devices=device)
    x, y = np.arange(5000, dtype=np.float32), np.ones(5000, np.float32)
    x.flags.writeable = False
    job.bind("x", x)
    job.bind("y", y)
    alive = weakref.ref(x)
    del x
    gc.collect()
    job.set(alpha=2)
    job.run()
    assert np.array_equal(y, 1 + 2 * np.arange(5000))
    report = job.report()
    assert (report["precision"], report["bytes_copied"]) == ("single", 0)
    assert [used["kind"] for used in report["devices"]] == [device]
    job.close()
    assert alive() is None
    with pytest.raises(module.InputError, match="closed"):
        job.run()


def test_an_array_that_has_only_dlpack_is_used_in_place(module, accumulation):
    class Foreign:
        def __init__(self, array):
            self.__dlpack__ = array.__dlpack__
            self.__dlpack_device__ = array.__dlpack_device__

    y = np.zeros(7)
    job = module.Job(accumulation)
    job.bind("x", Foreign(np.ones(7)))
    job.bind("y", Foreign(y))
    job.run()
    assert np.array_equal(y, np.ones(7))


@pytest.mark.parametrize("library", ["cupy", "torch"])
def test_gpu_arrays_follow_the_hosts_stream(module, accumulation, gpu, library):
    arrays = pytest.importorskip(library)
    where = {"device": "cuda", "dtype": arrays.float64} if library == "torch" else {}
    stream = arrays.cuda.Stream() if library == "torch" else arrays.cuda.Stream(non_blocking=True)
    job = module.Job(accumulation)
    with arrays.cuda.stream(stream) if library == "torch" else stream:
        x, y = arrays.zeros(1 << 24, **where), arrays.zeros(1 << 24, **where)
        job.bind("x", x)
        job.bind("y", y)
        job.use_stream(stream)
        for _ in range(100):
            x += 1
            job.start()
        assert (float(y.min()), float(y.max())) == (5050, 5050)
    assert job.report()["transfers"] == []


def test_run_gives_the_commands_outputs_from_plain_arrays(module, taskrun, data):
    source = data / "input.h5"
    taskrun(
        "cloudsc", "--input", source, "--set", "columns=300", "--devices", "cpu", "--output", "o.nc"
    )
    job = module.Job("cloudsc", input=source, devices="cpu")
    job.set(columns=300)
    inputs = {name: job.read(name) for name in ("PT", "PQ", "PCLV", "KTYPE")}
    inputs["PQ"] = np.asfortranarray(inputs["PQ"]).astype(">f8")
    outputs, report = module.run("cloudsc", inputs=inputs, input=source, devices="cpu")
    with h5py.File(taskrun.folder / "o.nc") as file:
        assert len(outputs) == 21
        assert all(np.array_equal(outputs[name], file[name]) for name in outputs)
    assert report["parameters"]["columns"] == 300
    with pytest.raises(module.InputError, match="'PA', .* are not bound"):
        module.run("cloudsc", inputs=inputs)


def test_a_file_tells_how_ragged_the_last_block_is(module, data):
    job = module.Job("physics", input=data / "input.h5")
    job.bind("PT", np.zeros((4, 137, 32)))
    assert job.get("columns") == 100
    job.bind("PT", np.zeros((5, 137, 32)))
    assert job.get("columns") == 160


def test_blocked_and_plain_undo_each_other(module):
    values = np.arange(2 * 3 * 50).reshape(2, 3, 50)
    blocks = module.blocked(values, 24)
    assert blocks.shape == (3, 2, 3, 24) and blocks[2, 1, 2, 1] == values[1, 2, 49]
    assert np.array_equal(module.plain(blocks, 50), values)
    assert np.array_equal(module.plain(values[0, 0]), values[0, 0])


def test_a_built_graph_loops_saves_and_runs_in_the_command(module, taskrun):
    graph = module.Graph("halving")
    graph.dimension("n", 4)
    graph.buffer("y", "n")
    graph.outputs("y", "length")
    graph.task("fill", set={"value": 1})
    with graph.loop(100, until=("length", 0.2)):
        graph.task("axpy", {"x": "y"}, {"alpha": -0.5})
        graph.task("norm", {"x": "y", "result": "length"})
    outputs = module.run(graph).outputs
    assert (outputs["length"], outputs["y"].tolist()) == (0.125, [0.0625] * 4)
    graph.save(taskrun.folder / "halving.pb")
    assert "halving" in taskrun("halving.pb")


@pytest.mark.parametrize(
    ("array", "phrase"),
    [
        (np.zeros(20)[::2], "'y' is not contiguous"),
        (np.zeros(10)[::-1], "'y' is not contiguous"),
        (np.zeros(10, np.int64), "'y' must hold float32, float64 or int32"),
        (np.zeros(10, np.float32), "'y' is float32"),
        (np.zeros(10, ">f8"), "'y' must be a NumPy or DLPack array"),
        (np.zeros(11), r"'y' has the shape \(11\)"),
        (np.broadcast_to(np.zeros(10), 10), "'y' is read-only"),
        ([0.0] * 10, "'y' must be a NumPy or DLPack array"),
        (None, "'y' must be a NumPy or DLPack array"),
    ],
)
def test_a_wrong_array_is_named_and_the_job_goes_on(module, accumulation, array, phrase):
    job = module.Job(accumulation, devices="cpu")
    job.bind("x", np.ones(10))
    with pytest.raises(module.InputError, match=phrase):
        job.bind("y", array)
        job.run()
    job.bind("y", np.ones(10))
    job.run()
    assert job.read("y").tolist() == [2] * 10


@pytest.mark.parametrize("calls", [["run"], ["start", "wait"]])
def test_a_run_lets_other_threads_work_and_heeds_ctrl_c(module, calls):
    job = module.Job("cloudsc", devices="cpu", standard_case=True)
    job.set(columns=256, steps=10_000_000)
    job.plan()
    interrupter = threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT))
    began = time.monotonic()
    interrupter.start()
    with pytest.raises(KeyboardInterrupt):
        for call in calls:
            getattr(job, call)()
    assert time.monotonic() - began < 60
    job.set(steps=1)
    job.run()
    assert job.report()["parameters"]["steps"] == 1


def test_simulate_and_sweep_give_the_commands_figures(module, taskrun):
    expected = taskrun.report("simulate", "physics", "--platform", "h100", "--set", "columns=4096")
    report = module.simulate("physics", {"columns": 4096}, platform="h100")
    assert all(
        report[key] == expected[key] for key in ("seconds", "joules", "transfers", "devices")
    )
    rows = module.sweep(
        "physics",
        {"columns": np.array([512, 4096])},
        platform="h100",
        policy=["taskrun", "offload"],
        objective="time",
    )
    assert [(row["columns"], row["policy"]) for row in rows] == [
        (512, "taskrun"),
        (512, "offload"),
        (4096, "taskrun"),
        (4096, "offload"),
    ]
    assert rows[2]["seconds"] == pytest.approx(expected["seconds"], rel=1e-6)
    assert (rows[2]["on_front"], rows[3]["on_front"], rows[2]["deadline"]) == (True, False, None)


@pytest.fixture
def dag(taskrun):
    taskrun("generate", "layered", "dag.pb", "--tasks", 40, "--seed", 3)
    return taskrun.folder / "dag.pb"


def test_heft_written_in_python_plans_as_ours_does(module, dag):
    def heft(workload, goal):
        order = workload.by_priority(workload.upward_ranks())
        return [
            workload.list_schedule(order, lambda _, forecast: forecast.delivered, inserts=inserts)
            for inserts in (True, False)
        ]

    module.add_policy("python-heft", heft)
    own, ours = (
        module.simulate(dag, platform="study-mixed", tiles=1, policy=name)
        for name in ("python-heft", "heft")
    )
    assert own["policy"] == "python-heft"
    assert own["seconds"] == pytest.approx(ours["seconds"], rel=0.05)


def test_a_python_policy_decides_a_real_run(module, accumulation):
    seen = []

    def first_option(workload, goal):
        timeline = module.Timeline(workload)
        for node in range(len(workload.nodes)):
            assert timeline.preview(node, 0) == timeline.place(node, 0)
        seen.append(
            (goal.objective, workload.nodes[0].options[0].device, timeline.outcome()[0] > 0)
        )
        yield [(node, 0) for node in range(len(workload.nodes))]

    module.add_policy("first", first_option, objectives=["energy"])
    result = module.run(accumulation, inputs={"x": [1, 2], "y": [3, 4]}, policy="first")
    assert result.outputs["y"].tolist() == [4, 6]
    assert seen == [("energy", "cpu0", True)]


@pytest.mark.parametrize(
    ("propose", "error", "phrase"),
    [
        (lambda module, workload: 1 / 0, ZeroDivisionError, "division"),
        (lambda module, workload: [[(0, 0)]], RuntimeError, "node 1 is missing"),
        (lambda module, workload: [(0, 0)], RuntimeError, r"a list of \(node, option\)"),
        (lambda module, workload: module.Timeline(workload).place(999, 0), ValueError, "node 999"),
        (lambda module, workload: workload.by_priority([1]), ValueError, "nodes, not 1"),
    ],
)
def test_a_wrong_policy_is_an_exception(module, dag, propose, error, phrase):
    module.add_policy("wrong", lambda workload, goal: propose(module, workload))
    with pytest.raises(error, match=phrase):
        module.simulate(dag, platform="study-mixed", policy="wrong")
    assert module.simulate(dag, platform="study-mixed", policy="heft")["seconds"] > 0


def test_ctrl_c_stops_a_long_optical_task(module):
    job = module.Job("sh-direct", devices="optical", tolerance=9, standard_case=True)
    job.set(truncation=127)  # minutes of emulation
    job.plan()
    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
    began = time.monotonic()
    with pytest.raises(KeyboardInterrupt):
        job.run()
    assert time.monotonic() - began < 20
    job.set(truncation=7)
    job.run()
    assert 0 < job.report()["optical"][0]["measured_error"] < 0.05


def test_a_report_has_the_parameters_that_ran(module):
    job = module.Job("cloudsc", devices="cpu", standard_case=True)
    job.set(columns=32, dt=100)
    job.run()
    job.set(dt=200)
    job.plan()
    assert job.report()["parameters"]["dt"] == 100
    job.run()
    assert (job.report()["parameters"]["dt"], job.report()["plans"]) == (200, 1)
    with pytest.raises(module.InputError, match="nproma is 0"):
        job.allocate(0)
    with pytest.raises(module.InputError, match="'x': the kind is"):
        module.Graph("g").parameter("x", 1, kind=str)


def test_a_host_changes_the_arguments_of_an_optical_task(module):
    job = module.Job("correlate", devices="optical", tolerance=9, standard_case=True)
    for convolve in (0, 1):
        job.set(nx=16, convolve=convolve)
        job.run()
        assert job.report()["optical"][0]["frames"] == 4


def test_the_modules_own_arrays_start_on_cache_lines(module):
    with module.Job("sh-inverse", devices="cpu") as job:
        arrays = [*job.allocate().values(), module.blocked(np.ones((3, 50), np.float32))]
    assert [array.ctypes.data % 64 for array in arrays] == [0, 0, 0]
