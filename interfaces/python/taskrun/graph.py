"""Writes a graph step by step. docs/graphs.md explains each part."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from . import _core
from ._text import Path, pairs_of, text_of

Expression = float | str
_KINDS = (float, int, bool, "grid", "truncation")


def _number_of(kind: type | str, name: str) -> int:
    if kind not in _KINDS:
        raise _core.InputError(
            f"'{name}': the kind is float, int, bool, 'grid' or 'truncation', not {kind!r}"
        )
    return _KINDS.index(kind)


class Graph:
    def __init__(self, name: str) -> None:
        self._builder = _core.GraphBuilder(name)

    def parameter(self, name: str, default: Expression, kind: type | str = float) -> None:
        """`kind` is float, int, bool, "grid" or "truncation"."""
        self._builder.parameter(name, text_of(default), _number_of(kind, name))

    def dimension(self, name: str, size: Expression) -> None:
        self._builder.dimension(name, text_of(size))

    def buffer(self, name: str, *dimensions: str, unit: str = "", kind: type = float) -> None:
        self._builder.buffer(name, dimensions, unit, _number_of(kind, name))

    def inputs(self, *buffers: str) -> None:
        for buffer in buffers:
            self._builder.input(buffer)

    def outputs(self, *buffers: str) -> None:
        for buffer in buffers:
            self._builder.output(buffer)

    def task(
        self,
        codelet: str,
        bind: Mapping[str, str | Sequence[str]] | None = None,
        set: Mapping[str, Expression] | None = None,
        *,
        device: str = "",
        every: Expression | None = None,
    ) -> None:
        """`bind` gives ports their buffers, and `set` gives parameters their expressions."""
        ports = [
            (port, buffer)
            for port, buffers in (bind or {}).items()
            for buffer in ([buffers] if isinstance(buffers, str) else buffers)
        ]
        self._builder.task(codelet, ports, pairs_of(set), device)
        self._limit_last_step(every)

    def include(
        self,
        graph: Path,
        bind: Mapping[str, str] | None = None,
        set: Mapping[str, Expression] | None = None,
        *,
        every: Expression | None = None,
    ) -> None:
        self._builder.include(os.fspath(graph), pairs_of(bind), pairs_of(set))
        self._limit_last_step(every)

    @contextmanager
    def loop(
        self,
        count: Expression,
        *,
        until: tuple[str, Expression] | None = None,
        rotate: Sequence[Sequence[str]] = (),
    ) -> Iterator[None]:
        """The steps of the `with` block are its body. `until` is a scalar buffer and its bound."""
        self._builder.begin_loop(text_of(count))
        try:
            if until is not None:
                self._builder.until(until[0], text_of(until[1]))
            for buffers in rotate:
                self._builder.rotate(buffers)
            yield
        finally:
            self._builder.end_loop()

    def text(self) -> str:
        """As a .txtpb file holds it."""
        return self._builder.text()

    def save(self, path: Path) -> None:
        """As .pb, .txtpb or .json."""
        self._builder.save(os.fspath(path))

    def _limit_last_step(self, every: Expression | None) -> None:
        if every is not None:
            self._builder.every(text_of(every))


Source = Graph | Path


def name_and_text(graph: Source) -> tuple[str, str]:
    if isinstance(graph, Graph):
        return graph._builder.name(), graph.text()
    return os.fspath(graph), ""
