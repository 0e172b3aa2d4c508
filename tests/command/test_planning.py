"""plan, simulate, pareto, generate, and the policies as users choose them."""

import csv
import re
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import h5py
import numpy as np
import pytest

MIXED = ("--platform", "study-mixed")
STG = """4
0 0 0
1 3 1 0
2 5 1 1
3 7 1 1
4 2 2 2 3
5 0 1 4
# Standard Task Graph Set Project
"""


def outputs(path):
    with h5py.File(path) as file:
        return {name: file[name][()].tobytes() for name in file}


@pytest.fixture
def dag(taskrun):
    taskrun("generate", "layered", "dag.txtpb", "--tasks", 10, "--ccr", 0.3, "--seed", 4)
    return "dag.txtpb"


def test_simulate_needs_none_of_the_devices_and_says_that_it_models(taskrun):
    size = ("--set", "columns=163840", "--set", "steps=20", "--precision", "single")
    for platform, device in [
        ("h100", "cuda0"),
        ("gv100", "cuda0"),
        ("MAX5", "fpga0"),
        ("u280", "fpga0"),
    ]:
        report = taskrun.report("simulate", "cloudsc", *size, "--platform", platform)
        assert (report["seconds_source"], report["joules_source"]) == ("modelled", "modelled")
        assert report["seconds"] == report["predicted"]["seconds"] > 0
        assert report["joules"] == pytest.approx(report["predicted"]["joules"])
        assert device in [used["name"] for used in report["devices"]]
        assert {moved["to"] for moved in report["transfers"]} == {"host", device}


def test_the_detected_platform_is_a_platform_file(taskrun):
    taskrun("devices", "--output", "here.json")
    local = taskrun.report("simulate", "cloudsc", "--platform", "local")
    assert (
        taskrun.report("simulate", "cloudsc", "--platform", "here.json")["seconds"]
        == local["seconds"]
    )
    ran = taskrun.report("cloudsc", "--platform", "here.json")
    assert ran["predicted"]["seconds"] == local["seconds"]
    assert ran["seconds_source"] == "measured"


def test_plan_explains_each_task_in_a_line(taskrun, dag):
    lines = [
        line for line in taskrun("plan", dag, *MIXED, "--tiles", 1).splitlines() if "->" in line
    ]
    assert len(lines) == 10
    for line in lines:
        assert re.search(
            r"(cpu|cuda)\d +(cpu|cuda)\d.* [+-]\S+ \w?s +[+-]\S+ \w?J +[+-]\S+ \w?B$", line
        )


def test_a_saved_plan_gives_the_same_bits_at_one_and_two_threads(taskrun):
    cases = [("cloudsc", "--set", "columns=333"), (taskrun.examples / "relax.txtpb",)]
    for case, name in zip(cases, ["plan.pb", "plan.json"], strict=True):
        taskrun("plan", *case, "--tiles", 3, "--block", 64, "--output", name)
        for threads in (1, 2):
            taskrun(*case, "--plan", name, "--threads", threads, "--output", f"{threads}.nc")
        assert outputs(taskrun.folder / "1.nc") == outputs(taskrun.folder / "2.nc")
        assert "in 3 tiles, with blocks of 64" in taskrun("plan", *case, "--plan", name)


@pytest.mark.parametrize(
    "policy",
    ["taskrun", "heft", "peft", "energy-greedy", "offload", "exact", "dmda", "dmdas", "lws"],
)
def test_every_policy_runs_for_real_and_gives_the_graphs_values(taskrun, policy):
    taskrun.write("small.stg", STG)
    gamma = ("--gamma", 1000) if policy.startswith("dmda") else ()
    report = taskrun.report(
        "small.stg", "--policy", policy, *gamma, "--tiles", 1, "--output", "out.nc"
    )
    assert (report["policy"], sum(used["tasks"] for used in report["devices"])) == (policy, 4)
    with h5py.File(taskrun.folder / "out.nc") as file:  # 1, plus the mean of the predecessors
        assert file["t4"][0] == 3
        assert np.all(file["t4"][1:] == 1)


def test_gamma_moves_starpus_work_to_the_thrifty_device(taskrun, device):
    if device == "cpu":
        pytest.skip("this needs two kinds of device")
    taskrun("devices", "--output", "here.txtpb")
    text = (taskrun.folder / "here.txtpb").read_text()
    before, gpu = text.split('name: "cuda0"')
    taskrun.write(
        "hot.txtpb", before + 'name: "cuda0"' + re.sub(r"busy_watts: .*", "busy_watts: 1e6", gpu)
    )
    taskrun.write("small.stg", STG)
    common = (
        "small.stg",
        "--set",
        "work=100",
        "--platform",
        "hot.txtpb",
        "--policy",
        "dmda",
        "--tiles",
        1,
    )
    for gamma, kind in [(0, "cuda"), (1e4, "cpu")]:
        assert [used["kind"] for used in taskrun.report(*common, "--gamma", gamma)["devices"]] == [
            kind
        ]


def test_a_power_cap_takes_threads_away(taskrun):
    if "threads: 1," in taskrun("devices"):
        pytest.skip("this needs two CPUs")
    options = ("cloudsc", "--devices", "cpu", "--threads", 2)
    refusal = taskrun.run(*options, "--power-cap", 1)
    lowest = re.search(r"can keep is (\S+) W", refusal.stderr).group(1)
    report = taskrun.report(*options, "--power-cap", lowest)
    assert (refusal.returncode, report["devices"][0]["threads"]) == (2, 1)
    assert report["predicted"]["peak_watts"] <= float(lowest) * (1 + 1e-9)


def test_pareto_writes_a_front_and_its_plot(taskrun, dag):
    taskrun("pareto", dag, *MIXED, "--sweep", "data=1,4", "--output", "p.csv", "--plot", "p.svg")
    with open(taskrun.folder / "p.csv", newline="") as file:
        rows = list(csv.DictReader(file))
    assert {row["policy"] for row in rows} == {
        "taskrun",
        "heft",
        "peft",
        "energy-greedy",
        "offload",
    }
    assert any(row["deadline"] for row in rows)
    for row in rows:
        own = np.array([float(row["seconds"]), float(row["joules"])])
        others = np.array(
            [[float(r["seconds"]), float(r["joules"])] for r in rows if r["data"] == row["data"]]
        )
        is_beaten = ((others <= own).all(axis=1) & (others < own).any(axis=1)).any()
        assert row["on_front"] == ("false" if is_beaten else "true")
        assert own[0] <= float(row["deadline"] or "inf")
    dots = ElementTree.parse(taskrun.folder / "p.svg").findall(".//{*}circle/{*}title")
    assert len(dots) == len(rows)


def test_pareto_measures_and_keeps_a_refusal_as_a_row(taskrun):
    sweep = (
        "--policy",
        "taskrun,dmda",
        "--objective",
        "energy",
        "--deadline",
        "1e-9,10",
        "--gamma",
        "0,100",
    )
    taskrun("pareto", "cloudsc", "--set", "columns=64", *sweep, "--measure", "--output", "p.csv")
    with open(taskrun.folder / "p.csv", newline="") as file:
        rows = [
            (r["policy"], r["gamma"], r["seconds_source"], "shortest" in r["refusal"])
            for r in csv.DictReader(file)
        ]
    assert rows == [
        ("taskrun", "", "measured", False),
        ("taskrun", "", "", True),
        ("taskrun", "", "measured", False),
        ("dmda", "0", "measured", False),
        ("dmda", "100", "measured", False),
    ]


def test_the_research_guide_works_as_written(taskrun):
    guide = (taskrun.examples.parent / "docs/research.md").read_text()
    commands = re.findall(
        r"^    ((?:taskrun|own-policy) .*)$", guide.replace("\\\n", ""), re.MULTILINE
    )
    assert len(commands) >= 5
    for command in commands:
        program, *arguments = command.split()
        if "calibrate" not in arguments and "--measure" not in arguments:
            binary = Path(taskrun.binary).with_name(program)
            subprocess.run(
                [binary, *arguments], cwd=taskrun.folder, check=True, capture_output=True
            )
    with open(taskrun.folder / "toll.csv", newline="") as file:
        seconds = {
            (row["data"], row["policy"]): float(row["seconds"])
            for row in csv.DictReader(file)
            if not row["deadline"]
        }
    assert seconds["16", "toll"] < seconds["16", "heft"]


def test_a_standard_task_graph_reads_alike_however_it_was_saved(taskrun):
    forms = [
        STG,
        "\ufeff" + STG.replace("\n", "\r\n\r\n"),
        STG.replace("\n", "\r"),
        STG.replace(" ", "\t  "),
    ]
    for index, text in enumerate(forms):
        taskrun("convert", taskrun.write("same.STG", text), f"{index}.txtpb")
    converted = {(taskrun.folder / f"{index}.txtpb").read_text() for index in range(len(forms))}
    assert len(converted) == 1
    assert re.findall(r"flops=work \* (\S+)\"", converted.pop()) == [
        "3e+08",
        "5e+08",
        "7e+08",
        "2e+08",
    ]


@pytest.mark.parametrize(
    ("old", "new", "saying"),
    [
        ("2 5 1 1", "2 5 1 3", ":4: task 2 needs task 3"),
        ("2 5 1 1", "2 -5 1 1", ":4: '-5' is not a whole number"),
        ("2 2 2 3", "2 2 2", ":6: task 4 states 2 predecessors, and its line lists 1"),
        ("3 7 1 1\n", "", ":5: expected task 3"),
        ("5 0 1 4\n", "", "ends before task 5"),
        ("4\n0 0", "4 3\n0 0", ":1: the first line"),
    ],
)
def test_a_bad_standard_task_graph_is_refused_with_its_line(taskrun, old, new, saying):
    taskrun.refuses(
        "check", taskrun.write("bad.stg", STG.replace(old, new)), saying=["bad.stg", saying]
    )


@pytest.mark.parametrize(
    ("old", "new", "saying"),
    [
        ("flops: 7e12", "flops: -7e12", "devices[1]: flops is -7000000000000, but must be above 0"),
        ("bandwidth: 300e9", "bandwidth: nan", "devices[2]: bandwidth is nan, but must be finite"),
        ("idle_watts: 40", "", "devices[0]: idle_watts is missing"),
        ("busy_watts: 70", "busy_watts: 7", "busy_watts is 7, but includes idle_watts"),
        ("rate_in: 12e9", "rate_in: inf", "links[0]: rate_in is inf"),
        ("host_bytes: 4e12", "", "host_bytes is missing"),
        ('links { devices: "cuda1"', "#", "devices[2]: cuda1 cannot be reached"),
        ('links { devices: "cuda1"', 'links { devices: "cuda7"', "there is no device 'cuda7'"),
        ('name: "cuda1"', 'name: "cuda0"', "there are two devices 'cuda0'"),
        ('name: "cuda1"', 'name: "gpu1"', "not 'gpu1'"),
        ("threads: 16", "thread: 16", "did you mean 'threads'"),
        ("threads: 16", 'curves { codelet: "cloudsc_fused" }', "did you mean 'cloudsc-fused'"),
        ("format_version: 1", "", "cut short"),
        ("format_version: 1", "format_version: 2", "upgrade taskrun"),
    ],
)
def test_a_bad_platform_is_refused_with_its_place(taskrun, old, new, saying):
    name = taskrun.write("bad.txtpb", taskrun("list", "study-mixed").replace(old, new))
    taskrun.refuses("simulate", "cloudsc", "--platform", name, saying=["bad.txtpb", saying])


@pytest.mark.parametrize(
    ("arguments", "saying"),
    [
        ("cloudsc --policy hfet", "did you mean 'heft'"),
        ("cloudsc --objective power", "there is no objective 'power'"),
        ("cloudsc --platform h10", "did you mean 'h100'"),
        ("cloudsc --platform max5", "has fpga0, but this machine has only"),
        (
            "cloudsc --policy heft --objective energy",
            "--objective energy: the policy 'heft' would ignore it",
        ),
        ("cloudsc --policy peft --deadline 1", "--deadline: the policy 'peft' would ignore it"),
        ("cloudsc --policy dmda --power-cap 900", "--power-cap: the policy 'dmda' would ignore it"),
        ("cloudsc --policy lws --gamma 1", "--gamma: the policy 'lws' would ignore it"),
        ("cloudsc --gamma 1", "--gamma: the policy 'taskrun' would ignore it"),
        ("cloudsc --deadline 1e-9", "the shortest time that was found is"),
        ("cloudsc --deadline nan", "'nan' is not a number above 0"),
        ("cloudsc --power-cap -5", "--power-cap"),
        ("cloudsc --tolerance inf", "--tolerance"),
        ("cloudsc --plan p.pb --policy heft", "--policy: a replay of --plan would ignore it"),
        ("cloudsc --trace t.txt", "a trace's name ends in .json"),
        ("cloudsc --trace a.json --report a.json", "a.json"),
        (
            "cloudsc --policy exact --tiles 13 --block 32",
            "up to 12 tasks or tiles, and this graph has 13",
        ),
        ("simulate cloudsc --policy dmda", "StarPU decides while it runs"),
        ("plan cloudsc --plan new.pb", "--output saves one"),
        ("pareto cloudsc --policy heft --deadline 1", "every policy of this sweep would ignore it"),
        ("pareto cloudsc --sweep colums=1,2", "did you mean 'columns'"),
        ("generate tree g.pb", "the choices are"),
        ("generate stencil g.pb --ccr 1e4", "it can be from"),
    ],
)
def test_a_bad_option_is_refused(taskrun, arguments, saying):
    taskrun.refuses(*arguments.split(), saying=[saying])


def test_a_plan_for_another_graph_or_machine_is_refused(taskrun, dag):
    taskrun("plan", "cloudsc", "--output", "own.txtpb")
    taskrun("plan", "cloudsc", "--platform", "broadwell", "--output", "far.pb")
    taskrun("plan", dag, *MIXED, "--tiles", 1, "--output", "dag.json")
    taskrun("generate", "layered", "other.pb", "--tasks", 10)
    taskrun.refuses("simulate", dag, "--platform", "u280", saying=["no curve in double precision"])
    for arguments, saying in [
        ("cloudsc --plan far.pb", "another machine: its cpu0 is '18-core Broadwell"),
        ("cloudsc --plan dag.json", "for the graph 'layered', not 'cloudsc'"),
        (
            "cloudsc --plan own.txtpb --set columns=99",
            "column = 4096, but this run has column = 99",
        ),
        ("cloudsc --plan own.txtpb --precision single", "for double precision"),
        ("simulate other.pb --plan dag.json --platform study-mixed", "another graph"),
        ("simulate dag.txtpb --plan dag.json --platform broadwell", "another machine"),
        ("cloudsc --plan own.txtpb --report own.txtpb", "own.txtpb"),
    ]:
        taskrun.refuses(*arguments.split(), saying=[saying])


@pytest.mark.parametrize(
    ("pattern", "new", "saying"),
    [
        (r"rank: 9\b", "rank: -1", "ahead of a task that it must follow"),
        (r"cuts: 0", "cuts: 1", "cuts must rise from 0"),
        (r"block_width: \d+", "block_width: 0", "from 1 to"),
        (r'  devices: "\w+"', '  devices: "cuda9"', "'cuda9' is not among the plan's devices"),
        (r"format_version: 1", "", "cut short"),
    ],
)
def test_an_edited_plan_is_checked(taskrun, dag, pattern, new, saying):
    taskrun("plan", dag, *MIXED, "--tiles", 1, "--policy", "heft", "--output", "plan.txtpb")
    taskrun.write(
        "plan.txtpb", re.sub(pattern, new, (taskrun.folder / "plan.txtpb").read_text(), count=1)
    )
    taskrun.refuses("simulate", dag, *MIXED, "--plan", "plan.txtpb", saying=["plan.txtpb", saying])


def test_a_stored_plan_of_format_1_opens(taskrun):
    stored = Path(__file__).parent / "stored"
    options = ("--platform", stored / "platform-1.txtpb", "--plan", stored / "plan-1.txtpb")
    report = taskrun.report("simulate", taskrun.examples / "relax.txtpb", *options)
    assert [used["name"] for used in report["devices"]] == ["cpu0", "cuda0"]


def test_a_replay_keeps_its_cap_and_tells_of_a_missed_deadline(taskrun):
    size = ("cloudsc", "--set", "columns=50000")
    taskrun(
        "plan",
        *size,
        *MIXED,
        "--set",
        "steps=2",
        "--deadline",
        0.2,
        "--power-cap",
        400,
        "--output",
        "p.pb",
    )
    late = taskrun.run("simulate", *size, *MIXED, "--set", "steps=900", "--plan", "p.pb")
    assert (late.returncode, "deadline" in late.stdout) == (0, False)
    assert "was made for a deadline of 0.2 s, but should now take" in late.stderr
    hot = taskrun.write(
        "hot.txtpb", re.sub(r"busy_watts: ", "busy_watts: 9", taskrun("list", "study-mixed"))
    )
    taskrun.refuses(
        "simulate",
        *size,
        "--set",
        "steps=2",
        "--platform",
        hot,
        "--plan",
        "p.pb",
        saying=["a cap of 400 W"],
    )


def test_a_deadline_that_any_objective_meets_is_accepted(taskrun):
    wide = ("--platform", "study-wide")
    taskrun("generate", "layered", "d.txtpb", "--tasks=25", "--ccr=1", "--seed=2", *wide)
    fastest = min(
        taskrun.report("simulate", "d.txtpb", *wide, "--objective", objective)["seconds"]
        for objective in ("time", "energy", "edp")
    )
    deadline = 1.0001 * fastest
    assert (
        taskrun.report("simulate", "d.txtpb", *wide, "--deadline", deadline)["seconds"] <= deadline
    )


def test_data_that_must_stream_cannot_be_resident(taskrun):
    options = ("simulate", "cloudsc", "--platform=h100", "--devices=cuda", "--set=columns=1700000")
    assert taskrun.report(*options)["seconds"] > 0
    taskrun.refuses(*options, "--resident", saying=["--resident", "cuda0", "would have to stream"])


def test_the_papers_figures_scale_to_stages_and_levels(taskrun):
    options = (
        "simulate",
        "cloudsc",
        "--platform",
        "gv100",
        "--resident",
        "--set",
        "columns=100000",
    )
    whole = taskrun.report(*options)["seconds"]
    assert 1 < taskrun.report(*options, "--no-fusion")["seconds"] / whole < 2
    assert taskrun.report(*options, "--set", "levels=14")["seconds"] / whole == pytest.approx(
        0.1, rel=0.1
    )


def test_the_checker_sees_plans_that_are_run_simulated_swept_and_replayed(taskrun, audit_log):
    small = ["cloudsc", "--set", "columns=64", "--devices", "cpu"]
    for words in (
        small,
        ["plan", *small, "--output", "plan.pb"],
        [*small, "--plan", "plan.pb"],
        ["simulate", "physics", "--platform", "h100"],
        ["pareto", "radiation", "--platform", "h100", "--policy", "heft,peft"],
    ):
        taskrun(*words)
    assert audit_log.read_text().split() == 3 * ["cloudsc"] + ["physics"] + 2 * ["radiation"]
