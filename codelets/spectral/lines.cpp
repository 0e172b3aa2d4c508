#include "codelets/spectral/lines.hpp"

#include <cmath>

#include "codelets/spectral/cpu_fft.hpp"
#include "codelets/spectral/sharing.hpp"
#include "devices/choose_runner.hpp"

namespace taskrun::spectral {
namespace {

template <class Real>
class CpuLines : public LineTransform<Real> {
 public:
  CpuLines(Device& cpu, Lines lines)
      : cpu_(cpu),
        lines_(std::move(lines)),
        ffts_(cpu),
        transform_(TASKRUN_CPU_RUNNER(transform_lines, Real)) {
    std::int64_t numbers = 0;
    for (const LinePair& pair : lines_.pairs) {
      const CpuFft<Real>& fft = *plans_.emplace_back(ffts_.line(pair.length)).fft;
      numbers = std::max<std::int64_t>(numbers, fft.length + fft.spare);
    }
    rooms_ = {cpu, 2 * numbers * lanes_of<Real>(best_isa()) * std::int64_t{sizeof(Real)}};
  }

  // The longest lines come last in a grid, and first here.
  void run(Direction direction, const LineData<Real>& data, Stream) const override {
    constexpr std::int64_t least_points = 8192;  // in a piece, to pay for handing it out
    constexpr int neighbours = 4;                // pairs that may share cache lines
    const auto count = static_cast<int>(lines_.pairs.size());
    const auto pairs =
        static_cast<int>(neighbours * divide_up(least_points, neighbours * data.fields *
                                                                  lines_.pairs.back().length));
    const std::int64_t pieces = divide_up(count, pairs);
    const FieldGroups<Real> groups(cpu_, data.fields);
    cpu_.share_out(groups.count(), pieces, [&](Device::Piece piece) {
      const auto first = static_cast<int>(pieces - 1 - piece.index) * pairs;
      const BlockRange fields = groups[piece.group];
      work(piece.thread, direction, first, std::min(pairs, count - first),
           {data.points + fields.first * lines_.field_points,
            data.waves + fields.first * lines_.field_waves, fields.size(), data.bypass_cache});
    });
  }

  void run_on_thread(int thread, Direction direction, const LineData<Real>& data) const override {
    work(thread, direction, 0, static_cast<int>(lines_.pairs.size()), data);
  }

 private:
  void work(int thread, Direction direction, int first, int count,
            const LineData<Real>& data) const {
    transform_({direction, &lines_.pairs[first], &plans_[first], count, data, lines_.field_points,
                lines_.field_waves, lines_.are_interleaved, rooms_.of(thread)});
  }

  Device& cpu_;
  Lines lines_;
  CpuFfts<Real> ffts_;
  std::vector<CpuLine<Real>> plans_;
  ThreadRooms rooms_;
  void (*transform_)(const LineWork<Real>&);
};

}  // namespace

double Lines::flops() const {
  double total = 0;
  for (const LinePair& pair : pairs) total += 5 * pair.length * std::log2(pair.length);
  return total;
}

template <class Real>
std::shared_ptr<LineTransform<Real>> line_transform(Device& device, Lines lines,
                                                    [[maybe_unused]] std::int64_t fields) {
#ifdef TASKRUN_CUDA
  if (device.info().kind == DeviceKind::cuda)
    return line_transform_on_cuda<Real>(device, lines, fields);
#endif
  return std::make_shared<CpuLines<Real>>(device, std::move(lines));
}

template std::shared_ptr<LineTransform<float>> line_transform(Device&, Lines, std::int64_t);
template std::shared_ptr<LineTransform<double>> line_transform(Device&, Lines, std::int64_t);

}  // namespace taskrun::spectral
