#include "runtime/files/matched_dataset.hpp"

#include <fmt/format.h>

#include <cmath>
#include <limits>

namespace taskrun {
namespace {

// Puts back an axis of size 1 that the file does without.
class WithAxis : public Dataset {
 public:
  WithAxis(std::unique_ptr<Dataset> field, int axis)
      : Dataset(*field), field_(std::move(field)), axis_(axis) {
    shape.insert(shape.begin() + axis, 1);
    dimension_names.insert(dimension_names.begin() + axis, "");
  }

  [[nodiscard]] std::optional<std::string> text_attribute(const char* name) const override {
    return field_->text_attribute(name);
  }
  [[nodiscard]] std::vector<double> number_attribute(const char* name) const override {
    return field_->number_attribute(name);
  }
  void read(const Hyperslab& slab, double* values) const override {
    field_->read(slab.without(axis_), values);
  }

 private:
  std::unique_ptr<Dataset> field_;
  int axis_;
};

std::unique_ptr<Dataset> with_all_dimensions(std::unique_ptr<Dataset> dataset,
                                             const Buffer& buffer) {
  if (buffer.optional_axis() < 0 || dataset->shape.size() + 1 != buffer.dimensions.size())
    return dataset;
  return std::make_unique<WithAxis>(std::move(dataset), buffer.optional_axis());
}

BlockRange points_in_file(BlockRange own, std::int64_t period) {
  const BlockRange first_lap = own.shifted(-own.first / std::max<std::int64_t>(period, 1) * period);
  return first_lap.end <= period ? first_lap : BlockRange{0, period};
}

}  // namespace

MatchedDataset::MatchedDataset(std::unique_ptr<Dataset> dataset, const Problem& problem, int buffer)
    : dataset_(with_all_dimensions(std::move(dataset), problem.buffers[buffer])),
      problem_(problem),
      buffer_(problem.buffers[buffer]),
      encoding_(*dataset_, buffer_.unit),
      period_(dataset_->shape.empty() ? 1
              : buffer_.points_first  ? dataset_->shape.front()
                                      : dataset_->shape.back()),
      points_(points_in_file(problem.own_points(buffer_.split_dimension()), period_)) {
  check_shape();
}

void MatchedDataset::check_shape() const {
  const std::vector<std::int64_t>& shape = dataset_->shape;
  const size_t rank = buffer_.dimensions.size();
  if (rank == 0 && shape == std::vector<std::int64_t>{1}) return;

  bool fits = shape.size() == rank;
  bool reordered = false;
  std::vector<std::string> wanted;
  const std::vector<int> order = buffer_.file_dimensions();
  for (size_t axis = 0; axis < rank; ++axis) {
    const Dimension& dimension = problem_.dimensions[order[axis]];
    const bool is_free = dimension.repeats && axis == (buffer_.points_first ? 0 : rank - 1);
    wanted.push_back(
        is_free ? dimension.name
                : fmt::format("{} = {}{}", dimension.name, dimension.size, dimension.origin));
    fits = fits && (is_free || shape[axis] == dimension.size);
    const std::vector<std::string>& names = dataset_->dimension_names;
    reordered |= shape.size() == rank && names[axis] != dimension.name &&
                 std::find(names.begin(), names.end(), dimension.name) != names.end();
  }
  const std::string expected =
      rank == 0 ? "a scalar" : fmt::format("[{}]", fmt::join(wanted, ", "));
  if (reordered)
    throw InputError("{}: has the dimensions [{}], but must be {}", origin(),
                     fmt::join(dataset_->dimension_names, ", "), expected);
  if (fits) return;
  std::vector<std::int64_t> stored = shape;
  if (dynamic_cast<const WithAxis*>(dataset_.get()) != nullptr)
    stored.erase(stored.begin() + buffer_.optional_axis());
  throw InputError("{}: has the shape [{}], but must be {}", origin(), fmt::join(stored, ", "),
                   expected);
}

std::string MatchedDataset::element(std::int64_t row, std::int64_t point) const {
  std::vector<std::string> indices(buffer_.dimensions.size());
  for (size_t axis = indices.size(); axis-- > 0;) {
    const Dimension& dimension = problem_.dimensions[buffer_.dimensions[axis]];
    const bool is_last = axis + 1 == indices.size();
    indices[axis] = fmt::format("{} {}", dimension.name, is_last ? point : row % dimension.size);
    if (!is_last) row /= dimension.size;
  }
  if (buffer_.points_first) std::rotate(indices.begin(), indices.end() - 1, indices.end());
  return indices.empty() ? origin() : fmt::format("{}[{}]", origin(), fmt::join(indices, ", "));
}

std::string MatchedDataset::fault_of(double value) const {
  if (std::isnan(value)) return "is NaN";
  if (std::isinf(value)) return "is infinite";
  if (buffer_.type == ElementType::integer)
    return fmt::format("is {}, but must be a whole number of 32 bits", value);
  return fmt::format("is {}, which single precision cannot hold", value);
}

// `above` carries the last row from slab to slab.
void MatchedDataset::check_rule(const FileSlab& slab, const double* values,
                                std::vector<double>& above) const {
  const auto [range, increases] = buffer_.rule;
  if (!increases && std::isinf(range.min) && std::isinf(range.max)) return;
  above.resize(points_.size(), std::numeric_limits<double>::lowest());
  for (std::int64_t row = slab.first_row; row < slab.first_row + slab.rows; ++row) {
    for (std::int64_t point = slab.first_point; point < slab.first_point + slab.points; ++point) {
      const double value =
          slab.is_fields ? values[(point - slab.first_point) * slab.rows + row] : *values++;
      if (value <= range.min || value > range.max)
        if (const std::string fault = violation(value, ValueType::real, range); !fault.empty())
          throw InputError("{} is {}, but {}", element(row, point), value, fault);
      if (value <= above[point - points_.first])
        throw InputError("{} is {}, but must be more than the {} above it", element(row, point),
                         value, above[point - points_.first]);
      if (increases) above[point - points_.first] = value;
    }
  }
}

void MatchedDataset::read(const std::function<void(const FileSlab&, const double*)>& use) const {
  const bool is_integer = buffer_.type == ElementType::integer;
  const double largest = is_integer ? std::numeric_limits<std::int32_t>::max()
                         : element_bytes(buffer_.type, problem_.precision) == sizeof(float)
                             ? std::numeric_limits<float>::max()
                             : std::numeric_limits<double>::max();

  std::vector<double> values;
  std::vector<double> above;
  std::vector<std::int64_t> shape = dataset_->shape;
  if (buffer_.points_first) std::rotate(shape.begin(), shape.begin() + 1, shape.end());
  for (const FileSlab& slab : slabs_of(shape, points_, file_order_of(buffer_))) {
    values.resize(slab.size());
    dataset_->read(slab.place, values.data());
    if (file_order_of(buffer_) == FileOrder::points_first) transpose(values, slab.points);
    const auto place_of = [&](size_t at) {
      const auto index = static_cast<std::int64_t>(at);
      if (slab.is_fields) return element(index % slab.rows, slab.first_point + index / slab.rows);
      return element(slab.first_row + index / slab.points, slab.first_point + index % slab.points);
    };
    if (const size_t at = encoding_.decode(values); at < values.size())
      throw InputError("{} is missing: it holds the fill value {}", place_of(at), values[at]);
    const auto unfit = std::find_if(values.begin(), values.end(), [&](double value) {
      return !(std::abs(value) <= largest) || (is_integer && value != std::trunc(value));
    });
    if (unfit != values.end())
      throw InputError("{} {}", place_of(unfit - values.begin()), fault_of(*unfit));
    check_rule(slab, values.data(), above);
    use(slab, values.data());
  }
}

}  // namespace taskrun
