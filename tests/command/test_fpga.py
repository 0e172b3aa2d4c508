"""The FPGA device: on the simulated card, and through XRT with exported kernels."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from arrays import load

VITIS = Path(__file__).resolve().parents[1] / "vitis"

TWO_TASKS = """
dimensions { name: "n" size: "5000" }
buffers [{ name: "x" dimensions: "n" }, { name: "t" }, { name: "y" }]
inputs: "x" outputs: "y"
steps { task { codelet: "copy" bind: "y=t" } }
steps { task { codelet: "axpy" bind: ["x=x", "y=t"] set: "alpha=2" } }
steps { task { codelet: "copy" bind: "x=t" } }
standard_case { codelet: "fill" bind: "y=x" set: "value=1.5" }
format_version: 1
"""


@pytest.fixture
def xrt(taskrun, tmp_path_factory, monkeypatch):
    """XRT finds the fixture's card, and build.sh finds a stand-in for Vitis."""
    build = Path(taskrun.binary).parents[1]
    if not (build / "lib/libxrt_fixture.so.2").exists():
        pytest.skip("the fixture needs XRT 2.13")
    folder = tmp_path_factory.mktemp("xrt")
    (folder / "v++").symlink_to(VITIS / "v++.py")
    (folder / "xrt.ini").write_text("[Runtime]\nsw_em_driver=xrt_fixture\n")
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")
    monkeypatch.setenv("XILINX_XRT", str(build))
    monkeypatch.setenv("XRT_INI_PATH", str(folder / "xrt.ini"))
    monkeypatch.setenv("XCL_EMULATION_MODE", "sw_emu")

    def build_xclbin(graph, *options):
        project = tmp_path_factory.mktemp("project")
        taskrun("export", graph, project, *options)
        subprocess.run([project / "build.sh", "any"], check=True)
        return project / "taskrun.xclbin"

    return build_xclbin


@pytest.fixture(params=["simulated", "xrt"])
def on_card(request):
    """Gives the words that run a graph with these options on the card."""
    if request.param == "simulated":
        return lambda *words: (*words, "--devices", "fpga")
    build_xclbin = request.getfixturevalue("xrt")
    return lambda *words: (*words, "--xclbin", build_xclbin(*words))


def assert_close(found, expected, tolerance):
    assert found.keys() == expected.keys()
    for name, values in expected.items():
        assert np.abs(found[name] - values).sum() <= tolerance * np.abs(values).sum(), name


def test_cloudsc_matches_both_references(taskrun, data, on_card):
    words = on_card("cloudsc")
    for case in ("", "_warm"):
        files = ("--input", data / f"input{case}.h5", "--reference", data / f"reference{case}.h5")
        report = taskrun.report(*words, *files)
        assert [row["passes"] for row in report["reference"]] == [True] * 21
        [device] = report["devices"]
        assert (device["kind"], device["emulated"]) == ("fpga", True)
        assert ("XRT" in device["model"]) == ("--xclbin" in words)
        assert (report["seconds_source"], report["joules_source"]) == ("modelled", "modelled")
        assert report["seconds"] == report["predicted"]["seconds"]


@pytest.mark.parametrize(
    ("words", "tolerance"),
    [
        ("radiation --set columns=21 --set levels=19", 1e-10),
        ("physics --set columns=37 --set levels=30 --set steps=5 --set radiation_every=2", 1e-9),
        ("spectral --set grid=O11 --set fields=3 --set steps=2", 1e-13),
        ("sh-wind --set grid=N32 --precision single", 1e-5),
        ("sh-vorticity --set grid=F7 --set fields=2", 1e-12),
        ("bifourier --set nx=26 --set ny=23 --set fields=2 --outputs grid_back,grid_dx", 1e-12),
        ("pw-advection --set nx=7 --set ny=5 --set nz=9 --outputs su,sv,sw,stheta", 1e-13),
        ("mpdata --set grid=O3 --set case=B --set steps=3 --set dt=900 --set tracers=2", 1e-13),
        ("mpdata-structured --set nx=5 --set nz=7 --set steps=2", 1e-13),
        ("gcr --set grid=O5 --set radius=9000 --outputs potential,u", 1e-9),
        ("{examples}/relax.txtpb", 1e-14),
    ],
    ids=lambda value: value.split()[0].split("/")[-1] if isinstance(value, str) else "",
)
def test_every_task_on_the_card_matches_the_cpu(taskrun, on_card, words, tolerance):
    words = words.format(examples=taskrun.examples).split()
    report = taskrun.report(*on_card(*words), "--output", "card.nc")
    assert [device["name"] for device in report["devices"]] == ["fpga0"]
    expected = taskrun.outputs(*words, "--devices", "cpu")
    assert_close(load(taskrun.folder / "card.nc"), expected, tolerance)


def test_a_users_columns_codelet_needs_no_further_code(taskrun, on_card):
    plugin = next(Path(taskrun.binary).parents[1].rglob("relaxation.so"))
    graph = """
        dimensions [{ name: "level" size: "9" }, { name: "column" size: "70" }]
        buffers { name: "PT" dimensions: ["level", "column"] }
        outputs: ["PT", "warming"]
        steps { task { codelet: "fill" bind: "y=PT" set: "value=200" } }
        steps { task { codelet: "relaxation" set: "dt=3600" } }
        format_version: 1"""
    found = taskrun.outputs(*on_card(taskrun.write("g.txtpb", graph), "--plugin", plugin))
    assert found["PT"] == pytest.approx(np.full((9, 70), 220 - 20 / np.e), rel=1e-14)
    assert found["warming"] == pytest.approx(np.full(70, 180 * (1 - 1 / np.e)), rel=1e-14)


def test_a_chain_makes_one_upload_and_one_download_and_nothing_between(taskrun, on_card):
    report = taskrun.report(*on_card(taskrun.write("g.txtpb", TWO_TASKS)), "--output", "out.nc")
    assert (load(taskrun.folder / "out.nc")["y"] == 4.5).all()
    moved = {(row["from"], row["to"]): row["count"] for row in report["transfers"]}
    assert moved == {("host", "fpga0"): 1, ("fpga0", "host"): 1}
    [stage] = report["fpga_stages"]
    assert len(stage["kernels"]) == 3
    assert stage["dram_bytes"] == 3 * 5008 * 8  # x twice, and y


def test_modelled_times_are_never_called_measured(taskrun):
    graph = taskrun.write("g.txtpb", TWO_TASKS)
    taskrun(graph, "--devices", "fpga", "--trace", "trace.json", "--report", "run.html")
    for name in ("trace.json", "run.html"):
        text = (taskrun.folder / name).read_text()
        assert "measured" not in text.lower(), name


def crossing(devices):
    steps = "".join(
        f'steps {{ task {{ codelet: "axpy" bind: ["x={x}", "y={y}"] device: "{device}" }} }}\n'
        for device, (x, y) in zip(devices * 2, ["xy", "yx"] * len(devices), strict=True)
    )
    return f"""
        dimensions {{ name: "n" size: "70001" }}
        buffers [{{ name: "x" dimensions: "n" }}, {{ name: "y" dimensions: "n" }}]
        inputs: ["x", "y"] outputs: ["x", "y"]
        {steps} format_version: 1"""


@pytest.mark.parametrize("others", [["cpu"], ["cpu", "cuda"]], ids="-".join)
def test_a_graph_crosses_devices(taskrun, others, request):
    if "cuda" in others:
        request.getfixturevalue("gpu")
    devices = [*others, "fpga"]
    x, y = np.random.default_rng(1).integers(-99, 99, (2, 70001)).astype(float)
    graph = taskrun.write("g.txtpb", crossing(devices))
    found = taskrun.outputs(graph, "--devices", ",".join(devices), inputs={"x": x, "y": y})
    for _ in devices:
        y = y + x
        x = x + y
    assert (found["x"] == x).all() and (found["y"] == y).all()


def test_more_columns_than_the_card_holds_stream_through_it(taskrun):
    taskrun("devices", "--devices", "fpga", "--output", "card.json")
    platform = json.loads((taskrun.folder / "card.json").read_text())
    card = platform["devices"][-1]
    card[next(key for key in card if key.lower().startswith("memory"))] = 3e6
    words = ["cloudsc", "--set", "columns=700", "--set", "levels=30", "--devices", "fpga"]
    small = ["--platform", taskrun.write("card.json", json.dumps(platform))]
    assert "streamed" in taskrun("plan", *words, *small)
    assert_close(taskrun.outputs(*words, *small), taskrun.outputs(*words), 0)


def test_the_report_splits_a_stages_time(taskrun):
    report = taskrun.report(
        *["simulate", "cloudsc", "--set", "columns=40960", "--devices", "fpga", "--tiles", "1"]
    )
    [stage] = report["fpga_stages"]
    moved = sum(row["bytes"] for row in report["transfers"])
    assert stage["dma_seconds"] == pytest.approx(moved / 3.9e9, rel=0.01)
    assert 1 <= stage["dram_seconds"] / (stage["dram_bytes"] / 45e9) < 1.05
    assert 1 <= stage["compute_seconds"] / (40960 * 139 / 160e6) < 1.06
    assert stage["busy_seconds"] == pytest.approx(stage["dram_seconds"], rel=0.01)
    assert 0.5 < stage["operations"] / (40960 * 124823) < 1.5  # against ECMWF's nominal count


def test_on_the_papers_machine_the_fpga_wins_only_while_data_stay_on_it(taskrun):
    def simulate(*words):
        common = ["simulate", "cloudsc", "--platform", "targett", "--set", "columns=163840"]
        return taskrun.report(*common, *words)

    def dynamic_joules(report, idle_watts):
        return report["energy"][-1]["joules"] - idle_watts * report["seconds"]

    resident = simulate("--resident", "--objective", "energy")
    assert [device["name"] for device in resident["devices"]] == ["fpga0"]
    fpga = dynamic_joules(simulate("--resident", "--devices", "fpga"), 25)
    gpu = dynamic_joules(simulate("--resident", "--devices", "cuda"), 30)
    assert fpga / gpu == pytest.approx(0.257, abs=0.01)

    steps = ("--set", "steps=48")
    fpga, gpu = (simulate(*steps, "--policy=offload", "--devices", d) for d in ("fpga", "cuda"))
    assert fpga["joules"] > gpu["joules"] and fpga["seconds"] > gpu["seconds"]
    chained = simulate(*steps, "--objective", "energy")
    assert [device["name"] for device in chained["devices"]] == ["fpga0"]
    assert chained["joules"] < gpu["joules"] / 2


def test_a_host_steps_on_the_card_and_changes_a_parameter(module):
    states = {}
    for device in ("cpu", "fpga"):
        with module.Job("physics", devices=device) as job:
            job.set(columns=40, levels=20, steps=1)
            states[device] = job.allocate(16)
            job.fill()
            for dt in (300, 450):
                job.set(dt=dt)
                job.run()
    found, expected = ({"PT": module.plain(states[d]["PT"], 40)} for d in ("fpga", "cpu"))
    assert_close(found, expected, 1e-12)


@pytest.mark.parametrize(
    ("words", "saying"),
    [
        ("cloudsc --devices fpga --block 24", "needs blocks of a multiple of 16 points"),
        ("cloudsc --devices fpga,cpu --policy dmda", "StarPU's own policies know no FPGA"),
        ("cloudsc --devices fpga1", "this machine has only cpu0, fpga0"),
        ("cloudsc --fpga-timeout 3", "--devices names no FPGA"),
        ("calibrate cloudsc --devices fpga", "an FPGA is not calibrated"),
        ("export cloudsc", "export needs GRAPH and DIR"),
        ("export cloudsc new --devices cpu", "the plan uses 0 FPGAs"),
        ("export cloudsc .", "is not an empty folder"),
    ],
)
def test_bad_usage(taskrun, words, saying):
    taskrun.write("notes.txt", "mine")
    taskrun.refuses(*words.split(), saying=[saying])


def test_a_bad_xclbin_is_refused(taskrun, xrt, monkeypatch):
    graph = taskrun.write("g.txtpb", TWO_TASKS)
    good = xrt(graph).read_bytes()
    for content, saying in [
        (b"", ["bad.xclbin", "empty"]),
        (b"\x7fELF" + good[4:], ["bad.xclbin", "is no xclbin"]),
        (good[:100], ["bad.xclbin", "is cut"]),
        (good[:-100], ["bad.xclbin", "is cut"]),
        (good[:480] + b"\xff" * 8 + good[488:], ["bad.xclbin", "section 1 ends outside"]),
        (good.replace(b"<kernel", b"<<ernel"), ["bad.xclbin", "damaged"]),
        (good.replace(b"kernels.so", b"foreign.so"), ["fpga0", "task 'copy'", "another platform"]),
        (good.replace(b"axpy_", b"axpz_"), ["fpga0", "task 'axpy' (g.txtpb:6", "no kernel axpy_"]),
        (good.replace(b"size='8'", b"size='4'"), ["fpga0", "task 'copy'", "4 bytes, not 8"]),
    ]:
        (taskrun.folder / "bad.xclbin").write_bytes(content)
        taskrun.refuses(graph, "--xclbin", "bad.xclbin", saying=saying)
    taskrun.refuses(graph, "--devices", "fpga", saying=["fpga0 needs --xclbin"])
    monkeypatch.delenv("XCL_EMULATION_MODE")
    taskrun.refuses(graph, "--xclbin", "bad.xclbin", saying=["there is no card"])


def test_faults_of_the_card_name_it_and_the_task(taskrun, xrt, cache, monkeypatch):
    graph = taskrun.write("g.txtpb", TWO_TASKS)
    words = (graph, "--xclbin", xrt(graph), "--fpga-timeout", 0.5, "--output", "out.nc")
    for fault, saying in {
        "upload": "fpga0: buffer 'x' of task 'copy' (g.txtpb:5:",
        "download": "fpga0: buffer 'y' of task 'copy' (g.txtpb:7:",
        "run": "): the kernel failed",
        "hang": "): the kernel did not end within 500 ms",
        "no-upload": "NaN",
        "no-download": "NaN",
    }.items():
        monkeypatch.setenv("FIXTURE_FAULT", fault)
        result = taskrun.run(*words)
        assert (result.returncode, saying in result.stderr) == (1, True), (fault, result.stderr)
        assert fault.startswith("no-") or "fpga0: " in result.stderr
    assert not (taskrun.folder / "out.nc").exists()
    assert not (cache / "costs").exists()


def test_a_full_bank_is_named(taskrun, xrt, monkeypatch):
    monkeypatch.setenv("BANK_KIBIBYTES", "64")
    graph = TWO_TASKS.replace('"5000"', '"9000"').replace('outputs: "y"', 'outputs: "length"')
    graph = graph.replace('"copy" bind: "x=t"', '"norm" bind: "result=length"')
    taskrun.write("g.txtpb", graph)
    result = taskrun.run("g.txtpb", "--xclbin", xrt("g.txtpb"))
    assert result.returncode == 1, result.stderr
    assert "fpga0: buffer 'x' of task 'norm" in result.stderr
    assert "of 65.5 kB, is full" in result.stderr


@pytest.mark.parametrize(
    ("code", "saying"),
    [
        ("int* volatile kept = new int; delete kept;", "uses the heap"),
        ("struct A { static int f(int n) { return n < 2 ? n : f(n - 1) + f(n - 2); } }; "
         "width = A::f(width);", "is recursive"),
        ("if constexpr (true) {}", "c++17"),
    ],
)  # fmt: skip
def test_the_stand_in_for_vitis_enforces_the_rules(taskrun, xrt, code, saying):
    taskrun("export", taskrun.write("g.txtpb", TWO_TASKS), "project")
    for kernel in (taskrun.folder / "project/kernels").iterdir():
        start = "const Launch launch{"
        kernel.write_text(kernel.read_text().replace(start, code + start))
    build = taskrun.folder / "project/build.sh"
    result = subprocess.run([build, "any"], capture_output=True, text=True)
    assert result.returncode != 0 and saying in result.stderr
