#include "interfaces/cpp/host_array.hpp"

#include <fmt/format.h>

#include <cstring>

#include "devices/cuda/host_interop.hpp"

namespace taskrun {
namespace {

constexpr std::int64_t size_of(Array::Type type) { return type == Array::Type::float64 ? 8 : 4; }

constexpr std::string_view name_of(Array::Type type) {
  return std::array{"float32", "float64", "int32"}[static_cast<size_t>(type)];
}

std::int64_t bytes_in(const HostView& view) {
  return view.layout.elements({0, view.layout.blocks()}) * element_bytes(view.type, view.precision);
}

void copy_on_host(const HostView& from, const HostView& to, CpuDevice& cpu) {
  constexpr std::int64_t points_in_a_share = 256;
  const std::int64_t size = element_bytes(to.type, to.precision);
  const BlockLayout& in = from.layout;
  const BlockLayout& out = to.layout;
  if (in.width == 1 && out.width == 1)
    return cpu.parallel_for(bytes_in(to), [&](auto first, auto end) {
      std::memcpy(to.data + first, from.data + first, end - first);
    });
  cpu.parallel_for(divide_up(out.points, points_in_a_share), [&](auto first, auto last) {
    const std::int64_t end = std::min(last * points_in_a_share, out.points);
    for (std::int64_t point = first * points_in_a_share, length = 0; point < end; point += length) {
      length = std::min({in.width - point % in.width, out.width - point % out.width, end - point});
      const std::byte* const source = from.data + in.index(0, point) * size;
      std::byte* const target = to.data + out.index(0, point) * size;
      for (std::int64_t row = 0; row < out.rows; ++row)
        std::memcpy(target + row * out.width * size, source + row * in.width * size, length * size);
    }
  });
}

}  // namespace

void copy_points(const Located& from, const Located& to, CpuDevice& cpu, Stream stream) {
  if (from.view.data == to.view.data) return;
  if ((from.gpu || to.gpu) && from.view.layout.width == to.view.layout.width)
    return copy_through_gpu(to.view.data, from.view.data, bytes_in(to.view),
                            from.gpu.value_or(to.gpu.value_or(0)), stream);
  std::vector<std::byte> downloaded(from.gpu ? bytes_in(from.view) : 0);
  std::vector<std::byte> to_upload(to.gpu ? bytes_in(to.view) : 0);
  HostView source = from.view;
  HostView target = to.view;
  if (from.gpu)
    copy_through_gpu(source.data = downloaded.data(), from.view.data, downloaded.size(), *from.gpu,
                     stream);
  if (to.gpu) target.data = to_upload.data();
  copy_on_host(source, target, cpu);
  if (to.gpu) copy_through_gpu(to.view.data, target.data, to_upload.size(), *to.gpu, stream);
}

HostArray::HostArray(const Graph& graph, int buffer, Array array)
    : buffer_(&graph.buffers[buffer]),
      index_(buffer),
      array_(std::move(array)),
      shape_(array_.shape) {
  const size_t rank = buffer_->dimensions.size();
  if (rank == 0 && shape_ == std::vector<std::int64_t>{1}) shape_.clear();
  if (buffer_->is_fields) take_as_fields(graph);
  is_blocked_ = rank > 0 && shape_.size() == rank + 1;
  double elements = 1;
  for (const std::int64_t length : shape_)
    elements *= static_cast<double>(std::max<std::int64_t>(length, 0));
  if (elements < 1 || elements > 0x1p50)
    throw InputError("'{}' cannot have the shape {}", name(), text_of(array_.shape));
  if (!is_blocked_ && shape_.size() != rank) {
    std::vector<std::string> plain;
    plain.reserve(buffer_->dimensions.size());
    for (const int dimension : buffer_->dimensions)
      plain.push_back(graph.dimensions[dimension].name);
    std::vector<std::string> blocked = plain;
    blocked.insert(blocked.begin(), "block");
    blocked.back() = "nproma";
    throw InputError("'{}' has the shape {}, but must be {}", name(), text_of(array_.shape),
                     rank == 0 ? "a scalar" : in_order(blocked) + " or " + in_order(plain));
  }
  if (array_.data == nullptr) throw InputError("'{}': the array's address is null", name());
  const bool is_integer = buffer_->type == ElementType::integer;
  if (is_integer != (array_.type == Array::Type::int32) ||
      (buffer_->type == ElementType::float64 && array_.type != Array::Type::float64))
    throw InputError("'{}' is {}, but must be {}", name(), name_of(array_.type),
                     is_integer                           ? "int32"
                     : buffer_->type == ElementType::real ? "float32 or float64"
                                                          : "float64");
  if (reinterpret_cast<std::uintptr_t>(array_.data) % size_of(array_.type) != 0)
    throw InputError("'{}': the array's address is no multiple of its elements' {} bytes", name(),
                     size_of(array_.type));
  require_dense();
  gpu_ = gpu_holding(array_.data);
  if (gpu_ && buffer_->is_fields && rank == 2 &&
      reinterpret_cast<std::uintptr_t>(array_.data) % (2 * size_of(array_.type)) != 0)
    throw InputError("'{}': on a GPU, the address of fields must be a multiple of {} bytes", name(),
                     2 * size_of(array_.type));
}

// Field after field, which is blocks of one. A single field needs no dimension.
void HostArray::take_as_fields(const Graph& graph) {
  const size_t rank = buffer_->dimensions.size();
  if (shape_.size() + 1 == rank) shape_.insert(shape_.begin() + buffer_->optional_axis(), 1);
  if (shape_.size() != rank) {
    std::vector<std::string> wanted;
    for (const int dimension : buffer_->file_dimensions())
      wanted.push_back(graph.dimensions[dimension].name);
    throw InputError("'{}' has the shape {}, but must be {}", name(), text_of(array_.shape),
                     in_order(wanted));
  }
  shape_.push_back(1);
}

void HostArray::require_dense() const {
  const std::vector<std::int64_t>& strides = array_.strides;
  if (strides.empty()) return;
  std::vector<std::int64_t> dense(array_.shape.size());
  bool is_dense = strides.size() == dense.size();
  std::int64_t stride = 1;
  for (size_t axis = dense.size(); axis-- > 0; stride *= array_.shape[axis]) {
    dense[axis] = stride;
    is_dense = is_dense && (array_.shape[axis] == 1 || strides[axis] == stride);
  }
  if (!is_dense)
    throw InputError("'{}' is not contiguous: it has the strides {}, but must have {}", name(),
                     text_of(strides), text_of(dense));
}

std::string HostArray::in_order(std::vector<std::string> parts) const {
  if (array_.is_fortrans) std::reverse(parts.begin(), parts.end());
  return fmt::format("({})", fmt::join(parts, ", "));
}

std::string HostArray::text_of(const std::vector<std::int64_t>& numbers) const {
  std::vector<std::string> parts;
  parts.reserve(numbers.size());
  for (const std::int64_t number : numbers) parts.push_back(std::to_string(number));
  return in_order(std::move(parts));
}

std::int64_t HostArray::bytes() const {
  std::int64_t bytes = size_of(array_.type);
  for (const std::int64_t length : shape_) bytes *= length;
  return bytes;
}

std::optional<Precision> HostArray::precision() const {
  if (buffer_->type != ElementType::real) return std::nullopt;
  return array_.type == Array::Type::float64 ? Precision::float64 : Precision::float32;
}

std::int64_t HostArray::size(size_t axis) const {
  if (!is_blocked_) return shape_[axis];
  return axis + 2 == shape_.size() ? shape_.front() * shape_.back() : shape_[axis + 1];
}

bool HostArray::overlaps(const HostArray& other) const {
  return std::less()(data(), other.data() + other.bytes()) &&
         std::less()(other.data(), data() + bytes());
}

bool HostArray::is_like(const HostArray& other) const {
  return shape_ == other.shape_ && array_.type == other.array_.type && gpu_ == other.gpu_ &&
         is_read_only() == other.is_read_only();
}

std::string HostArray::misfit(const Problem& problem,
                              const std::vector<std::string>& origins) const {
  if (precision().value_or(problem.precision) != problem.precision)
    return fmt::format("'{}' is {}, but the job is in {} precision", name(), name_of(array_.type),
                       name_of(problem.precision));
  for (size_t axis = 0; axis < buffer_->dimensions.size(); ++axis) {
    const int index = buffer_->dimensions[axis];
    const Dimension& dimension = problem.dimensions[index];
    const bool counts_blocks =
        is_blocked_ && !buffer_->is_fields && axis + 1 == buffer_->dimensions.size();
    const bool is_divided = axis + 1 == buffer_->dimensions.size() && problem.is_divided(index);
    const std::int64_t points = is_divided ? problem.own_points(index).size() : dimension.size;
    const std::int64_t blocks = divide_up(points, width());
    if (size(axis) == (counts_blocks ? blocks * width() : points)) continue;
    if (is_divided)
      return fmt::format("'{}' has the shape {}, but this rank owns {} of '{}'", name(),
                         text_of(array_.shape), points, dimension.name);
    return fmt::format(
        "'{}' has the shape {}, but the dimension '{}' is {}{}{}", name(), text_of(array_.shape),
        dimension.name, dimension.size,
        dimension.grid || dimension.truncation
            ? dimension.origin.substr(0, dimension.origin.find(" (from --set"))
        : origins.empty() ? ""
                          : origins[index],
        counts_blocks ? fmt::format(", which makes {} blocks of {}", blocks, width()) : "");
  }
  return {};
}

void HostArray::require_fit(const Problem& problem, const std::vector<std::string>& origins) const {
  if (const std::string fault = misfit(problem, origins); !fault.empty())
    throw InputError("{}", fault);
}

Located HostArray::located(const Problem& problem) const {
  const Extent extent = problem.own_extent(index_);
  return {{data(), {extent.rows, extent.points, width()}, buffer_->type, problem.precision}, gpu_};
}

}  // namespace taskrun
