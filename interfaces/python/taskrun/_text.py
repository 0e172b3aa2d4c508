"""Python's values as the text that the command would get."""

import os
from collections.abc import Iterable, Mapping

import numpy as np

Path = str | os.PathLike[str]
Scalar = float | Path
Value = Scalar | Iterable[Scalar] | None

_REPEATED = ("input", "plugin", "sweep")


def is_list(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str)


def text_of(value: object) -> str:
    if isinstance(value, Iterable) and is_list(value):
        return ",".join(map(text_of, value))
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    if isinstance(value, np.floating):
        return str(float(value))
    return os.fspath(value) if isinstance(value, os.PathLike) else str(value)


def pairs_of(values: Mapping[str, object] | None) -> list[tuple[str, str]]:
    return [(name, text_of(value)) for name, value in (values or {}).items()]


def options_of(options: Mapping[str, Value]) -> list[tuple[str, str]]:
    pairs: list[tuple[str, str]] = []
    for name, value in options.items():
        if name in _REPEATED and isinstance(value, Iterable) and is_list(value):
            pairs += [(name, text_of(one)) for one in value]
        else:
            pairs.append((name, "" if value is None else text_of(value)))
    return pairs
