#include "devices/patterns/sweeping_kernel.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>

#include "devices/cpu/isa.hpp"
#include "devices/device.hpp"
#include "graphs/error.hpp"

namespace taskrun {
namespace {

constexpr std::int64_t line_bytes = 64;

// Rows are a few dozen bytes, which a call of memcpy would dwarf.
template <std::int64_t piece>
void copy_rows_by(std::byte* to, std::int64_t to_stride, const std::byte* from,
                  std::int64_t from_stride, std::int64_t rows, std::int64_t bytes) {
  for (; rows > 0; --rows, to += to_stride, from += from_stride) {
    for (std::int64_t at = 0; at + piece < bytes; at += piece)
      std::memcpy(to + at, from + at, piece);
    std::memcpy(to + bytes - piece, from + bytes - piece, piece);
  }
}

void copy_rows(std::byte* to, std::int64_t to_stride, const std::byte* from,
               std::int64_t from_stride, std::int64_t rows, std::int64_t bytes) {
  const auto copy = bytes >= 64   ? copy_rows_by<64>
                    : bytes >= 32 ? copy_rows_by<32>
                    : bytes >= 16 ? copy_rows_by<16>
                                  : copy_rows_by<4>;
  copy(to, to_stride, from, from_stride, rows, bytes);
}

}  // namespace

// The columns at the ends of blocks that fill no SIMD number. They meet in a block of their own in
// the thread's cache, so any width keeps the lanes busy, and no padding is touched.
class SweepingKernel::Pack {
 public:
  Pack(const SweepingKernel& kernel, void* const* data) : kernel_(kernel), data_(data) {}

  void add(std::int64_t block, std::int64_t first, std::int64_t end) {
    while (first < end) {
      const std::int64_t count = std::min(end - first, block_multiple - columns_);
      runs_[run_count_++] = {block, first, count, columns_};
      first += count;
      columns_ += count;
      if (columns_ == block_multiple) flush();
    }
  }

  void flush() {
    if (columns_ == 0) return;
    const std::vector<Field>& fields = kernel_.fields_;
    const std::int64_t width = divide_up(columns_, kernel_.lanes_) * kernel_.lanes_;
    std::array<void*, most_ports> packed;
    make_room(width, packed);
    for (size_t port = 0; port < fields.size(); ++port)
      if (packed[port] != nullptr && fields[port].access != Access::write)
        gather(port, static_cast<std::byte*>(packed[port]), width);
    kernel_.launch({packed.data(), static_cast<int>(width), 1, static_cast<int>(width), false},
                   nullptr);
    for (size_t port = 0; port < fields.size(); ++port)
      if (packed[port] != nullptr && fields[port].access != Access::read &&
          !fields[port].is_scratch)
        scatter(port, static_cast<std::byte*>(packed[port]), width);
    columns_ = 0;
    run_count_ = 0;
  }

 private:
  struct Run {
    std::int64_t block, first, count;
    std::int64_t place;  // in the pack
  };

  void make_room(std::int64_t width, std::array<void*, most_ports>& packed) const {
    const auto bytes_of = [width](const Field& field) {
      return (divide_up(field.rows * width * field.element_bytes, line_bytes) + 1) * line_bytes;
    };
    size_t bytes = line_bytes;
    for (const Field& field : kernel_.fields_) bytes += bytes_of(field);
    thread_local std::vector<std::byte> room;
    if (room.size() < bytes) room.resize(bytes);
    void* start = room.data();
    auto* next = static_cast<std::byte*>(std::align(line_bytes, 1, start, bytes));
    for (size_t port = 0; port < kernel_.fields_.size(); ++port) {
      packed[port] = data_[port] != nullptr ? next : nullptr;
      next += data_[port] != nullptr ? bytes_of(kernel_.fields_[port]) : 0;
    }
  }

  [[nodiscard]] std::byte* start_of(size_t port, const Run& run) const {
    const Field& field = kernel_.fields_[port];
    return static_cast<std::byte*>(data_[port]) + run.block * field.block_bytes +
           run.first * field.element_bytes;
  }

  void gather(size_t port, std::byte* packed, std::int64_t width) const {
    const Field& field = kernel_.fields_[port];
    const std::int64_t size = field.element_bytes;
    for (const Run& run : std::span(runs_.data(), run_count_))
      copy_rows(packed + run.place * size, width * size, start_of(port, run),
                kernel_.layout_.width * size, field.rows, run.count * size);
    // Spare lanes repeat columns, so that the body meets only plausible numbers.
    for (std::int64_t filled = columns_; filled < width; filled *= 2)
      copy_rows(packed + filled * size, width * size, packed, width * size, field.rows,
                std::min(filled, width - filled) * size);
  }

  void scatter(size_t port, const std::byte* packed, std::int64_t width) const {
    const Field& field = kernel_.fields_[port];
    const std::int64_t size = field.element_bytes;
    for (const Run& run : std::span(runs_.data(), run_count_))
      copy_rows(start_of(port, run), kernel_.layout_.width * size, packed + run.place * size,
                width * size, field.rows, run.count * size);
  }

  const SweepingKernel& kernel_;
  void* const* data_;
  std::array<Run, block_multiple> runs_;
  size_t run_count_ = 0;
  std::int64_t columns_ = 0;
};

SweepingKernel::SweepingKernel(const KernelSetup& setup, std::span<const Port> ports,
                               int arithmetic_bytes, bool can_overlap)
    : layout_(setup.layouts.front()) {
  std::int64_t bytes = 0;
  std::int64_t largest_block = 1;
  for (size_t port = 0; port < ports.size(); ++port) {
    const BlockLayout& layout = setup.layouts[port];
    const std::int64_t size = element_bytes(ports[port].type, setup.call.precision);
    fields_.push_back({layout.rows, size, layout.block_elements() * size, ports[port].access,
                       ports[port].is_scratch});
    bytes += fields_.back().block_bytes * layout.blocks();
    largest_block = std::max(largest_block, layout.block_elements());
  }
  most_blocks_ = std::numeric_limits<std::int32_t>::max() / largest_block;
  if (most_blocks_ == 0)
    throw InputError("a block of {} columns has {} values of one buffer; make the blocks narrower",
                     layout_.width, largest_block);
  if (setup.device.info().kind != DeviceKind::cpu) return;
  lanes_ = 2 * register_bytes(best_isa()) / arithmetic_bytes;
  // Computing a few columns twice costs less than packing them, and is right if no input changes.
  const auto changes_an_input = [](const Port& port) { return port.access == Access::read_write; };
  overlaps_ = can_overlap && layout_.width > lanes_ &&
              3 * divide_up(layout_.width, lanes_) * lanes_ <= 4 * layout_.width &&
              std::none_of(ports.begin(), ports.end(), changes_an_input);
  is_large_ = setup.variant != cached_stores && outgrows_cache(setup, bytes);
}

void SweepingKernel::run(void* const* data, BlockRange blocks, Stream stream) const {
  const std::int64_t width = layout_.width;
  Pack pack(*this, data);
  for (std::int64_t first = blocks.first; first < blocks.end;) {
    const std::int64_t end = std::min(blocks.end, first + (width % lanes_ == 0 ? most_blocks_ : 1));
    const std::int64_t columns = std::min(layout_.points, end * width) - first * width;
    const std::int64_t whole = overlaps_ && columns == width ? columns : columns / lanes_ * lanes_;
    if (whole > 0) sweep(data, {first, end}, whole, stream);
    const std::int64_t before_last = (end - 1 - first) * width;
    pack.add(end - 1, whole - before_last, columns - before_last);
    first = end;
  }
  pack.flush();
}

void SweepingKernel::sweep(void* const* data, BlockRange blocks, std::int64_t columns,
                           Stream stream) const {
  std::array<void*, most_ports> starts;
  std::uintptr_t misalignment = 0;
  for (size_t port = 0; port < fields_.size(); ++port) {
    const Field& field = fields_[port];
    starts[port] = data[port] == nullptr
                       ? nullptr
                       : static_cast<std::byte*>(data[port]) + blocks.first * field.block_bytes;
    if (field.access != Access::read)
      misalignment |=
          reinterpret_cast<std::uintptr_t>(starts[port]) | layout_.width * field.element_bytes;
  }
  launch({starts.data(), static_cast<int>(layout_.width), static_cast<int>(blocks.size()),
          static_cast<int>(columns), is_large_ && misalignment % line_bytes == 0},
         stream);
}

}  // namespace taskrun
