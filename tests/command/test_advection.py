"""Piacsek-Williams advection against MONC's own results, its invariants and its order."""

import numpy as np
import pytest
from arrays import load

TENDENCIES = {"su": "u", "sv": "v", "sw": "w", "stheta": "theta"}
ALL = ("--outputs", ",".join(TENDENCIES))


@pytest.fixture
def run(taskrun, any_device):
    def outputs(*words, **options):
        return taskrun.outputs("pw-advection", "--devices", any_device, *words, **options)

    return outputs


def random_case(shape):
    random = np.random.default_rng(shape)
    case = {name: random.normal(size=shape) for name in TENDENCIES.values()}
    case["w"][..., [0, -1]] = 0
    faces, centres, mass, mass_at_face = 1 + random.random((4, shape[2]))
    case["a1"], case["a2"] = np.roll(faces, 1) / (4 * mass), faces / (4 * mass)
    case["b1"], case["b2"] = centres / (4 * mass_at_face), np.roll(centres, -1) / (4 * mass_at_face)
    return case


def plain_tendencies(case, dx, dy):
    def at(field, shift):
        return np.roll(field, np.negative(shift), (0, 1, 2))

    results = {}
    for (name, own), stagger in zip(
        TENDENCIES.items(), [*np.eye(3, dtype=int), [0] * 3], strict=True
    ):
        f = case[own]
        lo, hi = (case["b1"], case["b2"]) if own == "w" else (case["a1"], case["a2"])
        below_lid = np.arange(len(hi)) < len(hi) - 1
        factors = [(0.25 / dx, 0.25 / dx), (0.25 / dy, 0.25 / dy), (lo, hi * below_lid)]
        total = 0
        for wind, step, (before, after) in zip("uvw", np.eye(3, dtype=int), factors, strict=True):
            flow = case[wind] + at(case[wind], stagger)
            total = total + before * at(f * flow, -step) - after * at(f, step) * flow
        total[..., [0, -1] if own == "w" else 0] = 0
        results[name] = total
    return results


def largest_error(found, expected):
    return max(
        np.abs(found[name] - expected[name]).max() / max(np.abs(expected[name]).max(), 1e-300)
        for name in TENDENCIES
    )


def test_it_matches_monc(run, advection_data):
    path = advection_data / "monc_16x12x17.h5"
    assert largest_error(run("--input", path, *ALL), load(path)) < 1e-13
    assert largest_error(run("--input", path, *ALL, "--precision=single"), load(path)) < 1e-5


def test_the_standard_case_gives_moncs_figures(run):
    found = run(*ALL)
    rms = [np.sqrt(np.mean(found[name] ** 2)) for name in TENDENCIES]
    expected = [1.114127894403e-2, 1.231765642604e-2, 1.177800879323e-2, 3.102155463282e-3]
    assert rms == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize("shape", [(1, 3, 2), (2, 1, 5), (9, 7, 33), (6, 700, 48), (300, 5, 64)])
def test_any_box_matches_plain_numpy(run, shape):
    case = random_case(shape)
    assert largest_error(run(*ALL, inputs=case, dx=3, dy=2), plain_tendencies(case, 3, 2)) < 1e-13


def test_it_conserves_energy_and_without_divergence_momentum(run):
    found = run("--outputs", "u,v,w,theta,a2,b1,su,sv,sw,stheta", nx=20, ny=18, nz=19)
    s = np.arange(19) / 18
    faces = 2000 * (s - 0.3 * s * (1 - s))
    centres = np.append(-faces[1], faces[1:] + faces[:-1]) / 2
    for name, own in TENDENCIES.items():
        heights, factor = (centres, found["b1"]) if own == "w" else (faces, found["a2"])
        mass = np.exp(-heights / 8000) / np.where(factor > 0, factor, np.inf)
        for terms in [mass * found[name] * found[own]] + [mass * found[name]] * (own != "w"):
            assert abs(terms.sum()) < 1e-13 * np.abs(terms).sum(), name


@pytest.mark.parametrize(("n", "error"), [(16, 6.259e-2), (32, 1.596e-2), (128, 1.004e-3)])
def test_it_is_of_second_order(run, n, error):
    xi, eta, _ = np.meshgrid(*[2 * np.pi * np.arange(n) / n] * 2, range(3), indexing="ij")
    case = {name: np.zeros(3) for name in ("a1", "a2", "b1", "b2")}
    case["u"] = 6.4 * np.sin(xi + np.pi / n) * np.cos(eta)
    case["v"] = -4.8 * np.cos(xi) * np.sin(eta + np.pi / n)
    case["w"] = np.zeros_like(xi)
    exact = -(6.4**2) * np.pi / 6400 * np.sin(2 * xi + 2 * np.pi / n)
    missed = np.abs(run(inputs=case)["su"] - exact)[..., 1:].max() / np.abs(exact).max()
    assert missed == pytest.approx(error, rel=1e-3)


@pytest.mark.parametrize("nz", [5, 40])
def test_tiles_threads_and_steps_change_no_bit(run, nz):
    size = {"nx": 37, "ny": 150, "nz": nz}
    usual = run(*ALL, **size)
    for options in (["--tiles=7"], ["--threads=1"], ["--set=steps=3"]):
        assert largest_error(run(*ALL, *options, **size), usual) == 0
