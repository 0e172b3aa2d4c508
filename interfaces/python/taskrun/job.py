"""A graph, the arrays that are bound to it, and its plan. docs/embedding.md has the rules."""

import json
import os
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._text import Path, Value, options_of
from .arrays import aligned_zeros
from .graph import Source, name_and_text

_TYPES = (np.float32, np.float64, np.int32)
_INTENTS = ("read", "write", "read_write")


class Buffer(NamedTuple):
    name: str
    dimensions: tuple[str, ...]
    shape: tuple[int, ...]  # plain
    dtype: np.dtype[Any]
    unit: str
    is_input: bool
    is_output: bool
    is_fields: bool  # its arrays are never blocked


class Job:
    """Options have the command's names, such as devices="cpu". Every call releases the GIL."""

    def __init__(self, graph: Source, **options: Value) -> None:
        self._job = _core.Job(*name_and_text(graph), options_of(options))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Frees the job's memory, and lets go of its arrays. It writes no resident array back."""
        self._job.close()

    def option(self, **options: Value) -> None:
        """None takes an option back."""
        for name, value in options_of(options):
            self._job.option(name, value)

    def set(self, **parameters: float | str) -> None:
        """The plan stands unless sizes, loop counts or the tasks change."""
        for name, value in parameters.items():
            if isinstance(value, str):
                self._job.set_text(name, value)
            else:
                self._job.set(name, float(value))

    def get(self, parameter: str) -> float:
        return self._job.get(parameter)

    def buffers(self) -> dict[str, Buffer]:
        """The inputs and outputs, with the present parameters and arrays."""
        return {
            name: Buffer(name, tuple(axes), tuple(shape), np.dtype(_TYPES[kind]), unit, *flags)
            for name, axes, shape, kind, unit, *flags in self._job.buffers()
        }

    def bind(self, buffer: str, array: object, *, resident: bool = False) -> None:
        """Takes a NumPy array or any with DLPack, such as CuPy's, and keeps it alive."""
        self._job.bind(buffer, array, resident)

    def allocate(self, nproma: int = 32, *, resident: bool = False) -> dict[str, NDArray[Any]]:
        """Binds zeros to every input and output: blocked, or plain for one row or whole fields."""
        if nproma < 1:
            raise _core.InputError(f"nproma is {nproma}, but must be at least 1")
        arrays = {}
        for name, buffer in self.buffers().items():
            shape = buffer.shape
            if len(shape) > 1 and not buffer.is_fields:
                shape = (-(-shape[-1] // nproma), *shape[:-1], nproma)
            arrays[name] = aligned_zeros(shape, buffer.dtype)
        for name, array in arrays.items():
            self.bind(name, array, resident=resident)
        return arrays

    def unbind(self, buffer: str) -> None:
        """Brings the array up to date, and lets go of it."""
        self._job.unbind(buffer)

    def acquire(
        self, buffer: str, intent: Literal["read", "write", "read_write"] = "read_write"
    ) -> None:
        """The host may use a resident array so from now until the next run."""
        if intent not in _INTENTS:
            raise _core.InputError(f"'{buffer}': the intent is one of {_INTENTS}, not {intent!r}")
        self._job.acquire(buffer, _INTENTS.index(intent))

    def read(self, buffer: str) -> NDArray[Any]:
        """A plain copy of an input or output, bound or not."""
        known = self.buffers()
        if buffer not in known:
            raise _core.InputError(
                f"'{buffer}' is none of the inputs and outputs: {', '.join(known)}"
            )
        array = np.empty(known[buffer].shape, known[buffer].dtype)
        self.read_into(buffer, array)
        return array

    def read_into(self, buffer: str, array: object) -> None:
        self._job.read(buffer, array)

    def fill(self) -> None:
        """Sets every input from the `input` files, or else from the graph's standard case."""
        self._job.fill()

    def use_stream(self, stream: Any) -> None:
        """A stream of CuPy or PyTorch, or a cudaStream_t as a number."""
        self._job.use_stream(getattr(stream, "cuda_stream", getattr(stream, "ptr", stream)))

    def use_communicator(self, communicator: Any) -> None:
        """Takes mpi4py's, or a Fortran handle. All its ranks then make the same calls."""
        is_handle = isinstance(communicator, int)
        self._job.use_communicator(communicator if is_handle else communicator.py2f())

    def own(self, dimension: str, points: int) -> int:
        """This rank's arrays hold so many, after those of the earlier ranks. Gives the first."""
        return self._job.own(dimension, points)

    def plan(self) -> None:
        """Plans and sets up now, which the first run would do otherwise."""
        self._job.plan()

    def save_plan(self, path: Path) -> None:
        self._job.save_plan(os.fspath(path))

    def run(self) -> None:
        self._job.run()

    def start(self) -> None:
        """The host leaves the bound arrays alone until `wait`, except by work in its stream."""
        self._job.start()

    def wait(self) -> None:
        self._job.wait()

    def report(self) -> dict[str, Any]:
        """Of the last run, as the command's JSON report."""
        report: dict[str, Any] = json.loads(self._job.report())
        return report

    def save_report(self, path: Path) -> None:
        """As .json or .html."""
        self._job.save_report(os.fspath(path))


def add_plugin(path: Path) -> None:
    """Makes a shared library's codelets known to graphs that are loaded from now on."""
    _core.add_plugin(os.fspath(path))
