"""The elliptic solver, against Atlas, a direct solve and two analytic solutions."""

import os
import re

import numpy as np
import pytest
from arrays import load, save
from plain_mesh import PotentialFlow, mesh_of, middles

STEEP = 63712.29
large = pytest.mark.skipif("TASKRUN_LARGE" not in os.environ, reason="set TASKRUN_LARGE")

OPERATOR = """
parameters [{ name: "grid" type: GRID default: "O16" }, { name: "levels" default: "11" },
            { name: "height" default: "20000" }, { name: "radius" default: "63712.29" }]
dimensions [{ name: "node" size: "points(grid)" }, { name: "level" size: "levels" }]
inputs: ["hill", "probe", "rhs", "density"] outputs: ["convergence", "p", "u", "v"]
buffers [{ name: "terrain" }, { name: "mass_flux" }, { name: "lines" }, { name: "w" }]
steps [{ task { codelet: "mesh-terrain" } },
       { task { codelet: "gcr-gradient" bind: "potential=probe" } },
       { task { codelet: "mesh-wind" } }, { task { codelet: "gcr-convergence" } },
       { task { codelet: "gcr-lines" } }, { task { codelet: "gcr-factorise" } },
       { task { codelet: "gcr-line" bind: "r=rhs" } }]
format_version: 1"""


@pytest.fixture
def run(taskrun, device):
    return lambda *words, **options: taskrun.outputs("gcr", "--devices", device, *words, **options)


@pytest.fixture
def apply(taskrun, any_device):
    graph = taskrun.write("operator.txtpb", OPERATOR)
    return lambda **options: taskrun.outputs(graph, "--devices", any_device, **options)


def largest_error(found, expected):
    return np.abs(found - expected).max() / np.abs(expected).max()


def standard_hill(mesh):
    angle = np.arccos(mesh.unit @ [0, -np.cos(np.pi / 6), 0.5])
    return 3000 * np.exp(-((angle / 0.2) ** 2))


def error_of(flow, found, exact):
    weights = flow.mesh.area[:, None] * flow.cos
    found, exact = (f - (flow.weights * f).sum() / flow.weights.sum() for f in (found, exact))
    return np.sqrt((weights * (found - exact) ** 2).sum() / (weights * exact**2).sum())


def test_gradient_and_divergence_match_atlas(apply, mpdata_data):
    atlas, mesh = load(mpdata_data / "atlas_meshes.h5", "O32"), mesh_of(32)
    f = np.exp(mesh.unit @ [1, 0.5, 0.7])[:, None].repeat(2, 1)
    inputs = {"hill": 0 * mesh.lat, "probe": f, "rhs": f, "density": 1 + 0 * f}
    found = apply(inputs=inputs, grid="O32", levels=2, radius=1)
    assert np.abs(np.stack([found["u"][:, 0], found["v"][:, 1]], 1) - atlas["grad"]).max() < 1e-9
    assert np.abs(-found["convergence"][:, 0] / mesh.cos - atlas["div_grad"]).max() < 1e-9


def test_operator_and_line_solve_match_the_reference(apply, gcr_data):
    known = load(gcr_data / "hill_O16.h5")
    known["density"] = PotentialFlow(mesh_of(16), 11, known["hill"], STEEP).density
    found = apply(inputs=known)
    assert largest_error(found["convergence"], known["operator_on_probe"]) < 1e-11
    assert largest_error(found["p"], known["line_solve_of_rhs"]) < 1e-11
    assert not apply(inputs=known | {"probe": np.full((1600, 11), 7.0)})["convergence"].any()


def test_the_right_hand_side_matches_and_has_no_mean(taskrun, any_device, gcr_data):
    words = ["gcr", "--devices", any_device, "--outputs=r,potential"]
    known = load(gcr_data / "hill_O16.h5")
    found = taskrun.outputs(*words, grid="O16", tolerance=1)
    flow = PotentialFlow(mesh_of(16), 11, known["hill"], STEEP)
    rhs = found["r"] + flow.divergence(*flow.gradient(found["potential"]))
    assert largest_error(rhs, known["rhs"]) < 1e-11
    assert abs((flow.weights * rhs).sum()) < 1e-13 * flow.norm(rhs) * flow.norm(1 + 0 * rhs)


@pytest.mark.parametrize("preconditioner", ["line", "multigrid"])
def test_the_potential_matches_a_direct_solve(taskrun, any_device, gcr_data, preconditioner):
    path = gcr_data / "hill_O16.h5"
    words = ["gcr", "--devices", any_device, "--input", path]
    found, known = taskrun.outputs(*words, grid="O16", preconditioner=preconditioner), load(path)
    assert largest_error(found["potential"], known["potential"]) < 1e-6
    history = found["residual_history"]
    assert (history[0], len(history)) == (1, found["iterations"] + 1)
    assert history[-1] <= 1e-8 < history[-2]
    assert history[-1] / 2 < found["residual"] < history[-1]  # a last line solve follows
    if preconditioner == "line":
        assert history[:20] == pytest.approx(known["residual_history"][:20], rel=1e-6)


@pytest.mark.parametrize(
    ("n", "parameters", "iterations"),
    [
        (16, "line", 93),
        (32, "line", 153),
        (16, "line k=1", 94),
        (16, "line k=20", 92),
        (32, "line k=1", 143),
        (32, "line k=20", 140),
        (16, "jacobi", 434),
        (16, "none", 665),
        (16, "coarse", 23),
        (32, "coarse", 29),
        (16, "line planet=earth", 96),
        (32, "line planet=earth", 175),
        (16, "coarse planet=earth", 17),
        (32, "coarse planet=earth", 15),
        pytest.param(64, "line", 279, marks=large),
        pytest.param(64, "coarse", 49, marks=large),
        pytest.param(128, "coarse", 100, marks=large),
        pytest.param(64, "line planet=earth", 279, marks=large),
        pytest.param(64, "coarse planet=earth", 13, marks=large),
    ],
)
def test_iteration_counts(run, n, parameters, iterations):
    words = [f"--set={word}" for word in f"preconditioner={parameters}".split()]
    found = run(*words, grid=f"O{n}")
    assert found["iterations"] == pytest.approx(iterations, rel=0.1)
    assert (np.diff(found["residual_history"]) <= 0).all()


@pytest.mark.parametrize(
    ("n", "u", "w"),
    [
        (16, 22.651, 2.5680),
        (32, 23.167, 3.2381),
        (64, 23.360, 3.5728),
        pytest.param(128, 23.419, 3.6341, marks=large),
    ],
)
def test_the_multigrid_finds_the_wind_in_few_iterations(run, n, u, w):
    found = run("--outputs=u,w,iterations", grid=f"O{n}")
    assert [found["u"].max(), found["w"].max()] == pytest.approx([u, w], rel=1e-4)
    assert found["iterations"] <= 20


@pytest.mark.parametrize(
    ("n", "linear", "full"),
    [
        (16, 2.199e-2, 4.156e-3),
        (32, 7.179e-3, 1.141e-3),
        pytest.param(64, 2.109e-3, 3.265e-4, marks=large),
    ],
)
def test_both_analytic_solutions(run, n, linear, full):
    mesh, levels = mesh_of(n), 5 * n // 8 + 1
    options = {"grid": f"O{n}", "tolerance": 1e-10}
    wave = mesh.cos**4 * np.cos(4 * mesh.lon)
    flow = PotentialFlow(mesh, levels, wave, STEEP)
    found = run(inputs={"hill": wave, "density": np.ones_like(flow.z)}, **options)["potential"]
    decay = np.sqrt(20) / STEEP
    profile = np.cosh(decay * (20000 - flow.z)) / (decay * np.sinh(decay * 20000))
    exact = -80 / STEEP * (mesh.cos**4 * np.sin(4 * mesh.lon))[:, None] * profile
    assert error_of(flow, found, exact) == pytest.approx(linear, rel=0.02)

    flow = PotentialFlow(mesh, levels, standard_hill(mesh), STEEP)
    toward = np.array([1, 0.5, 0.7])
    east = np.stack([-np.sin(mesh.lon), np.cos(mesh.lon), 0 * mesh.lon], -1)
    flat = np.exp(mesh.unit @ toward)[:, None]
    exact = flat * np.cos(3 * flow.z / 20000)
    upward = -3 / 20000 * flat * np.sin(3 * middles(flow.z) / 20000)
    winds = {
        "u_ambient": exact * (east @ toward)[:, None] / STEEP,
        "v_ambient": exact * (np.cross(mesh.unit, east) @ toward)[:, None] / STEEP,
        "w_ambient": np.pad(upward, ((0, 0), (0, 1))),
    }
    found = run(inputs=winds, **options)["potential"]
    assert error_of(flow, found, exact) == pytest.approx(full, rel=0.02)


@pytest.mark.parametrize("levels", [2, 3, 4, 5])
@pytest.mark.parametrize("grid", ["O16", "O48"])
def test_few_levels_do_not_stall_the_multigrid(taskrun, grid, levels):
    found = taskrun.outputs("gcr", "--devices=cpu", grid=grid, levels=levels)
    assert found["iterations"] < 40


@pytest.mark.parametrize(
    ("n", "levels", "radius"), [(1, 2, STEEP), (3, 37, 500), (9, 6, 5e3), (21, 70, 6.4e6)]
)
def test_rough_ground_and_air_lose_their_divergence(run, n, levels, radius):
    source, mesh = np.random.default_rng(n), mesh_of(n)
    hill = source.uniform(0, min(3000, radius / n / 4), len(mesh.lat))
    density = source.uniform(0.8, 1.2, (len(hill), levels)) * np.linspace(1, 0.2, levels)
    options = {"grid": f"O{n}", "radius": radius, "alpha": 0.7}
    found = run(inputs={"hill": hill, "density": density}, **options)
    flow = PotentialFlow(mesh, levels, hill, radius, density)
    left = flow.divergence(found["u"], found["v"], found["w"][:, :-1])
    removed = flow.divergence(*flow.gradient(found["potential"]))
    assert flow.norm(left) < 2e-8 * flow.norm(removed)
    assert found["iterations"] < 50


def test_threads_and_tiles_change_no_bit(run):
    usual = run(grid="O20")
    for words in (["--threads=1"], ["--tiles=3"], ["--tiles=4", "--policy=offload"]):
        found = run(*words, grid="O20")
        assert all(np.array_equal(found[name], usual[name]) for name in usual), words


def test_single_precision_reaches_what_it_can(taskrun, run, device):
    found, exact = run("--precision=single", grid="O16"), run(grid="O16")
    assert largest_error(found["potential"], exact["potential"]) < 1e-3
    failed = taskrun.run("gcr", "--devices", device, "--precision=single", "--set=accepted=1e-8")
    assert failed.returncode == 1
    assert "rounding" in failed.stderr
    found, exact = (run(f"--precision={name}", planet="earth") for name in ("single", "double"))
    assert largest_error(found["w"], exact["w"]) < 1e-3


def test_nothing_to_solve_gives_a_potential_of_zero(run):
    calm = np.zeros((544, 6))
    found = run(inputs={"u_ambient": calm, "v_ambient": calm}, grid="O8")
    assert not found["potential"].any()
    assert found["residual"] == 0


@pytest.mark.parametrize("planet", ["steep", "earth"])
@pytest.mark.parametrize(("precision", "rounding"), [("double", 1e-6), ("single", 1e-2)])
def test_a_wind_without_divergence_passes(run, planet, precision, rounding):
    words = [f"--precision={precision}", "--set=grid=O12", f"--set=planet={planet}"]
    mesh = mesh_of(12)
    for summit in (0, 1e-6, 1):
        found = run(*words, inputs={"hill": standard_hill(mesh) / 3000 * summit})
        assert np.abs(found["u"] - 20 * mesh.cos[:, None]).max() < rounding + 0.01 * summit
    first = run(*words)
    second = run(*words, inputs={f"{name}_ambient": first[name] for name in "uvw"})
    assert all(np.abs(second[name] - first[name]).max() < rounding for name in "uvw")


def test_impossible_ground_and_air_are_refused(taskrun, any_device):
    words = ["gcr", "--devices", any_device, "--set=grid=O8"]
    save(taskrun.folder / "hill.h5", {"hill": np.where(np.arange(544) == 200, 25e3, 0)})
    taskrun.refuses(*words, "--input=hill.h5", saying=["'hill' reaches 25000 m", "height=20000"])
    save(taskrun.folder / "air.h5", {"density": np.zeros((544, 6))})
    taskrun.refuses(*words, "--input=air.h5", saying=["air.h5", "density[node 0", "above 0"])


@pytest.mark.parametrize("words", [[], ["--policy=offload"], ["--tiles=2"]], ids=str)
def test_a_solver_that_does_not_converge_fails_with_its_history(taskrun, any_device, words):
    options = ["--set=grid=O16", "--set=preconditioner=line", "--set=most_iterations=10"]
    failed = taskrun.run("gcr", "--devices", any_device, *options, *words, "--output=out.nc")
    assert (failed.returncode, failed.stdout) == (1, "")
    assert "tolerance 1e-08 in 10 iterations" in failed.stderr
    assert re.search("0: 1, 1: 0.171, 2: 0.0974, .* 10: 0.0135$", failed.stderr)
    assert not (taskrun.folder / "out.nc").exists()


@pytest.mark.parametrize("preconditioner", ["jacobi", "none"])
def test_weak_preconditioners_fail_on_the_earth(taskrun, device, preconditioner):
    options = ["--set=grid=O16", "--set=planet=earth", f"--set=preconditioner={preconditioner}"]
    failed = taskrun.run("gcr", "--devices", device, *options)
    assert failed.returncode == 1
    assert "in 2000 iterations" in failed.stderr
    assert len(failed.stderr) < 600
