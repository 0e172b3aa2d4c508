"""Radiation against the original program, line-by-line fluxes and ecRad."""

import json

import h5py
import numpy as np
import pytest
from arrays import load, save

FLUXES = ["lw_net", "lw_down_sfc", "sw_net", "sw_direct_sfc", "sw_diffuse_sfc"]
SUNS = [0.1, 0.3, 0.5, 0.7, 0.9]
GRAVITY = 9.80665
DAY = 86400


def group(path, name):
    with h5py.File(path) as file:
        return {key: dataset[...] for key, dataset in file[name].items()}


@pytest.fixture
def cloudy(radiation_data):
    return lambda name: group(radiation_data / "cloudy32.h5", name)


@pytest.fixture
def clear(radiation_data):
    return lambda name: group(radiation_data / "clear25.h5", name)


@pytest.fixture
def radiate(taskrun, device):
    def run(inputs, *options):
        save(taskrun.folder / "in.h5", inputs)
        taskrun("radiation", "--input=in.h5", "--output=out.nc", "--devices", device, *options)
        return load(taskrun.folder / "out.nc")

    return run


def assert_within(found, expected, names, tolerance):
    for name in names:
        assert found[name].shape == expected[name].shape, name
        assert np.abs(found[name] - expected[name]).max() <= tolerance, name


def under_each_sun(radiate, inputs, *options):
    results = [radiate(inputs | {"mu0": np.full(25, sun)}, *options) for sun in SUNS]
    return {"lw_net": results[0]["lw_net"], "sw_net": np.array([r["sw_net"] for r in results])}


def heating(flux, inputs):
    return -DAY * GRAVITY * np.diff(flux, axis=-1) / (inputs["cp"] * inputs["dp"])


def heating_error(flux, reference, inputs, lowest=100e2, highest=np.inf):
    """Mass-weighted rms, K/day."""
    error = heating(flux - reference, inputs)
    weight = inputs["dp"] * (inputs["p"] >= lowest) * (inputs["p"] < highest)
    return np.sqrt((weight * error**2).sum() / np.broadcast_to(weight, error.shape).sum())


def bias_and_rms(error):
    return [error.mean(), np.sqrt((error**2).mean())]


def test_every_stage_matches_the_original(radiate, cloudy):
    expected = cloudy("acraneb2")
    found = radiate(cloudy("input"), "--set=original=true", "--outputs", ",".join(expected))
    for name in ("X_B", "X_D"):
        found[name] = found[name][[5, 20]]
    depths = ["d_down", "d_up", "d_ews", "d_local", "s_down", "s_up", "X_B", "X_D"]
    assert_within(found, expected, depths, 1e-11)
    assert_within(found, expected, ["d_cts"], 1e-8)
    assert expected["r_surf"].max() > 1e100
    np.testing.assert_allclose(found["r_surf"], expected["r_surf"], rtol=1e-8)
    assert_within(found, expected, FLUXES, 1e-6)


def test_the_exchange_is_the_sum_over_all_pairs(radiate, cloudy):
    inputs, expected = cloudy("input"), cloudy("acraneb2")
    found = radiate(inputs, "--outputs=F_true")["F_true"]
    for index, column in enumerate([5, 20]):
        planck = 5.6705085385054356e-8 * inputs["T"][column] ** 4
        slope = 4 * (inputs["T"][column] / 255.8 - 1) * planck
        x_b, x_d = expected["X_B"][index], expected["X_D"][index]
        pairs = (planck - planck[:, None]) * x_b + (slope - slope[:, None]) * (x_d - x_b)
        through = [pairs[:k, k:].sum() for k in range(81)]
        np.testing.assert_allclose(found[column], through, rtol=0, atol=1e-10)


def test_one_band_needs_only_its_own_inputs(radiate, cloudy):
    inputs = {name: values for name, values in cloudy("input").items() if "albedo" not in name}
    found = radiate(inputs, "--set=original=true", "--outputs=lw_net")
    assert_within(found, cloudy("acraneb2"), ["lw_net"], 1e-6)


def test_aerosols_from_a_second_group(taskrun, device, radiation_data, cloudy):
    file = radiation_data / "cloudy32.h5"
    options = ["--set=original=true", "--devices", device, "--outputs", ",".join(FLUXES)]
    options += [f"--input={file}:/input", f"--input={file}:/with_aerosol"]
    taskrun("radiation", *options, f"--reference={file}:/with_aerosol", "--output=out.nc")
    assert_within(load(taskrun.folder / "out.nc"), cloudy("with_aerosol"), FLUXES, 1e-5)


def test_54_clear_levels_match_the_original_and_keep_its_errors(radiate, clear):
    inputs, exact = clear("input"), clear("line_by_line")
    found = under_each_sun(radiate, inputs, "--set=original=true")
    assert_within(found, clear("acraneb2"), ["lw_net", "sw_net"], 1e-6)
    found = under_each_sun(radiate, inputs)
    for name, top, surface, below, above in [
        ("lw_net", [-2.57, 3.56], [-3.03, 4.04], 0.57, 0.12),
        ("sw_net", [-1.59, 1.85], [5.55, 6.86], 0.10, 0.37),
    ]:
        error = found[name] - exact[name]
        assert bias_and_rms(error[..., 0]) == pytest.approx(top, abs=0.011)
        assert bias_and_rms(error[..., -1]) == pytest.approx(surface, abs=0.011)
        assert heating_error(found[name], exact[name], inputs) < below + 0.01
        assert heating_error(found[name], exact[name], inputs, 1e2, 100e2) < above + 0.01


def test_137_levels_from_cloudsc_match_the_original(taskrun, device, data, radiation_data):
    options = ["--set=original=true", "--set=steps=1", "--outputs=lw_net,sw_net"]
    taskrun("physics", "--input", data / "input.h5", *options, "--devices", device, "--output=o.nc")
    found = {name: values.T for name, values in load(taskrun.folder / "o.nc").items()}
    expected = group(radiation_data / "cloudsc_columns.h5", "acraneb2")
    assert_within(found, expected, ["lw_net", "sw_net"], 1e-6)


def test_the_default_removes_the_false_spikes(radiate, cloudy):
    inputs, ecrad = cloudy("input"), cloudy("ecrad")
    original, default = radiate(inputs, "--set=original=true"), radiate(inputs)
    assert heating_error(original["lw_net"], ecrad["lw_net"], inputs) > 1.7
    assert heating_error(default["lw_net"], ecrad["lw_net"], inputs) < 0.85
    assert np.abs(heating(default["lw_net"] - ecrad["lw_net"], inputs)[17]).max() < 8
    error = default["lw_net"] - ecrad["lw_net"]
    assert bias_and_rms(error[:, 0]) == pytest.approx([0.90, 5.28], abs=0.011)
    assert bias_and_rms(error[:, -1]) == pytest.approx([0.44, 2.84], abs=0.011)
    assert 0.1 < np.abs(default["sw_net"] - original["sw_net"]).max() < 0.5
    for band in ("lw", "sw"):
        expected = heating(default[f"{band}_net"], inputs)
        np.testing.assert_allclose(DAY * default[f"{band}_heating"], expected, atol=1e-9)


def test_cloud_fraction_without_condensate_changes_nothing(radiate, cloudy):
    inputs = cloudy("input")
    inputs |= {"ql": 0 * inputs["ql"], "qi": 0 * inputs["qi"]}
    empty = radiate(inputs | {"cloud": 0 * inputs["cloud"]})
    assert_within(radiate(inputs), empty, FLUXES, 1e-9)


@pytest.mark.parametrize("precision", ["double", "single"])
def test_night_clear_overcast_and_dry_columns_are_ordinary(radiate, cloudy, precision):
    inputs = cloudy("input")
    inputs["mu0"][:3] = [0, -0.4, 1]
    inputs["cloud"][3:6] = np.array([0, 1, 1.01])[:, None]
    inputs["ql"][4:6] = np.array([3e-3, -1e-9])[:, None]
    inputs["q"][6:8] = inputs["o3"][7:9] = inputs["co2"][7] = 0
    inputs["emissivity"][9] = inputs["albedo"][9] = inputs["albedo_dir"][9] = 1
    found = radiate(inputs, "--precision", precision)
    assert not found["sw_net"][:2].any()
    assert found["sw_net"][2, 0] > 300
    assert np.diff(found["sw_net"], axis=1).max() <= (1e-9 if precision == "double" else 1e-3)
    assert found["sw_direct_sfc"][4] < 1e-3
    surface = 5.6705085385054356e-8 * inputs["Ts"] ** 4
    assert found["lw_net"][7, 0] > -surface[7]
    assert np.abs(found["lw_net"]).max() < 500


def test_single_precision_keeps_its_stated_error(radiate, cloudy):
    inputs = cloudy("input")
    single, double = radiate(inputs, "--precision=single"), radiate(inputs)
    assert single["lw_net"].dtype == np.float32
    assert_within(single, double, FLUXES, 1e-3)
    assert_within(single, double, ["lw_heating", "sw_heating"], 0.1 / DAY)
    original = radiate(inputs, "--precision=single", "--set=original=true")
    assert_within(original, cloudy("acraneb2"), FLUXES, 2e-2)


def test_blocks_tiles_threads_and_repeats_change_no_bit(radiate, cloudy):
    inputs = cloudy("input")
    few = radiate(inputs)
    options = ["--set=columns=333", "--set=steps=2"]
    for more in (
        ["--block=96", "--tiles=3"],
        ["--block=5"],
        ["--block=24"],
        ["--threads=1"],
        ["--policy=offload"],
    ):
        many = radiate(inputs, *options, *more)
        for name in FLUXES:
            assert np.array_equal(many[name], few[name][np.arange(333) % 32]), name


def test_a_long_chain_runs_in_slices_that_cover_every_column(taskrun, radiation_data):
    file = radiation_data / "cloudy32.h5"
    options = [f"--input={file}:/input", f"--reference={file}:/acraneb2", "--set=original=true"]
    options += ["--outputs=lw_net", "--set=columns=8001", "--devices=cpu", "--threads=1"]
    report = taskrun.report("radiation", *options, "--trace=trace.json")
    assert report["reference"][0]["error"] < 1e-12
    assert report["devices"][0]["tasks"] == 5
    events = json.loads((taskrun.folder / "trace.json").read_text())["traceEvents"]
    if report["predicted"]["seconds"] > 1:
        assert sum(event["pid"] == 1 and event.get("dur", 0) > 1e4 for event in events) > 1


@pytest.mark.parametrize("levels", [2, 3, 25])
def test_few_levels_of_the_standard_case(taskrun, device, levels):
    options = [f"--set=levels={levels}", "--set=columns=400", "--devices", device]
    taskrun("radiation", *options, "--output=out.nc")
    found = load(taskrun.folder / "out.nc")
    assert found["lw_net"].shape == (400, levels + 1)
    assert -400 < found["lw_net"][:, 0].min() <= found["lw_net"][:, 0].max() < -60
    assert found["sw_net"][:, 0].min() == 0
    assert found["sw_net"][:, 0].max() > 700


@pytest.mark.parametrize(
    ("name", "place", "value", "saying"),
    [
        ("p_half", (3, 40), 10, "p_half[column 3, half_level 40] is 10, but must be more than"),
        ("p", (31, 79), 5e4, "p[column 31, level 79] is 50000, but must be more than"),
        ("T", (7, 12), -3, "T[column 7, level 12] is -3, but must be above 0"),
        ("cloud", (0, 50), 40, "cloud[column 0, level 50] is 40, but must be at most 1.1"),
        ("cloud", (2, 1), -0.5, "cloud[column 2, level 1] is -0.5, but must be at least -0.1"),
        ("q", (9, 9), np.nan, "q[column 9, level 9] is NaN"),
        ("emissivity", 4, 0, "emissivity[column 4] is 0"),
        ("mu0", 4, 60, "mu0[column 4] is 60"),
    ],
)
def test_bad_values_are_refused_by_field_column_and_level(
    taskrun, cloudy, name, place, value, saying
):
    inputs = cloudy("input")
    inputs[name][place] = value
    save(taskrun.folder / "in.h5", inputs)
    taskrun.refuses("radiation", "--input=in.h5", "--output=out.nc", saying=["in.h5", saying])


def test_wrong_shapes_are_refused(taskrun, cloudy, radiation_data):
    save(taskrun.folder / "in.h5", cloudy("input") | {"q": cloudy("input")["q"].T})
    taskrun.refuses("radiation", "--input=in.h5", saying=["q: has the shape [80, 32]"])
    many_suns = f"--input={radiation_data}/clear25.h5:/input"
    taskrun.refuses("radiation", many_suns, saying=["mu0", "5 along 'column', against 25"])
