import json
import os
import subprocess

import numpy as np
import pytest
from arrays import assert_matches, double_tolerance, fields, load, save
from plain_cloudsc import cloudsc


def cold_single_tolerance(name):
    if name.startswith("PFCQ"):
        return 1e-1
    tight = ("TENDENCY_LOC_A", "PCOVPTOT", "PLUDE", "PRAINFRAC_TOPRFZ", "PFSQLTUR", "PFSQITUR")
    return 1e-3 if name in tight else 1e-2


@pytest.mark.parametrize("stages", [[], ["--no-fusion"]], ids=["fused", "staged"])
@pytest.mark.parametrize(
    ("case", "precision", "tolerance"),
    [
        ("", "double", double_tolerance),
        ("_warm", "double", double_tolerance),
        ("", "single", cold_single_tolerance),
        ("_warm", "single", lambda _name: 1e-3),
    ],
)
def test_the_main_job_matches_ecmwf(taskrun, data, any_device, case, precision, tolerance, stages):
    taskrun("convert", "cloudsc", "graph.pb")
    reference = data / f"reference{case}.h5"
    printed = taskrun(
        *("graph.pb", "--input", data / f"input{case}.h5", "--output", "out.nc", *stages),
        *("--devices", any_device, "--precision", precision, "--reference", reference),
    )
    assert printed.count(" ok\n") == 21
    assert_matches(load(taskrun.folder / "out.nc"), load(reference), tolerance)


@pytest.mark.parametrize("columns", [1, 23, 257])
def test_columns_repeat_the_files(taskrun, data, device, columns):
    taskrun(
        *("cloudsc", "--input", data / "input_warm.h5", "--set", f"columns={columns}"),
        *("--devices", device, "--output", "out.nc"),
    )
    chosen = np.arange(columns) % 100
    expected = {k: v[..., chosen] for k, v in fields(load(data / "reference_warm.h5")).items()}
    assert_matches(load(taskrun.folder / "out.nc"), expected, double_tolerance)


def test_many_columns_take_little_more_memory_than_their_fields(taskrun, data, device):
    columns = 100003
    words = [taskrun.binary, "cloudsc", "--input", data / "input_warm.h5", "--devices", device]
    words += ["--set", f"columns={columns}", "--reference", data / "reference_warm.h5"]
    process = subprocess.Popen([*words, "--precision", "single"], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    field_bytes = columns * (38 * 137 + 15 * 138) * 4
    if not os.environ.get("TASKRUN_SANITIZED"):
        assert usage.ru_maxrss * 1024 < 1.2 * field_bytes + 300e6


def coarsened(arrays, layers, columns):
    """Keeps some layers and columns; each kept layer reaches up to the kept one above."""
    result = dict(arrays, KLEV=np.array([len(layers)]), KLON=np.array([len(columns)]))
    for name, values in arrays.items():
        if values.ndim > 1:
            rows = [0, *(np.array(layers) + 1)] if name == "PAPH" else layers
            result[name] = values[..., rows, :][..., columns]
        elif values.size == 100:
            result[name] = values[columns]
    return result


def assert_matches_the_plain_scheme(taskrun, device, arrays):
    save(taskrun.folder / "in.h5", arrays)
    taskrun("cloudsc", "--input", "in.h5", "--output", "out.nc", "--devices", device)
    assert_matches(load(taskrun.folder / "out.nc"), cloudsc(arrays), double_tolerance)


@pytest.mark.parametrize(
    ("layers", "first_active"),
    [([100, 136], 2), (range(4, 137, 3), 2), (range(76, 137), 17), (range(0, 137, 2), 69)],
)
def test_other_levels_match_the_plain_scheme(taskrun, data, device, layers, first_active):
    arrays = coarsened(load(data / "input_warm.h5"), list(layers), range(0, 100, 3))
    arrays["YRECLDP_NCLDTOP"] = np.array([first_active])
    assert_matches_the_plain_scheme(taskrun, device, arrays)


@pytest.mark.parametrize("seed", range(3))
def test_changed_parameters_match_the_plain_scheme(taskrun, data, device, seed):
    random = np.random.default_rng(seed)
    arrays = coarsened(load(data / "input_warm.h5"), list(range(137)), range(seed, 100, 3))
    for name, values in arrays.items():
        if values.shape == (1,) and values.dtype == float:
            is_free = name.startswith("YRECLDP") and name != "YRECLDP_RTHOMO" or name == "PTSPHY"
            arrays[name] = values * (1 + random.uniform(-1, 1) * (0.1 if is_free else 0.003))
    arrays["PSNDE"] = arrays["PSNDE"] * random.choice([1, -3], arrays["PSNDE"].shape)
    assert_matches_the_plain_scheme(taskrun, device, arrays)


def test_the_standard_case_matches_the_plain_scheme(taskrun, data, device):
    taskrun("convert", "cloudsc", "graph.json")
    shipped = json.loads((taskrun.folder / "graph.json").read_text())
    graph = {"format_version": 1, "outputs": shipped["inputs"]}
    graph["steps"] = [{"task": task} for task in shipped["standard_case"]]
    graph["dimensions"] = [{"name": "column", "size": "900"}, {"name": "level", "size": "61"}]
    (taskrun.folder / "case.json").write_text(json.dumps(graph))
    taskrun("case.json", "--output", "case.nc")
    arrays = {k: v for k, v in load(data / "input.h5").items() if v.size == 1}
    arrays |= {k: v[..., ::18] for k, v in load(taskrun.folder / "case.nc").items() if k.isupper()}
    arrays["YRECLDP_NCLDTOP"] = np.array([6])

    taskrun(
        "cloudsc", "--set=columns=900", "--set=levels=61", "--output=out.nc", "--devices", device
    )
    found = {k: v[..., ::18] for k, v in fields(load(taskrun.folder / "out.nc")).items()}
    assert_matches(found, cloudsc(arrays), double_tolerance)


def test_a_wrong_result_fails_the_reference(taskrun, data):
    result = taskrun.run(
        *("cloudsc", "--input", data / "input.h5", "--set", "YRECLDP_RVSNOW=1.0000001"),
        *("--reference", data / "reference.h5"),
    )
    assert result.returncode == 1
    assert [line for line in result.stdout.splitlines() if "PFPLSN" in line][0].endswith("FAILED")
    assert "outputs differ" in result.stderr
