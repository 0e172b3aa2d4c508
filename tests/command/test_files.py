"""Input as users have it, and output as they open it."""

import json
import resource
import signal
import subprocess
import time

import h5py
import numpy as np
import pytest
from arrays import load, save

SMALL = ("cloudsc", "--set", "columns=70", "--set", "levels=20")

DOUBLING = """
parameters { name: "n" type: INTEGER default: "1" }
dimensions { name: "row" size: "2" }  dimensions { name: "point" size: "n" }
buffers { name: "x" dimensions: ["row", "point"] unit: "m s-1" }
inputs: "x"  outputs: "x"
steps { task { codelet: "axpy" bind: "y=x" } }
format_version: 1
"""


@pytest.fixture
def xarray():
    pytest.importorskip("netCDF4")
    return pytest.importorskip("xarray")


@pytest.fixture
def doubling(taskrun):
    (taskrun.folder / "g.txtpb").write_text(DOUBLING)
    return ("g.txtpb", "--input", "in.nc", "--output", "out.nc")


def test_the_output_opens_in_xarray_and_ncdump(taskrun, xarray):
    taskrun(*SMALL, "--output", "out.nc", "--precision", "single")
    with xarray.open_dataset(taskrun.folder / "out.nc") as output:
        assert dict(output.sizes) == {"column": 70, "level": 20, "half_level": 21, "species": 5}
        assert output.TENDENCY_LOC_CLD.dims == ("species", "level", "column")
        assert (output.PFPLSN.units, output.PFPLSN.dtype) == ("kg m-2 s-1", np.float32)
        assert all(field.long_name and field.units for field in output.data_vars.values())
        assert (output.KLON, output.KLEV) == (70, 20)
    header = subprocess.check_output(["ncdump", "-hs", taskrun.folder / "out.nc"], text=True)
    assert "float PFPLSL(half_level, column)" in header
    assert '_Format = "netCDF-4"' in header


@pytest.mark.parametrize("form", ["NETCDF4", "NETCDF3_64BIT"])
@pytest.mark.parametrize(
    "encoding",
    [{}, {"dtype": "f4"}, {"dtype": "i2", "scale_factor": 0.25, "add_offset": 3, "_FillValue": -9}],
)
def test_netcdf_in_its_usual_forms_gives_one_result(taskrun, doubling, xarray, form, encoding):
    values = np.arange(14).reshape(2, 7) / 4 + 3
    given = xarray.Dataset({"x": (("row", "point"), values, {"units": "m/s"})})
    given.to_netcdf(taskrun.folder / "in.nc", format=form, encoding={"x": encoding})
    taskrun(*doubling)
    assert np.array_equal(load(taskrun.folder / "out.nc")["x"], 2 * values)


@pytest.mark.parametrize("form", ["NETCDF4", "NETCDF3_64BIT"])
def test_netcdf_that_would_be_misread_is_refused(taskrun, doubling, xarray, form):
    path = taskrun.folder / "in.nc"
    values = np.array([[1, 2], [np.nan, 4]])
    xarray.Dataset({"x": (("point", "row"), np.eye(2))}).to_netcdf(path, format=form)
    taskrun.refuses(*doubling, saying=["in.nc: x: has the dimensions [point, row]"])

    gappy = xarray.Dataset({"x": (("row", "point"), values)})
    gappy.to_netcdf(path, format=form, encoding={"x": {"_FillValue": -999.0}})
    taskrun.refuses(*doubling, saying=["x[row 1, point 0] is missing"])

    xarray.Dataset({"x": (("row", "point"), np.ones((2, 9000)))}).to_netcdf(path, format=form)
    whole = path.read_bytes()
    for kept in (-1, -8000, 1000, 30):
        path.write_bytes(whole[:kept])
        taskrun.refuses(*doubling, saying=["in.nc"])


@pytest.mark.parametrize("form", ["NETCDF4", "NETCDF3_CLASSIC"])
def test_integers_keep_their_conventions(taskrun, doubling, form):
    netcdf = pytest.importorskip("netCDF4")

    def write(kind, values, **attributes):
        with netcdf.Dataset(taskrun.folder / "in.nc", "w", format=form) as file:
            for name in ("row", "point"):
                file.createDimension(name, 2)
            variable = file.createVariable("x", kind, ("row", "point"))
            variable.setncatts(attributes)
            variable[:] = values

    write("i1", np.array([[0, 1], [200, 255]], "u1"), _Unsigned="true")
    taskrun(*doubling)
    assert load(taskrun.folder / "out.nc")["x"].tolist() == [[0, 2], [400, 510]]
    write("i2", np.ma.masked_equal([[1, 2], [3, 4]], 2), scale_factor=0.01)
    taskrun.refuses(*doubling, saying=["x[row 0, point 1] is missing"])


def test_chunks_that_were_never_written_are_no_data(taskrun, doubling):
    with h5py.File(taskrun.folder / "in.nc", "w") as file:
        file.create_dataset("x", (2, 8), "f8", chunks=(1, 8), fillvalue=-999)[0] = 1
    taskrun.refuses(*doubling, saying=["x[row 1, point 0] is missing"])


def test_a_packed_parameter_is_unpacked_and_recorded(taskrun, edited_input):
    name = edited_input(lambda file: file["YRECLDP_RVRAIN"].attrs.create("scale_factor", 0.5))
    assert "YRECLDP_RVRAIN=2" in taskrun("cloudsc", "--input", name, "--output", "out.nc")
    with h5py.File(taskrun.folder / "out.nc") as file:
        assert file.attrs["parameter_YRECLDP_RVRAIN"] == 2


def test_an_output_that_overflows_fails_the_run(taskrun, doubling):
    save(taskrun.folder / "in.nc", {"x": np.array([[1, 1.7e308, 2], [3, 4, 5]])})
    result = taskrun.run(*doubling)
    assert (result.returncode, (taskrun.folder / "out.nc").exists()) == (1, False)
    assert "1 of the 6 values of output 'x' are NaN or infinite" in result.stderr


def test_groups_and_several_files_with_awkward_names(taskrun, data):
    arrays = load(data / "input.h5")
    save(taskrun.folder / "température d'été.h5", {"PT": arrays["PT"]})
    with h5py.File(taskrun.folder / "rest.h5", "w") as file:
        file.create_group("case/one").update(arrays | {"PT": arrays["PT"] + 5})
    printed = taskrun(
        *("cloudsc", "--input", "rest.h5:/case/one", "--input", "température d'été.h5"),
        *("--reference", data / "reference.h5"),
    )
    assert printed.count(" ok\n") == 21


def test_a_file_without_constants_gets_those_of_the_ifs(taskrun, data):
    kept = ("PTSPHY", "YRECLDP_NCLDTOP")
    arrays = {k: v for k, v in load(data / "input_warm.h5").items() if v.size > 1 or k in kept}
    save(taskrun.folder / "in.h5", arrays)
    printed = taskrun("cloudsc", "--input", "in.h5", "--reference", data / "reference_warm.h5")
    assert printed.count(" ok\n") == 21


def test_the_report_says_what_the_table_says(taskrun, device):
    printed = taskrun(*SMALL, "--set", "steps=3", "--devices", device, "--report", "r.json")
    report = json.loads((taskrun.folder / "r.json").read_text())
    assert (report["seconds_source"], report["joules_source"]) == ("measured", "modelled")
    assert [part["name"] for part in report["energy"]] == ["host", "cuda0"][
        : 1 + (device == "cuda")
    ]
    assert report["joules"] == pytest.approx(sum(part["joules"] for part in report["energy"]))
    assert 0 < report["seconds"] < report["process_seconds"]
    assert min(report["joules"], *report["predicted"].values()) > 0
    assert report["columns_per_second"] == pytest.approx(3 * 70 / report["seconds"])
    assert f"{report['columns_per_second']:.0f} columns/s" in printed
    [used] = report["devices"]
    assert (used["name"], used["kind"], used["tasks"]) == (f"{device}0", device, 3)
    assert used["emulated"] is False
    ways = {(moved["from"], moved["to"]) for moved in report["transfers"]}
    assert ways == ({("host", "cuda0"), ("cuda0", "host")} if device == "cuda" else set())


@pytest.mark.parametrize(
    "words", [SMALL, ("mpdata", "--set=steps=500", "--set=dt=300", "--output-every=1")]
)
def test_a_failed_write_keeps_the_old_output(taskrun, words):
    (taskrun.folder / "out.nc").write_text("old")

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100000, 100000))

    result = taskrun.run(*words, "--output", "out.nc", preexec_fn=limit_file_size)
    assert result.returncode == 1
    assert result.stderr.startswith("taskrun: out.nc: cannot be written")
    assert taskrun.snapshot() == {"out.nc": b"old"}


def test_ctrl_c_while_writing_keeps_the_old_output(taskrun):
    (taskrun.folder / "out.nc").write_text("old")
    process = subprocess.Popen(
        [taskrun.binary, "cloudsc", "--set", "columns=20000", "--output", "out.nc"],
        cwd=taskrun.folder,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while process.poll() is None and not has_grown(taskrun.folder):
        time.sleep(0.001)
    process.send_signal(signal.SIGINT)
    assert process.wait() == -signal.SIGINT
    assert taskrun.snapshot() == {"out.nc": b"old"}


def has_grown(folder):
    try:
        return any(path.stat().st_size > 1e6 for path in folder.glob(".*.tmp"))
    except FileNotFoundError:
        return False


def test_replacing_follows_a_link_and_keeps_the_permissions(taskrun):
    target = taskrun.folder / "private.nc"
    target.write_text("old")
    target.chmod(0o600)
    (taskrun.folder / "out.nc").symlink_to(target)
    taskrun(*SMALL, "--output", "out.nc")
    assert (taskrun.folder / "out.nc").is_symlink()
    assert (target.stat().st_mode & 0o777, load(target)["KLON"]) == (0o600, 70)
