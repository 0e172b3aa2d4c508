// The Legendre stage on a GPU: all orders and fields in one launch on the tensor cores, in double
// whatever the fields' precision.
//
// The table has a tile for each band and 32 degrees. It holds two of every four degrees, and a
// thread finds the other two by the ordinary recurrence. A warp owns a band in the inverse
// transform and a tile in the direct one, so the table goes straight to its registers.
#include "codelets/spectral/fft_plan.hpp"
#include "codelets/spectral/legendre.hpp"
#include "codelets/spectral/recurrence.hpp"
#include "devices/cuda/launch.cuh"
#include "devices/cuda/tensor.cuh"

namespace taskrun::spectral {
namespace {

constexpr int warp = 32;
constexpr int most_warps = 4;
constexpr int tile_degrees = 2 * tile_steps;
constexpr int tile_pairs = band_rows * tile_degrees / 4;
constexpr int octets = 3;  // of fields, in a thread block
constexpr int block_fields = 8 * octets;
constexpr int stages = 2;

// An entry has one degree at a row and at the eighth after it, as the tensor cores take them. A
// group is four degrees. A warp reads whole cache lines in both directions.
__device__ int place_in_tile(int row, int group, int parity) {
  return parity * 64 + row / 2 * 16 + group % 2 * 8 + row % 2 * 4 + group / 2;
}

struct BandTiles {
  int first;   // that is not negligible
  int origin;  // where tile 0 would lie in the table
};

struct Table {
  const double2* pairs;
  const BandTiles* tiles;  // by order and band
  const int* first_steps;
  const double2*
      climbs;  // by step: P(n) = x mu P(n - 1) - y P(n - 2), for a group's last two degrees
  int bands;
};

// A thread block's share: some bands or tiles of one order.
struct Share {
  int m, first, count;
};

template <class Real>
struct Job {
  Table table;
  const Share* shares;
  const FourierRow* rows;
  const double2* row_numbers;  // the sine and the factor
  int row_count;
  int highest_degree, stored_truncation;
  std::int64_t field_coefficients, field_waves;
  LegendreData<Real> data;
  int groups, group_fields;
};

template <class Real>
struct Stage {
  Complex<Real> values[block_fields * 36];  // with gaps, against conflicts of banks
  double2 numbers[16];                      // a tile's climbs, or a band's row numbers
};

// What both kernels know of their thread.
template <class Real>
struct Place {
  __device__ explicit Place(const Job<Real>& job)
      : share(job.shares[blockIdx.x / job.groups]),
        first_field(std::int64_t{job.group_fields} * (blockIdx.x % job.groups)),
        fields(
            static_cast<int>(min(std::int64_t{job.group_fields}, job.data.fields - first_field))),
        degrees(job.highest_degree - share.m + 1),
        spectra(job.data.spectra + first_field * job.field_coefficients +
                start_of_order(min(share.m, job.stored_truncation), job.stored_truncation)),
        waves(job.data.waves + first_field * job.field_waves) {}

  Share share;
  std::int64_t first_field;
  int fields;
  int degrees;
  Real* spectra;
  Real* waves;
};

// By octet of fields, parity, and real or imaginary part.
using Sums = double[octets][2][2][4];

template <class Real>
__device__ __forceinline__ Complex<double> widened(Complex<Real> value) {
  return {value.re, value.im};
}

template <class Real>
__device__ __forceinline__ void store(Real* to, double re, double im) {
  *reinterpret_cast<Complex<Real>*>(to) = {static_cast<Real>(re), static_cast<Real>(im)};
}

__device__ __forceinline__ double2 climb(double2 pair, double sine, double2 first, double2 second) {
  const double even = first.x * sine * pair.y - first.y * pair.x;
  return {even, second.x * sine * even - second.y * pair.y};
}

constexpr int warp_fields = block_fields / most_warps;

// Starts to copy a number of each field of a warp's share, given its places in the first field.
template <int pitch, class Real>
__device__ __forceinline__ void fetch_fields(Complex<Real>* to, const Real* from,
                                             std::int64_t field_reals, int fields) {
  const int first = threadIdx.x / warp * warp_fields;
  from += first * field_reals;
#pragma unroll
  for (int field = 0; field < warp_fields; ++field, from += field_reals)
    copy_or_clear(to + pitch * (first + field), reinterpret_cast<const Complex<Real>*>(from),
                  field < fields - first);
}

// Calls fetch(stage, turn) a turn ahead of use(stage, turn). In between, a warp may prepare what it
// has fetched itself.
template <class Real, class Fetch, class Prepare, class Use>
__device__ __forceinline__ void pipeline(Stage<Real>* room, int first, int end, const Fetch& fetch,
                                         const Prepare& prepare, const Use& use) {
  if (first < end) fetch(room[0], first);
  __pipeline_commit();
  for (int turn = first, stage = 0; turn < end; ++turn, stage = 1 - stage) {
    __pipeline_wait_prior(0);
    prepare(room[stage]);
    __syncthreads();
    if (turn + 1 < end) fetch(room[1 - stage], turn + 1);
    __pipeline_commit();
    use(room[stage], turn);
  }
}

template <class Real>
__global__ __launch_bounds__(most_warps* warp,
                             3) void inverse_kernel(const __grid_constant__ Job<Real> job) {
  extern __shared__ double2 shared[];
  const Place place(job);
  const int lane = threadIdx.x % warp;
  const int own = threadIdx.x / warp;
  const int g = lane / 4;
  const int q = lane % 4;
  const int m = place.share.m;
  const int end = max((place.degrees + tile_degrees - 1) / tile_degrees, 0);
  const BandTiles* const bands = job.table.tiles + m * job.table.bands + place.share.first;
  int first = end;
#pragma unroll
  for (int other = 0; other < most_warps; ++other)
    first = min(first, bands[min(other, place.share.count - 1)].first);
  const BandTiles band = own < place.share.count ? bands[own] : BandTiles{end, 0};
  const int own_first = band.first;
  const double2* const table = job.table.pairs + std::int64_t{band.origin} * tile_pairs;
  const double2* const climbs = job.table.climbs + job.table.first_steps[m];
  const int top_row = (place.share.first + min(own, place.share.count - 1)) * band_rows + g;
  const double sines[2] = {job.row_numbers[top_row].x, job.row_numbers[top_row + 8].x};

  double2 next[2][2];  // by group and parity
  const auto load_pairs = [&](int tile, int half) {
    for (int parity = 0; parity < 2; ++parity)
      next[half][parity] = __ldg(table + tile * tile_pairs + place_in_tile(0, half, parity) +
                                 place_in_tile(g, 2 * q, 0));
  };
  for (int half = 0; half < 2 && own_first < end; ++half) load_pairs(own_first, half);

  Sums sums = {};
  await_predecessor();
  pipeline(
      reinterpret_cast<Stage<Real>*>(shared), first, end,
      [&](Stage<Real>& stage, int tile) {
        const int degree = tile * tile_degrees + lane;
        fetch_fields<36>(stage.values + lane + lane / 8, place.spectra + 2 * degree,
                         job.field_coefficients, degree < place.degrees ? place.fields : 0);
        if (threadIdx.x < tile_steps)
          copy_or_clear(&stage.numbers[lane], climbs + tile * tile_steps + lane, true);
      },
      [](Stage<Real>&) {},
      [&](const Stage<Real>& stage, int tile) {
        if (tile < own_first) return;
        const Complex<Real>* const values = stage.values + 36 * g + 9 * q;
#pragma unroll
        for (int half = 0; half < 2; ++half) {
          const auto multiply = [&](double2 even_rows, double2 odd_rows, int degree) {
#pragma unroll
            for (int octet = 0; octet < octets; ++octet) {
              if (octet > 0 && 8 * octet >= place.fields) break;
              const Complex<double> even = widened(values[36 * 8 * octet + degree]);
              const Complex<double> odd = widened(values[36 * 8 * octet + degree + 1]);
              multiply_add(sums[octet][0][0], even_rows.x, even_rows.y, even.re);
              multiply_add(sums[octet][0][1], even_rows.x, even_rows.y, even.im);
              multiply_add(sums[octet][1][0], odd_rows.x, odd_rows.y, odd.re);
              multiply_add(sums[octet][1][1], odd_rows.x, odd_rows.y, odd.im);
            }
          };
          const auto [even, odd] = next[half];
          const double2* const steps = stage.numbers + 4 * q + 2 * half;
          const double2 top = climb({even.x, odd.x}, sines[0], steps[0], steps[1]);
          const double2 bottom = climb({even.y, odd.y}, sines[1], steps[0], steps[1]);
          multiply(even, odd, 4 * half);
          if (tile + 1 < end) load_pairs(tile + 1, half);
          multiply({top.x, bottom.x}, {top.y, bottom.y}, 4 * half + 2);
        }
      });

#pragma unroll
  for (int half = 0; half < 2; ++half) {
    const int row = top_row + 8 * half;
    if (own >= place.share.count || row >= job.row_count) break;
    const FourierRow layout = job.rows[row];
    if (m > layout.stored) continue;
    const double factor = job.row_numbers[row].y;
#pragma unroll
    for (int column = 0; column < 2 * octets; ++column) {
      const int field = column / 2 * 8 + 2 * q + column % 2;
      if (field >= place.fields) break;
      const auto& [even, odd] = sums[column / 2];
      const int i = 2 * half + column % 2;
      Real* const to = place.waves + field * job.field_waves + layout.start + m * layout.stride;
      store(to, factor * (even[0][i] + odd[0][i]), factor * (even[1][i] + odd[1][i]));
      store(to + 2, factor * (even[0][i] - odd[0][i]), factor * (even[1][i] - odd[1][i]));
    }
  }
}

template <class Real>
__global__ __launch_bounds__(most_warps* warp,
                             3) void direct_kernel(const __grid_constant__ Job<Real> job) {
  extern __shared__ double2 shared[];
  auto* const room = reinterpret_cast<Stage<Real>*>(shared);
  auto* const tiles = reinterpret_cast<BandTiles*>(room + stages);
  int* const row_starts =
      reinterpret_cast<int*>(tiles + job.table.bands);  // -1: it lacks the order
  const Place place(job);
  const int lane = threadIdx.x % warp;
  const int own = threadIdx.x / warp;
  const int g = lane / 4;
  const int q = lane % 4;
  const int m = place.share.m;
  const int end = job.table.bands;
  for (int band = threadIdx.x; band < end; band += blockDim.x)
    tiles[band] = job.table.tiles[m * end + band];
  for (int row = threadIdx.x; row < end * band_rows; row += blockDim.x) {
    const FourierRow layout = job.rows[min(row, job.row_count - 1)];
    row_starts[row] =
        row < job.row_count && m <= layout.cutoff ? layout.start + m * layout.stride : -1;
  }
  const int tile = own < place.share.count ? place.share.first + own : -1;
  const double2* const climbs =
      job.table.climbs + job.table.first_steps[m] + max(tile, 0) * tile_steps + 2 * g;
  const double2 first_climb = climbs[0];
  const double2 second_climb = climbs[1];
  __syncthreads();
  int first = 0;
  while (first < end && tiles[first].first >= place.share.first + place.share.count) ++first;

  double2 next[2][2];  // by rows and parity
  const double2* const table = job.table.pairs + tile * tile_pairs + place_in_tile(q, g, 0);
  const auto table_of = [&](int band) {
    return band < end && tiles[band].first <= tile
               ? table + std::int64_t{tiles[band].origin} * tile_pairs
               : nullptr;
  };
  const auto load_pairs = [&](const double2* from, int half) {
    for (int parity = 0; parity < 2 && from != nullptr; ++parity)
      next[half][parity] = __ldg(from + place_in_tile(4 * half, 0, parity));
  };
  for (int half = 0; half < 2; ++half) load_pairs(table_of(first), half);

  Sums sums = {};
  await_predecessor();
  pipeline(
      room, first, end,
      [&](Stage<Real>& stage, int band) {
        const int start = row_starts[band * band_rows + lane / 2];
        fetch_fields<33>(stage.values + lane, place.waves + start + lane % 2 * 2, job.field_waves,
                         start >= 0 ? place.fields : 0);
        if (threadIdx.x < band_rows)
          copy_or_clear(&stage.numbers[lane], job.row_numbers + band * band_rows + lane, true);
      },
      [&](Stage<Real>& stage) {  // the parts that are even and odd about the equator
        __syncwarp();
        Complex<Real>* const own_values =
            stage.values + 33 * (own * warp_fields + lane % 2) + lane / 2 * 2;
#pragma unroll
        for (int field = 0; field < warp_fields; field += 2) {
          const Complex<Real> north = own_values[33 * field];
          const Complex<Real> south = own_values[33 * field + 1];
          own_values[33 * field] = north + south;
          own_values[33 * field + 1] = north - south;
        }
      },
      [&](const Stage<Real>& stage, int band) {
        const double2* const coming = table_of(band + 1);
        if (tiles[band].first > tile) {
          for (int half = 0; half < 2; ++half) load_pairs(coming, half);
          return;
        }
        const Complex<Real>* const values = stage.values + 33 * g + 2 * q;
#pragma unroll
        for (int turn = 0; turn < 4; ++turn) {
          const int step = turn / 2 + turn % 2 * 2;
          const auto [even, odd] = next[turn / 2];
          const double2 row = stage.numbers[4 * step + q];
          const double2 low = turn % 2 == 0 ? double2{even.x * row.y, odd.x * row.y}
                                            : double2{even.y * row.y, odd.y * row.y};
          const double2 high = climb(low, row.x, first_climb, second_climb);
          if (turn % 2 == 1) load_pairs(coming, turn / 2);
#pragma unroll
          for (int octet = 0; octet < octets; ++octet) {
            if (octet > 0 && 8 * octet >= place.fields) break;
            const Complex<double> sum = widened(values[33 * 8 * octet + 8 * step]);
            const Complex<double> difference = widened(values[33 * 8 * octet + 8 * step + 1]);
            multiply_add(sums[octet][0][0], low.x, high.x, sum.re);
            multiply_add(sums[octet][0][1], low.x, high.x, sum.im);
            multiply_add(sums[octet][1][0], low.y, high.y, difference.re);
            multiply_add(sums[octet][1][1], low.y, high.y, difference.im);
          }
        }
      });

#pragma unroll
  for (int column = 0; column < 2 * octets; ++column) {
    const int field = column / 2 * 8 + 2 * q + column % 2;
    if (tile < 0 || field >= place.fields) break;
#pragma unroll
    for (int member = 0; member < 4; ++member) {
      const int degree = tile * tile_degrees + 4 * g + member;
      const auto& parts = sums[column / 2][member % 2];
      const int i = member / 2 * 2 + column % 2;
      if (degree < place.degrees)
        store(place.spectra + field * job.field_coefficients + 2 * degree, parts[0][i],
              parts[1][i]);
    }
  }
}

// A thread for each order and row.
__global__ void table_kernel(Table table, const RecurrenceStep* steps, const int* starting_steps,
                             const BandStart* starts, const double* sines,
                             const double* squared_sines, int count) {
  const int index = blockIdx.x * (blockDim.x / band_rows) + threadIdx.x / band_rows;
  if (index >= count || starting_steps[index] == Recurrence::never) return;
  const int m = index / table.bands;
  const int row = threadIdx.x % band_rows;
  const double sine = sines[index % table.bands * band_rows + row];
  const double x = squared_sines[index % table.bands * band_rows + row];
  const BandTiles tiles = table.tiles[index];
  double before = starts[index].before[row];
  double at = starts[index].at[row];
  for (int l = tiles.first * tile_steps; l < table.first_steps[m + 1] - table.first_steps[m]; ++l) {
    double2 pair{};
    if (l >= starting_steps[index]) {
      const RecurrenceStep step = steps[table.first_steps[m] + l];
      pair = {step.upper * at + step.lower * before, step.odd * at * sine};
      before = std::exchange(at, (step.a * x + step.b) * at - before);
    }
    if (l % 2 == 1) continue;
    const double2* const tile =
        table.pairs + std::int64_t{tiles.origin + l / tile_steps} * tile_pairs;
    for (int parity = 0; parity < 2; ++parity) {
      auto& entry = const_cast<double2&>(tile[place_in_tile(row % 8, l % tile_steps / 2, parity)]);
      (row < 8 ? entry.x : entry.y) = parity == 0 ? pair.x : pair.y;
    }
  }
}

struct GpuTable {
  GpuTable(Device& gpu, Grid grid, int truncation, Precision precision)
      : recurrence(gpu, grid, truncation, precision), tables(gpu) {
    std::vector<BandTiles> tiles;
    std::vector<double2> climbs;
    int count = 0;
    for (int m = 0; m < recurrence.orders(); ++m) {
      const int steps = recurrence.first_steps[m + 1] - recurrence.first_steps[m];
      for (int l = 0; l < steps; ++l) {
        const int n = m + l / 2 * 4 + 2 + l % 2;
        climbs.push_back({static_cast<double>(1 / epsilon(m, n)),
                          static_cast<double>(epsilon(m, n - 1) / epsilon(m, n))});
      }
      for (int band = 0; band < recurrence.bands; ++band) {
        const int first = recurrence.starting_steps[tiles.size()] / tile_steps;
        tiles.push_back({first, count - first});
        count += std::max(steps / tile_steps - first, 0);
      }
    }
    pairs = gpu.allocate(std::int64_t{count} * tile_pairs * sizeof(double2));
    view = {reinterpret_cast<double2*>(pairs.get()), tables.add(tiles),
            tables.add(recurrence.first_steps), tables.add(climbs), recurrence.bands};

    constexpr int threads = 128;
    Tables sources(gpu);
    launch<Start::afterwards>(
        table_kernel, divide_up(std::ssize(tiles) * band_rows, threads), threads, gpu.own_stream(),
        view, sources.add(std::move(recurrence.steps)),
        sources.add(std::move(recurrence.starting_steps)),
        sources.add(std::move(recurrence.starts)), sources.add(recurrence.sines),
        sources.add(recurrence.squared_sines), static_cast<int>(tiles.size()));
    check_cuda(cudaStreamSynchronize(static_cast<cudaStream_t>(gpu.own_stream())),
               "to make the Legendre table");
  }

  Recurrence recurrence;  // without what only the table needed
  Tables tables;
  Memory pairs;
  Table view{};
};

template <class Real>
class GpuLegendre : public LegendreTransform<Real> {
 public:
  GpuLegendre(Device& gpu, const LegendreShape& shape, Direction direction)
      : is_inverse_(direction == Direction::inverse),
        table_(gpu.shared(shape.name_of_tables(precision_of<Real>),
                          [&] {
                            return std::make_shared<GpuTable>(gpu, shape.grid, shape.truncation,
                                                              precision_of<Real>);
                          })),
        tables_(gpu) {
    const Recurrence& recurrence = table_->recurrence;
    std::vector<double2> row_numbers;
    for (const double factor : recurrence.row_factors(direction, shape.is_vector))
      row_numbers.push_back({recurrence.sines[row_numbers.size()], factor});
    const std::vector<Share> shares = share_out(shape);
    share_count_ = std::ssize(shares);
    job_ = {table_->view,
            tables_.add(shares),
            tables_.add(recurrence.layout.rows),
            tables_.add(row_numbers),
            shape.grid.rows(),
            shape.highest_degree(),
            shape.stored_truncation,
            coefficients_of(shape.stored_truncation),
            recurrence.layout.reals,
            {},
            0,
            0};
  }

  void run(const LegendreData<Real>& data, Stream stream) const override {
    Job<Real> job = job_;
    job.data = data;
    job.group_fields = block_fields;
    job.groups = static_cast<int>(divide_up(data.fields, block_fields));
    if (!is_inverse_ && job.stored_truncation > job.highest_degree)
      check_cuda(
          cudaMemsetAsync(data.spectra, 0, data.fields * job.field_coefficients * sizeof(Real),
                          static_cast<cudaStream_t>(stream)),
          "to clear the highest degrees");
    const size_t lists =
        is_inverse_ ? 0 : job.table.bands * (sizeof(BandTiles) + band_rows * sizeof(int));
    launch<Start::afterwards>(
        is_inverse_ ? inverse_kernel<Real> : direct_kernel<Real>, share_count_ * job.groups,
        {most_warps * warp, static_cast<int>(stages * sizeof(Stage<Real>) + lists)}, stream, job);
  }

 private:
  // The longest products come first.
  [[nodiscard]] std::vector<Share> share_out(const LegendreShape& shape) const {
    const std::vector<FourierRow>& rows = table_->recurrence.layout.rows;
    std::vector<Share> shares;
    for (int m = 0; m <= (is_inverse_ ? shape.truncation : shape.highest_degree()); ++m) {
      const auto stores = std::find_if(rows.begin(), rows.end(),
                                       [m](const FourierRow& row) { return m <= row.stored; });
      if (is_inverse_ && stores == rows.end()) break;
      const auto first = static_cast<int>(is_inverse_ ? (stores - rows.begin()) / band_rows : 0);
      const auto count =
          static_cast<int>(is_inverse_ ? table_->view.bands - first
                                       : divide_up(shape.highest_degree() - m + 1, tile_degrees));
      const auto blocks = static_cast<int>(divide_up(count, most_warps));
      for (int block = 0; block < blocks; ++block)
        shares.push_back({m, first + count * block / blocks,
                          count * (block + 1) / blocks - count * block / blocks});
    }
    return shares;
  }

  bool is_inverse_;
  std::shared_ptr<GpuTable> table_;
  Tables tables_;
  std::int64_t share_count_ = 0;
  Job<Real> job_{};
};

}  // namespace

template <class Real>
std::unique_ptr<LegendreTransform<Real>> legendre_transform_on_cuda(Device& device,
                                                                    const LegendreShape& shape,
                                                                    Direction direction) {
  return std::make_unique<GpuLegendre<Real>>(device, shape, direction);
}

template std::unique_ptr<LegendreTransform<float>> legendre_transform_on_cuda(Device&,
                                                                              const LegendreShape&,
                                                                              Direction);
template std::unique_ptr<LegendreTransform<double>> legendre_transform_on_cuda(Device&,
                                                                               const LegendreShape&,
                                                                               Direction);

}  // namespace taskrun::spectral
