"""The optical emulator against digital transforms, and its placement by accuracy."""

import json
import os
import re
import subprocess
import sys

import numpy as np
import pytest
from arrays import load, save
from plain_spectral import (
    Sphere,
    area_transforms,
    correlated,
    degrees_of,
    full,
    octahedral,
    orders_of,
    white,
)

PERFECT_CAMERA = "camera_bits: 0 camera_noise: 0 "
IDEAL = "input_levels: 0 filter: IDEAL " + PERFECT_CAMERA
ANY_ERROR = ("--devices", "optical", "--tolerance", "1e6")


def platform(taskrun, optics, name="optics.txtpb"):
    """The shipped platform, with these settings in the place of its own."""
    shipped = taskrun("list", "optical")
    return taskrun.write(
        name, re.sub(r"optics \{.*?\n  \}", f"optics {{ {optics} }}", shipped, flags=re.S)
    )


def curve(levels):
    return " ".join(f"curve {{ amplitude: {abs(z)} phase: {np.angle(z)} }}" for z in levels)


def run(taskrun, graph, optics, inputs, *words, **parameters):
    """Gives the outputs, and the report's first optical task."""
    words += ("--platform", platform(taskrun, optics), *ANY_ERROR, "--report", "report.json")
    outputs = taskrun.outputs(graph, *words, inputs=inputs, **parameters)
    return outputs, json.loads((taskrun.folder / "report.json").read_text())["optical"][0]


def relative_errors(found, expected, weights=1):
    found, expected = (np.reshape(one, (len(expected), -1)) for one in (found, expected))
    return np.sqrt((weights * (found - expected) ** 2).sum(1) / (weights * expected**2).sum(1))


def spectral_errors(found, expected, truncation):
    weights = (degrees_of(truncation) > 0) * (1 + (orders_of(truncation) > 0))
    return relative_errors(found, expected, weights)


def direct(taskrun, optics, spec, lengths, truncation, *words):
    """Gives the errors of the fields, and the report's account."""
    sphere = Sphere(lengths, truncation)
    inputs = {"grid": sphere.inverse(spec), "pl": lengths}
    found, account = run(taskrun, "sh-direct", optics, inputs, *words, truncation=truncation)
    return spectral_errors(found["spec"], sphere.direct(inputs["grid"]), truncation), account


@pytest.fixture
def steep_and_white(spectral_data):
    """Real geopotential and temperature, and white noise."""

    def cut(truncation):
        names = ["inv_z500_T63_F32.h5", "inv_t1000_T63_O64.h5"]
        real = [load(spectral_data / name)["spec"].ravel() for name in names]
        return np.vstack([np.array(real)[:, degrees_of(63) <= truncation], white(truncation, 1)])

    return cut


@pytest.mark.parametrize("processor", ["4f", "astigmatic"])
@pytest.mark.parametrize(
    ("optics", "least", "most"),
    [
        (IDEAL, 0, 1e-11),
        (PERFECT_CAMERA + "filter: IDEAL", 0.001, 0.015),
        (PERFECT_CAMERA, 0.001, 0.02),
        ("", 0.003, 0.03),
        ("camera_bits: 8", 0.003, 0.05),
        ("crosstalk: 0.05", 0.003, 0.08),
        ("filter: ONE_PANEL search: false", 0.1, np.inf),
        ("filter: ONE_PANEL", 0.1, np.inf),
        (
            "filter: ONE_PANEL "
            + curve(t * np.exp(1j * np.pi * t) for t in np.linspace(0, 1, 256)),
            0.1,
            np.inf,
        ),
        ("filter: BINARY", 0.3, np.inf),
    ],
    ids=[
        "ideal",
        "input",
        "filter",
        "camera",
        "8-bit",
        "crosstalk",
        "med",
        "search",
        "zero",
        "binary",
    ],
)
def test_each_imperfection_costs_what_is_expected(
    taskrun, steep_and_white, processor, optics, least, most
):
    optics += f" processors: '{processor}' most_tiles: 1"
    errors, account = direct(taskrun, optics, steep_and_white(15)[::2], full(16), 15)
    assert least < errors.min() <= errors.max() < most
    assert account["processor"] == processor
    assert account["measured_error"] == pytest.approx(errors.max(), rel=1e-6, abs=1e-11)
    assert errors.max() <= account["stated_error"]


def test_a_pixel_that_integrates_biases_the_correlator(taskrun, steep_and_white):
    optics = IDEAL + "camera_samples: 3 processors: '4f' most_tiles: 1"
    errors, _ = direct(taskrun, optics, steep_and_white(15)[::2], full(16), 15)
    assert 0.004 < errors.max() < 0.015


@pytest.mark.parametrize(("optics", "most"), [(IDEAL, 1e-11), ("", 0.02)], ids=["ideal", "real"])
def test_a_reduced_grid_has_corrected_filters(taskrun, steep_and_white, optics, most):
    errors, account = direct(taskrun, optics, steep_and_white(15), octahedral(16), 15)
    assert (errors.max() < most, account["processor"]) == (True, "4f")


def test_uniform_filters_are_right_with_one_for_each_coefficient(taskrun):
    optics = IDEAL + "processors: 'astigmatic' uniform_filter: true"
    errors, account = direct(taskrun, optics, white(9, 1), full(7), 9)
    assert (errors.max() < 1e-11, account["frames"]) == (True, 2 * 10**2)


def test_tiles_save_frames_and_change_no_ideal_result(taskrun):
    spec, lengths = white(7, 6), octahedral(8)
    accounts = {}
    for tiles in (1, 4, 0):
        optics = IDEAL + f"most_tiles: {tiles} panel_width: 300"
        errors, accounts[tiles] = direct(taskrun, optics, spec, lengths, 7)
        assert errors.max() < 1e-12
    assert [one["frames"] for one in accounts.values()] == [6 * 128, 2 * 128, 128]
    assert accounts[0]["advantage"] == pytest.approx(1 - np.log(6) / np.log(300 * 1080))


def test_calibration_in_place_mends_an_uneven_panel(taskrun):
    optics = "aberration: 1.5 processors: '4f' annealing_steps: "
    (before,), _ = direct(taskrun, optics + "0", white(15, 1), full(8), 15)
    (after,), account = direct(taskrun, optics + "1500", white(15, 1), full(8), 15)
    assert after < 0.05 < before / 3
    assert account["calibration_frames"] > 15000


@pytest.mark.parametrize(
    ("processor", "truncation", "lengths"),
    [
        ("astigmatic", 31, full(32)),
        ("astigmatic", 63, full(64)),
        ("4f", 31, octahedral(32)),
        ("4f", 63, full(32)),
    ],
    ids=["F32", "F64", "4f-O32", "4f-F32"],
)
def test_the_stated_error_is_a_close_bound(
    taskrun, steep_and_white, processor, truncation, lengths
):
    optics = f"processors: '{processor}' most_tiles: 1"
    errors, account = direct(taskrun, optics, steep_and_white(truncation), lengths, truncation)
    assert errors.max() <= account["stated_error"] <= 5 * errors.min()


@pytest.mark.parametrize("name", ["u10_F48.grib1", "u10_N48.grib1", "z1000_O80.grib1"])
def test_a_real_field_keeps_the_tolerance(taskrun, spectral_data, name):
    words = ("sh-direct", "--input", spectral_data / "grib" / name, "--set=truncation=15")
    found = taskrun.outputs(*words, "--devices=optical", "--tolerance=0.05", "--report=report.json")
    exact = taskrun.outputs(*words)["spec"]
    assert 1e-3 < spectral_errors(found["spec"], exact, 15).max() < 0.05
    assert found["spec"][0, 0] == pytest.approx(exact[0, 0], rel=1e-12)
    report = json.loads((taskrun.folder / "report.json").read_text())
    assert [(one["kind"], one["emulated"]) for one in report["devices"]] == [("optical", True)]
    assert (report["seconds_source"], report["joules_source"]) == ("modelled", "modelled")
    assert report["emulation_seconds"] > 0


@pytest.mark.parametrize(("optics", "most"), [(IDEAL, 1e-11), ("", 0.1)], ids=["ideal", "real"])
@pytest.mark.parametrize("lengths", [octahedral(8), full(5)], ids=["O8", "F5"])
def test_the_inverse_transform_correlates_the_coefficients(
    taskrun, steep_and_white, optics, most, lengths
):
    inputs = {"spec": steep_and_white(12), "pl": lengths}
    found, account = run(taskrun, "sh-inverse", optics, inputs, truncation=7)
    spec = inputs["spec"][:, degrees_of(12) <= 7]
    expected = Sphere(lengths, 7).inverse(spec) - spec[:, :1]
    assert relative_errors(found["grid"] - spec[:, :1], expected).max() < min(
        most, account["stated_error"]
    )
    assert account["frames"] == 2 * lengths.sum()


@pytest.mark.parametrize(
    ("optics", "least", "most", "most_of_white"),
    [
        (IDEAL, 0, 1e-10, 1e-10),
        (PERFECT_CAMERA, 0.001, 0.02, 0.02),
        ("camera_bits: 16 camera_noise: 0", 0.001, 0.02, 0.02),
        ("camera_noise: 0", 0.001, 0.1, 0.1),
        ("", 0.01, 1, 0.06),
    ],
    ids=["ideal", "input", "16-bit", "12-bit", "noise"],
)
def test_the_2f_stage(taskrun, spectral_data, optics, least, most, most_of_white):
    real = load(spectral_data / "lam_antwerp_54x48.h5")["grid"].reshape(48, 54)
    fields = np.stack([real, np.random.default_rng(1).normal(size=real.shape)])
    found, account = run(
        taskrun, "bifourier", optics, {"inner": fields}, "--outputs=spec", nx=54, ny=48
    )
    spec, _ = area_transforms(fields, 26, 23)
    errors = relative_errors(found["spec"][:, 1:], spec[:, 1:])
    assert least < errors[0] < most
    assert least < errors[1] < most_of_white
    assert found["spec"][:, 0] == pytest.approx(spec[:, 0])
    assert (account["frames"], errors.max() < account["stated_error"]) == (2 * 4, True)


@pytest.mark.parametrize("precision", ["double", "single"])
def test_an_ideal_2f_stage_does_a_whole_limited_area(taskrun, precision):
    inputs = {"inner": np.random.default_rng(2).normal(size=(3, 20, 26))}
    words = ("--precision", precision)
    found, _ = run(taskrun, "bifourier", IDEAL, inputs, *words)
    for name, values in taskrun.outputs("bifourier", *words, inputs=inputs).items():
        assert np.allclose(
            found[name], values, rtol=0, atol=1e-9 if precision == "double" else 1e-5
        ), name


@pytest.mark.parametrize(("convolve", "periodic"), [(0, 0), (1, 1)])
@pytest.mark.parametrize(("optics", "most"), [(IDEAL, 1e-11), ("", 0.1)], ids=["ideal", "real"])
def test_correlation_in_light(taskrun, optics, most, convolve, periodic):
    source = np.random.default_rng(3)
    for pattern in (source.normal(size=(4, 5)), np.array([[1.0, 0, -1]]), np.ones((3, 3))):
        inputs = {"image": source.uniform(-1, 1, (2, 21, 30)), "pattern": pattern}
        found, account = run(
            taskrun, "correlate", optics, inputs, convolve=convolve, periodic=periodic
        )
        expected = correlated(*inputs.values(), convolve, periodic)
        assert relative_errors(found["result"], expected).max() < most
        assert account["frames"] == 2 * 4


@pytest.mark.parametrize("graph", ["sh-direct", "sh-inverse", "bifourier", "correlate"])
def test_a_constant_field_needs_no_light(taskrun, graph):
    sizes = {"nx": 24, "ny": 20} if graph in ("bifourier", "correlate") else {"truncation": 5}
    name = {"sh-direct": "grid", "sh-inverse": "spec", "bifourier": "inner", "correlate": "image"}[
        graph
    ]
    inputs = {name: np.full_like(taskrun.outputs(graph, f"--outputs={name}", **sizes)[name], 280)}
    inputs |= {"pattern": np.ones((3, 3))} if graph == "correlate" else {}
    inputs[name][..., 1:] *= graph != "sh-inverse"
    found, _ = run(taskrun, graph, "", inputs, **sizes)
    for output, values in taskrun.outputs(graph, inputs=inputs, **sizes).items():
        assert np.allclose(found[output], values, rtol=0, atol=1e-9), output


@pytest.mark.parametrize(
    ("graph", "optics", "frames", "seconds"),
    [
        ("sh-direct", "processors: '4f'", 2 * 160**2, 512),
        ("sh-direct", "processors: '4f' input_hertz: 20e3 filter: BINARY", 2 * 160**2, 2.56),
        ("sh-direct", "processors: 'astigmatic'", 640, 6.4),
        ("sh-direct", "processors: 'astigmatic' filter: BINARY", 640, 6.4),
        ("sh-direct", "processors: 'astigmatic' input_hertz: 20e3", 640, 6.4),
        ("sh-direct", "processors: 'astigmatic' input_hertz: 20e3 filter: BINARY", 640, 0.032),
        ("bifourier", "", 4, 0.04),
        ("bifourier", "input_hertz: 20e3", 4, 0.0002),
    ],
)
def test_time_and_energy_follow_from_the_frames(taskrun, graph, optics, frames, seconds):
    sizes = ["--set=grid=F80", "--set=truncation=159"] if graph == "sh-direct" else []
    file = platform(taskrun, optics)
    report = taskrun.report(
        "simulate", graph, *sizes, "--outputs=spec", "--platform", file, *ANY_ERROR
    )
    (account,) = report["optical"]
    assert account["frames"] == frames
    busy = seconds * (1 + account["calibration_frames"] / frames) + account["filter_bytes"] / 8e9
    moved = sum(transfer["bytes"] for transfer in report["transfers"]) / 8e9
    assert report["seconds"] == pytest.approx(busy + moved, abs=2e-4)
    assert report["energy"][-1]["joules"] == pytest.approx(60 * busy + 20 * moved, abs=0.01)


def test_filters_are_calibrated_once_and_sent_again_only_past_the_cache(taskrun):
    graph = taskrun.write(
        "loop.txtpb",
        re.sub(
            r"(steps \{ task.*\n.*\n)",
            r'steps { loop { count: "10"\n\1} }\n',
            (taskrun.examples.parent / "graphs/shipped/sh-direct.txtpb").read_text(),
            count=1,
        ),
    )
    filters = 136 * 64 * 160 * 2
    for cache, sent in [(1e9, filters), (1e6, 10 * filters - 9e6)]:
        file = platform(taskrun, f"filter_cache_bytes: {cache}")
        (account,) = taskrun.report(
            "simulate", graph, "--set=truncation=15", "--platform", file, *ANY_ERROR
        )["optical"]
        assert (account["frames"], account["calibration_frames"]) == (5120, 12 * 136 - 8 * 16)
        assert account["filter_bytes"] == sent


def test_the_seed_alone_decides_the_noise(taskrun):
    def spec(optics, threads):
        return run(
            taskrun, "sh-direct", optics, None, f"--threads={threads}", truncation=9, fields=3
        )[0]["spec"]

    assert np.array_equal(spec("seed: 1", 1), spec("seed: 1", 2))
    assert not np.array_equal(spec("seed: 1", 2), spec("seed: 2", 2))


SMALL = ("sh-direct", "--set=grid=F16", "--set=truncation=15")
FAST = "input_hertz: 1e9 filter_hertz: 1e9"


def test_a_refusal_names_a_tolerance_that_suffices(taskrun):
    for graph in (SMALL, ("spectral", "--set=truncation=5", "--set=steps=3"), ("bifourier",)):
        words = (*graph, "--devices=optical")
        taskrun.refuses(*words, saying=["optical0", "--tolerance"])
        needed = float(re.search(r"at least ([0-9.]*[0-9])", taskrun.run(*words).stderr)[1])
        taskrun.refuses(*words, "--tolerance", 0.98 * needed, saying=[f"at least {needed:g}"])
        assert taskrun.report(*words, "--tolerance", needed)["stated_error"] == pytest.approx(
            needed, rel=0.01
        )


def test_fast_panels_win_on_energy_but_only_with_a_tolerance(taskrun):
    file = platform(taskrun, FAST)
    words = ("bifourier", "--set=nx=1000", "--set=ny=1000", "--set=fields=8", "--outputs=spec")
    sphere = ("sh-direct", "--set=grid=F64", "--set=truncation=127", "--set=fields=64")
    slow_host = (taskrun.folder / file).read_text().replace("flops: 250e9", "flops: 25e9")
    file = taskrun.write("host.txtpb", slow_host)

    def kinds(*more):
        report = taskrun.report("simulate", *more, "--objective=energy")
        return {device["kind"] for device in report["devices"]}

    for graph in (words, sphere):
        assert "optical" in kinds(*graph, "--platform", file, "--tolerance=100")
        assert kinds(*graph, "--platform", file) == {"cpu"}
        assert kinds(*graph, "--platform", file, "--tolerance=1e-3") == {"cpu"}
        assert kinds(*graph, "--platform=optical", "--tolerance=100") == {"cpu"}
    assert "optical" not in taskrun(*SMALL, "--tolerance=100")


def test_the_explanation_says_what_accuracy_ruled_out(taskrun):
    for graph in (SMALL, ("correlate", "--set=nx=32")):
        printed = taskrun("plan", *graph, "--platform=optical", "--tolerance=0.001")
        assert re.search(
            r"accuracy rules out optical0 \(.*\): its error of .* is above the tolerance of 0.001",
            printed,
        )
    assert "accuracy" not in taskrun("plan", *SMALL, "--platform=optical", "--tolerance=1")


def test_a_pin_and_a_tolerance_in_the_graph_send_one_task_there(taskrun):
    text = (taskrun.examples.parent / "graphs/shipped/bifourier.txtpb").read_text()
    graph = taskrun.write(
        "pinned.txtpb",
        text.replace('"grid=extended"', '"grid=extended" device: "optical" tolerance: 9'),
    )
    report = taskrun.report(graph, "--devices=cpu,optical", "--set=nx=30", "--set=ny=24")
    assert {one["kind"]: one["tasks"] for one in report["devices"]} == {"cpu": 2, "optical": 1}


@pytest.mark.parametrize("stage", ['"sh-direct-fourier"', '"sh-direct-legendre"'])
def test_either_stage_speaks_for_the_whole_transform(taskrun, stage):
    text = (taskrun.examples.parent / "graphs/shipped/sh-direct.txtpb").read_text()
    strict = taskrun.write("strict.txtpb", text.replace(stage, stage + " tolerance: 0.001"))
    taskrun.refuses(strict, *SMALL[1:], *ANY_ERROR, saying=["the task allows 0.001"])
    pinned = taskrun.write(
        "pinned.txtpb", text.replace(stage, stage + " tolerance: 0.1 device: 'optical'")
    )
    assert len(taskrun.report(pinned, *SMALL[1:], "--devices=cpu,optical")["optical"]) == 1


def test_a_saved_plan_replays_in_light(taskrun):
    words = (*SMALL, "--devices=optical")
    taskrun("plan", *words, "--tolerance=0.05", "--output=plan.txtpb")
    expected = taskrun.outputs(*words, "--tolerance=0.05")["spec"]
    assert np.array_equal(taskrun.outputs(*words, "--plan=plan.txtpb")["spec"], expected)
    worse = ("--platform", platform(taskrun, "camera_bits: 4"))
    taskrun.refuses(*words, *worse, "--plan=plan.txtpb", saying=["plan.txtpb", "its error is"])


def test_a_field_that_the_optics_cannot_hold_fails_the_run(taskrun):
    grid = np.random.default_rng(4).normal(size=(2, 2048))
    grid[1] = 1e3 * (-1) ** np.arange(2048) + grid[0]  # nearly all of it beyond the truncation
    save(taskrun.folder / "in.h5", {"grid": grid})
    result = taskrun.run(
        *SMALL, "--input=in.h5", "--devices=optical", "--tolerance=0.05", "--output=out.nc"
    )
    assert result.returncode == 1
    assert "optical0: field 2 has a relative error" in result.stderr
    assert not (taskrun.folder / "out.nc").exists()


def test_the_list_gives_the_reason_for_no_optical_form(taskrun):
    printed = taskrun("list")
    assert re.search(r"correlate +cpu, (cuda, )?fpga, optical", printed)
    number = re.search(r"cloudsc-fused .*(\[\d\])", printed)[1]
    assert f"{number} No optical form, since it is no linear transform" in printed
    assert "Variant for optical: 4f" in taskrun("list", "correlate")
    assert "a stage of sh-direct-fused" in taskrun("list", "sh-direct-fourier")
    taskrun.refuses("cloudsc", *ANY_ERROR, saying=["no optical form", "no linear transform"])


def test_a_platform_keeps_its_optics_through_a_file(taskrun):
    taskrun("devices", "--devices=optical", "--output=own.json")
    for file in ("own.json", "optical"):
        found = taskrun.outputs(*SMALL, "--platform", file, *ANY_ERROR)["spec"]
        assert np.array_equal(found, taskrun.outputs(*SMALL, *ANY_ERROR)["spec"])


@pytest.mark.parametrize(
    ("words", "optics", "saying"),
    [
        ("sh-direct --set=grid=O320", "", ["2592 x 1280 pixels", "2048 x 1080"]),
        ("bifourier --set=nx=2049", "", ["2049 x 180 pixels", "2048 x 1080"]),
        ("correlate", "panel_height: 500", ["padding", "512 x 512", "2048 x 500"]),
        ("sh-direct --set=grid=O16", "processors: 'Astigmatic'", ["full grid", "O16 is reduced"]),
        ("sh-inverse --set=grid=O4 --outputs=grid_dy", "", ["sh-northward", "no optical form"]),
        (
            "sh-direct --set=grid=F4",
            "filter: ONE_PANEL search: false " + curve([0] + [-1] * 255),
            ["a filter maps to a blank panel"],
        ),
        ("sh-direct", "filter: ONE_PANEL " + curve(np.linspace(0, 1, 255)), ["255 levels", "256"]),
        ("sh-direct", "filter: ONE_PANEL " + curve([0.5] * 256), ["blank panel"]),
        ("sh-direct", "filter: ONE_PANEL " + curve([2]), ["operating curve", "amplitude 2"]),
        ("sh-direct", "filter: ONE_PANEL curve { amplitude: 1 phase: nan }", ["phase nan"]),
        (
            "sh-direct",
            "filter: ONE_PANEL curve { amplitude: 1 }",
            ["needs an amplitude and a phase"],
        ),
        ("sh-direct", curve(np.linspace(0, 1, 256)), ["needs filter: ONE_PANEL"]),
        ("sh-direct", "camera_noise: -1", ["optics.txtpb:", "camera_noise is -1"]),
        ("sh-direct", "input_hertz: inf", ["input_hertz is inf"]),
        ("sh-direct", "input_levels: 1", ["one level"]),
        ("sh-direct", "processors: '3f'", ["no processor '3f'"]),
        ("sh-direct --policy=dmda", "", ["know no optical device"]),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_input_is_refused_with_its_cause(taskrun, words, optics, saying):
    taskrun.refuses(
        *words.split(), "--platform", platform(taskrun, optics), *ANY_ERROR, saying=saying
    )


def test_the_example_plots_what_the_device_would_need(taskrun, module):
    example = taskrun.examples / "python/optical_sweep.py"
    path = os.path.dirname(module.__path__[0])
    printed = subprocess.run(
        [sys.executable, example, "15"],
        cwd=taskrun.folder,
        env=os.environ | {"PYTHONPATH": path},
        check=True,
        capture_output=True,
        text=True,
    ).stdout
    errors = [float(value) for value in re.findall(r"bits: error ([0-9.e-]+)", printed)]
    assert len(errors) > 2
    assert errors == sorted(errors, reverse=True)
    assert (taskrun.folder / "optical_sweep.png").read_bytes().startswith(b"\x89PNG")
