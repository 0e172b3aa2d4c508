"""Times a peer's 2-D correlation with zeros beyond the edges, and prints its best method's seconds.

    bench-correlate SciPy|OpenCV|CuPy SIZE PATTERN FIELDS THREADS

It prints nothing if the peer is not installed.
"""

import importlib
import importlib.util
import statistics
import sys
import timeit
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

LARGEST_SUMMED = 25  # beyond this, no peer's plain sums come near its transforms

peer = sys.argv[1]
size, width, fields, threads = map(int, sys.argv[2:])
images = np.random.default_rng(0).random((fields, size, size))
pattern = np.random.default_rng(1).random((width, width))
pool = ThreadPoolExecutor(threads)


def for_each_image(correlate: Callable[[Any, Any], Any]) -> Callable[[], Any]:
    results = np.empty_like(images)
    return lambda: list(pool.map(correlate, images, results))


def methods_of_scipy() -> list[Callable[[], Any]]:
    signal, ndimage = (importlib.import_module(f"scipy.{name}") for name in ("signal", "ndimage"))
    return [
        for_each_image(lambda image, to: ndimage.correlate(image, pattern, to, "constant")),
        for_each_image(lambda image, _: signal.fftconvolve(image, pattern, "same")),
        for_each_image(lambda image, _: signal.oaconvolve(image, pattern, "same")),
    ][width > LARGEST_SUMMED :]


def methods_of_opencv() -> list[Callable[[], Any]]:
    cv = importlib.import_module("cv2")
    edges = cv.BORDER_CONSTANT
    return [for_each_image(lambda image, to: cv.filter2D(image, -1, pattern, to, borderType=edges))]


def methods_of_cupy() -> list[Callable[[], Any]]:
    cupy = importlib.import_module("cupy")
    signal, ndimage = (
        importlib.import_module(f"cupyx.scipy.{name}") for name in ("signal", "ndimage")
    )
    given, weights, to = cupy.array(images), cupy.array(pattern[None]), cupy.array(images)
    wait = cupy.cuda.runtime.deviceSynchronize
    return [
        lambda: (ndimage.correlate(given, weights, to, "constant"), wait()),
        lambda: (signal.fftconvolve(given, weights, "same", axes=(1, 2)), wait()),
    ][width > LARGEST_SUMMED :]


package, methods = {
    "SciPy": ("scipy", methods_of_scipy),
    "OpenCV": ("cv2", methods_of_opencv),
    "CuPy": ("cupy", methods_of_cupy),
}[peer]
if importlib.util.find_spec(package):
    print(min(statistics.median(timeit.repeat(one, number=1, repeat=6)[1:]) for one in methods()))
