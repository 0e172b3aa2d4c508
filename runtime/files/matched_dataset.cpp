#include "runtime/files/matched_dataset.hpp"

#include <fmt/format.h>

#include <cmath>
#include <limits>

namespace taskrun {

MatchedDataset::MatchedDataset(std::unique_ptr<Dataset> dataset, const Problem& problem, int buffer)
    : dataset_(std::move(dataset)),
      problem_(problem),
      buffer_(problem.buffers[buffer]),
      encoding_(*dataset_, buffer_.unit),
      period_(dataset_->shape.empty() ? 1 : dataset_->shape.back()),
      points_(std::min(period_, problem.extent(buffer).points)) {
  check_shape();
}

void MatchedDataset::check_shape() const {
  const std::vector<std::int64_t>& shape = dataset_->shape;
  const size_t rank = buffer_.dimensions.size();
  if (rank == 0 && shape == std::vector<std::int64_t>{1}) return;

  bool fits = shape.size() == rank;
  bool reordered = false;
  std::vector<std::string> wanted;
  for (size_t axis = 0; axis < rank; ++axis) {
    const Dimension& dimension = problem_.dimensions[buffer_.dimensions[axis]];
    const bool is_free = dimension.repeats && axis + 1 == rank;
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
  if (!fits)
    throw InputError("{}: has the shape [{}], but must be {}", origin(), fmt::join(shape, ", "),
                     expected);
}

std::string MatchedDataset::element(std::int64_t row, std::int64_t point) const {
  std::string indices;
  for (size_t axis = buffer_.dimensions.size(); axis-- > 0;) {
    const Dimension& dimension = problem_.dimensions[buffer_.dimensions[axis]];
    const bool is_last = indices.empty();
    indices.insert(0, fmt::format("{} {}{}", dimension.name, is_last ? point : row % dimension.size,
                                  is_last ? "" : ", "));
    if (!is_last) row /= dimension.size;
  }
  return indices.empty() ? origin() : fmt::format("{}[{}]", origin(), indices);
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
  if (buffer_.rule == Rule::none) return;
  const bool increases = buffer_.rule == Rule::increases_downward;
  above.resize(points_, increases ? std::numeric_limits<double>::lowest() : 0.0);
  for (std::int64_t row = slab.first_row; row < slab.first_row + slab.rows; ++row) {
    for (std::int64_t point = slab.first_point; point < slab.first_point + slab.points; ++point) {
      const double value = *values++;
      if (value <= above[point])
        throw InputError(
            "{} is {}, but must be {}", element(row, point), value,
            increases ? fmt::format("more than the {} above it", above[point]) : "positive");
      if (increases) above[point] = value;
    }
  }
}

void MatchedDataset::read(const std::function<void(const FileSlab&, const double*)>& use) const {
  const bool is_integer = buffer_.type == ElementType::integer;
  const double largest = is_integer ? std::numeric_limits<std::int32_t>::max()
                         : problem_.precision == Precision::float32
                             ? std::numeric_limits<float>::max()
                             : std::numeric_limits<double>::max();

  std::vector<double> values;
  std::vector<double> above;
  for (const FileSlab& slab : slabs_of(dataset_->shape, points_)) {
    values.resize(slab.size());
    dataset_->read(slab.place, values.data());
    const auto place_of = [&](size_t at) {
      const auto index = static_cast<std::int64_t>(at);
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
