// The spherical harmonics as filters, in the conventions of docs/spectral.md.
#pragma once

#include "codelets/optical/projector.hpp"
#include "graphs/spectra.hpp"

namespace taskrun::optical {

struct SphereShape {
  Grid grid;
  int truncation;
  int stored_truncation;  // of the spectral fields
};

// A row of a reduced grid fills the first pixels of its line, and the filters follow its true
// longitudes, weight and cut-off.
std::unique_ptr<Basis> direct_basis(const SphereShape& shape);

// For full grids. A uniform filter is the same for all wavenumbers, and so right for only one.
std::unique_ptr<Basis> astigmatic_basis(const SphereShape& shape, bool is_uniform);

// The image is the triangle of coefficients, and each filter gives two grid points.
std::unique_ptr<Basis> inverse_basis(const SphereShape& shape);

}  // namespace taskrun::optical
