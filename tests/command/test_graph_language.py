"""Choices, conditions, optional inputs, and loops that say why they fail."""

import numpy as np
import pytest
from arrays import save

GRAPH = """
parameters { name: "way" type: CHOICE choices: ["up", "down"] default: "up" }
parameters { name: "size" type: INTEGER default: "3" single_default: "2" }
parameters { name: "copies" type: INTEGER default: "1" }
parameters { name: "has_more" type: BOOLEAN default: "false" true_if_given: "more" }
dimensions [{ name: "copy" size: "copies" omitted_if_one: true }, { name: "n" size: "size" }]
inputs: ["y", "more"] outputs: ["y", "top"]
buffers { name: "y" dimensions: ["copy", "n"] }
steps { when: "way != up" task { codelet: "axpy" bind: "x=y" set: "alpha=-2" } }
steps { when: "has_more" task { codelet: "axpy" bind: "x=more" } }
steps { loop { count: "1"
  until { buffer: "top" below: "10" blames_input: true message: "{top} is too far {way}" }
  steps { task { codelet: "largest" bind: ["x=y", "result=top"] } } } }
standard_case { codelet: "fill" set: "value=1" }
standard_case_fills_gaps: true
format_version: 1"""


@pytest.fixture
def graph(taskrun):
    return taskrun.write("g.txtpb", GRAPH)


def test_choices_and_precision_decide_the_steps_and_sizes(taskrun, graph):
    assert taskrun.outputs(graph)["y"].tolist() == [1, 1, 1]
    assert taskrun.outputs(graph, "--precision=single", way="DOWN")["y"].tolist() == [-1, -1]
    assert taskrun.outputs(graph, copies=2)["y"].shape == (2, 3)
    assert "bell | gauss | disc" in taskrun("list", "mpdata")


def test_files_give_some_inputs(taskrun, graph, any_device):
    more = np.linspace(-8, 5, 1000)
    found = taskrun.outputs(graph, "--devices", any_device, inputs={"more": more})
    assert np.array_equal(found["y"], 1 + more)
    assert found["top"] == 7


def test_a_loop_can_blame_the_input(taskrun, graph):
    save(taskrun.folder / "in.h5", {"y": [1.0, 12.5]})
    taskrun.refuses(graph, "--input=in.h5", "--set=way=down", saying=["12.5 is too far down"])


@pytest.mark.parametrize(
    ("old", "new", "saying"),
    [
        ("way != up", "way != sideways", "'sideways' is none of up, down"),
        ("way != up", "way = up", "'='"),
        ('choices: ["up", "down"] ', "", "a CHOICE has 'choices'"),
        ("{top}", "{tip}", "no buffer 'tip'"),
        ("{way}", "{way", "without a '}'"),
        ("{top}", "{y}", "several dimensions"),
        ('true_if_given: "more"', 'true_if_given: "less"', "no buffer 'less'"),
    ],
)
def test_faults_in_these_fields(taskrun, old, new, saying):
    taskrun.refuses(
        "check", taskrun.write("g.txtpb", GRAPH.replace(old, new)), saying=["g.txtpb:", saying]
    )
