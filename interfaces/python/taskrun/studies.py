"""The command's run, simulate and pareto, each as one call."""

import json
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._text import Value, is_list, options_of, pairs_of, text_of
from .graph import Source, name_and_text
from .job import Job

_TEXT_COLUMNS = ("graph", "policy", "objective", "seconds_source", "joules_source", "refusal")


class Result(NamedTuple):
    outputs: dict[str, NDArray[Any]]  # plain
    report: dict[str, Any]


def run(
    graph: Source,
    parameters: Mapping[str, float | str] | None = None,
    inputs: Mapping[str, ArrayLike] | None = None,
    **options: Value,
) -> Result:
    """Runs once, from copies of plain `inputs`, from `input` files, or from the standard case."""
    if not inputs and options.get("input") is None:
        options.setdefault("standard_case", True)
    with Job(graph, **({"quiet": True} | options)) as job:
        job.set(**(parameters or {}))
        given = {name: np.asarray(values) for name, values in (inputs or {}).items()}
        declared = job.buffers() if given else {}
        real = np.float32 if str(options.get("precision")).lower() == "single" else np.float64
        for name, values in given.items():
            dtype = declared[name].dtype if name in declared else real
            job.bind(name, np.array(values, dtype, order="C"))
        wanted = [buffer for buffer in job.buffers().values() if buffer.is_output]
        outputs = {buffer.name: np.empty(buffer.shape, buffer.dtype) for buffer in wanted}
        written = {one.name for one in wanted if given and not one.is_input} - given.keys()
        for name in written:
            job.bind(name, outputs[name])
        job.run()
        for name, array in outputs.items():
            if name not in written:
                job.read_into(name, array)
            if not np.isfinite(array).all():
                raise _core.RunError(f"some values of output '{name}' are NaN or infinite")
        return Result(outputs, job.report())


def simulate(
    graph: Source, parameters: Mapping[str, float | str] | None = None, **options: Value
) -> dict[str, Any]:
    """Predicts a run, on this machine or on `platform`. It gives the command's JSON report."""
    text = _core.simulate(*name_and_text(graph), pairs_of(parameters), options_of(options))
    report: dict[str, Any] = json.loads(text)
    return report


def sweep(
    graph: Source,
    parameters: Mapping[str, float | str | Iterable[float | str]] | None = None,
    **options: Value,
) -> list[dict[str, Any]]:
    """The rows of `taskrun pareto`. Parameters that are lists are swept, as the options are."""
    values = parameters or {}
    fixed = {name: value for name, value in values.items() if not is_list(value)}
    swept = [("sweep", f"{name}={text_of(values[name])}") for name in values if name not in fixed]
    header, *rows = _core.sweep(*name_and_text(graph), pairs_of(fixed), options_of(options) + swept)
    return [
        {name: _cell(name, text) for name, text in zip(header, row, strict=True)} for row in rows
    ]


def _cell(column: str, text: str) -> Any:
    if column == "devices":
        return text.split()
    if column == "on_front":
        return text == "true"
    if not text:
        return None
    if column in _TEXT_COLUMNS:
        return text
    try:
        return json.loads(text)
    except ValueError:  # a parameter that is no number, such as a grid
        return text
