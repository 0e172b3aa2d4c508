"""The HTML report, the trace, and users' text in them."""

import csv
import json
import shutil
import subprocess
from html.parser import HTMLParser
from itertools import groupby, pairwise

import pytest

NAME = "=1+1, \"a\" <script>document.title='run'</script> & 'é'"
HOSTILE = f"""name: {json.dumps(NAME, ensure_ascii=False)}
dimensions {{ name: "n" size: "300000" }} buffers {{ name: "y" dimensions: "n" }}
outputs: "y"
steps {{ task {{ codelet: "synthetic" set: "flops=1e7" }} }} format_version: 1"""


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.texts.append(data)

    def figures(self):
        return [attributes["aria-label"] for tag, attributes in self.tags if tag == "svg"]


@pytest.fixture
def browse(tmp_path_factory):
    """Gives a page as Chromium has parsed it."""
    if shutil.which("chromium") is None:
        pytest.skip("Chromium is not installed")

    def load(path):
        profile = tmp_path_factory.mktemp("chromium")
        options = [
            "--headless",
            "--no-sandbox",
            "--disable-gpu",
            "--disable-background-networking",
            "--host-resolver-rules=MAP * ~NOTFOUND",
            f"--user-data-dir={profile}",
            "--dump-dom",
        ]
        result = subprocess.run(
            ["chromium", *options, path.as_uri()],
            capture_output=True,
            text=True,
            timeout=120,
            check=True,
        )
        return Page(result.stdout)

    return load


def test_a_runs_page_is_whole_and_self_contained(taskrun, browse):
    taskrun("cloudsc", "--tiles", 4, "--report", "run.html", "--report", "run.json")
    page = browse(taskrun.folder / "run.html")
    assert page.figures() == [
        "The graph, coloured by device",
        "The measured timeline",
        "The predicted timeline",
        "Power over time",
        "The roofline",
    ]
    assert "Predicted beside measured" in page.texts
    assert sum(", tile 3\n" in text for text in page.texts) == 2
    for tag, attributes in page.tags:
        assert tag not in ("script", "link", "iframe")
        if tag == "img":
            assert attributes.pop("src").startswith("data:image/png;base64,")
        assert not {"src", "href"} & attributes.keys()
        assert not any(word in value for value in attributes.values() for word in ("nan", "inf"))


def test_a_simulations_page_shows_transfers_devices_and_the_cap(taskrun, browse):
    taskrun("generate", "cholesky", "g.pb", "--tasks", 120, "--ccr", 0.1)
    report = taskrun.report(
        "simulate", "g.pb", "--platform", "study-mixed", "--power-cap", 600, "--report", "s.html"
    )
    page = browse(taskrun.folder / "s.html")
    assert "The measured timeline" not in page.figures()
    assert {"cap", *(f"{moved['from']} to {moved['to']}" for moved in report["transfers"])} <= set(
        page.texts
    )
    assert (
        len({attributes["fill"] for tag, attributes in page.tags if tag == "rect"})
        > len(report["devices"])
        > 1
    )


def test_a_trace_has_every_segment_and_transfer_without_overlap(taskrun, device):
    report = taskrun.report("cloudsc", "--devices", device, "--tiles", 4, "--trace", "t.json")
    events = json.loads((taskrun.folder / "t.json").read_text())["traceEvents"]
    names = {
        event["pid"]: event["args"]["name"] for event in events if event["name"] == "process_name"
    }
    assert sorted(names.values()) == ["measured: cloudsc", "predicted: cloudsc"]
    for process in names:
        slices = sorted(
            (e for e in events if e["ph"] == "X" and e["pid"] == process),
            key=lambda e: (e["tid"], e["ts"]),
        )
        assert sum(event["cat"] == "segment" for event in slices) == 4
        assert sum(event["args"]["bytes"] for event in slices) == sum(
            moved["bytes"] for moved in report["transfers"]
        )
        for _, track in groupby(slices, key=lambda event: event["tid"]):
            assert all(a["ts"] + a["dur"] <= b["ts"] for a, b in pairwise(track))


def test_users_text_stays_text(taskrun, browse):
    graph = taskrun.write("g.txtpb", HOSTILE)
    taskrun(graph, "--report", "r.html", "--trace", "t.json")
    taskrun("pareto", graph, "--policy", "heft", "--output", "p.csv", "--plot", "p.svg")
    platform = taskrun.write(
        "p.txtpb", taskrun("list", "study-twin").replace("large GPU", "<b>large")
    )
    taskrun("simulate", graph, "--platform", platform, "--devices", "cuda", "--report", "s.html")

    page = browse(taskrun.folder / "r.html")
    simulated = browse(taskrun.folder / "s.html")
    plot = browse(taskrun.folder / "p.svg")
    assert not {"script", "b", "parsererror"} & {tag for tag, _ in page.tags + plot.tags}
    assert f"Run of {NAME}" in page.texts
    assert not any(tag == "b" for tag, _ in simulated.tags)
    assert any("(<b>large)" in text for text in simulated.texts)
    assert any(NAME in text for text in plot.texts)
    events = json.loads((taskrun.folder / "t.json").read_text())["traceEvents"]
    assert events[0]["args"]["name"] == f"measured: {NAME}"
    with open(taskrun.folder / "p.csv", newline="", encoding="utf-8") as file:
        assert [row["graph"] for row in csv.DictReader(file)] == ["'" + NAME]
