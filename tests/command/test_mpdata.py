"""MPDATA on the mesh, against ECMWF's dwarf and against NumPy."""

import os
import re

import numpy as np
import pytest
from arrays import load, save
from plain_mesh import EARTH, Transport, mesh_of, weights_of

SCHEMES = [
    {},
    {"limiter": False},
    {"gauge": "standard"},
    {"gauge": "standard", "limiter": False},
    {"passes": 1},
]
large = pytest.mark.skipif("TASKRUN_LARGE" not in os.environ, reason="set TASKRUN_LARGE")


@pytest.fixture
def run(taskrun, device):
    return lambda *words, **options: taskrun.outputs(
        "mpdata", "--devices", device, *words, **options
    )


def volumes(n, levels):
    mesh = mesh_of(n)
    return (mesh.area * mesh.cos)[:, None] * weights_of(levels)


def l2_error(n, found, exact):
    weights = volumes(n, found.shape[1])
    return np.sqrt((weights * (found - exact) ** 2).sum() / (weights * exact**2).sum())


def start_of(taskrun, **parameters):
    """A step so short that it changes nothing."""
    return taskrun.outputs("mpdata", "--devices=cpu", steps=1, dt=1e-30, **parameters)["psi"]


def rough_case(n, levels, tracers):
    """Divergent winds, a varied density and tracers of both signs."""
    source = np.random.default_rng(n)
    nodes = len(mesh_of(n).lat)
    u, v, w = source.uniform(-1, 1, (3, nodes, levels))
    return {
        "u": 20 * u,
        "v": 20 * v,
        "w": 0.1 * w,
        "density": source.uniform(0.5, 1.5, (nodes, levels)),
        "psi": source.uniform(-1, 3, (nodes, tracers, levels)),
    }


def transport_of(n, case, dt):
    winds = case["u"], case["v"], case["w"][:, :-1]
    return Transport(mesh_of(n), *winds, case["density"], 12000, dt)


def test_the_rotation_over_the_poles_matches_the_dwarf(run, mpdata_data):
    dwarf = load(mpdata_data / "dwarf_runs.h5", "bell_O32")
    found = run("--output-steps=1,256")
    assert found["psi"].shape == (5248, 3)
    for psi, name in zip(
        [*found["psi_at_step"], found["psi"]], ["step1", "step256", "final"], strict=True
    ):
        assert np.abs(psi - dwarf[name][:, None]).max() < 1e-11
    assert found["psi"].min() >= 0
    assert np.abs(run(passes=1)["psi"] - dwarf["final_upwind"][:, None]).max() < 1e-11
    assert np.abs(run(limiter=False)["psi"] - dwarf["final_unlimited"][:, None]).max() < 1e-11


def test_the_overturning_matches_the_dwarf(run, mpdata_data):
    dwarf = load(mpdata_data / "dwarf_runs.h5", "overturn_O16")
    found = run("--output-steps=128", grid="O16", case="b", shape="Gauss")
    assert np.abs(found["psi_at_step"][0] - dwarf["step128"]).max() < 1e-11
    assert np.abs(found["psi"] - dwarf["final"]).max() < 1e-11


@large
def test_the_reports_size_matches_the_dwarf(taskrun, run, mpdata_data):
    psi, start = run(grid="O128")["psi"], start_of(taskrun, grid="O128")
    final = load(mpdata_data / "dwarf_runs.h5", "bell_O128")["final"]
    assert np.abs(psi - final[:, None]).max() < 1e-11
    weights = volumes(128, 3)
    norms = [
        l2_error(128, psi, start),
        (weights * abs(psi - start)).sum() / (weights * start).sum(),
        abs(psi - start).max() / start.max(),
        psi.max(),
    ]
    assert norms == pytest.approx([0.083687, 0.098901, 0.10717, 0.972059], rel=1e-4)
    assert psi.min() >= 0


@pytest.mark.parametrize(
    ("n", "parameters", "error"),
    [
        (16, {}, 0.80309),
        (32, {}, 0.53657),
        (16, {"shape": "gauss"}, 0.26036),
        (32, {"shape": "gauss"}, 0.090063),
        (16, {"shape": "gauss", "case": "B"}, 0.19262),
        (32, {"shape": "gauss", "case": "B"}, 0.073980),
        (32, {"gauge": "standard"}, 0.66679),
        (32, {"gauge": "standard", "limiter": False}, 0.6676),
        pytest.param(64, {}, 0.23246, marks=large),
        pytest.param(64, {"shape": "gauss"}, 0.025447, marks=large),
        pytest.param(64, {"shape": "gauss", "case": "B"}, 0.023356, marks=large),
    ],
    ids=str,
)
def test_errors_after_a_period(taskrun, run, n, parameters, error):
    psi = run(grid=f"O{n}", **parameters)["psi"]
    start = start_of(taskrun, grid=f"O{n}", **parameters)
    assert l2_error(n, psi, start) == pytest.approx(error, rel=1e-4)
    weights = volumes(n, psi.shape[1])
    assert (weights * psi).sum() == pytest.approx((weights * start).sum(), rel=1e-12)
    assert psi.min() >= 0


def test_the_limiter_keeps_a_disc_in_its_bounds(run):
    psi = run(shape="disc")["psi"]
    assert psi.min() >= 0.1 - 1e-12
    assert psi.max() <= 1 + 1e-12
    psi = run(shape="disc", limiter=False)["psi"]
    assert [psi.min(), psi.max()] == pytest.approx([-0.157, 1.346], abs=1e-3)


@pytest.mark.parametrize("case", "AB")
def test_a_constant_stays_constant(run, case):
    psi = run(inputs={"psi": np.full((1600, 6), 3.0)}, grid="O16", case=case)["psi"]
    assert np.abs(psi / 3 - 1).max() < 1e-13


@pytest.mark.parametrize("scheme", SCHEMES, ids=str)
@pytest.mark.parametrize(("n", "levels", "tracers"), [(1, 2, 1), (3, 4, 3), (7, 19, 2)])
def test_any_winds_match_numpy(taskrun, any_device, n, levels, tracers, scheme):
    case = rough_case(n, levels, tracers)
    transport = transport_of(n, case, 500)
    expected = case["psi"].copy()
    for tracer in [*range(tracers)] * 2:
        expected[:, tracer] = transport.step(expected[:, tracer], **scheme)
    for form in ([], ["--no-fusion"]):
        words = ["mpdata", "--devices", any_device, *form]
        found = taskrun.outputs(*words, inputs=case, grid=f"O{n}", steps=2, dt=500, **scheme)
        assert np.abs(found["psi"] - expected.squeeze()).max() < 1e-11


def test_single_precision_follows_double(run):
    options = {"grid": "O12", "case": "B", "shape": "gauss", "levels": 21, "steps": 400}
    single = run("--precision=single", **options)["psi"]
    assert single.dtype == np.float32
    assert np.abs(single - run(**options)["psi"]).max() < 1e-4


@pytest.mark.parametrize("scheme", SCHEMES[:3], ids=str)
def test_threads_tiles_and_other_tracers_change_no_bit(run, scheme):
    options = {"grid": "O20", "case": "B", "levels": 10, "steps": 7, "dt": 900, **scheme}
    usual = run(tracers=3, **options)["psi"]
    for words in (["--threads=1"], ["--tiles=5"], ["--tiles=7", "--policy=offload"]):
        assert np.array_equal(run(*words, tracers=3, **options)["psi"], usual)
    assert np.array_equal(run(**options)["psi"], usual[:, 0])


def test_the_planner_fuses_the_stages(taskrun):
    assert "mpdata-step" in taskrun("plan", "mpdata", "--devices=cpu")
    staged = taskrun("plan", "mpdata", "--devices=cpu", "--no-fusion")
    assert "mpdata-limiter" in staged
    assert "mpdata-step" not in staged


@pytest.mark.parametrize("scheme", SCHEMES, ids=str)
@pytest.mark.parametrize(("n", "levels", "tracers"), [(23, 61, 1), (9, 137, 2), (4, 300, 1)])
def test_a_gpu_agrees_on_tall_columns(taskrun, gpu, n, levels, tracers, scheme):
    options = {"inputs": rough_case(n, levels, tracers), "grid": f"O{n}", "steps": 2, "dt": 20}
    expected = taskrun.outputs("mpdata", "--devices=cpu", **options, **scheme)["psi"]
    found = taskrun.outputs("mpdata", "--devices=cuda", **options, **scheme)["psi"]
    assert np.abs(found - expected).max() < 1e-11


def test_a_large_field_goes_in_bands_or_streams_through_a_small_gpu(taskrun, gpu):
    options = {"grid": "O256", "case": "B", "shape": "gauss", "levels": 150, "steps": 2, "dt": 20}
    expected = taskrun.outputs("mpdata", "--devices=cuda", "--no-fusion", **options)["psi"]
    for words in ([], ["--gpu-memory=2GB"]):
        found = taskrun.outputs("mpdata", "--devices=cuda", *words, **options)["psi"]
        assert np.abs(found - expected).max() < 1e-12


def test_an_unstable_step_is_refused_with_the_largest_stable_one(taskrun, any_device):
    case = rough_case(5, 7, 1)
    save(taskrun.folder / "in.h5", case)
    words = ["mpdata", "--devices", any_device, "--input=in.h5", "--set=grid=O5", "--set=steps=1"]
    courant = transport_of(5, case, 90000).courant()
    saying = ["dt=90000", f"Courant number is {courant:.6g}", "largest stable step"]
    taskrun.refuses(*words, "--set=dt=90000", "--output=out.nc", saying=saying)
    stable = float(re.search(r"is (\S+) s$", taskrun.run(*words, "--set=dt=90000").stderr)[1])
    assert stable == pytest.approx(90000 / courant, rel=1e-4)
    taskrun(*words, f"--set=dt={stable}")


@pytest.mark.parametrize(
    ("words", "saying"),
    [
        ("--set=steps=100", ["Courant number is 5.", "largest stable step is 17"]),
        ("--set=case=B --set=steps=9", ["Courant number"]),
        ("--set=grid=F32", ["F32", "octahedral"]),
        ("--set=case=C", ["case=C", "none of A, B"]),
        ("--set=levels=1", ["levels", "at least 2"]),
    ],
)
def test_bad_parameters(taskrun, words, saying):
    taskrun.refuses("mpdata", *words.split(), saying=saying)


@pytest.mark.parametrize(
    ("arrays", "saying"),
    [
        ({"PSI": np.ones((5248, 3))}, ["in.h5", "none of the inputs", "psi"]),
        (dict.fromkeys(["PSI", "u", "v"], np.ones((5248, 3))), ["no dataset 'psi'", "PSI"]),
        ({"u": np.ones((5248, 3))}, ["no dataset 'v'"]),
        ({"psi": np.ones((544, 3))}, ["psi", "544", "5248", "O32"]),
        (
            dict.fromkeys(["u", "v", "density"], np.zeros((5248, 3))),
            ["density[node 0, level 0]", "above 0"],
        ),
    ],
)
def test_bad_files(taskrun, arrays, saying):
    save(taskrun.folder / "in.h5", arrays)
    taskrun.refuses("mpdata", "--input=in.h5", saying=saying)


def test_an_output_continues_a_run(taskrun):
    taskrun("mpdata", "--set=grid=O9", "--set=steps=3", "--set=dt=900", "--output=first.nc")
    second = taskrun.outputs("mpdata", "--input=first.nc", steps=4, dt=900)
    whole = taskrun.outputs("mpdata", grid="O9", steps=7, dt=900)
    assert np.array_equal(second["psi"], whole["psi"])
    assert np.radians(second["latitude"]) == pytest.approx(mesh_of(9).lat, abs=1e-14)


@pytest.mark.parametrize("name", ["v", "w", "density"])
def test_a_part_of_a_flow_is_refused(taskrun, name):
    save(taskrun.folder / "in.h5", {name: np.ones((544, 3))})
    taskrun.refuses("mpdata", "--set=grid=O8", "--input=in.h5", saying=["in.h5", "no dataset 'u'"])


def test_the_divergence_alone(taskrun, any_device):
    graph = """
        parameters [{ name: "grid" type: GRID default: "O6" }, { name: "levels" default: "5" },
                    { name: "height" default: "12000" }]
        dimensions [{ name: "node" size: "points(grid)" }, { name: "level" size: "levels" }]
        inputs: ["u", "v", "w", "density"] outputs: "divergence"
        buffers [{ name: "hill" }, { name: "terrain" }, { name: "mass_flux" }, { name: "flow" }]
        steps [{ task { codelet: "fill" bind: "y=hill" } }, { task { codelet: "mesh-terrain" } },
               { task { codelet: "mesh-mass-flux" } }, { task { codelet: "mesh-flow" } },
               { task { codelet: "mesh-divergence" } }]
        format_version: 1"""
    case = rough_case(6, 5, 1)
    found = taskrun.outputs(taskrun.write("g.txtpb", graph), "--devices", any_device, inputs=case)
    transport = transport_of(6, case, 1)
    assert np.abs(found["divergence"] - transport.divergence(transport.flow)).max() < 1e-9 / EARTH


def test_a_host_binds_tracers_and_winds(module):
    case = rough_case(4, 6, 1)
    case["psi"] = case["psi"][:, 0].copy()
    expected = transport_of(4, case, 400).step(case["psi"], gauge="standard")
    with module.Job("mpdata") as job:
        job.set(grid="O4", steps=1, dt=400, gauge="standard")
        for name, values in case.items():
            job.bind(name, values)
        job.run()
    assert np.abs(case["psi"] - expected).max() < 1e-11
