"""Transforms on the sphere, against ecTrans's results, exact cases and a plain implementation."""

import functools

import h5py
import numpy as np
import pytest
from arrays import load
from plain_spectral import RADIUS, Sphere, degrees_of, error, full, octahedral, orders_of, white

TOLERANCES = {"grid": 1e-12, "spec": 1e-12, "grid_dx": 5e-11, "grid_dy": 5e-11}
TOLERANCES |= dict.fromkeys(["u", "v", "vor", "div"], 1e-11)
INVERSES = ["t850_T159_N80", "z500_T63_N48", "z500_T63_F32", "t1000_T63_O64"]
INVERSES += ["t850_T159_O160", "t850_T639_O640"]


@pytest.fixture
def run(taskrun, any_device):
    return functools.partial(taskrun.outputs, "--devices", any_device)


def case(folder, name):
    with h5py.File(folder / f"{name}.h5") as file:
        return load(file.filename), dict(file.attrs), ("--input", file.filename)


def assert_close(found, stored, name, suffix="", tolerance=None):
    expected = stored[name + suffix]
    values = found[name]
    if expected.size < values.size:
        values = values[:, stored["spec_index" if name == "spec" else "grid_index"]]
    assert error(values, expected) <= (tolerance or TOLERANCES[name]), name + suffix


@pytest.mark.parametrize("name", INVERSES)
def test_inverse_transforms_and_derivatives_match_ectrans(run, spectral_data, name):
    stored, facts, source = case(spectral_data, f"inv_{name}")
    if "spec" not in stored:
        source = ("--input", spectral_data / facts["source"].decode())
    size = {"grid": facts["grid"].decode(), "truncation": facts["truncation"]}
    wanted = [output for output in ("grid", "grid_dx", "grid_dy") if output in stored]
    found = run("sh-inverse", *source, "--outputs", ",".join(wanted), **size)
    for output in wanted:
        assert_close(found, stored, output)
    assert (found["pl"] == stored["pl"]).all()
    latitudes = np.repeat(np.degrees(np.arcsin(stored["mu"])), stored["pl"])
    assert np.abs(found["latitude"] - latitudes).max() < 1e-10
    assert_close(run("sh-direct", inputs={"grid": found["grid"]}, **size), stored, "spec", "_back")

    single = run("sh-inverse", *source, "--precision", "single", **size)
    assert single["grid"].dtype == np.float32
    assert_close(single, stored, "grid", tolerance=2e-5)


@pytest.mark.parametrize("name", ["z1000_O80_T79", "q_O96_T95", "u10_N48_T95", "u10_F48_T63"])
def test_direct_transforms_match_ectrans_from_both_kinds_of_file(run, spectral_data, name):
    stored, facts, source = case(spectral_data, f"dir_{name}")
    grib = ("--input", spectral_data / facts["source"].decode())
    top = facts["truncation"]
    assert_close(run("sh-direct", *source, truncation=top), stored, "spec")
    assert_close(run("sh-direct", *grib, truncation=top), stored, "spec")
    single = run("sh-direct", *grib, "--precision", "single", truncation=top)
    assert_close(single, stored, "spec", tolerance=2e-5)


def test_the_published_pair_of_ectrans_has_a_grid_of_its_own(run, spectral_data):
    stored, _, source = case(spectral_data, "ectrans_T148")
    assert_close(run("sh-inverse", *source), stored, "grid")
    assert_close(run("sh-direct", *source, truncation=148), stored, "spec", tolerance=1e-11)


@pytest.mark.parametrize("name", ["wind1000_T20_O24", "windml1_T20_F16"])
def test_wind_from_vorticity_and_back(run, spectral_data, name):
    stored, facts, source = case(spectral_data, f"inv_{name}")
    grib = ("--input", spectral_data / facts["source"].decode())
    for found in run("sh-wind", *source), run("sh-wind", *grib, grid=facts["grid"].decode()):
        assert_close(found, stored, "u")
        assert_close(found, stored, "v")
    back = run(
        "sh-vorticity", inputs={name: found[name] for name in ("u", "v", "pl")}, truncation=20
    )
    assert_close(back, stored, "vor", "_back")
    assert_close(back, stored, "div", "_back")
    assert_close(run("sh-wind", *source, "--precision", "single"), stored, "u", tolerance=2e-5)


def test_vorticity_from_wind_and_back(run, spectral_data):
    stored, facts, _ = case(spectral_data, "dir_wind1000_O80_T79")
    found = run("sh-vorticity", "--input", spectral_data / facts["source"].decode())
    assert_close(found, stored, "vor")
    assert_close(found, stored, "div")
    back = run("sh-wind", inputs={name: found[name] for name in ("vor", "div")})
    assert_close(back, stored, "u", "_back")
    assert_close(back, stored, "v", "_back")


def test_signs_and_scales_agree_with_ecmwfs_own_products(run, spectral_data):
    def published(graph, file, names):
        return run(graph, "--input", spectral_data / "grib" / file, "--outputs", names)

    ours = run("sh-vorticity", "--input", spectral_data / "grib/uv1000_O80.grib1", truncation=20)
    ours |= run("sh-direct", "--input", spectral_data / "grib/z1000_O80.grib1", truncation=20)
    theirs = published("sh-wind", "vod1000_T20.grib1", "vor,div")
    theirs |= published("sh-inverse", "z1000_T20.grib1", "spec")
    for name, expected in {"vor": 3.2e-3, "div": 5.6e-3, "spec": 3.3e-4}.items():
        difference = np.linalg.norm(ours[name] - theirs[name]) / np.linalg.norm(theirs[name])
        assert difference == pytest.approx(expected, rel=0.05)


def test_each_row_carries_exactly_the_wavenumbers_of_ectrans(run, spectral_data):
    files = [path.stem for path in spectral_data.glob("*.h5") if not path.name.startswith("lam")]
    assert len(files) == 14
    for name in files:
        stored, facts, _ = case(spectral_data, name)
        lengths, top = stored["pl"], facts["truncation"]
        noise = np.random.default_rng(1).random(lengths.sum())
        waves = run(
            "sh-direct", "--outputs=fourier", inputs={"grid": noise, "pl": lengths}, truncation=top
        )
        waves, found = waves["fourier"][0], []
        for first in range(0, len(lengths) // 2, 4):
            expected = stored["cutoff"][first : min(first + 4, len(lengths) // 2)]
            size = 4 * len(expected) * (expected.max() + 1)
            rows, waves = waves[:size].reshape(-1, len(expected), 4), waves[size:]
            found += list((rows[:, :, 0] != 0).sum(axis=0) - 1)
        assert waves.size == 0 and found == list(stored["cutoff"][: len(found)]), name


@pytest.mark.parametrize(("grid", "lengths"), [("o12", octahedral(12)), ("F7", full(7))])
def test_exact_cases(run, grid, lengths):
    sphere = Sphere(lengths, 5)
    sine, cosine = sphere.by_point(sphere.sines), sphere.by_point(sphere.cosines)
    spec = np.zeros((3, 42))
    spec[0, 2] = spec[1, 12] = spec[2, 13] = 1
    spec[:, 1:12:2] = 7  # the imaginary parts of m = 0 are ignored
    expected = [3**0.5 * sine, 6**0.5 * cosine * np.cos(sphere.longitudes())]
    expected.append(-(6**0.5) * cosine * np.sin(sphere.longitudes()))
    assert error(run("sh-inverse", inputs={"spec": spec}, grid=grid)["grid"], expected) < 1e-14

    found = run("sh-vorticity", inputs={"u": 20 * cosine, "v": 0 * cosine}, grid=grid, truncation=5)
    solid = 40 / (RADIUS * 3**0.5)
    assert error(found["vor"], solid * (np.arange(42) == 2)) < 1e-14
    assert np.abs(found["div"]).max() < 1e-14 * solid


def test_the_divergence_of_a_gradient_is_the_laplacian(run):
    spec = white(40, 2)
    slopes = run("sh-inverse", "--outputs=grid_dx,grid_dy", inputs={"spec": spec}, grid="F32")
    wind = {"u": slopes["grid_dx"].copy(), "v": slopes["grid_dy"].copy()}
    found = run("sh-vorticity", inputs=wind, grid="F32", truncation=40)
    n = degrees_of(40)
    assert error(found["div"], -n * (n + 1) / RADIUS**2 * spec) < 1e-12
    assert np.abs(found["vor"]).max() < 1e-12 * np.abs(found["div"]).max()


def mirrored(north):
    return np.array([*north, *north[::-1]])


SHAPES = {
    "T0": (octahedral(1), 0, 1),
    "T1 on F1": (full(1), 1, 2),
    "linear": (octahedral(17), 33, 5),
    "quadratic": (octahedral(33), 44, 26),
    "far too fine": (octahedral(70), 3, 49),
    "TCo159": (octahedral(160), 159, 4),
    "full": (full(52), 103, 7),
    "every length": (mirrored(range(1, 100)), 197, 6),
    "ragged": (mirrored([40, 4, 30, 6, 8, 50]), 8, 2),
    "primes": (
        mirrored([121, 169, 2 * 11 * 13, 257, 4 * 263, 641, 1019, 4 * 17 * 19, 2879]),
        17,
        3,
    ),
    "very long": (mirrored([4096, 6561, 4 * 2003, 16411, 16807, 2 * 101 * 101, 32768]), 9, 2),
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("precision", "tolerance"), [("double", 2e-11), ("single", 2e-5)])
def test_any_grid_truncation_and_number_of_fields(run, shape, precision, tolerance):
    lengths, top, fields = SHAPES[shape]
    sphere = Sphere(lengths, top)
    run = functools.partial(run, "--precision", precision)
    spec = white(top, fields)
    found = run("sh-inverse", inputs={"spec": spec, "pl": lengths})
    assert error(found["grid"], sphere.inverse(spec)) < tolerance
    noise = np.random.default_rng(2).uniform(-1, 1, (fields, lengths.sum()))
    found = run("sh-direct", inputs={"grid": noise, "pl": lengths}, truncation=top)
    assert error(found["spec"], sphere.direct(noise)) < tolerance
    assert not found["spec"][:, 1 : 2 * top + 2 : 2].any()


@pytest.mark.parametrize("shape", ["T1 on F1", "linear", "quadratic", "full"])
def test_wind_and_derivatives_of_white_spectra(run, shape):
    lengths, top, fields = SHAPES[shape]
    sphere = Sphere(lengths, top)
    vor, div = white(top, fields, 1), white(top, fields, 2)
    found = run("sh-inverse", "--outputs=grid_dx,grid_dy", inputs={"spec": vor, "pl": lengths})
    assert error(found["grid_dx"], sphere.inverse(vor, sphere.eastward)) < 2e-11
    assert error(found["grid_dy"], sphere.inverse(vor, sphere.northward)) < 2e-11
    found = run("sh-wind", inputs={"vor": vor, "div": div, "pl": lengths})
    u, v = sphere.wind(vor, div)
    assert max(error(found["u"], u), error(found["v"], v)) < 2e-11
    found = run("sh-vorticity", inputs={"u": u, "v": v, "pl": lengths}, truncation=top)
    vor, div = sphere.vorticity(u, v)
    assert max(error(found["vor"], vor), error(found["div"], div)) < 2e-11


@pytest.mark.parametrize("top", [9, 40])
def test_another_truncation_drops_degrees_or_adds_zeros(run, top):
    vor, div = white(20, 3, 1), white(20, 3, 2)

    def at_top(spec):
        changed = np.zeros((3, (top + 1) * (top + 2)))
        changed[:, degrees_of(top) <= 20] = spec[:, degrees_of(20) <= top]
        return changed

    sphere, size = Sphere(octahedral(24), top), {"grid": "O24", "truncation": top}
    found = run("sh-inverse", "--outputs=grid,grid_dy", inputs={"spec": vor}, **size)
    assert error(found["grid"], sphere.inverse(at_top(vor))) < 1e-12
    assert error(found["grid_dy"], sphere.inverse(at_top(vor), sphere.northward)) < 1e-12
    found = run("sh-wind", inputs={"vor": vor, "div": div}, **size)
    assert error(found["u"], sphere.wind(at_top(vor), at_top(div))[0]) < 1e-12
    found = run("spectral", inputs={"spec": vor}, grid="F24", truncation=top, steps=3)
    assert error(found["spec"], vor * (degrees_of(20) <= top)) < 1e-12


OPERATORS = """
dimensions [{ name: "field" size: "3" }, { name: "coefficient" size: "coefficients(30)" },
            { name: "few" size: "coefficients(10)" }, { name: "many" size: "coefficients(33)" }]
inputs: "x"
outputs: ["x", "laplacian", "poisson", "helmholtz", "cut", "padded"]
buffers [{ name: "cut" dimensions: ["few", "field"] },
         { name: "padded" dimensions: ["many", "field"] }]
steps { task { codelet: "sh-laplacian" bind: "y=laplacian" } }
steps { task { codelet: "sh-poisson" bind: "y=poisson" set: "radius=2" } }
steps { task { codelet: "sh-helmholtz" bind: "y=helmholtz" set: "k=1e11" } }
steps { task { codelet: "sh-truncate" bind: "y=cut" } }
steps { task { codelet: "sh-truncate" bind: "y=padded" } }
steps { task { codelet: "sh-diffusion" bind: "y=x" set: ["dt=600", "tau=1200"] } }
format_version: 1
"""


def test_spectral_operators(taskrun, run):
    x, n = white(30, 3), degrees_of(30)
    eigenvalue = n * (n + 1.0)
    found = run(taskrun.write("operators.txtpb", OPERATORS), inputs={"x": x})
    assert error(found["laplacian"], -eigenvalue / RADIUS**2 * x) < 1e-15
    assert error(found["poisson"], -4 * x * (n > 0) / np.maximum(eigenvalue, 1)) < 1e-15
    assert error(found["helmholtz"], x / (1 + 1e11 * eigenvalue / RADIUS**2)) < 1e-15
    assert error(found["x"], x / (1 + 0.5 * (eigenvalue / 930) ** 2)) < 1e-15
    assert (found["cut"] == x[:, n <= 10]).all()
    assert (found["padded"][:, degrees_of(33) <= 30] == x).all()
    assert not found["padded"][:, (degrees_of(33) > 30) | (orders_of(33) > 30)].any()


@pytest.mark.parametrize("graph", ["spectral", "sh-wind", "bifourier"])
def test_threads_tiles_and_neighbouring_fields_change_no_bit(run, graph):
    size = {"nx": 44, "ny": 39} if graph == "bifourier" else {"grid": "O40"}
    usual = run(graph, fields=53, **size)
    names = [
        name for name, values in usual.items() if values.shape[:1] == (53,) and values.ndim > 1
    ]
    assert names
    for options, fields in (
        (["--threads=1"], 53),
        (["--tiles=5"], 53),
        (["--policy=dmda"], 53),
        ([], 2),
    ):
        if "fpga" in run.args and "--policy=dmda" in options:
            continue
        other = run(graph, *options, fields=fields, **size)
        for name in names:
            assert (other[name] == usual[name][:fields]).all(), (name, options)
    alone = run(graph, fields=1, **size)
    for name in names:
        assert np.abs(alone[name] - usual[name][:1]).max() <= 1e-14 * np.abs(usual[name][0]).max()


def test_fields_stream_through_a_small_gpu_and_split_with_the_cpu(taskrun, gpu):
    size = {"grid": "O96", "fields": 137}
    expected = taskrun.outputs("sh-wind", "--devices", gpu, **size)
    streamed = taskrun.outputs("sh-wind", "--devices", gpu, "--gpu-memory=40MB", **size)
    assert (streamed["u"] == expected["u"]).all()
    shared = taskrun.outputs("sh-wind", "--policy=lws", "--tiles=16", **size)
    assert error(shared["u"], expected["u"]) < 1e-12


def test_either_size_chooses_the_other(taskrun):
    def sizes(graph, *settings):
        found = taskrun.report("simulate", graph, *[f"--set={one}" for one in settings])[
            "parameters"
        ]
        return found["grid"], found["truncation"]

    assert sizes("spectral") == ("O160", 159)
    assert sizes("spectral", "truncation=399") == ("O400", 399)
    assert sizes("sh-direct", "grid=o96") == ("O96", 95)
    assert sizes("sh-inverse", "grid= n80") == ("N80", 159)
    assert sizes("sh-wind", "grid=F48", "truncation=63") == ("F48", 63)


@pytest.mark.parametrize(
    ("settings", "saying"),
    [
        (["grid=Q96"], ["grid=Q96", "no grid", "O96"]),
        (["grid=96"], ["'96' is no grid"]),
        (["grid=O96x"], ["'O96x' is no grid"]),
        (["grid=O0"], ["O0", "from 1 to 8000"]),
        (["grid=O99999999999"], ["from 1 to 8000"]),
        (["grid=N81"], ["no classic grid 'N81'", "N80, N96"]),
        (["truncation=O96"], ["'O96' is no number"]),
        (["truncation=-1"], ["truncation is -1", "at least 0"]),
        (["truncation=2.5"], ["whole number"]),
        (
            ["grid=O24", "truncation=48"],
            ["O24 is too coarse for T48", "up to T47", "--set grid=O24"],
        ),
        (["grid=O4000", "fields=100000"], ["needs", "memory", "T3999"]),
    ],
)
def test_wrong_sizes_are_refused(taskrun, settings, saying):
    taskrun.refuses(
        "spectral", "--devices=cpu", *[f"--set={one}" for one in settings], saying=saying
    )


@pytest.mark.parametrize(
    ("graph", "arrays", "setting", "saying"),
    [
        ("sh-inverse", {"spec": np.ones(100)}, "fields=1", ["in.h5: spec", "(T + 1)(T + 2)"]),
        (
            "sh-inverse",
            {"spec": [[1.0] * 6, [1, 1, 1, np.nan, 1, 1]]},
            "grid=O8",
            ["spec[field 1, coefficient 3] is NaN"],
        ),
        ("sh-direct", {"grid": np.ones(100)}, "grid=O8", ["in.h5: grid", "544", "the grid O8"]),
        ("sh-direct", {"grid": np.ones(648), "pl": full(9)}, "grid=O9", ["in.h5: pl", "F9", "O9"]),
        ("sh-direct", {"grid": np.ones(9), "pl": [4, 5]}, "fields=1", ["in.h5: pl", "mirror row"]),
        ("sh-direct", {"grid": np.ones(12), "pl": [4, 4, 4]}, "fields=1", ["even number of rows"]),
    ],
)
def test_wrong_files_are_refused(taskrun, graph, arrays, setting, saying):
    with h5py.File(taskrun.folder / "in.h5", "w") as file:
        file.update(arrays)
    taskrun.refuses(graph, "--input=in.h5", "--set", setting, "--output=out.nc", saying=saying)


def test_python_sweeps_over_grids(module):
    rows = module.sweep("sh-inverse", {"grid": ["O8", "F8"]}, policy="heft")
    assert [row["grid"] for row in rows] == ["O8", "F8"]


def test_a_host_transforms_its_own_arrays_in_place(module, device):
    sphere, spec = Sphere(octahedral(24), 23), white(23, 5)
    grid = np.empty((5, sphere.lengths.sum()))
    with module.Job("sh-inverse", devices=device) as job:
        job.bind("spec", spec)
        job.bind("grid", grid)
        job.run()
        assert error(grid, sphere.inverse(spec)) < 1e-12
        assert job.report()["bytes_copied"] == 0
        assert job.buffers()["grid"].shape == grid.shape
        job.set(grid="f12")
        with pytest.raises(module.InputError, match="'grid' has the shape .* the grid F12"):
            job.run()
        with pytest.raises(module.InputError, match="no grid"):
            job.set(grid="X1")
    found = module.run("sh-direct", {"grid": "O24"}, {"grid": grid[0]}, devices=device)
    assert error(found.outputs["spec"], sphere.direct(grid[:1])) < 1e-12
