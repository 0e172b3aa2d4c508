"""2-D correlation and convolution, against their defining sums."""

import numpy as np
import pytest
from plain_spectral import correlated, error


def made_up(shape, pattern_shape):
    source = np.random.default_rng(5)
    return {"image": source.uniform(-1, 1, shape), "pattern": source.normal(size=pattern_shape)}


@pytest.mark.parametrize(
    ("shape", "pattern_shape", "precision"),
    [
        ((1, 1, 1), (1, 1), "double"),
        ((3, 7, 300), (2, 5), "double"),
        ((2, 33, 141), (3, 4), "single"),
        ((1, 3, 90), (1, 71), "double"),
        ((1, 2, 203), (1, 99), "double"),
        ((1, 4, 64), (3, 1), "double"),
        ((2, 70, 67), (27, 9), "double"),
        ((3, 45, 64), (45, 38), "double"),  # the last two take Fourier transforms
        ((9, 50, 41), (34, 41), "single"),
    ],
)
def test_any_sizes_both_ways_and_with_both_edges(
    taskrun, any_device, shape, pattern_shape, precision
):
    inputs = made_up(shape, pattern_shape)
    for convolve, periodic in [(0, 0), (1, 1), (0, 1), (1, 0)]:
        words = ["correlate", "--devices", any_device, "--precision", precision]
        found = taskrun.outputs(*words, inputs=inputs, convolve=convolve, periodic=periodic)
        expected = correlated(*inputs.values(), convolve, periodic)
        assert error(found["result"], expected) < (1e-13 if precision == "double" else 1e-5)


def test_many_large_images_go_in_batches_and_tiles(taskrun, device):
    image = np.zeros((7, 900, 1000))
    image[np.arange(7), 100 + np.arange(7), 500] = 1 + np.arange(7)
    pattern = made_up(1, (41, 41))["pattern"]
    inputs = {"image": image, "pattern": pattern}
    found = taskrun.outputs(
        "correlate", "--devices", device, "--tiles=2", inputs=inputs, convolve=1
    )
    for field in range(7):
        found["result"][field, 80 + field : 121 + field, 480:521] -= (1 + field) * pattern
    assert np.abs(found["result"]).max() < 1e-12


def test_the_standard_pattern_keeps_the_mean_of_a_periodic_image(taskrun):
    found = taskrun.outputs("correlate", "--outputs=image,result", nx=40, periodic=True)
    assert found["result"].mean() == pytest.approx(found["image"].mean(), rel=1e-13)
    assert found["result"].std() < found["image"].std()


def test_a_pattern_larger_than_the_image_is_refused(taskrun):
    sizes = ["--set=nx=8", "--set=pattern_nx=9"]
    taskrun.refuses("correlate", *sizes, saying=["9 x 8 weights", "8 x 8 pixels"])
