"""The spectral transforms as their definitions state them. It shares no method with the kernels."""

import numpy as np

RADIUS = 6371229.0


def octahedral(rows):
    north = 20 + 4 * np.arange(rows)
    return np.concatenate([north, north[::-1]])


def full(rows):
    return np.full(2 * rows, 4 * rows)


def white(truncation, fields, seed=0):
    """Random coefficients, [field, real]."""
    spec = np.random.default_rng(seed).uniform(-1, 1, (fields, (truncation + 1) * (truncation + 2)))
    spec[:, 1 : 2 * truncation + 2 : 2] = 0
    return spec


def degrees_of(truncation):
    return np.repeat(
        np.concatenate([np.arange(m, truncation + 1) for m in range(truncation + 1)]), 2
    )


def orders_of(truncation):
    return np.repeat(np.arange(truncation + 1), 2 * np.arange(truncation + 1, 0, -1))


def error(found, expected):
    """The largest over the fields, each against its own largest value."""
    expected = np.asarray(expected).reshape(len(found), -1)
    difference = np.abs(found.reshape(expected.shape) - expected).max(axis=1)
    return (difference / np.abs(expected).max(axis=1)).max()


class Sphere:
    def __init__(self, lengths, truncation):
        self.lengths, self.truncation = np.asarray(lengths), truncation
        sines, weights = np.polynomial.legendre.leggauss(len(lengths))
        self.sines, self.weights = sines[::-1], weights[::-1] / 2
        self.cosines = np.sqrt(1 - self.sines**2)
        self.starts = np.concatenate([[0], np.cumsum(lengths)])
        self.cutoffs = self.find_cutoffs()

    def find_cutoffs(self):
        rows, top, lengths = len(self.lengths), self.truncation, self.lengths
        if len(set(lengths)) == 1 or top >= rows - 1:
            return np.minimum((lengths - 1) // 2, top)
        if top >= 2 * rows // 3 - 1:
            limits = np.floor((lengths - 1) / (2 + 3 * (rows - 1 - top) // rows * self.cosines**2))
        else:
            limits = np.floor((lengths - 1) / (2 + self.cosines**2)) - 1
        north = np.maximum.accumulate(np.maximum(limits[: rows // 2], 0))
        north = np.minimum(north, (lengths[: rows // 2] - 1) // 2)
        return np.minimum(np.concatenate([north, north[::-1]]), top).astype(int)

    def by_point(self, by_row):
        return np.repeat(by_row, self.lengths)

    def longitudes(self):
        return np.concatenate([2 * np.pi * np.arange(length) / length for length in self.lengths])

    def functions(self):
        """For each order m: m, the place of its coefficients, and P and H by degree and row."""
        sectoral, start = np.ones_like(self.sines), 0
        for m in range(self.truncation + 1):
            if m > 0:
                sectoral = sectoral * np.sqrt(1 + 1 / (2 * m)) * self.cosines
            n = np.arange(m, self.truncation + 2)
            e = np.sqrt((n**2 - m**2) / np.abs(4.0 * n**2 - 1))
            p = [0 * sectoral, sectoral * (m <= self.cutoffs)]
            for k in range(len(n) - 1):
                p.append((self.sines * p[-1] - e[k] * p[-2]) / e[k + 1])
            p = np.array(p)
            h = ((n[:-1] + 1) * e[:-1])[:, None] * p[:-2] - (n[:-1] * e[1:])[:, None] * p[2:]
            yield m, slice(start, start + len(h)), p[1:-1], h
            start += len(h)

    def points(self, waves):
        rows = [np.fft.irfft(waves[:, j], n) * n for j, n in enumerate(self.lengths)]
        return np.concatenate(rows, axis=1)

    def waves(self, grid):
        waves = np.zeros((len(grid), len(self.lengths), self.truncation + 1), complex)
        for j, length in enumerate(self.lengths):
            row = np.fft.rfft(grid[:, self.starts[j] : self.starts[j + 1]])[
                :, : self.cutoffs[j] + 1
            ]
            waves[:, j, : row.shape[1]] = row / length * self.weights[j]
        return waves

    def inverse(self, spec, basis=lambda m, p, h: p):
        spec = np.ascontiguousarray(spec).view(complex)
        waves = [spec[:, place] @ basis(m, p, h) for m, place, p, h in self.functions()]
        return self.points(np.stack(waves, axis=2))

    def direct(self, grid, basis=lambda m, p, h: p):
        waves = self.waves(grid)
        parts = [waves[:, :, m] @ basis(m, p, h).T for m, _, p, h in self.functions()]
        return np.concatenate(parts, axis=1).view(float)

    def eastward(self, m, p, _h):
        return 1j * m * p / (RADIUS * self.cosines)

    def northward(self, _m, _p, h):
        return h / (RADIUS * self.cosines)

    def wind(self, vor, div):
        n = degrees_of(self.truncation)
        factors = -(RADIUS**2) * (n > 0) / np.maximum(n * (n + 1), 1)
        stream, potential = vor * factors, div * factors
        u = self.inverse(potential, self.eastward) - self.inverse(stream, self.northward)
        return u, self.inverse(stream, self.eastward) + self.inverse(potential, self.northward)

    def vorticity(self, u, v):
        vor = self.direct(v, self.eastward) + self.direct(u, self.northward)
        return vor, self.direct(u, self.eastward) - self.direct(v, self.northward)


def area_transforms(grid, mmax, nmax):
    """The bi-Fourier coefficients of [field, y, x], and the fields that they give back."""
    waves = np.fft.fft2(grid) / grid[0].size
    kept, spec = np.zeros_like(waves), []
    for m in range(mmax + 1):
        height = nmax / mmax * np.sqrt(mmax**2 - m**2) if mmax else nmax
        for n in range(int(height + 1e-10) + 1):
            p, q = waves[:, n, m], waves[:, -n, m]
            spec += [(p + q).real / 2, (p - q).imag / 2, (p + q).imag / 2, (q - p).real / 2]
            for y, x in [(n, m), (-n, m), (n, -m), (-n, -m)]:
                kept[:, y, x] = waves[:, y, x]
    return np.stack(spec, axis=1), np.fft.ifft2(kept).real * grid[0].size


def correlated(image, pattern, convolve=False, periodic=False):
    """Of [field, y, x], as the sum over the pattern."""
    height, width = pattern.shape
    mode = "wrap" if periodic else "constant"
    padded = np.pad(image, [(0, 0), (height, height), (width, width)], mode)
    result = np.zeros_like(image)
    sign = -1 if convolve else 1
    for (j, i), weight in np.ndenumerate(pattern):
        y, x = height + sign * (j - height // 2), width + sign * (i - width // 2)
        result += weight * padded[:, y : y + image.shape[1], x : x + image.shape[2]]
    return result
