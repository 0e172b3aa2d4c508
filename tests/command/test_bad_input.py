"""Each fault exits 2 with one message that names the place and the cause, and changes no file."""

import numpy as np
import pytest


def replace(name, change):
    def edit(file):
        values = change(file[name][...])
        del file[name]
        file[name] = values

    return edit


def put(name, index, value):
    def edit(file):
        file[name][index] = value

    return edit


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda file: file.pop("PVERVEL"), "there is no dataset 'PVERVEL'"),
        (lambda file: file.pop("PTSPHY"), "there is no dataset 'PTSPHY'"),
        (lambda file: file.pop("YRECLDP_RAMID"), "there is no dataset 'YRECLDP_RAMID'"),
        (lambda file: file.move("PQ", "pq"), "there is no dataset 'PQ'; is it 'pq'?"),
        (lambda file: file.move("PVERVEL", "PVERVL"), "is it 'PVERVL'?"),
        (lambda file: file["PTSPHY"].attrs.create("units", "hours"), "but must be in 's'"),
        (lambda file: file["RLVTT"].attrs.create("units", "kJ/kg"), "must be in 'J kg-1'"),
        (put("PTSPHY", 0, 9.969209968386869e36), "PTSPHY is missing"),
        (put("KTYPE", 3, -2147483647), "KTYPE[column 3] is missing"),
        (replace("PQ", lambda values: values[:-1]), "PQ: has the shape [136, 100], but must be"),
        (replace("PT", lambda values: values[:, :50]), "PT: has the wrong shape: 50 along"),
        (replace("PAPH", np.transpose), "PAPH: has the shape [100, 138]"),
        (replace("RG", lambda _: [1.0, 2.0]), "RG: has the shape [2], but must be one value"),
        (replace("PA", lambda values: values.astype("S8")), "PA: has the wrong type"),
        (replace("KTYPE", lambda values: values + 0.5), "must be a whole number"),
        (lambda file: file["PAP"].attrs.create("units", "hPa"), "'hPa', but must be in 'Pa'"),
        (put("PCLV", (2, 40, 7), np.nan), "PCLV[species 2, level 40, column 7] is NaN"),
        (put("PLSM", 99, np.inf), "PLSM[column 99] is infinite"),
        (put("PT", (3, 4), -20), "PT[level 3, column 4] is -20, but must be above 0"),
        (put("PAPH", (60, 5), 1), "PAPH[half_level 60, column 5] is 1, but must be more than"),
        (put("RG", 0, np.nan), "RG is nan, but must be a finite number"),
        (put("PTSPHY", 0, 0), "PTSPHY), but must be above 0"),
        (put("YRECLDP_NSSOPT", 0, 2), "YRECLDP_NSSOPT is 2, but only 1 is supported"),
        (put("YRECLDP_LAERICESED", 0, True), "only false is supported"),
        (put("YRECLDP_LAERICEAUTO", 0, True), "only false is supported"),
        (put("YRECLDP_NCLDTOP", 0, 1), "must be at least 2"),
        (put("YRECLDP_RVRAIN", 0, -4), "must be above 0"),
    ],
)
def test_faults_in_the_input_file(taskrun, edited_input, edit, message):
    name = edited_input(edit)
    (taskrun.folder / "out.nc").write_text("old")
    taskrun.refuses("cloudsc", "--input", name, "--output", "out.nc", saying=[name, message])
    taskrun.refuses("check", "cloudsc", "--input", name, saying=[name, message])


def test_a_fault_in_a_column_that_is_not_used_is_no_fault(taskrun, edited_input):
    name = edited_input(put("PT", (5, 99), np.nan))
    assert "columns=99" in taskrun("cloudsc", "--input", name, "--set", "columns=99")


@pytest.mark.parametrize(
    ("length", "message"), [(0, "is empty"), (5, "no whole HDF5"), (900000, "truncated")]
)
def test_a_cut_input_file(taskrun, data, length, message):
    (taskrun.folder / "cut.h5").write_bytes((data / "input.h5").read_bytes()[:length])
    taskrun.refuses("cloudsc", "--input", "cut.h5", saying=["cut.h5", message])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "name a graph"),
        ("cloudcs", "did you mean 'cloudsc'?"),
        ("chekc cloudsc", "did you mean 'check'?"),
        ("lost.pb", "lost.pb: No such file"),
        ("cloudsc extra", "unexpected argument 'extra'"),
        ("cloudsc --ouput out.nc", "no option '--ouput'; did you mean '--output'?"),
        ("--ouput out.nc cloudsc", "no option '--ouput'; did you mean '--output'?"),
        ("cloudsc --output", "--output"),
        ("cloudsc --set colums=5", "no parameter 'colums'; did you mean 'columns'?"),
        ("cloudsc --set columns", "write NAME=VALUE"),
        ("cloudsc --set columns=many", "--set columns=many: 'many' is no number"),
        ("cloudsc --set columns=0", "must be at least 1"),
        ("cloudsc --set columns=1.5", "must be a whole number"),
        ("cloudsc --set columns=1e9", "of host memory, but"),
        ("cloudsc --set columns=9e15", "no memory holds"),
        ("cloudsc --set levels=9 --set first_active_level=10", "there are only 9 levels"),
        ("cloudsc --precision singel", "did you mean 'single'?"),
        ("cloudsc --precision single --set dt=1e-50", "single precision cannot hold"),
        ("cloudsc --threads 0", "--threads"),
        ("cloudsc --block 0", "from 1 to"),
        ("cloudsc --devices cdua", "did you mean 'cuda'?"),
        ("cloudsc --devices cpu,cuda99", "--devices cuda99"),
        ("cloudsc --devices tpu", "no device 'tpu'"),
        ("cloudsc --devices cpu7", "this machine has only cpu0"),
        ("cloudsc --input lost.h5", "lost.h5: No such file"),
        ("cloudsc --output nowhere/out.nc", "nowhere/out.nc: cannot be written"),
        ("cloudsc --output out.csv", "ends in .nc"),
        ("cloudsc --report .", "is a folder"),
        ("convert cloudsc out.yaml", "ends in .pb"),
        ("list axy", "did you mean 'axpy'?"),
        ("bench overhead-cup", "did you mean 'overhead-cpu'?"),
    ],
)
def test_faults_on_the_command_line(taskrun, arguments, message):
    taskrun.refuses(*arguments.split(), saying=[message])


def test_files_that_do_not_go_together(taskrun, data, edited_input):
    name = edited_input(lambda _: None)
    run = ("cloudsc", "--input", name)
    taskrun.refuses(*run, "--output", f"./{name}", saying=["this command also uses that file"])
    taskrun.refuses(*run, "--reference", name, saying=["no dataset 'TENDENCY_LOC_T' to compare"])
    taskrun.refuses(*run, "--set", "levels=60", saying=["level = 60 (from --set levels=60)"])
    taskrun.refuses("cloudsc", "--input", f"{name}:/lost", saying=["no group '/lost'"])
    taskrun.refuses(
        *("cloudsc", "--set", "levels=60", "--reference", data / "reference.h5"),
        saying=["reference.h5: TENDENCY_LOC_T: has the shape [137, 100]"],
    )


@pytest.mark.parametrize("option", ["--input", "--output", "--reference", "--report"])
def test_an_empty_value_does_not_turn_an_option_off(taskrun, option):
    taskrun.refuses("cloudsc", option, "", saying=[f"{option}: the value is empty"])


def test_convert_overwrites_nothing_that_it_reads(taskrun):
    taskrun("convert", "cloudsc", "part.pb")
    top = 'steps { include { graph: "part.pb" } } format_version: 1'
    (taskrun.folder / "top.txtpb").write_text(top)
    taskrun.refuses("convert", "top.txtpb", "part.pb", saying=["also uses that file"])
    taskrun.refuses("top.txtpb", "--set", "dt=1", saying=["did you mean 'part.dt'?"])


@pytest.mark.parametrize("extension", ["pb", "txtpb", "json"])
def test_a_cut_or_empty_graph(taskrun, extension):
    path = taskrun.folder / f"graph.{extension}"
    taskrun("convert", "cloudsc", path.name)
    path.write_bytes(path.read_bytes()[:700])
    taskrun.refuses(path.name, saying=[path.name])
    path.write_bytes(b"")
    taskrun.refuses("check", path.name, saying=[f"{path.name}: the file is empty"])
