"""Runs graphs of numerical tasks on CPUs and GPUs, for the least time or energy."""

from ._core import Error, InputError, RunError
from ._core import version as _version
from .arrays import blocked, plain
from .curve import curve_order, partition
from .graph import Graph
from .job import Buffer, Job, add_plugin
from .policy import Choice, Edge, Forecast, Goal, Node, Option, Timeline, Workload, add_policy
from .studies import Result, run, simulate, sweep

__version__ = _version()
__all__ = [
    "Buffer", "Choice", "Edge", "Error", "Forecast", "Goal", "Graph", "InputError", "Job", "Node",
    "Option", "Result", "RunError", "Timeline", "Workload", "add_plugin", "add_policy", "blocked",
    "curve_order", "partition", "plain", "run", "simulate", "sweep",
]  # fmt: skip
