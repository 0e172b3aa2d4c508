"""Times a library's inverse and direct transforms, and prints the median seconds of both together.

    bench-harmonics ducc0|shtns TRUNCATION FIELDS REPEATS THREADS LENGTH...

The lengths are those of the northern rows. It prints nothing if the library is not installed.
"""

import importlib
import importlib.util
import multiprocessing
import statistics
import sys
import timeit
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Spectra = NDArray[np.complex128]
Run = Callable[[], None]


def with_ducc0(library: Any, top: int, spectra: Spectra, threads: int, north: list[int]) -> Run:
    lengths = np.array(north + north[::-1], np.uint64)
    geometry = {
        "theta": library.misc.GL_thetas(len(lengths)),
        "nphi": lengths,
        "phi0": np.zeros(len(lengths)),
        "ringstart": np.cumsum(lengths) - lengths,
        "lmax": top,
        "spin": 0,
        "nthreads": threads,
    }
    grid = np.zeros((len(spectra), 1, int(lengths.sum())))
    back = np.zeros_like(spectra)

    def both() -> None:  # without the weights, which would cost it a pass
        library.sht.synthesis(alm=spectra[:, None], map=grid, **geometry)
        library.sht.adjoint_synthesis(map=grid, alm=back[:, None], **geometry)

    return both


def with_shtns(library: Any, top: int, spectra: Spectra, threads: int, north: list[int]) -> Run:
    transform = library.sht(top, nthreads=threads)
    transform.set_grid(2 * len(north), north[0], library.sht_gauss | library.SHT_PHI_CONTIGUOUS)
    grids = [transform.spat_array() for _ in spectra]
    back = np.zeros_like(spectra)

    def both() -> None:
        for spectrum, grid in zip(spectra, grids, strict=True):
            transform.SH_to_spat(spectrum, grid)
        for spectrum, grid in zip(back, grids, strict=True):
            transform.spat_to_SH(grid, spectrum)

    return both


def seconds(name: str, top: int, fields: int, repeats: int, threads: int, *north: int) -> float:
    spectra = np.random.default_rng(0).random((fields, (top + 1) * (top + 2))).view(np.complex128)
    prepare = with_ducc0 if name == "ducc0" else with_shtns
    both = prepare(importlib.import_module(name), top, spectra, threads, list(north))
    return statistics.median(timeit.repeat(both, number=1, repeat=repeats + 1)[1:])


def main(name: str, top: int, fields: int, repeats: int, threads: int, *north: int) -> None:
    if importlib.util.find_spec(name) is None:
        return
    # SHTns is fastest with a field for each core, and holds the GIL.
    teams = min(threads, fields) if name == "shtns" else 1
    share = (name, top, -(-fields // teams), repeats, threads // teams, *north)
    with multiprocessing.Pool(teams) as pool:
        print("seconds", max(pool.starmap(seconds, [share] * teams, chunksize=1)))


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:]))
