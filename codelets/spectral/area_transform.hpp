// The bi-Fourier transform as lines along x, and then along y.
#pragma once

#include <algorithm>

#include "codelets/spectral/lines.hpp"

namespace taskrun::spectral {

struct AreaLines {
  int nx, ny;
  std::vector<int> starts;  // of each wavenumber in x among the coefficients, and then the end

  // With all waves, for odd lengths.
  static AreaLines whole(int nx, int ny) {
    AreaLines area{nx, ny, {}};
    for (int m = 0; m <= nx / 2 + 1; ++m) area.starts.push_back(m * area.column_reals());
    return area;
  }

  [[nodiscard]] int mmax() const { return static_cast<int>(starts.size()) - 2; }
  // Between the two passes, each wavenumber in x has a complex column of an even length.
  [[nodiscard]] int column_reals() const { return (ny + 1) / 2 * 4; }
  [[nodiscard]] std::int64_t halfway_reals() const {
    return std::int64_t{mmax() + 1} * column_reals();
  }

  [[nodiscard]] Lines rows() const {
    Lines lines{{}, std::int64_t{nx} * ny, halfway_reals()};
    for (int y = 0; y < ny; y += 2)
      lines.pairs.push_back({nx, y * nx, std::min(y + 1, ny - 1) * nx, 2 * y, column_reals(),
                             mmax(), mmax(), y + 1 == ny});
    return lines;
  }

  [[nodiscard]] Lines columns() const {
    Lines lines{{}, halfway_reals(), starts.back(), true};
    for (int m = 0; m <= mmax(); ++m) {
      const int nmax = (starts[m + 1] - starts[m]) / 4 - 1;
      lines.pairs.push_back(
          {ny, m * column_reals(), m * column_reals() + 1, starts[m], 4, nmax, nmax, m == 0});
    }
    return lines;
  }
};

template <class Real>
class AreaTransform {
 public:
  // `fields` is the most that a run will have.
  AreaTransform(Device& device, AreaLines area, std::int64_t fields)
      : device_(device),
        area_(std::move(area)),
        rows_(line_transform<Real>(device, area_.rows(), fields)),
        columns_(line_transform<Real>(device, area_.columns(), fields)) {}

  // The scratch has the halfway reals of each field. With enough fields, each of a CPU's threads
  // takes one through both passes in its cache.
  void run(Direction direction, const LineData<Real>& data, Real* scratch, Stream stream) const {
    const auto both_passes = [&](BlockRange some, Real* halfway, const auto& pass) {
      const LineData<Real> along_x{data.points + some.first * area_.nx * area_.ny, halfway,
                                   some.size(), data.bypass_cache};
      const LineData<Real> along_y{halfway, data.waves + some.first * area_.starts.back(),
                                   some.size()};
      if (direction == Direction::direct) pass(*rows_, along_x);
      pass(*columns_, along_y);
      if (direction == Direction::inverse) pass(*rows_, along_x);
    };
    const int threads = device_.info().threads;
    if (device_.info().kind != DeviceKind::cpu ||
        (data.fields % threads != 0 && data.fields < 4 * std::int64_t{threads}))
      return both_passes({0, data.fields}, scratch, [&](const auto& lines, const auto& own) {
        lines.run(direction, own, stream);
      });
    device_.share_out(1, data.fields, [&](Device::Piece piece) {
      const int thread = piece.thread;
      both_passes(
          {piece.index, piece.index + 1}, scratch + thread * area_.halfway_reals(),
          [&](const auto& lines, const auto& own) { lines.run_on_thread(thread, direction, own); });
    });
  }

 private:
  Device& device_;
  AreaLines area_;
  std::shared_ptr<LineTransform<Real>> rows_, columns_;
};

}  // namespace taskrun::spectral
