#include "codelets/correlate/methods.hpp"

#include <cmath>

#include "codelets/correlate/bodies.hpp"
#include "codelets/spectral/area_transform.hpp"
#include "codelets/spectral/fft_plan.hpp"
#include "graphs/grid.hpp"

namespace taskrun::correlate {
namespace {

using spectral::Direction;

// The transforms lack the shortest wave of an even length. Zeros before an image serve as those
// behind it too.
int padded_length(int image, int pattern, bool is_periodic) {
  int length = std::max(image + (is_periodic ? pattern - 1 : pattern / 2), 3) | 1;
  while (spectral::radices_of(length).front() > spectral::largest_butterfly) length += 2;
  return length;
}

struct Method {
  explicit Method(const Call& call)
      : window(window_of(call)),
        fields(call.extents[image_port].points),
        columns(padded_length(window.nx, window.width, window.is_periodic)),
        rows(padded_length(window.ny, window.height, window.is_periodic)) {}

  [[nodiscard]] double summing_flops() const {
    return 2.0 * window.nx * window.ny * window.width * window.height * static_cast<double>(fields);
  }
  [[nodiscard]] double transforming_flops() const {
    const auto pixels = static_cast<double>(plane());
    return 2.5 * pixels * std::log2(pixels) * static_cast<double>(2 * fields + 1);
  }
  [[nodiscard]] bool transforms(DeviceKind kind) const {
    const double slowdown = kind == DeviceKind::cuda ? 12 : 3;  // of a transform's flops
    return std::max(columns, rows) <= Grid::longest_row && plane() < 1 << 29 &&
           slowdown * transforming_flops() < summing_flops();
  }

  [[nodiscard]] std::int64_t plane() const { return std::int64_t{columns + 1} * (rows + 1); }
  // The fields that are transformed together.
  [[nodiscard]] std::int64_t batch() const {
    constexpr std::int64_t pixels_of_a_batch = 1 << 22;
    return std::clamp<std::int64_t>(pixels_of_a_batch / plane(), 1, fields);
  }
  // The padded images, halfway through their transforms and their spectra; then the filter.
  [[nodiscard]] std::int64_t working_reals() const { return (3 * batch() + 1) * plane(); }

  Window window;
  std::int64_t fields;
  int columns, rows;
};

template <class Real>
class SummingKernel : public Kernel {
 public:
  explicit SummingKernel(const KernelSetup& setup)
      : device_(setup.device), window_(window_of(setup.call)) {}

  void run(void* const* data, BlockRange fields, [[maybe_unused]] Stream stream) const override {
    const auto port = [data](int index) { return static_cast<Real*>(data[index]); };
    const auto body =
        DirectSums<Real>::of(window_, port(image_port), port(result_port), port(pattern_port));
#ifdef TASKRUN_CUDA
    if (device_.info().kind == DeviceKind::cuda) return sum_tiles_on_cuda(body, fields, stream);
#endif
    constexpr std::int64_t rows = 32;  // in a piece
    device_.share_out(fields.size(), divide_up(window_.ny, rows), [&](Device::Piece piece) {
      sum_rows_(body, fields.first + piece.group,
                {piece.index * rows, std::min<std::int64_t>((piece.index + 1) * rows, window_.ny)});
    });
  }

 private:
  Device& device_;
  Window window_;
  void (*sum_rows_)(const DirectSums<Real>&, std::int64_t,
                    BlockRange) = TASKRUN_CPU_RUNNER(sum_rows, Real);
};

template <class Real>
class TransformingKernel : public Kernel {
 public:
  explicit TransformingKernel(const KernelSetup& setup)
      : method_(setup.call),
        memory_(setup.device.allocate(method_.working_reals() * sizeof(Real))),
        transform_(setup.device, spectral::AreaLines::whole(method_.columns, method_.rows),
                   method_.batch()),
        pad_image_(setup.device),
        pad_pattern_(setup.device),
        multiply_(setup.device),
        crop_(setup.device) {}

  void run(void* const* data, BlockRange fields, Stream stream) const override {
    using Number = spectral::Complex<Real>;
    const Window& window = method_.window;
    const std::int64_t batch = method_.batch();
    Real* const halfway = reinterpret_cast<Real*>(memory_.get()) + batch * method_.plane();
    Real* const spectra = halfway + batch * method_.plane();
    Real* const filter = spectra + batch * method_.plane();
    const Padded<Real> padded{window, method_.columns, method_.rows,
                              reinterpret_cast<Real*>(memory_.get())};
    pad_pattern_({padded, static_cast<Real*>(data[pattern_port])}, {0, 1}, stream);
    transform_.run(Direction::direct, {padded.values, filter, 1}, halfway, stream);
    for (std::int64_t first = fields.first; first < fields.end; first += batch) {
      const BlockRange some{0, std::min(batch, fields.end - first)};
      const std::int64_t start = first * window.nx * window.ny;
      pad_image_({padded, static_cast<Real*>(data[image_port]) + start}, some, stream);
      transform_.run(Direction::direct, {padded.values, spectra, some.size()}, halfway, stream);
      multiply_({method_.rows / 2 + 1, method_.columns / 2 + 1, reinterpret_cast<Number*>(spectra),
                 reinterpret_cast<Number*>(filter)},
                some, stream);
      transform_.run(Direction::inverse, {padded.values, spectra, some.size()}, halfway, stream);
      crop_({padded, window.ny, static_cast<Real*>(data[result_port]) + start}, some, stream);
    }
  }

 private:
  Method method_;
  Memory memory_;
  spectral::AreaTransform<Real> transform_;
  RowsRunner<PadImage<Real>> pad_image_;
  RowsRunner<PadPattern<Real>> pad_pattern_;
  RowsRunner<MultiplyWaves<Real>> multiply_;
  RowsRunner<Crop<Real>> crop_;
};

}  // namespace

Window window_of(const Call& call) {
  const Extent pattern = call.extents[pattern_port];
  const auto nx = static_cast<int>(call.arguments[0]);
  return {nx,
          static_cast<int>(call.extents[image_port].rows / nx),
          static_cast<int>(pattern.rows),
          static_cast<int>(pattern.points),
          call.arguments[1] != 0,
          call.arguments[2] != 0};
}

double flops_of(const Call& call) {
  const Method method(call);
  return method.transforms(DeviceKind::cpu) ? method.transforming_flops() : method.summing_flops();
}

double working_bytes(const Call& call) {
  const Method method(call);
  return method.transforms(DeviceKind::cuda)
             ? static_cast<double>(method.working_reals() *
                                   element_bytes(ElementType::real, call.precision))
             : 0;
}

std::unique_ptr<Kernel> prepare_correlation(const KernelSetup& setup) {
  return Method(setup.call).transforms(setup.device.info().kind)
             ? prepare<TransformingKernel>(setup)
             : prepare<SummingKernel>(setup);
}

}  // namespace taskrun::correlate
