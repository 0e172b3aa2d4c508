"""Whole files as dictionaries of arrays."""

import h5py
import numpy as np


def load(path, group="/"):
    with h5py.File(path) as file:
        return {name: dataset[...] for name, dataset in file[group].items()}


def save(path, arrays):
    with h5py.File(path, "w") as file:
        file.update(arrays)


def fields(arrays):
    return {name: values for name, values in arrays.items() if name.startswith(("P", "TEND"))}


def assert_matches(found, expected, tolerance):
    """By the relative L1 error of each field; `tolerance` takes the field's name."""
    assert len(fields(expected)) == 21
    for name, values in fields(expected).items():
        assert found[name].shape == values.shape, name
        difference = np.abs(found[name].astype(float) - values).sum()
        assert difference <= tolerance(name) * np.abs(values).sum(), name


def double_tolerance(_name):
    return 1e-11
