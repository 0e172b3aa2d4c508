"""GRIB in and out, as ecCodes' own tools see it; coordinates, pictures and pages."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from arrays import load, save
from plain_spectral import RADIUS, Sphere, degrees_of, error, octahedral, white

pytestmark = pytest.mark.skipif(not shutil.which("grib_get"), reason="ecCodes' tools are missing")

CARRIED = "edition,centre,paramId,typeOfLevel,level,dataDate,dataTime,stepRange,marsClass"


class Tools:
    """ecCodes' tools, in the command's folder, which has links to the reference files."""

    def __init__(self, folder):
        self.folder = folder

    def __call__(self, *words, text=None):
        return subprocess.run(
            words, cwd=self.folder, check=True, capture_output=True, text=True, input=text
        ).stdout

    def keys(self, file, names):
        return [line.split() for line in self("grib_get", "-f", "-p", names, file).splitlines()]

    def values(self, file):
        printed = self("grib_filter", "-", file, text='print "[values%.17g!9999999]";')
        return np.array([line.split() for line in printed.splitlines()], float)

    def changed(self, file, settings, name):
        self("grib_set", "-s", settings, file, name)
        return name

    def join(self, name, *files):
        (self.folder / name).write_bytes(
            b"".join((self.folder / one).read_bytes() for one in files)
        )
        return name


@pytest.fixture
def tools(tmp_path, spectral_data):
    for file in (spectral_data / "grib").iterdir():
        (tmp_path / file.name).symlink_to(file)
    return Tools(tmp_path)


@pytest.mark.parametrize(
    ("file", "grid", "kind"),
    [
        ("t850_T639.grib1", "O320", "reduced_gg"),
        ("t1000_T63.grib2", "o64", "reduced_gg"),
        ("t1000_T63.grib2", "F32", "regular_gg"),
        ("z500_T63.grib1", "N48", "reduced_gg"),
    ],
)
def test_a_grid_reads_back_with_the_keys_of_its_source(taskrun, tools, file, grid, kind):
    found = taskrun.outputs("sh-inverse", "--input", file, "--output=out.grib", grid=grid)
    assert tools.keys("out.grib", CARRIED) == tools.keys(file, CARRIED)
    expected = [kind, grid.upper(), "1", str(found["grid"].size)]
    assert tools.keys("out.grib", "gridType,gridName,global,numberOfValues") == [expected]
    listed = tools("grib_get_data", "-F%.12g", "-L%.8f %.8f", "out.grib").splitlines()[1:]
    latitudes, longitudes, values = np.loadtxt(listed).T
    assert np.abs(latitudes - found["latitude"]).max() < 1e-6
    assert np.abs(longitudes - found["longitude"]).max() < 1e-3
    assert error(values[None], found["grid"]) < 1e-7


@pytest.mark.parametrize(
    ("file", "top"), [("qml137_O96.grib2", 95), ("z1000_O80.grib1", 7), ("u10_F48.grib1", 63)]
)
def test_spherical_harmonics_read_back_too(taskrun, tools, file, top):
    found = taskrun.outputs("sh-direct", "--input", file, "--output=out.grib", truncation=top)
    assert tools.keys("out.grib", CARRIED) == tools.keys(file, CARRIED)
    expected = ["sh", "spectral_complex", *[str(top)] * 3]
    assert tools.keys("out.grib", "gridType,packingType,J,K,M") == [expected]
    assert error(tools.values("out.grib"), found["spec"]) < 1e-6


def test_winds_and_vorticity_get_their_own_parameters(taskrun, tools):
    names = "shortName,level,dataDate,gridName"
    found = taskrun.outputs("sh-wind", "--input=vodml1_T20.grib2", "--output=uv.grib", grid="F16")
    assert tools.keys("uv.grib", names) == [[name, "1", "20230222", "F16"] for name in "uv"]
    assert error(tools.values("uv.grib"), [found["u"], found["v"]]) < 1e-6
    taskrun("sh-vorticity", "--input=uv1000_O80.grib1", "--output=vod.GRIB2")
    assert tools.keys("vod.GRIB2", "shortName,level,J,edition") == [
        [name, "1000", "79", "2"] for name in ("vo", "d")
    ]


def test_many_messages_keep_their_order_across_files_and_editions(taskrun, tools):
    levels = [
        tools.changed("z500_T63.grib1", f"level={n},scaleValuesBy={n}", f"z{n}") for n in (3, 1, 2)
    ]
    tools.join("first.grb", levels[0], "t1000_T63.grib2", levels[1])
    found = taskrun.outputs("sh-inverse", "--input=first.grb", "--input=z2", "--output=out.grib")
    expected = [["z", "3", "1"], ["t", "1000", "2"], ["z", "1", "1"], ["z", "2", "1"]]
    assert tools.keys("out.grib", "shortName,level,edition") == expected
    assert list(found["short_name"]) == [b"z", b"t", b"z", b"z"]
    assert found["level_and_time"][3].startswith(b"isobaricInhPa 2, 20171018")
    assert error(found["grid"][[0, 3]], np.outer([3, 2], found["grid"][2])) < 1e-4
    assert error(tools.values("out.grib"), found["grid"]) < 1e-7


def test_vorticity_finds_the_divergence_of_its_level(taskrun, tools):
    tools("grib_copy", "vod1000_T20.grib1", "[shortName]")
    for name in "vo", "d":
        tools.changed(name, "level=500,scaleValuesBy=2", f"{name}500")
    tools.join("mixed.grib", "d500", "vo", "z1000_T20.grib1", "vo500", "d")
    found = taskrun.outputs("sh-wind", "--input=mixed.grib", "--output=uv.grib")
    assert error(found["u"][1:], 2 * found["u"][:1]) < 1e-6
    expected = [["u", "1000"], ["v", "1000"], ["u", "500"], ["v", "500"]]
    assert tools.keys("uv.grib", "shortName,level") == expected
    tools.join("lonely.grib", "vo", "vo500", "d")
    saying = ["lonely.grib: message 2", "vo at isobaricInhPa 500", "no 'div'"]
    taskrun.refuses("sh-wind", "--input=lonely.grib", saying=saying)


def test_winds_at_two_heights_stay_apart(taskrun, tools):
    for name, parameter, factor in ("u", 165, 1), ("v", 166, 2), ("U", 228246, 3), ("V", 228247, 6):
        tools.changed("u10_N48.grib1", f"paramId={parameter},scaleValuesBy={factor}", name)
    file = tools.join("wind.grib", "u", "U", "V", "v")
    found = taskrun.outputs("sh-vorticity", "--input", file, "--output=out.grib")
    assert error(found["vor"][1:], 3 * found["vor"][:1]) < 0.05  # the file has 8 bits
    expected = [
        [name, "heightAboveGround", level] for level in ("10", "100") for name in ("vo", "d")
    ]
    assert tools.keys("out.grib", "shortName,typeOfLevel,level") == expected
    taskrun.refuses("sh-vorticity", "--input", tools.join("x", "u", "V"), saying=["no 'v'"])


def test_only_what_an_output_is_gives_it_a_parameter(taskrun, tools):
    files = ("--input=z500_T63.grib1", "--input=u10_N48.grib1", "--output=out.grib")
    found = taskrun.outputs("sh-inverse", *files, "--outputs=grid,grid_dx")
    assert list(found["short_name"]) == [b"z"]
    expected = [["255", "500", "N48"], ["129", "500", "N48"]]
    assert sorted(tools.keys("out.grib", "indicatorOfParameter:l,level,gridName")) == sorted(
        expected
    )
    taskrun("sh-direct", *files)
    assert tools.keys("out.grib", "shortName") == [["10u"]]


@pytest.mark.parametrize("file", ["z500_T63.grib1", "t1000_T63.grib2"])
@pytest.mark.parametrize(("top", "grid"), [(21, "O64"), (30, "F48"), (42, "O64"), (63, "F48")])
def test_a_spectrum_that_drops_to_noise_keeps_its_digits(taskrun, tools, file, top, grid):
    found = taskrun.outputs(
        "spectral", "--input", file, "--output=a.grib", grid=grid, truncation=top
    )
    assert error(tools.values("a.grib"), found["spec"]) < 2e-7
    inputs = taskrun.outputs("sh-inverse", "--input", file, grid=grid, truncation=top)
    found = taskrun.outputs(
        "sh-direct", "--output=b.grib", inputs={"grid": inputs["grid"]}, grid=grid
    )
    assert error(tools.values("b.grib"), found["spec"]) < 2e-7


def test_what_grib_cannot_hold_fails_and_leaves_no_file(taskrun, tools):
    result = taskrun.run("sh-direct", "--input=qml137_O96.grib2", "--output=x.grib1")
    assert (
        result.returncode == 2
        and "message 1 has a parameter or levels that GRIB 1" in result.stderr
    )
    save(taskrun.folder / "in.h5", {"spec": 1e60 * white(3, 1)})
    result = taskrun.run("sh-inverse", "--input=in.h5", "--output=x.grib")
    assert result.returncode == 1 and "GRIB cannot hold the value" in result.stderr
    assert not [*taskrun.folder.glob("x.*"), *taskrun.folder.glob(".taskrun*")]


def test_padding_bulletins_and_rows_from_the_south_change_nothing(taskrun, tools):
    expected = taskrun.outputs("sh-direct", "--input=u10_F48.grib1")["spec"]
    message = (tools.folder / "u10_F48.grib1").read_bytes()
    header = b"\x01\r\r\n001\r\r\nHUXA85 ECMF 181200\r\r\n"
    (tools.folder / "sent.grib").write_bytes(header + message + bytes(500) + b"\r\r\n\x03")
    for file in "sent.grib", tools.changed("u10_F48.grib1", "swapScanningLat=1", "turned"):
        assert (taskrun.outputs("sh-direct", "--input", file)["spec"] == expected).all(), file


@pytest.mark.parametrize("file", ["out.grib", "out.grib1"])
def test_fields_without_a_message_get_a_blank_one(taskrun, tools, file):
    spec = np.concatenate([white(30, 1), 1e-200 * white(30, 1)])
    for graph, name in ("sh-inverse", "grid"), ("spectral", "spec"):
        found = taskrun.outputs(graph, "--output", file, inputs={"spec": spec}, grid="F16")
        assert tools.keys(file, "shortName,level") == [["unknown", "1"], ["unknown", "2"]]
        assert np.abs(tools.values(file) - found[name]).max() < 1e-5


@pytest.mark.parametrize(
    "rows", [32, 48, 64, 80, 96, 128, 160, 200, 256, 320, 400, 512, 640, 1024, 1280, 2000]
)
def test_the_classic_grids_are_those_of_eccodes(taskrun, tools, rows):
    samples = tools("codes_info", "-s").strip().split(":")[-1]
    sample = Path(samples) / f"reduced_gg_pl_{rows}_grib2.tmpl"
    report = taskrun.report("simulate", "sh-direct", "--input", sample, "--set=truncation=1")
    assert report["parameters"]["grid"] == f"N{rows}"


def test_the_example_smooths_a_grib_file(taskrun, tools):
    source = ("--input=u10_N48.grib1", "--output=out.grib")
    found = taskrun.outputs(taskrun.examples / "smooth.txtpb", *source, length=3e5)
    sphere, n = Sphere(found["pl"], 95), degrees_of(95)
    spec = sphere.direct(tools.values("u10_N48.grib1")) / (1 + (3e5 / RADIUS) ** 2 * n * (n + 1))
    assert error(found["grid"], sphere.inverse(spec)) < 1e-12
    assert tools.keys("out.grib", "shortName,gridName") == [["10u", "N48"]]


@pytest.mark.parametrize("kept", [2, 7, 100, 5000, -1])
@pytest.mark.parametrize("file", ["z500_T63.grib1", "t1000_T63.grib2"])
def test_a_cut_file_is_refused(taskrun, tools, file, kept):
    message = (tools.folder / file).read_bytes().rstrip(b"\0")
    (tools.folder / "cut.grib").write_bytes(message + message[:kept])
    saying = ["cut.grib: message 2", "cut"]
    taskrun.refuses("sh-inverse", "--input=cut.grib", "--output=out.grib", saying=saying)


def test_a_message_whose_start_is_damaged_is_not_passed_over(taskrun, tools):
    message = (tools.folder / "z500_T63.grib1").read_bytes()
    (tools.folder / "bad.grib").write_bytes(message + b"XXXX" + message[4:] + message)
    saying = ["bad.grib: message 2", "does not start with 'GRIB'"]
    taskrun.refuses("sh-inverse", "--input=bad.grib", saying=saying)
    taskrun.refuses("sh-inverse", "--input", taskrun.write("t.grib", "text"), saying=["no GRIB"])


def test_mixed_grids_are_refused(taskrun, tools):
    for graph, files, saying in [
        (
            "sh-direct",
            ["u10_N48.grib1", "u10_N48.grib1", "u10_F48.grib1"],
            "3: is F48, but message 1 is N48",
        ),
        ("sh-inverse", ["z500_T63.grib1", "z1000_T20.grib1"], "2: is T20, but message 1 is T63"),
        ("sh-inverse", ["z500_T63.grib1", "z1000_O80.grib1"], "2: is O80"),
    ]:
        mixed = tools.join("mixed.grib", *files)
        taskrun.refuses(graph, "--input", mixed, saying=[f"mixed.grib: message {saying}"])
    saying = ["z1000_T20.grib1: message 1: is T20", "z500_T63.grib1: message 1 is T63"]
    taskrun.refuses(
        "sh-inverse", "--input=z500_T63.grib1", "--input=z1000_T20.grib1", saying=saying
    )


def test_missing_values_are_refused(taskrun, tools):
    values = ",".join(["1", "9999", "2", "3"] * (13280 // 4))
    rules = f'set bitmapPresent=1; set values={{{values}}}; write "holes";'
    tools("grib_filter", "-", "u10_N48.grib1", text=rules)
    file = tools.join("holes.grib", "u10_N48.grib1", "holes")
    taskrun.refuses(
        "sh-direct", "--input", file, saying=["holes.grib: message 2", "3320 missing values"]
    )


@pytest.mark.parametrize(
    ("settings", "saying"),
    [
        ("gridType=regular_ll", "type regular_ll"),
        ("gridType=rotated_gg", "type rotated_gg"),
        ("N=64", "96 of the 128 rows"),
        ("longitudeOfFirstGridPointInDegrees=-180", "from -180"),
        ("longitudeOfLastGridPointInDegrees=90", "to 90 degrees"),
        ("iScansNegatively=1", "eastward"),
    ],
)
def test_other_grids_are_refused(taskrun, tools, settings, saying):
    file = tools.join(
        "other.grib", "u10_F48.grib1", tools.changed("u10_F48.grib1", settings, "odd")
    )
    taskrun.refuses("sh-direct", "--input", file, saying=["other.grib: message 2", saying])


@pytest.mark.parametrize(
    ("words", "saying"),
    [
        (
            "sh-inverse --input t850_T639.grib1 --set grid=O96",
            ["t850_T639.grib1: message 1", "O96 is too coarse for T639"],
        ),
        ("sh-inverse --input u10_N48.grib1", ["u10_N48.grib1: message 1", "spherical harmonics"]),
        (
            "sh-wind --input z500_T63.grib1",
            ["z500_T63.grib1: message 1", "is z at T63", "vorticity"],
        ),
        ("sh-direct --input u10_N48.grib1 --set grid=O48", ["message 1", "on the grid N48", "O48"]),
        ("sh-inverse --input z500_T63.grib1 --output z500_T63.grib1", ["z500_T63.grib1"]),
        ("sh-direct --input qml137_O96.grib2 --set grid=O96 --output q.nc --output q.nc", ["q.nc"]),
        ("bifourier --output x.grib", ["x.grib", "'extended'", "write NetCDF"]),
        ("sh-inverse --output x.png --draw-field 2", ["--draw-field 2", "only 1"]),
        ("sh-inverse --draw-field 1", ["needs --output FILE.png"]),
        ("sh-inverse --output a.nc --output b.nc", ["b.nc", "only one"]),
    ],
)
def test_wrong_requests_are_refused(taskrun, tools, words, saying):
    taskrun.refuses(*words.split(), saying=saying)


def test_a_map_has_the_north_on_top_and_greenwich_in_the_middle(taskrun):
    image = pytest.importorskip("matplotlib.image")
    spec = np.zeros((2, 12))
    spec[:, 0] = 10
    spec[0, 2] = spec[1, 6] = 1  # the sine of latitude, and the cosine of longitude

    def brightness(field):
        words = ("sh-inverse", "--output=map.png", f"--draw-field={field}")
        taskrun.outputs(*words, inputs={"spec": spec}, grid="O16")
        return image.imread(taskrun.folder / "map.png")[:, :, 1]

    first, second = brightness(1), brightness(2)
    assert first.shape[1] == 1440
    assert first[5, 7] > first[361, 7] > first[715, 7]
    assert second[361, 721] > second[361, 361] > second[361, 3]
    assert second[361, 361] == pytest.approx(second[361, 1079], abs=0.01)


def test_the_page_shows_the_outputs(taskrun, tools):
    found = taskrun.outputs(
        "sh-wind", "--input=vod1000_T20.grib1", "--outputs=u,vor", "--report=page.html"
    )
    page = (taskrun.folder / "page.html").read_text()
    assert sorted(re.findall(r'<img alt="(\w+)" src="data:image/png;base64,iVBOR', page)) == [
        "u",
        "vor",
    ]
    assert f"<td>u</td><td>{found['u'].min():.6g}</td><td>{found['u'].mean():.6g}</td>" in page


def test_netcdf_output_is_input_with_its_grid(taskrun):
    xarray = pytest.importorskip("xarray")
    spec = white(31, 2)
    taskrun.outputs("sh-inverse", inputs={"spec": spec}, grid="F16")
    (taskrun.folder / "out.nc").rename(taskrun.folder / "grid.nc")
    with xarray.open_dataset(taskrun.folder / "grid.nc") as dataset:
        assert set(dataset["grid"].coords) == {"latitude", "longitude"}
    taskrun("sh-direct", "--input=grid.nc", "--output=spec.nc")
    assert error(load(taskrun.folder / "spec.nc")["spec"], spec) < 1e-13


def test_loading_eccodes_leaves_the_threads_their_cores(taskrun, tools):
    words = ("sh-inverse", "--input=z500_T63.grib1", "--devices=cpu")
    bound = taskrun.report(*words, env=os.environ | {"OMP_PROC_BIND": "true"})
    assert bound["devices"][0]["threads"] == taskrun.report(*words)["devices"][0]["threads"]


@pytest.mark.parametrize("rows", [200, 1280])
def test_large_cases_match_ectrans_itself(taskrun, device, rows):
    peer = Path(taskrun.binary).parent / "bench-ectrans"
    if not peer.exists() or "TASKRUN_SANITIZED" in os.environ:
        pytest.skip("this build has no ecTrans")
    if rows > 200 and "TASKRUN_LARGE" not in os.environ:
        pytest.skip("ecTrans takes 9 GB for this; set TASKRUN_LARGE")
    top = rows - 1
    spec = white(top, 3) / (degrees_of(top) + 1.0) ** 1.5  # as steep as a real field's
    spec.tofile(taskrun.folder / "fields")
    subprocess.run([peer, f"O{rows}", str(top), "3", "1", "fields"], cwd=taskrun.folder, check=True)
    grid, back = np.split(np.fromfile(taskrun.folder / "fields"), [3 * octahedral(rows).sum()])
    found = taskrun.outputs(
        "spectral", "--outputs=grid,spec", "--devices", device, inputs={"spec": spec}
    )
    # ecTrans rounds the sine of latitude to double, which moves TCo1279's polar rows by 1e-12.
    assert error(found["grid"], grid) < (1e-12 if top <= 639 else 3e-12)
    assert error(found["spec"], back) < 1e-12
