#include <cmath>
#include <deque>
#include <map>
#include <set>

#include "codelets/catalog.hpp"
#include "runtime/calibration/testbed.hpp"
#include "scheduler/usage.hpp"

namespace taskrun {
namespace {

constexpr size_t most_kinds = 12;
constexpr size_t most_samples = 64;
constexpr double pass_seconds = 40e-3;  // nominally, of the heaviest task at the largest size
constexpr std::array<std::int64_t, 6> block_widths{32, 64, 128, 256, 512, 1024};
// Closer than this, two times count as equal.
constexpr double noise = 0.03;

// The task with the most items of each kind, heaviest kinds first. A kind is a codelet with about
// the same work for each item.
std::vector<int> representatives(const Problem& problem, const std::vector<int>& tasks,
                                 const DeviceInfo& device) {
  struct Kind {
    int task;
    double seconds = 0;
  };
  std::map<std::tuple<const Codelet*, long, long>, Kind> kinds;
  for (const int index : tasks) {
    const Task& task = problem.tasks[index];
    if (task.codelet->implementation(device.kind) == nullptr || !device.matches(task.device))
      continue;
    const auto size_class = [&](double amount) {
      return std::lround(std::log1p(amount / task.cost.parallelism) / 2);
    };
    Kind& kind =
        kinds
            .try_emplace({task.codelet, size_class(task.cost.flops), size_class(task.cost.bytes)},
                         Kind{index})
            .first->second;
    if (task.cost.parallelism > problem.tasks[kind.task].cost.parallelism) kind.task = index;
    kind.seconds += nominal_seconds(task.cost, device);
  }
  std::multimap<double, int, std::greater<>> by_weight;
  for (const auto& entry : kinds) by_weight.emplace(entry.second.seconds, entry.second.task);
  std::vector<int> chosen;
  for (const auto& entry : by_weight)
    if (chosen.size() < most_kinds) chosen.push_back(entry.second);
  return chosen;
}

// The only dimension that buffers are split along, if it is nothing else. Otherwise -1.
int free_dimension(const Problem& problem) {
  std::set<int> split, others;
  for (const Buffer& buffer : problem.buffers) {
    if (buffer.dimensions.empty()) continue;
    split.insert(buffer.dimensions.back());
    others.insert(buffer.dimensions.begin(), buffer.dimensions.end() - 1);
  }
  if (split.size() != 1) return -1;
  const int only = *split.begin();
  return others.contains(only) || problem.dimensions[only].grid ? -1 : only;
}

class CurveMeasurer {
 public:
  CurveMeasurer(const Testbed& testbed, const Problem& problem, const std::vector<int>& tasks,
                bool can_grow, const std::function<void(Execution&)>& fill)
      : testbed_(testbed), fill_(fill), flat_(problem) {
    const std::vector<int> chosen = representatives(problem, tasks, testbed.device());
    if (chosen.empty()) return;
    if (const int dimension = free_dimension(problem); can_grow && dimension >= 0)
      grow(dimension, problem.tasks[chosen.front()]);
    flatten(problem, tasks, chosen);
  }

  std::vector<Curve> measure() {
    if (timed_.empty()) return {};
    const std::int64_t best_width = compare_widths();
    Probe probe = probe_at(best_width);
    for (Timed& timed : timed_) sample_sizes(probe, timed);
    for (const int share : {1, 8, 64})
      for (Timed& timed : timed_)
        if (testbed_.meter != nullptr &&
            (testbed_.has_time() || (share == 1 && &timed == timed_.data())))
          measure_power(probe, timed, share);
    for (Timed& timed : timed_) fill_in_bends(probe, timed);

    std::vector<Curve> curves;
    curves.reserve(timed_.size());
    for (const Timed& timed : timed_) curves.push_back(curve_of(probe, timed, best_width));
    return curves;
  }

 private:
  struct Timed {
    int task;
    std::map<std::int64_t, double> seconds_by_width{};
    std::map<std::int64_t, Curve::Sample> by_blocks{};
  };

  void grow(int dimension, const Task& heaviest) {
    const DeviceInfo& device = testbed_.device();
    double bytes = 0;
    for (int buffer = 0; buffer < std::ssize(flat_.buffers); ++buffer) bytes += flat_.bytes(buffer);
    const double growth = std::min(testbed_.room_bytes() / bytes,
                                   pass_seconds / std::max(heaviest.cost.bytes / device.bandwidth,
                                                           heaviest.cost.flops / device.flops));
    std::int64_t& size = flat_.dimensions[dimension].size;
    const std::int64_t step = flat_.counts_fields(dimension) ? 1 : block_widths.back();
    size =
        std::max<std::int64_t>(std::llround(static_cast<double>(size) * growth) / step, 1) * step;
  }

  // Every task runs once, so that each finds real values. Each variant to time is a task of its
  // own.
  void flatten(const Problem& problem, const std::vector<int>& tasks,
               const std::vector<int>& chosen) {
    const DeviceInfo& device = testbed_.device();
    flat_.tasks.clear();
    flat_.loops.clear();
    flat_.steps.clear();
    for (Step& step : flat_.standard_case) step = flat_.add_task(problem.tasks[step.index]);
    std::multimap<std::ptrdiff_t, int> by_weight;
    for (const int index : tasks) {
      const Task& task = problem.tasks[index];
      const std::ptrdiff_t weight = std::find(chosen.begin(), chosen.end(), index) - chosen.begin();
      if (weight == std::ssize(chosen)) {
        flat_.steps.push_back(flat_.add_task(task));
        flat_.tasks.back().device.clear();
        continue;
      }
      for (int variant = 0; variant < std::ssize(task.codelet->implementations); ++variant) {
        if (task.codelet->implementations[variant].kind != device.kind) continue;
        flat_.steps.push_back(flat_.add_task(with_own_state(task)));
        variants_.resize(flat_.tasks.size(), described_variant);
        variants_.back() = variant;
        by_weight.emplace(weight, flat_.steps.back().index);
      }
    }
    for (const auto& entry : by_weight) timed_.push_back({entry.second});
  }

  // Timed over and over, a task that updates reals would spoil them for the others. It gets a copy.
  Task with_own_state(Task task) {
    for (size_t port = 0; port < task.buffers.size(); ++port) {
      Buffer own = flat_.buffers[task.buffers[port]];
      if (task.codelet->port(port).access != Access::read_write || own.type != ElementType::real)
        continue;
      own.is_input = own.is_output = false;
      const int shared = std::exchange(task.buffers[port], static_cast<int>(flat_.buffers.size()));
      flat_.buffers.push_back(std::move(own));
      flat_.steps.push_back(flat_.add_task({.codelet = &builtin_codelets().at("copy"),
                                            .buffers = {shared, task.buffers[port]},
                                            .place = task.place}));
    }
    return task;
  }

  [[nodiscard]] Probe probe_at(std::int64_t width) const {
    return {flat_, testbed_.platform, testbed_.engine, testbed_.index, width, variants_, fill_};
  }

  // 0 where the width makes no difference. Of widths as good as the best, the usual one wins.
  std::int64_t compare_widths() {
    const int dimension = flat_.tasks[timed_.front().task].dimension;
    if (dimension < 0 || flat_.counts_fields(dimension) || !Usage(flat_).has_rows[dimension])
      return 0;
    const std::int64_t usual = usual_block_width(testbed_.device().kind);
    std::map<std::int64_t, double> totals;
    for (const std::int64_t width : block_widths) {
      if (width != usual && (!testbed_.has_time() || width > flat_.dimensions[dimension].size))
        continue;
      Probe probe = probe_at(width);
      for (Timed& timed : timed_)
        totals[width] += timed.seconds_by_width[width] =
            probe.seconds(timed.task, probe.tiling(timed.task).all().size());
    }
    totals[usual] *= 1 - noise;
    return std::min_element(totals.begin(), totals.end(),
                            [](const auto& a, const auto& b) { return a.second < b.second; })
        ->first;
  }

  static Curve::Sample& sample(Probe& probe, Timed& timed, std::int64_t blocks) {
    const auto [entry, is_new] = timed.by_blocks.try_emplace(blocks);
    const double share =
        static_cast<double>(blocks) / static_cast<double>(probe.tiling(timed.task).all().size());
    if (is_new)
      entry->second = {probe.problem().tasks[timed.task].cost.parallelism * share,
                       probe.seconds(timed.task, blocks)};
    return entry->second;
  }

  static void sample_sizes(Probe& probe, Timed& timed) {
    for (std::int64_t blocks = probe.tiling(timed.task).all().size(); blocks > 0; blocks /= 2)
      sample(probe, timed, blocks);
  }

  void measure_power(Probe& probe, Timed& timed, int share) const {
    const std::int64_t blocks = probe.tiling(timed.task).all().size() / share;
    if (blocks == 0) return;
    if (const std::optional<double> watts = probe.watts(timed.task, blocks, *testbed_.meter))
      sample(probe, timed, blocks).watts = std::max(*watts - testbed_.metered_idle_watts, 1.0);
  }

  // Halves each interval until a straight line fits it. A GPU's time rises in steps, wave by wave.
  void fill_in_bends(Probe& probe, Timed& timed) const {
    std::deque<std::pair<std::int64_t, std::int64_t>> intervals;
    for (auto low = timed.by_blocks.begin(); std::next(low) != timed.by_blocks.end(); ++low)
      intervals.emplace_front(low->first, std::next(low)->first);
    for (; !intervals.empty() && timed.by_blocks.size() < most_samples && testbed_.has_time();
         intervals.pop_front()) {
      const auto [low, high] = intervals.front();
      const std::int64_t middle = (low + high) / 2;
      if (middle == low || 100 * (high - low) < high) continue;
      const double expected =
          std::lerp(timed.by_blocks[low].seconds, timed.by_blocks[high].seconds,
                    static_cast<double>(middle - low) / static_cast<double>(high - low));
      // A step in the very middle would pass for a straight line.
      const bool is_wide = testbed_.device().own_memory && 6 * (high - low) > high;
      if (std::abs(sample(probe, timed, middle).seconds / expected - 1) < noise && !is_wide)
        continue;
      intervals.emplace_back(low, middle);
      intervals.emplace_back(middle, high);
    }
  }

  [[nodiscard]] Curve curve_of(const Probe& probe, const Timed& timed,
                               std::int64_t best_width) const {
    const Task& task = probe.problem().tasks[timed.task];
    Curve curve{task.codelet->name, std::string(variant_name(task, variants_[timed.task])),
                flat_.precision, task.cost.flops / task.cost.parallelism,
                task.cost.bytes / task.cost.parallelism};
    for (const auto& entry : timed.by_blocks) curve.samples.push_back(entry.second);
    // A card takes as long for part of a block as for all of it.
    if (const Curve::Sample first = curve.samples.front();
        first.items > 1 && testbed_.device().own_memory)
      curve.samples.insert(curve.samples.begin(), {1, first.seconds});
    for (const auto& [width, seconds] : timed.seconds_by_width)
      curve.width_slowdown[width] =
          width == best_width ? 1
                              : std::max(seconds / timed.seconds_by_width.at(best_width), 1.001);
    return curve;
  }

  const Testbed& testbed_;
  const std::function<void(Execution&)>& fill_;
  Problem flat_;
  std::vector<int> variants_;  // by task of `flat_`; `described_variant` leaves the default
  std::vector<Timed> timed_;   // the heaviest first
};

}  // namespace

std::vector<Curve> measure_curves(const Testbed& testbed, const Problem& problem,
                                  const std::vector<int>& tasks, bool can_grow,
                                  const std::function<void(Execution&)>& fill) {
  return CurveMeasurer(testbed, problem, tasks, can_grow, fill).measure();
}

}  // namespace taskrun
