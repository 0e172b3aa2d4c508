// Lines of all lengths in a few launches: one for each size of thread block that they need.
#include <algorithm>
#include <map>

#include "codelets/spectral/lines.cuh"

namespace taskrun::spectral {
namespace {

template <class Real>
class GpuLines : public LineTransform<Real> {
 public:
  GpuLines(Device& gpu, const Lines& lines, std::int64_t fields) : tables_(gpu) {
    cudaSetDevice(gpu.info().ordinal);
    constexpr int most_unit_fields = 32;
    job_.unit_fields = static_cast<int>(divide_up(fields, divide_up(fields, most_unit_fields)));
    make_tiers();
    for (auto first = lines.pairs.begin(); first != lines.pairs.end();) {
      const auto end = std::find_if(first, lines.pairs.end(), [&](const LinePair& pair) {
        return pair.length != first->length;
      });
      const bool takes_turns = end - first > 1 && first[1].waves == first->waves + 4;
      cut({add_fft(first->length), static_cast<int>(first - lines.pairs.begin()),
           static_cast<int>(end - first), 0, 0, takes_turns});
      first = end;
    }
    std::erase_if(tiers_, [](const Tier& tier) { return tier.chunks.empty(); });
    for (Tier& tier : tiers_) {
      std::reverse(tier.chunks.begin(), tier.chunks.end());  // the longest lines first
      tier.on_gpu = tables_.add(tier.chunks);
      if (tier.is_in_shared_memory()) continue;
      job_.room_bytes = tier.used_bytes;
      rooms_ = gpu.allocate(job_.room_bytes * multiprocessors());
      job_.rooms = rooms_.get();
    }
    job_.ffts = tables_.add(std::move(ffts_));
    job_.pairs = tables_.add(lines.pairs);
    job_.twiddles = tables_.add(rounded<Real>(std::exchange(twiddles_, {})));
    job_.positions = tables_.add(std::move(positions_));
    job_.powers = tables_.add(std::move(powers_));
    job_.roots = tables_.add(std::move(roots_));
    job_.field_points = lines.field_points;
    job_.field_waves = lines.field_waves;
    job_.are_interleaved = lines.are_interleaved;
  }

  void run(Direction direction, const LineData<Real>& data, Stream stream) const override {
    const bool is_inverse = direction == Direction::inverse;
    LineJob<Real> job = job_;
    job.data = data;
    for (auto tier = tiers_.rbegin(); tier != tiers_.rend(); ++tier) {
      job.chunks = tier->on_gpu;
      job.chunk_count = static_cast<int>(tier->chunks.size());
      const auto blocks =
          static_cast<int>(job.chunk_count * divide_up(data.fields, job.unit_fields));
      if (tier->is_in_shared_memory())
        launch<Start::afterwards>(
            is_inverse ? lines_kernel<Real, true, true> : lines_kernel<Real, false, true>, blocks,
            {tier->threads, header_bytes + tier->used_bytes}, stream, job, blocks);
      else
        launch<Start::afterwards>(
            is_inverse ? lines_kernel<Real, true, false> : lines_kernel<Real, false, false>,
            std::min(blocks, multiprocessors()), {tier->threads, header_bytes}, stream, job,
            blocks);
    }
  }

 private:
  static constexpr int header_bytes = sizeof(Header<Real>);

  struct Tier {
    int threads;
    int bytes;  // that a thread block may have; 0: any, in global memory
    int used_bytes = 0;
    std::vector<Chunk> chunks{};
    const Chunk* on_gpu = nullptr;

    [[nodiscard]] bool is_in_shared_memory() const { return bytes > 0; }
  };

  // Small blocks wait less for their own threads, and for memory at different times.
  void make_tiers() {
    const int all = gpu_attribute(cudaDevAttrMaxSharedMemoryPerMultiprocessor);
    const int reserved = gpu_attribute(cudaDevAttrReservedSharedMemoryPerBlock) + header_bytes;
    for (const int blocks : {4, 2, 1})
      tiers_.push_back({most_line_threads / blocks / 32 * 32, all / blocks / 128 * 128 - reserved});
    tiers_.push_back({most_line_threads, 0});
  }

  [[nodiscard]] static int bytes_for(const GpuFft& fft, int slots) {
    const int rows = slots * fft.rows;
    int room = 0;
    for (const GpuPass& pass : std::span(fft.passes, fft.pass_count))
      if (pass.radix > largest_butterfly)
        room = std::max(room, PrimeShape(pass.radix, rows * pass.butterflies).room());
    return static_cast<int>((rows * fft.pitch + 1) / 2 * 2 * sizeof(Complex<Real>) +
                            room * sizeof(double2));
  }

  // Shares a run of pairs of one length evenly among the fewest thread blocks.
  void cut(Chunk chunk) {
    const GpuFft& fft = ffts_[chunk.fft];
    Tier& tier = *std::find_if(tiers_.begin(), tiers_.end() - 1,
                               [&](const Tier& one) { return bytes_for(fft, 1) <= one.bytes; });
    int most = 1;
    while (most < most_slots && bytes_for(fft, most + 1) <= tier.bytes) ++most;
    const std::int64_t all = std::int64_t{chunk.pairs} * job_.unit_fields;
    const std::int64_t blocks = divide_up(all, most);
    for (std::int64_t block = 0; block < blocks; ++block) {
      chunk.first_slot = static_cast<int>(all * block / blocks);
      chunk.slots = static_cast<int>(all * (block + 1) / blocks) - chunk.first_slot;
      tier.chunks.push_back(chunk);
      tier.used_bytes = std::max(tier.used_bytes, bytes_for(fft, chunk.slots));
    }
  }

  int add_twiddles(FftPlan::Pass pass) {
    const auto start = static_cast<int>(twiddles_.size());
    const int inputs = pass.radix <= largest_butterfly ? 1 : pass.span > 1 ? pass.radix - 1 : 0;
    for (const Complex<double>& root : FftPlan::twiddles(pass, inputs)) twiddles_.push_back(root);
    return start;
  }

  void add_prime(GpuPass& pass) {
    const auto [known, is_new] = primes_.try_emplace(pass.radix, powers_.size(), roots_.size());
    std::tie(pass.powers, pass.roots) = known->second;
    if (!is_new) return;
    const PrimeCycle cycle(pass.radix);
    powers_.insert(powers_.end(), cycle.powers.begin(), cycle.powers.begin() + pass.radix / 2);
    for (const Complex<double>& root : cycle.roots(PrimeShape(pass.radix, 1).roots()))
      roots_.push_back({root.re, root.im});
  }

  int add_fft(int length) {
    FftPlan plan(length);
    if (plan.passes.empty() || plan.passes.back().radix > largest_butterfly)
      plan.passes.push_back({1, length});
    const FftPlan::Pass last = plan.passes.back();
    GpuFft fft{length,
               last.radix,
               Divisor(last.span),
               last.span | 1,
               add_twiddles(last),
               static_cast<int>(positions_.size()),
               static_cast<int>(plan.passes.size()) - 1,
               {}};
    for (int index = 0; index < fft.pass_count; ++index) {
      const FftPlan::Pass pass = plan.passes[index];
      fft.passes[index] = {
          pass.radix, Divisor(pass.span), last.span / pass.radix, add_twiddles(pass), 0, 0};
      if (pass.radix > largest_butterfly) add_prime(fft.passes[index]);
    }
    const auto packed = [&](int k) {
      const auto position = static_cast<unsigned>(plan.positions[k % length]);
      return position / last.span << position_bits | position % last.span;
    };
    for (int m = 0; m <= length / 2; ++m) positions_.push_back({packed(m), packed(length - m)});
    ffts_.push_back(fft);
    return static_cast<int>(ffts_.size()) - 1;
  }

  Tables tables_;
  Memory rooms_;
  std::vector<Tier> tiers_;
  LineJob<Real> job_{};

  // On their way to the GPU.
  std::vector<GpuFft> ffts_;
  std::vector<Complex<double>> twiddles_;
  std::vector<uint2> positions_;
  std::vector<int> powers_;
  std::vector<double2> roots_;
  std::map<int, std::pair<int, int>> primes_;
};

}  // namespace

template <class Real>
std::shared_ptr<LineTransform<Real>> line_transform_on_cuda(Device& device, const Lines& lines,
                                                            std::int64_t fields) {
  return std::make_shared<GpuLines<Real>>(device, lines, fields);
}

template std::shared_ptr<LineTransform<float>> line_transform_on_cuda(Device&, const Lines&,
                                                                      std::int64_t);
template std::shared_ptr<LineTransform<double>> line_transform_on_cuda(Device&, const Lines&,
                                                                       std::int64_t);

}  // namespace taskrun::spectral
