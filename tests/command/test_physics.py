"""The physics time loop: its results, its water, its transfers and its output at chosen steps."""

import re

import numpy as np
import pytest
from arrays import load, save

STATE = ["PT", "PQ", "PA", "PCLV"]
OUTPUTS = [*STATE, "precipitation", "water_forcing"]
SMALL = ["--set=columns=300", "--set=levels=30"]


def physics(taskrun, *options):
    taskrun("physics", *options, "--output=out.nc")
    return load(taskrun.folder / "out.nc")


def assert_same(found, expected, tolerance=0):
    for name in OUTPUTS:
        difference = np.abs(found[name] - expected[name]).sum()
        assert difference <= tolerance * np.abs(expected[name]).sum(), name


def water(state, inputs):
    mass = np.diff(inputs["PAPH"], axis=0) / inputs["RG"]
    return ((state["PQ"] + state["PCLV"][:4].sum(axis=0)) * mass).sum(axis=0)


def moved(report, direction):
    return sum(one["bytes"] for one in report["transfers"] if one[direction] == "host")


@pytest.mark.parametrize("case", ["input.h5", "input_warm.h5"])
def test_48_steps_stay_physical_and_close_the_water_budget(taskrun, device, data, case):
    inputs = load(data / case)
    options = ["--set=steps=48", "--set=dt=450", "--devices", device]
    found = physics(taskrun, "--input", data / case, *options)
    gain = water(found, inputs) - water(inputs, inputs)
    residual = gain + found["precipitation"] - found["water_forcing"]
    assert (np.abs(residual) <= 1e-10 * water(inputs, inputs)).all()
    assert 1 < np.abs(found["PT"] - inputs["PT"]).max() < 20
    assert 0 <= found["PQ"].min() <= found["PQ"].max() < 0.04
    assert 0 <= found["PCLV"][:4].min() <= found["PCLV"].max() < 0.01
    assert 0 <= found["PA"].min() <= found["PA"].max() <= 1
    assert 0 <= found["precipitation"].min() < 1 < found["precipitation"].max() < 20


@pytest.mark.parametrize("more", [[], ["--set=radiation_every=3"]])
def test_three_days_at_the_files_own_step_stay_physical(taskrun, data, more):
    options = ["--input", data / "input.h5", "--set=columns=32", "--set=steps=72", "--devices=cpu"]
    found = physics(taskrun, *options, *more)
    assert 130 < found["PT"].min() < found["PT"].max() < 320


def test_a_state_that_blows_up_fails_and_keeps_its_steps(taskrun, edited_input):
    def edit(file):
        file["TENDENCY_TMP_T"][5, 0] = -0.03

    options = ["--input", edited_input(edit), "--set=columns=2", "--set=steps=3", "--devices=cpu"]
    result = taskrun.run("physics", *options, "--output-every=1", "--output=out.nc")
    assert result.returncode == 1
    assert "output 'PT' are not physical" in result.stderr
    assert load(taskrun.folder / "out.nc")["PT_at_step"][0].min() > 100


def test_streamed_tiles_use_the_room_that_chains_leave(taskrun):
    options = ["--set=columns=163840", "--set=steps=48", "--platform=h100", "--devices=cuda"]
    plan = taskrun("plan", "physics", *options, "--gpu-memory=1.2GB")
    size, unit = re.search(r"memory +(\S+) (\S+) on cuda0, streamed", plan).groups()
    assert 600 < float(size) * (1000 if unit == "GB" else 1) <= 1200


def test_an_including_graph_has_the_loops_output_steps(taskrun):
    text = 'inputs: "PT" outputs: "PT" steps { include { graph: "physics" } } format_version: 1'
    sizes = ["--set=physics.columns=40", "--set=physics.levels=9"]
    taskrun(taskrun.write("own.txtpb", text), *sizes, "--output-every=4", "--output=out.nc")
    assert load(taskrun.folder / "out.nc")["PT_at_step"].shape == (2, 9, 40)


def test_the_loop_is_radiation_then_cloudsc_then_the_update(taskrun, device, data):
    """Step by step through separate commands, with the forcing worked out from the inputs."""
    state, dt = load(data / "input.h5"), 450
    common = ["--input=state.h5", f"--set=dt={dt}", "--devices", device]
    save(taskrun.folder / "state.h5", state)
    found = physics(taskrun, *common, "--set=steps=4", "--set=radiation_every=3")
    mass = np.diff(state["PAPH"], axis=0) / state["RG"]
    active = (np.arange(137) >= 14)[:, None]
    state |= {"precipitation": 0, "water_forcing": 0}
    for step in range(4):
        if step % 3 == 0:
            save(taskrun.folder / "state.h5", state)
            state |= physics(taskrun, *common, "--set=steps=1", "--outputs=PHRSW,PHRLW")
        save(taskrun.folder / "state.h5", state)
        taskrun("cloudsc", *common, "--output=cloudsc.nc")
        own = load(taskrun.folder / "cloudsc.nc")
        state["precipitation"] += dt * (own["PFPLSL"] + own["PFPLSN"])[-1]
        supersaturation = state["PSUPSAT"] * (state["PSUPSAT"] > 1e-14)
        gained = np.where(active, supersaturation, dt * own["TENDENCY_LOC_Q"])
        gained[14:-1] += own["PLUDE"][14:-1]
        gained += dt * (state["TENDENCY_TMP_Q"] + state["TENDENCY_TMP_CLD"][:4].sum(axis=0))
        for name, kind in zip(STATE, ["T", "Q", "A", "CLD"], strict=True):
            state[name] += dt * (state[f"TENDENCY_TMP_{kind}"] + own[f"TENDENCY_LOC_{kind}"])
        state["PT"] += dt * (state["PHRSW"] + state["PHRLW"])
        gained -= np.minimum(state["PQ"], 0) + np.minimum(state["PCLV"][:4], 0).sum(axis=0)
        state["water_forcing"] += (gained * mass).sum(axis=0)
        state |= {name: np.clip(state[name], 0, 1) for name in ["PQ", "PA", "PCLV"]}
    assert_same(found, state, 1e-9)


@pytest.mark.parametrize("precision", ["double", "single"])
def test_chained_and_unchained_give_the_same_bits(taskrun, device, precision):
    options = [*SMALL, "--set=steps=11", "--set=radiation_every=4", "--devices", device]
    options += ["--precision", precision]
    chained = physics(taskrun, *options)
    for other in (
        ["--policy=offload"],
        ["--policy=dmda", "--tiles=3"],
        ["--threads=1", "--tiles=2"],
    ):
        assert_same(physics(taskrun, *options, *other), chained)


def test_split_and_streamed_runs_agree_with_the_gpu_alone(taskrun, gpu):
    options = ["--set=columns=6001", "--set=steps=9"]
    alone = physics(taskrun, *options, "--devices", gpu)
    data_bytes = 6001 * 137 * 8 * 25
    capped = [*options, "--devices", gpu, f"--gpu-memory={data_bytes / 4e9}GB"]
    assert "streamed" in taskrun("plan", "physics", *capped)
    assert_same(physics(taskrun, *capped), alone)

    taskrun("plan", "physics", *options, "--devices", gpu, "--tiles=2", "--output=plan.txtpb")
    taskrun("plan", "physics", *options, "--devices=cpu", "--output=cpu.txtpb")
    on_cpu = (taskrun.folder / "cpu.txtpb").read_text()
    cpu = on_cpu[on_cpu.index("\ndevices {") :].split("}")[0] + "}\n"
    plan = (taskrun.folder / "plan.txtpb").read_text()
    taskrun.write(
        "plan.txtpb", cpu + plan.replace('devices: "cuda0"', "devices: ['cpu0', 'cuda0']")
    )
    split = physics(taskrun, *options, "--plan=plan.txtpb")
    assert np.array_equal(split["PT"][:, -1], alone["PT"][:, -1])
    assert not np.array_equal(split["PT"], alone["PT"])
    assert_same(split, alone, 1e-9)


@pytest.mark.parametrize("command", ["simulate", "run"])
def test_each_input_and_output_crosses_the_link_once(taskrun, request, command):
    start = ["simulate", "--platform=h100"] if command == "simulate" else []
    options = ["physics", "--set=columns=4096", "--set=levels=60", "--devices=cuda"]
    if command == "run":
        request.getfixturevalue("gpu")
    for steps in (1, 48):
        report = taskrun.report(*start, *options, f"--set=steps={steps}")
        assert moved(report, "from") == 4096 * (8 * (60 * 25 + 1 + 1) + 2 * 4)
        assert moved(report, "to") == 4096 * 8 * (60 * 8 + 2)
    report = taskrun.report(*start, *options, "--set=steps=48", "--outputs=precipitation")
    assert moved(report, "to") == 4096 * 8
    assert report["columns_per_second"] * report["seconds"] == pytest.approx(4096 * 48)


def test_temporaries_take_a_block_for_each_thread_on_a_cpu(taskrun):
    options = ["physics", "--set=columns=20000", "--set=steps=48", "--devices=cpu", "--threads=2"]
    plan = taskrun("plan", *options)
    assert "Chains, and what each pass keeps" in plan
    assert "cloudsc-budget" not in plan
    held = next(line.split() for line in plan.splitlines() if line.startswith("memory"))
    inputs = 20000 * 137 * 8 * 25
    assert held[2] == "MB"
    assert inputs < float(held[1]) * 1e6 < 1.04 * inputs


def test_only_the_band_that_is_read_is_computed(taskrun):
    plan = taskrun("plan", "radiation", "--outputs=sw_net")
    assert "radiation-shortwave-solver" in plan
    assert not any(stage in plan for stage in ("longwave", "exchange", "heating"))


@pytest.mark.parametrize("more", [[], ["--tiles=3"], ["--policy=lws", "--tiles=2"]])
def test_output_at_chosen_steps_is_the_state_of_a_shorter_run(taskrun, device, more):
    options = [*SMALL, "--set=radiation_every=3", "--devices", device]
    chosen = ["--output-steps=7,1", "--output-every=4"]
    found = physics(taskrun, *options, "--set=steps=13", *chosen, *more)
    assert list(found["output_step"]) == [1, 4, 7, 8, 12]
    assert_same(found, physics(taskrun, *options, "--set=steps=13"))
    for record, step in enumerate(found["output_step"]):
        then = {name: found[f"{name}_at_step"][record] for name in OUTPUTS}
        assert_same(then, physics(taskrun, *options, f"--set=steps={step}"))


def test_a_plan_with_output_steps_replays(taskrun, device):
    options = [*SMALL, "--set=steps=6", "--output-every=2", "--devices", device]
    taskrun("plan", "physics", *options, "--output=plan.pb")
    replayed = physics(taskrun, *options, "--plan=plan.pb")
    assert np.array_equal(replayed["PT_at_step"], physics(taskrun, *options)["PT_at_step"])


@pytest.mark.parametrize(
    ("options", "saying"),
    [
        ("--output-every=2", "need --output FILE"),
        ("--output-steps=9 --output=o.nc", "--output-steps 9: the steps run from 1 to 8"),
        ("--output-every=9 --output=o.nc", "8 steps would give 0 outputs"),
        ("--output-every=0", "--output-every"),
        ("--outputs=precipitaton", "did you mean 'precipitation'?"),
        ("--outputs=d_down", "did you mean 'radiation.d_down'?"),
        ("--set=radiation_every=0", "radiation_every is 0, but must be at least 1"),
    ],
)
def test_bad_options_are_refused(taskrun, options, saying):
    taskrun.refuses("physics", *options.split(), saying=[saying])


@pytest.mark.parametrize(("name", "value"), [("PA", 7), ("PT", -1), ("PAPH", 3), ("PAP", 3)])
def test_bad_values_are_refused(taskrun, edited_input, name, value):
    def edit(file):
        file[name][60, 41] = value

    saying = [f"{name}[", f"level 60, column 41] is {value}, but"]
    taskrun.refuses("physics", "--input", edited_input(edit), saying=saying)


@pytest.mark.parametrize("steps", [1, 8, 48])
def test_the_default_hides_transfers_as_well_as_heft(taskrun, steps):
    case = ["simulate", "physics", "--platform=h100", "--set=columns=16384", f"--set=steps={steps}"]
    assert (
        taskrun.report(*case)["seconds"] <= 1.05 * taskrun.report(*case, "--policy=heft")["seconds"]
    )
