#include "scheduler/ranks/curve.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "graphs/error.hpp"

namespace taskrun {
namespace {

// Skilling's method turns and mirrors the lower bits by the higher ones. That is an automaton,
// whose state is the axes' order, their mirroring, and the parity of the key so far.
class Automaton {
 public:
  static constexpr int levels_in_a_step = 3;

  Automaton() {
    std::vector<State> states{State()};
    for (size_t index = 0; index < states.size(); ++index) {
      for (unsigned cell = 0; cell < cells; ++cell) {
        State state = states[index];
        unsigned digits = 0;
        for (int level = levels_in_a_step - 1; level >= 0; --level)
          digits = digits << 3 | state.descend({cell >> (6 + level) & 1, cell >> (3 + level) & 1,
                                                cell >> level & 1});
        const auto next = static_cast<size_t>(std::ranges::find(states, state) - states.begin());
        if (next == states.size()) states.push_back(state);
        table_.push_back(static_cast<std::uint16_t>(next * cells + digits));
      }
    }
  }

  // The first digits of the key of a cell with the most bits.
  template <int steps>
  [[nodiscard]] std::uint64_t key(const std::array<std::uint32_t, 3>& cell) const {
    std::uint64_t digits = 0;
    unsigned entry = 0;
#pragma GCC unroll 7
    for (int step = 1; step <= steps; ++step) {
      const int shift = most_curve_bits - step * levels_in_a_step;
      entry = table_[(entry & ~(cells - 1)) | (cell[0] >> shift & 7) << 6 |
                     (cell[1] >> shift & 7) << 3 | (cell[2] >> shift & 7)];
      digits = digits * cells + entry % cells;
    }
    return digits;
  }

 private:
  static constexpr unsigned cells = 1U << 3 * levels_in_a_step;

  struct State {
    std::array<unsigned, 3> axis{0, 1, 2}, mirror{};
    unsigned parity = 0;

    bool operator==(const State&) const = default;

    unsigned descend(const std::array<unsigned, 3>& given) {
      std::array<unsigned, 3> bits{};
      for (size_t index = 0; index < 3; ++index) bits[index] = given[axis[index]] ^ mirror[index];
      unsigned digit = 0;
      for (size_t index = 0; index < 3; ++index) {
        digit = digit << 1 | (parity ^= bits[index]);
        mirror[0] ^= bits[index];
        if (bits[index] == 1) continue;
        std::swap(axis[0], axis[index]);
        std::swap(mirror[0], mirror[index]);
      }
      return digit;
    }
  };

  std::vector<std::uint16_t> table_;
};

constexpr int all_steps = most_curve_bits / Automaton::levels_in_a_step;

const Automaton& automaton() {
  static const Automaton one;
  return one;
}

// Scales the points by the longest side of their box.
class Cells {
 public:
  explicit Cells(const PointCloud& points) : at_(points.coordinates.data()), axes_(points.axes) {
    if (axes_ < 1 || axes_ > 3 || points.coordinates.size() % axes_ != 0)
      throw InputError("points have 1, 2 or 3 coordinates each, not {} of {} in all", axes_,
                       points.coordinates.size());
    count_ = std::ssize(points.coordinates) / axes_;
    std::array<double, 3> most{};
    double poison = 0;
    if (count_ > 0) std::copy_n(at_, axes_, least_.begin());
    most = least_;
    for (std::int64_t point = 0; point < count_; ++point) {
      const std::array<double, 3> place = place_of(point);
#pragma GCC unroll 3
      for (size_t axis = 0; axis < 3; ++axis) {
        least_[axis] = std::min(least_[axis], place[axis]);
        most[axis] = std::max(most[axis], place[axis]);
      }
      poison += 0 * (place[0] + place[1] + place[2]);
    }
    const double side = std::max({most[0] - least_[0], most[1] - least_[1], most[2] - least_[2]});
    if (poison != 0 || !std::isfinite(side)) {
      const auto is_wild = [](double value) { return !(std::abs(value) < 1e307); };
      const auto wild = std::ranges::find_if(points.coordinates, is_wild);
      throw InputError("point {} has the coordinate {}",
                       (wild - points.coordinates.begin()) / axes_, *wild);
    }
    scale_ = side > 1e-300 ? (1 << most_curve_bits) / side : 0;
  }

  [[nodiscard]] std::int64_t count() const { return count_; }

  [[nodiscard]] std::array<std::uint32_t, 3> of(std::int64_t point) const {
    const std::array<double, 3> place = place_of(point);
    const auto along = [&](size_t axis) {
      return std::min(static_cast<std::uint32_t>((place[axis] - least_[axis]) * scale_),
                      (1U << most_curve_bits) - 1);
    };
    return {along(0), along(1), along(2)};
  }

 private:
  [[nodiscard]] std::array<double, 3> place_of(std::int64_t point) const {
    const double* const own = at_ + point * axes_;
    return {own[0], axes_ > 1 ? own[1] : 0, axes_ > 2 ? own[2] : 0};
  }

  const double* at_;
  int axes_;
  std::int64_t count_ = 0;
  std::array<double, 3> least_{};
  double scale_ = 0;
};

// Boxes of the curve's first digits. Their tallies stay in the cache.
constexpr int box_steps = 2;
constexpr size_t boxes = size_t{1} << 3 * Automaton::levels_in_a_step * box_steps;

using Keyed = std::pair<std::uint64_t, std::int64_t>;

// Those points whose boxes have a tally, in the curve's order.
std::vector<Keyed> sorted(const Cells& cells, std::span<const std::int32_t> box_of,
                          const std::vector<std::int64_t>& tallies) {
  const Automaton& curve = automaton();
  std::vector<std::int64_t> next(boxes);
  std::exclusive_scan(tallies.begin(), tallies.end(), next.begin(), std::int64_t{0});
  std::vector<Keyed> keyed(next.back() + tallies.back());
  for (std::int64_t point = 0; point < cells.count(); ++point)
    if (tallies[box_of[point]] > 0)
      keyed[next[box_of[point]]++] = {curve.key<all_steps>(cells.of(point)), point};
  for (size_t box = 0; box < boxes; ++box)
    std::sort(keyed.begin() + next[box] - tallies[box], keyed.begin() + next[box]);
  return keyed;
}

// Gives the points in each box.
std::vector<std::int64_t> put_in_boxes(const Cells& cells, std::span<std::int32_t> box_of) {
  const Automaton& curve = automaton();
  for (std::int64_t point = 0; point < cells.count(); ++point)
    box_of[point] = static_cast<std::int32_t>(curve.key<box_steps>(cells.of(point)));
  std::vector<std::int64_t> tallies(boxes);
  for (const std::int32_t box : box_of) ++tallies[box];
  return tallies;
}

double checked_total(std::span<const double> values, const char* what) {
  double total = 0;
  for (const double& value : values) {
    if (total += value; !(value >= 0 && std::isfinite(total)))
      throw InputError("{} {} is {}, but must be finite and at least 0", what,
                       &value - values.data(), value);
  }
  if (total == 0) throw InputError("no {} is above 0", what);
  return total;
}

}  // namespace

std::uint64_t hilbert_key(std::uint32_t x, std::uint32_t y, std::uint32_t z, int bits) {
  const int spare = most_curve_bits - bits;
  return automaton().key<all_steps>({x << spare, y << spare, z << spare}) >> 3 * spare;
}

void order_along_curve(const PointCloud& points, std::span<std::int64_t> order) {
  const Cells cells(points);
  if (std::ssize(order) != cells.count())
    throw InputError("there are {} points, but room for {}", cells.count(), order.size());
  std::vector<std::int32_t> box_of(cells.count());
  std::ranges::transform(sorted(cells, box_of, put_in_boxes(cells, box_of)), order.begin(),
                         &Keyed::second);
}

void partition_along_curve(const PointCloud& points, std::span<const double> shares,
                           std::span<std::int32_t> parts) {
  const Cells cells(points);
  const std::span<const double> weights = points.weights;
  if (std::ssize(parts) != cells.count() || (!weights.empty() && weights.size() != parts.size()))
    throw InputError("there are {} points, but {} weights and room for {} parts", cells.count(),
                     weights.size(), parts.size());
  const double total =
      weights.empty() ? static_cast<double>(cells.count()) : checked_total(weights, "weight");
  const double scale = total / checked_total(shares, "share");
  std::vector<double> ends(shares.size());
  std::partial_sum(shares.begin(), shares.end(), ends.begin());
  for (double& end : ends) end *= scale;
  ends.resize(std::ranges::find(ends, ends.back()) - ends.begin());
  const auto part_at = [&](double weight) {
    return static_cast<std::int32_t>(std::ranges::upper_bound(ends, weight) - ends.begin());
  };

  std::vector<std::int64_t> tallies = put_in_boxes(cells, parts);
  std::vector<double> before(boxes + 1);  // the weight of the earlier boxes
  if (weights.empty()) std::ranges::copy(tallies, before.begin() + 1);
  for (size_t point = 0; point < weights.size(); ++point)
    before[parts[point] + 1] += weights[point];
  std::partial_sum(before.begin(), before.end(), before.begin());
  std::vector<std::int32_t> part_of_box(boxes);
  for (size_t box = 0; box < boxes; ++box) {
    part_of_box[box] = part_at(before[box]);
    if (part_of_box[box] == part_at(before[box + 1])) tallies[box] = 0;
  }

  const std::vector<Keyed> near_cuts = sorted(cells, parts, tallies);
  for (std::int32_t& part : parts) part = part_of_box[part];
  for (const auto& [key, point] : near_cuts) {
    const double own = weights.empty() ? 1 : weights[point];
    double& earlier =
        before[key >> 3 * (most_curve_bits - box_steps * Automaton::levels_in_a_step)];
    parts[point] = part_at(earlier + own / 2);
    earlier += own;
  }
}

}  // namespace taskrun
