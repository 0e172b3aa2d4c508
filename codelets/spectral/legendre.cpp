#include "codelets/spectral/legendre.hpp"

#include <fmt/core.h>

#include "codelets/spectral/cpu_legendre.hpp"
#include "codelets/spectral/sharing.hpp"
#include "devices/choose_runner.hpp"

namespace taskrun::spectral {
namespace {

// It keeps no table: each thread runs the recurrence into a panel in its cache.
template <class Real>
class CpuLegendre : public LegendreTransform<Real> {
 public:
  CpuLegendre(Device& cpu, const LegendreShape& shape, Direction direction)
      : cpu_(cpu),
        shape_(shape),
        direction_(direction),
        recurrence_(cpu.shared(shape.name_of_tables(precision_of<Real>),
                               [&] {
                                 return std::make_shared<Recurrence>(
                                     cpu, shape.grid, shape.truncation, precision_of<Real>);
                               })),
        rooms_(cpu, legendre_room(recurrence_->first_steps[1]) * (fields_in_a_pass + 2) * 4 *
                        std::int64_t{sizeof(Real)}),
        transform_(TASKRUN_CPU_RUNNER(transform_order, Real)) {
    for (const double factor : recurrence_->row_factors(direction, shape.is_vector)) {
      const double sine = recurrence_->sines[factors_.size() / 4];
      for (const double part : {factor, factor * sine})
        factors_.insert(factors_.end(), 2, static_cast<Real>(part));
    }
  }

  void run(const LegendreData<Real>& data, Stream) const override {
    const Recurrence& recurrence = *recurrence_;
    const int stored = shape_.stored_truncation;
    const std::int64_t orders = (direction_ == Direction::inverse ? shape_.truncation : stored) + 1;
    const std::int64_t coefficients = coefficients_of(stored);
    const FieldGroups<Real> groups(cpu_, data.fields);
    cpu_.share_out(groups.count(), orders, [&](Device::Piece piece) {
      const auto m = static_cast<int>(piece.index);
      const std::int64_t field = groups[piece.group].first;
      const std::int64_t fields = groups[piece.group].size();
      const int degrees = std::max(shape_.highest_degree() - m + 1, 0);
      Real* const spectra =
          data.spectra + field * coefficients + start_of_order(std::min(m, stored), stored);
      if (direction_ == Direction::direct) {
        for (std::int64_t other = 0; other < fields && m + degrees <= stored; ++other)
          std::fill_n(spectra + other * coefficients + std::int64_t{2} * degrees,
                      2 * (stored - m + 1 - degrees), 0);
        if (degrees == 0) return;
      }
      const std::int64_t first_band = std::int64_t{m} * recurrence.bands;
      transform_({direction_,
                  m,
                  degrees,
                  &recurrence.steps[recurrence.first_steps[m]],
                  &recurrence.starting_steps[first_band],
                  &recurrence.starts[first_band],
                  static_cast<int>(recurrence.layout.rows.size()),
                  recurrence.layout.rows.data(),
                  recurrence.squared_sines.data(),
                  factors_.data(),
                  {spectra, data.waves + field * recurrence.layout.reals, fields},
                  coefficients,
                  recurrence.layout.reals,
                  rooms_.of(piece.thread),
                  shape_.fields == 1});
    });
  }

 private:
  Device& cpu_;
  LegendreShape shape_;
  Direction direction_;
  std::shared_ptr<const Recurrence> recurrence_;
  std::vector<Real> factors_;
  ThreadRooms rooms_;
  void (*transform_)(const LegendreWork<Real>&);
};

}  // namespace

std::string LegendreShape::name_of_tables(Precision precision) const {
  return fmt::format("Legendre {} {} {}", grid.number(), truncation, name_of(precision));
}

double legendre_flops(Grid grid, int truncation) {
  double entries = 0;
  for (const FourierRow& row : FourierLayout(grid, truncation).rows)
    entries += (row.cutoff + 1) * (truncation + 1 - row.cutoff / 2.0);
  return 4 * entries;
}

// Half of the entries, in whole bands and tiles.
double legendre_table_bytes(Grid grid, int truncation) {
  const std::vector<FourierRow> rows = FourierLayout(grid, truncation).rows;
  double steps = 0;
  for (size_t first = 0; first < rows.size(); first += band_rows) {
    int cutoff = 0;
    for (size_t row = first; row < std::min(first + band_rows, rows.size()); ++row)
      cutoff = std::max(cutoff, rows[row].cutoff);
    steps += (cutoff + 1) * ((truncation - cutoff / 2.0) / 2 + tile_steps + 4);
  }
  return steps * band_rows * sizeof(double);
}

template <class Real>
std::unique_ptr<LegendreTransform<Real>> legendre_transform(Device& device,
                                                            const LegendreShape& shape,
                                                            Direction direction) {
#ifdef TASKRUN_CUDA
  if (device.info().kind == DeviceKind::cuda)
    return legendre_transform_on_cuda<Real>(device, shape, direction);
#endif
  return std::make_unique<CpuLegendre<Real>>(device, shape, direction);
}

template std::unique_ptr<LegendreTransform<float>> legendre_transform(Device&, const LegendreShape&,
                                                                      Direction);
template std::unique_ptr<LegendreTransform<double>> legendre_transform(Device&,
                                                                       const LegendreShape&,
                                                                       Direction);

}  // namespace taskrun::spectral
