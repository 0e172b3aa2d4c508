"""The coupled step, which includes all other graphs of the atmosphere."""

import json
import random
import re

import numpy as np
import pytest
from arrays import load
from plain_mesh import mesh_of

SMALL = {"grid": "O10", "levels": 24}
WATER = ("PQ", "PCLV", "precipitation")


@pytest.fixture
def run(taskrun, device):
    return lambda *words, **options: taskrun.outputs(
        "timestep", "--devices", device, *words, **options
    )


@pytest.fixture(params=["cuda", "fpga"])
def card(request):
    if request.param == "cuda":
        request.getfixturevalue("gpu")
    return request.param


def assert_agrees(found, expected, tolerance):
    assert found.keys() == expected.keys()
    for name, values in expected.items():
        scale = np.abs(expected["precipitation" if name == "water_forcing" else name]).sum()
        assert np.abs(found[name] - values).sum() <= tolerance * scale, name


def test_a_day_keeps_a_constant_constant_and_water_positive(run):
    found = run("--output-every=12", steps=96, **SMALL)
    assert np.abs(found["tracer_at_step"] - 1).max() < 1e-8
    assert all(found[f"{name}_at_step"].min() >= 0 for name in WATER)
    assert 150 < found["PT"].min() < found["PT"].max() < 330
    assert 10 < np.abs(found["u"]).max() < 80
    assert 0.2 < found["precipitation"].mean() < 30
    assert np.abs(found["PT_at_step"][-1] - found["PT_at_step"][0]).max() > 1


def test_transport_moves_a_tracer_and_keeps_its_mass_and_bounds(run):
    mesh = mesh_of(10)
    tracer = np.where(mesh.unit[:, 0] > 0.5, 1.0, 0) * np.linspace(0, 1, 24)[:, None]
    found = run("--outputs=tracer,PAPH", inputs={"tracer": tracer}, steps=20, **SMALL)
    mass = np.diff(found["PAPH"], axis=0) * mesh.area * mesh.cos
    assert (mass * found["tracer"]).sum() == pytest.approx((mass * tracer).sum(), rel=1e-13)
    assert -1e-9 < found["tracer"].min() < found["tracer"].max() < 1 + 1e-9
    assert np.abs(found["tracer"] - tracer).max() > 0.1


def test_diffusion_damps_the_winds(run):
    weak, strong = (run("--outputs=vor", steps=4, tau=tau, **SMALL)["vor"] for tau in (1e9, 900))
    assert np.linalg.norm(strong) < 0.8 * np.linalg.norm(weak)


def test_the_projection_holds_with_many_levels(run):
    found = run("--set=gcr.tolerance=1e-10", grid="O8", levels=137, steps=1)
    assert np.abs(found["tracer"] - 1).max() < 1e-11


def test_the_picture_shows_the_first_output(taskrun):
    words = ["timestep", "--set=grid=O6", "--set=levels=12", "--set=steps=2"]
    for name, outputs in (
        ("usual", []),
        ("rain", ["precipitation,PT"]),
        ("warmth", ["PT,precipitation"]),
    ):
        taskrun(*words, *(f"--outputs={one}" for one in outputs), f"--output={name}.png")
    pictures = taskrun.snapshot()
    assert pictures["usual.png"] == pictures["rain.png"] != pictures["warmth.png"]


def test_single_precision_follows_double(run):
    single, double = run("--precision=single", steps=6, **SMALL), run(steps=6, **SMALL)
    assert np.abs(single["tracer"] - 1).max() < 1e-4
    assert np.abs(single["u"] - double["u"]).max() < 1e-2
    assert np.abs(single["PT"] - double["PT"]).mean() < 1e-2


@pytest.mark.parametrize(
    "words",
    [
        "--no-fusion",
        "--tiles=3",
        "--threads=1",
        "--objective=energy",
        *(
            f"--policy={name} --tiles=2"
            for name in ("heft", "peft", "offload", "dmda", "dmdas", "lws")
        ),
        "--devices=cpu,fpga",
        "--devices=fpga",
    ],
)
def test_every_policy_and_mix_of_devices_agrees(taskrun, words):
    options = {"grid": "O6", "levels": 12, "steps": 3, "radiation_every": 2}
    expected = taskrun.outputs("timestep", "--devices=cpu", **options)
    assert_agrees(taskrun.outputs("timestep", *words.split(), **options), expected, 1e-9)


@pytest.mark.parametrize("words", ["--devices=cuda", "--devices=cpu,cuda --tiles=3"])
def test_a_gpu_agrees_with_the_cpu(taskrun, gpu, words):
    options = {"grid": "O24", "steps": 5}
    expected = taskrun.outputs("timestep", "--devices=cpu", **options)
    assert_agrees(taskrun.outputs("timestep", *words.split(), **options), expected, 1e-9)


@pytest.mark.parametrize(
    "words",
    [
        "timestep --set=grid=O6 --set=levels=12 --set=steps=3",
        "mpdata --set=grid=O16 --set=case=B --set=steps=5 --set=dt=900",
        "mpdata-structured --set=nx=14 --set=ny=9 --set=steps=5 --set=passes=3",
        "gcr --set=grid=O12 --outputs=potential,u,w",
    ],
    ids=lambda words: words.split()[0],
)
def test_tiles_scattered_over_two_devices_agree(taskrun, card, words):
    words = words.split()
    taskrun(
        "plan",
        *words,
        "--no-fusion",
        "--devices",
        card,
        "--tiles=3",
        "--block=32",
        "--output=plan.json",
    )
    plan = json.loads((taskrun.folder / "plan.json").read_text())
    taskrun("plan", *words, "--devices=cpu", "--output=cpu.json")
    plan["devices"] += json.loads((taskrun.folder / "cpu.json").read_text())["devices"]
    source = random.Random(4)
    whole = re.compile(
        r"gcr-(modes|start|factors|length|progress|residual|mean|coarse)|courant|clock|total"
    )
    for task in plan["tasks"]:
        names = ["cpu0", f"{card}0"]
        is_whole = whole.search(task["codelet"]) or task["codelet"] == "fill"
        task["devices"] = source.choices(names, k=1 if is_whole else 3)
    scattered = ["--devices", f"cpu,{card}", "--plan", taskrun.write("plan.json", json.dumps(plan))]
    assert len(taskrun.report(*words, *scattered, "--output=found.nc")["devices"]) == 2
    expected = taskrun.outputs(*words, "--devices=cpu")
    assert_agrees(load(taskrun.folder / "found.nc"), expected, 1e-9)


def test_more_steps_move_no_more_bytes(taskrun, card):
    words = ["timestep", "--devices", card, "--set=grid=O6", "--set=levels=12"]
    few, many = (taskrun.report(*words, f"--set=steps={steps}")["transfers"] for steps in (4, 12))
    assert [row["bytes"] for row in many] == [row["bytes"] for row in few]


def test_an_output_continues_a_run(taskrun):
    options = {"radiation_every": 2, **SMALL}
    taskrun(
        "timestep",
        *(f"--set={k}={v}" for k, v in options.items()),
        "--set=steps=2",
        "--output=a.nc",
    )
    second = taskrun.outputs("timestep", "--input=a.nc", steps=2, radiation_every=2)
    whole = taskrun.outputs("timestep", steps=4, **options)
    for name in ("PT", "PQ", "vor", "u"):
        assert np.abs(second[name] - whole[name]).max() <= 1e-9 * np.abs(whole[name]).max()


def test_it_starts_from_grib_vorticity_and_divergence(taskrun, spectral_data):
    path = spectral_data / "grib/vod1000_T20.grib1"
    assert "vor, div from files" in taskrun("timestep", "--input", path, "--set=steps=1")
    found = taskrun.outputs("timestep", "--input", path, levels=12, steps=1)
    wind = taskrun.outputs("sh-wind", "--input", path)["u"]
    assert found["u"].shape == (12, wind.size)
    assert np.corrcoef(found["u"][5], wind.ravel())[0, 1] > 0.9  # the projection takes some
    assert np.abs(found["tracer"] - 1).max() < 1e-8


def test_it_starts_from_grib_winds_on_a_grid(taskrun, spectral_data):
    path = spectral_data / "grib/uv1000_O80.grib1"
    found = taskrun.outputs("timestep", "--input", path, "--outputs=u", levels=10, steps=1)
    given = taskrun.outputs("sh-vorticity", "--input", path, "--outputs=u")
    assert np.corrcoef(found["u"][5], given["u"][0])[0, 1] > 0.9


def test_a_step_that_is_too_long_is_refused(taskrun):
    words = ["timestep", "--set=grid=O10", "--set=levels=12", "--set=dt=80000", "--set=steps=2"]
    taskrun.refuses(
        *words, "--output=out.nc", saying=["timestep", "Courant", "largest stable step"]
    )
