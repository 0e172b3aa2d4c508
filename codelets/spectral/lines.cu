// Lines of all lengths in a few launches: one for each size of thread block that they need.
#include <algorithm>
#include <limits>

#include "codelets/spectral/line_tables.cuh"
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
    const std::int64_t points = even_points(lines, fields);
    LineTables all;
    for (auto first = lines.pairs.begin(); first != lines.pairs.end();) {
      const auto end = std::find_if(first, lines.pairs.end(), [&](const LinePair& pair) {
        return pair.length != first->length;
      });
      const bool takes_turns = end - first > 1 && first[1].waves == first->waves + 4;
      const int fft = all.add(first->length);
      cut(all.ffts[fft],
          {fft, static_cast<int>(first - lines.pairs.begin()), static_cast<int>(end - first), 0, 0,
           takes_turns},
          points);
      first = end;
    }
    std::erase_if(tiers_, [](const Tier& tier) { return tier.chunks.empty(); });
    for (Tier& tier : tiers_) {
      std::reverse(tier.chunks.begin(), tier.chunks.end());  // the longest lines first
      tier.on_gpu = tables_.add(tier.chunks);
      if (tier.is_in_shared_memory()) continue;
      job_.room_size = tier.used_bytes / sizeof(Complex<Real>);
      rooms_ = gpu.allocate(std::int64_t{2} * tier.used_bytes * multiprocessors());
      job_.rooms = reinterpret_cast<Complex<Real>*>(rooms_.get());
    }
    job_.ffts = tables_.add(std::move(all.ffts));
    job_.pairs = tables_.add(lines.pairs);
    job_.twiddles = tables_.add(rounded<Real>(all.twiddles));
    job_.positions = tables_.add(std::move(all.positions));
    job_.places = tables_.add(std::move(all.places));
    job_.roots = tables_.add(std::move(all.roots));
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
  static constexpr int header_bytes = sizeof(Header);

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
    constexpr int cache_bytes = 32 << 10;  // left to the tables, where the lines allow it
    const int all = gpu_attribute(cudaDevAttrMaxSharedMemoryPerMultiprocessor);
    const int reserved = gpu_attribute(cudaDevAttrReservedSharedMemoryPerBlock) + header_bytes;
    for (const int blocks : {4, 2})
      tiers_.push_back(
          {most_line_threads / blocks, (all - cache_bytes) / blocks / 128 * 128 - reserved});
    tiers_.push_back({most_line_threads, all - reserved});
    tiers_.push_back({most_line_threads, 0});
  }

  [[nodiscard]] static int bytes_for(const GpuFft& fft, int slots) {
    return static_cast<int>(slots * fft.rows * fft.pitch * sizeof(Complex<Real>) +
                            fft.root_count * sizeof(double2));
  }

  [[nodiscard]] static bool holds(const Tier& tier, const GpuFft& fft) {
    const int outputs = tier.threads / item_threads * most_tiles * tile_outputs;
    return bytes_for(fft, 1) <= tier.bytes && fft.passes[0].radix / 2 <= outputs;
  }

  // Wide strips read the inputs less often, and narrow ones leave fewer threads without work.
  // They decide the order of the sums, so they are chosen for a full block whatever the fields.
  static void choose_strips(GpuPass& pass, int transforms, int of_a_full_block, const Tier& tier) {
    const int items = tier.threads / item_threads;
    std::int64_t least = std::numeric_limits<std::int64_t>::max();
    for (int tiles = 1; tiles <= most_tiles; ++tiles) {
      const auto strips = static_cast<int>(divide_up(pass.radix / 2, tiles * tile_outputs));
      const bool must_wait = tier.is_in_shared_memory() && strips > 1;
      if (must_wait && strips > items) continue;
      const auto rounds = [&](int count) {
        return must_wait ? divide_up(count, items / strips) : divide_up(count * strips, items);
      };
      const int step_cycles = 32 * tiles + 40;
      const int round_cycles = 100 * tiles + 300;
      const std::int64_t cycles =
          rounds(of_a_full_block) *
          (divide_up(pass.radix / 2, item_threads) * step_cycles + round_cycles);
      if (cycles >= least) continue;
      least = cycles;
      pass.tiles = tiles;
      pass.strips = strips;
      pass.at_once = Divisor(must_wait ? divide_up(transforms, rounds(transforms)) : transforms);
    }
  }

  // The points of a thread block at which the last round of blocks fills the GPU.
  [[nodiscard]] std::int64_t even_points(const Lines& lines, std::int64_t fields) const {
    const Tier& tier = tiers_.front();
    std::int64_t points = 0;
    for (const LinePair& pair : lines.pairs) points += pair.length * fields;
    points = divide_up(points, multiprocessors() * (most_line_threads / tier.threads));
    return divide_up(points, divide_up(points, tier.bytes / sizeof(Complex<Real>)));
  }

  // Shares a run of pairs of one length evenly among the fewest thread blocks.
  void cut(GpuFft& fft, Chunk chunk, std::int64_t points) {
    Tier& tier = *std::find_if(tiers_.begin(), tiers_.end() - 1,
                               [&](const Tier& one) { return holds(one, fft); });
    int fitting = 1;
    while (fitting < most_slots && bytes_for(fft, fitting + 1) <= tier.bytes) ++fitting;
    auto most = static_cast<int>(std::min<std::int64_t>(fitting, divide_up(points, fft.length)));
    const std::int64_t all = std::int64_t{chunk.pairs} * job_.unit_fields;
    const std::int64_t blocks = divide_up(all, most);
    most = static_cast<int>(divide_up(all, blocks));
    tier.used_bytes = std::max(tier.used_bytes, bytes_for(fft, most));
    for (GpuPass& pass : std::span(fft.passes, fft.pass_count))
      if (const int each = fft.rows * pass.butterflies.value; pass.is_prime())
        choose_strips(pass, most * each, fitting * each, tier);
    for (std::int64_t block = 0; block < blocks; ++block) {
      chunk.first_slot = static_cast<int>(all * block / blocks);
      chunk.slots = static_cast<int>(all * (block + 1) / blocks) - chunk.first_slot;
      tier.chunks.push_back(chunk);
    }
  }

  Tables tables_;
  Memory rooms_;
  std::vector<Tier> tiers_;
  LineJob<Real> job_{};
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
