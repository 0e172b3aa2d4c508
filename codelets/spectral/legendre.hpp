// The Legendre stage: between spherical harmonics and the Fourier coefficients of a grid's rows.
#pragma once

#include <memory>

#include "codelets/spectral/lines.hpp"
#include "graphs/spectra.hpp"

namespace taskrun::spectral {

struct LegendreShape {
  Grid grid;
  int truncation;
  int stored_truncation;  // of the spectral fields
  // A wind component or derivative times the cosine of latitude, which has one more degree.
  bool is_vector;
  std::int64_t fields;

  [[nodiscard]] int highest_degree() const {
    return std::min(truncation + (is_vector ? 1 : 0), stored_truncation);
  }
  // Kernels share tables of one name.
  [[nodiscard]] std::string name_of_tables(Precision precision) const;
};

// The addresses of the first field, and the number of fields.
template <class Real>
struct LegendreData {
  Real* spectra;
  Real* waves;
  std::int64_t fields;
};

template <class Real>
class LegendreTransform {
 public:
  virtual ~LegendreTransform() = default;
  virtual void run(const LegendreData<Real>& data, Stream stream) const = 0;
};

template <class Real>
std::unique_ptr<LegendreTransform<Real>> legendre_transform(Device& device,
                                                            const LegendreShape& shape,
                                                            Direction direction);

template <class Real>
std::unique_ptr<LegendreTransform<Real>> legendre_transform_on_cuda(Device& device,
                                                                    const LegendreShape& shape,
                                                                    Direction direction);

// For one field, with the symmetry about the equator used.
double legendre_flops(Grid grid, int truncation);
// At least what a GPU's table takes.
double legendre_table_bytes(Grid grid, int truncation);

}  // namespace taskrun::spectral
