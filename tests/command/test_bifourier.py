"""Transforms on a limited area, against ecTrans's results and NumPy's FFT."""

import functools

import h5py
import numpy as np
import pytest
from arrays import load
from plain_spectral import area_transforms, error

FROM_COEFFICIENTS = """
parameters [{ name: "nx" default: "54" }, { name: "ny" default: "48" },
            { name: "mmax" default: "26" }, { name: "nmax" default: "23" },
            { name: "dx" default: "1300" }, { name: "dy" default: "dx" }]
dimensions [{ name: "field" size: "1" }, { name: "y" size: "ny" }, { name: "x" size: "nx" },
            { name: "coefficient" size: "ellipse(mmax, nmax)" }]
inputs: "spec"
outputs: ["grid", "grid_dx", "grid_dy", "laplacian", "divergence"]
buffers [{ name: "spec_dx" }, { name: "spec_dy" }, { name: "vor" }, { name: "mean_wind" }]
steps { task { codelet: "bifourier-inverse" } }
steps { task { codelet: "bifourier-laplacian" bind: ["x=spec", "y=laplacian"] } }
steps { task { codelet: "bifourier-gradient" } }
steps { task { codelet: "bifourier-inverse" bind: ["spec=spec_dx", "grid=grid_dx"] } }
steps { task { codelet: "bifourier-inverse" bind: ["spec=spec_dy", "grid=grid_dy"] } }
steps { task { codelet: "bifourier-from-wind"
               bind: ["u_spec=spec_dx", "v_spec=spec_dy", "div=divergence"] } }
format_version: 1
"""


@pytest.fixture(params=[("double", 1e-12), ("single", 2e-5)], ids=["double", "single"])
def run(request, taskrun, any_device):
    precision, tolerance = request.param
    bound = functools.partial(taskrun.outputs, "--devices", any_device, "--precision", precision)
    bound.tolerance = tolerance
    return bound


def case(folder, name):
    """The arrays, the parameters, and the slice of the physical domain."""
    with h5py.File(folder / f"lam_{name}.h5") as file:
        sizes = dict(file.attrs)
        return load(file.filename), sizes, np.s_[: sizes.pop("ny_inner"), : sizes.pop("nx_inner")]


def test_the_escape_case_needs_only_its_inner_points(run, spectral_data):
    stored, _, inner = case(spectral_data, "t850_200x180")
    found = run("bifourier", inputs={"inner": stored["extended"][inner]}, steps=2)
    for name in "extended", "spec", "grid_back":
        assert error(found[name], stored[name]) < run.tolerance, name


def test_the_published_pair_of_ectrans_and_its_derivatives(taskrun, run, spectral_data):
    stored, sizes, inner = case(spectral_data, "antwerp_54x48")
    found = run(taskrun.write("g.txtpb", FROM_COEFFICIENTS), inputs={"spec": stored["spec"]})
    for name in "grid", "grid_dx", "grid_dy":
        assert error(found[name], stored[name]) < run.tolerance, name
    assert error(found["laplacian"], found["divergence"]) < run.tolerance
    found = run("bifourier", "--outputs=spec", inputs={"inner": stored["grid"]}, **sizes)
    assert error(found["spec"], stored["spec"]) < run.tolerance
    found = run("bifourier", inputs={"inner": stored["grid"][inner]}, **sizes)
    assert error(found["extended"], stored["extended"]) < run.tolerance


def test_wind_with_unequal_zones_and_spacings(run, spectral_data):
    stored, sizes, inner = case(spectral_data, "wind_48x45")
    wind = {"u_inner": stored["u"][inner], "v_inner": stored["v"][inner]}
    found = run("bifourier-wind", inputs=wind, **sizes)
    for name in "u", "v", "vor", "div", "mean_wind", "u_back", "v_back":
        assert error(found[name], stored[name]) < run.tolerance, name


@pytest.mark.parametrize(
    ("nx", "ny", "mmax", "nmax", "fields"),
    [
        (2, 2, 0, 0, 1),
        (3, 7, 1, 3, 9),
        (45, 54, 22, 26, 3),
        (64, 128, 21, 42, 33),
        (211, 97, 105, 48, 2),
        (270, 143, 60, 0, 5),
        (1000, 18, 0, 8, 1),
        (200, 180, 49, 44, 8),
        (4 * 643, 10, 1285, 4, 3),
        (6, 11 * 13 * 17, 2, 700, 2),
    ],
)
def test_any_size_truncation_and_number_of_fields(run, nx, ny, mmax, nmax, fields):
    noise = np.random.default_rng(3).uniform(0, 1, (fields, ny, nx))
    found = run("bifourier", inputs={"inner": noise}, nx=nx, ny=ny, mmax=mmax, nmax=nmax)
    spec, back = area_transforms(noise, mmax, nmax)
    assert error(found["spec"], spec) < run.tolerance
    assert error(found["grid_back"], back) < run.tolerance
    assert not found["spec"][:, : 4 * nmax + 4].reshape(fields, -1, 4)[:, :, 2:].any()


@pytest.mark.parametrize(
    ("settings", "saying"),
    [
        (["mmax=100"], ["too coarse for mmax = 100", "nx = 200 holds up to 99", "--set mmax=100"]),
        (["ny=45", "nmax=23"], ["too coarse for nmax = 23", "up to 22"]),
        (["nx=100", "nx_inner=101"], ["101 x 169", "larger than the whole"]),
    ],
)
def test_wrong_sizes_are_refused(taskrun, settings, saying):
    taskrun.refuses("bifourier", *[f"--set={one}" for one in settings], saying=saying)
