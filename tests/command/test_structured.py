"""MPDATA in a periodic box, against PyMPDATA's results and against NumPy."""

import numpy as np
import pytest
from arrays import load, save


def plain_step(first, courants, passes=2, limiter=True, gauge="infinite"):
    axes = range(first.ndim)

    def ahead(f, axis, by=1):
        return np.roll(f, -by, axis)

    def upwind(c, own, other):
        return np.maximum(c, 0) * own + np.minimum(c, 0) * other

    def fluxes(psi, cs, bare):
        return [c if bare else upwind(c, psi, ahead(psi, d)) for d, c in enumerate(cs)]

    def advanced(psi, flux):
        return psi - sum(f - ahead(f, d, -1) for d, f in enumerate(flux))

    def leaving(flux):
        return sum(np.maximum(f, 0) - np.minimum(ahead(f, d, -1), 0) for d, f in enumerate(flux))

    def contrast(high, low, cells):
        return (high - low) / (cells if gauge == "infinite" else high + low + 1e-15)

    def antidiffusive(psi, cs, d):
        result = (abs(cs[d]) - cs[d] ** 2) * contrast(ahead(psi, d), psi, 2)
        for t in set(axes) - {d}:
            pair, across = psi + ahead(psi, d), cs[t] + ahead(cs[t], d)
            mean = (across + ahead(across, t, -1)) / 4
            result -= cs[d] * mean * contrast(ahead(pair, t), ahead(pair, t, -1), 4) / 2
        return result

    psi = advanced(first, fluxes(first, courants, False))
    for _ in range(passes - 1):
        courants = [antidiffusive(psi, courants, d) for d in axes]
        if limiter:
            around = [ahead(f, d, by) for f in (first, psi) for d in axes for by in (-1, 0, 1)]
            flux = fluxes(psi, courants, gauge == "infinite")
            up = np.minimum(1, (np.max(around, 0) - psi) / (leaving([-f for f in flux]) + 1e-15))
            down = np.minimum(1, (psi - np.min(around, 0)) / (leaving(flux) + 1e-15))
            courants = [
                upwind(c, np.minimum(down, ahead(up, d)), np.minimum(up, ahead(down, d)))
                for d, c in enumerate(courants)
            ]
        psi = advanced(psi, fluxes(psi, courants, gauge == "infinite"))
    return psi


def rough_case(shape):
    source = np.random.default_rng(3)
    courants = source.uniform(-0.15, 0.15, (len(shape), *shape))
    return {"initial": source.uniform(1, 2, shape), "courant": courants}


@pytest.fixture
def run(taskrun, any_device):
    def psi(*words, **options):
        return taskrun.outputs("mpdata-structured", "--devices", any_device, *words, **options)[
            "psi"
        ]

    return psi


@pytest.mark.parametrize(
    ("group", "name", "parameters"),
    [
        ("2d", "basic", {"steps": 100, "limiter": False, "gauge": "standard"}),
        ("2d", "limited3", {"steps": 100, "passes": 3}),
        ("2d", "limited_infinite", {"steps": 100}),
        ("3d", "limited_infinite", {"steps": 40, "cross_terms": 1}),
    ],
    ids=str,
)
def test_it_matches_pympdata(run, mpdata_data, group, name, parameters):
    path = mpdata_data / "pympdata_runs.h5"
    found = run("--input", f"{path}:/{group}", **parameters)
    assert np.abs(found - load(path, group)[name]).max() < 1e-11


@pytest.mark.parametrize("shape", [(1, 1), (3, 2), (13, 37), (2, 1, 3), (11, 5, 18)], ids=str)
def test_any_box_and_scheme_match_numpy(run, shape):
    case = rough_case(shape)
    for scheme in [
        {},
        {"passes": 1},
        {"limiter": False},
        {"gauge": "standard"},
        {"gauge": "standard", "passes": 4},
        {"gauge": "standard", "passes": 3, "limiter": False},
    ]:
        expected = case["initial"]
        for _ in range(3):
            expected = plain_step(expected, case["courant"], **scheme)
        assert np.abs(run(inputs=case, steps=3, **scheme) - expected).max() < 1e-12, scheme


def test_fusion_threads_and_tiles_change_nothing(run):
    case = rough_case((23, 6, 21))
    usual = run(inputs=case, steps=4)
    for words in (
        ["--threads=1"],
        ["--tiles=3"],
        ["--tiles=5", "--policy=offload"],
        ["--no-fusion"],
    ):
        assert np.array_equal(run(*words, inputs=case, steps=4), usual), words
    assert np.abs(run("--precision=single", inputs=case, steps=4) - usual).max() < 1e-5


@pytest.mark.parametrize(("n", "error"), [(16, 0.0367), (32, 0.00814)])
def test_both_cross_terms_converge(taskrun, device, n, error):
    psi = taskrun.outputs("mpdata-structured", "--devices", device, nx=n, nz=n)["psi"]
    exact = 2 + np.sin(2 * np.pi * (np.indices(psi.shape) + 0.5).sum(0) / n)
    assert np.sqrt(np.mean((psi - exact) ** 2)) == pytest.approx(error, rel=2e-3)


def test_an_unstable_step_is_refused(taskrun, any_device):
    case = {"initial": np.ones((9, 40)), "courant": np.zeros((2, 9, 40))}
    case["courant"][0, 8, 39] = -0.75  # both leave the cell (0, 39)
    case["courant"][1, 0, 39] = 0.5
    save(taskrun.folder / "in.h5", case)
    words = ["mpdata-structured", "--devices", any_device, "--input=in.h5"]
    taskrun.refuses(*words, saying=["Courant number is 1.25", "largest stable step"])


@pytest.mark.parametrize("shape", [(9, 8), (5, 4, 3)])
def test_the_standard_gauge_refuses_a_negative_tracer(taskrun, any_device, shape):
    initial = np.ones(shape)
    initial[4, 3] = -0.5
    save(taskrun.folder / "in.h5", {"initial": initial})
    words = ["mpdata-structured", "--devices", any_device, "--input=in.h5", "--set=passes=3"]
    taskrun.refuses(*words, saying=["'initial' falls to -0.5", "standard gauge"])


def test_options_that_do_not_go_together_are_refused(taskrun):
    words = ["mpdata-structured", "--set=passes=3", "--set=gauge=infinite"]
    taskrun.refuses(*words, saying=["two passes at most"])
    taskrun.refuses("mpdata-structured", "--set=nz=4", "--set=axes=2", saying=["2 axes"])
