"""Scheduling policies written in Python. docs/research.md explains workloads and schedules."""

from collections.abc import Callable, Iterable, Sequence
from operator import index
from typing import Literal, NamedTuple

from . import _core

Objective = Literal["time", "energy", "edp"]
_OBJECTIVES = ("time", "energy", "edp")


class Goal(NamedTuple):
    objective: str
    deadline: float | None


class Option(NamedTuple):
    """A way to run a node."""

    device: str
    seconds: float
    joules: float  # above idle


class Edge(NamedTuple):
    node: int | None  # None: the host, where inputs come from
    bytes: float


class Node(NamedTuple):
    """One tile of one task."""

    task: int
    tile: int
    options: list[Option]
    needs: list[Edge]
    successors: list[Edge]


class Choice(NamedTuple):
    node: int
    option: int


class Forecast(NamedTuple):
    """What one more choice brings."""

    ready: float  # when its data are there
    start: float
    end: float
    delivered: float  # when its outputs have arrived too
    joules: float  # above idle, with its transfers
    link_seconds: float
    bytes: float
    fits: bool  # in its device's memory


Schedule = Sequence[tuple[int, int]]


class Workload:
    """A DAG whose nodes come after all that they need."""

    def __init__(self, core: _core.Workload) -> None:
        self._core = core
        self.nodes = [
            Node(
                task,
                tile,
                [*map(Option._make, options)],
                [*map(Edge._make, needs)],
                [*map(Edge._make, successors)],
            )
            for task, tile, options, needs, successors in core.nodes()
        ]

    def upward_ranks(self) -> list[float]:
        """For each node, the mean length of the longest path from its start to the end."""
        return self._core.upward_ranks()

    def by_priority(self, priority: Iterable[float]) -> list[int]:
        """The nodes in order: always the ready one of the highest priority."""
        return self._core.by_priority([*map(float, priority)])

    def list_schedule(
        self,
        order: Sequence[int],
        score: Callable[[Choice, Forecast], float],
        *,
        inserts: bool = True,
    ) -> list[Choice]:
        """Gives each node in turn its option of the lowest score; empty if one fits no memory."""
        choices = self._core.list_schedule(
            order,
            inserts,
            lambda node, option, forecast: float(score(Choice(node, option), Forecast(*forecast))),
        )
        return [*map(Choice._make, choices)]


class Timeline:
    """Times a schedule as it grows, by the simulator's rules."""

    def __init__(self, workload: Workload) -> None:
        self._core = _core.Timeline(workload._core)

    def preview(self, node: int, option: int) -> Forecast:
        return Forecast(*self._core.preview(node, option))

    def place(self, node: int, option: int) -> Forecast:
        return Forecast(*self._core.place(node, option))

    def outcome(self) -> tuple[float, float]:
        """Seconds and joules so far."""
        return self._core.outcome()


def add_policy(
    name: str,
    propose: Callable[[Workload, Goal], Iterable[Schedule]],
    *,
    objectives: Sequence[Objective] = ("time",),
    heeds_deadline: bool = False,
) -> None:
    """Makes `policy=name` known. The planner checks each proposed schedule, and keeps the best."""
    if not objectives or not set(objectives) <= set(_OBJECTIVES):
        raise _core.InputError(f"policy '{name}': its objectives are some of {_OBJECTIVES}")

    def ask(
        core: _core.Workload, objective: str, deadline: float | None
    ) -> list[list[tuple[int, int]]]:
        schedules = list(propose(Workload(core), Goal(objective, deadline)))
        try:
            return [[(index(node), index(option)) for node, option in one] for one in schedules]
        except (TypeError, ValueError) as error:
            raise _core.RunError(
                f"the policy '{name}' must give schedules, each a list of (node, option): {error}"
            ) from error

    chosen = [_OBJECTIVES.index(objective) for objective in objectives]
    _core.add_policy(name, propose.__doc__ or "", ask, chosen, heeds_deadline)
