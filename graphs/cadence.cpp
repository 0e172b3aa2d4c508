#include "graphs/cadence.hpp"

#include <algorithm>
#include <numeric>
#include <span>

namespace taskrun {
namespace {

class Cutter {
 public:
  // The longest period comes first.
  void add(std::int64_t first, std::int64_t end, std::span<const Cadence> cadences,
           std::vector<Stretch>& to) {
    if (first == end) return;
    if (cadences.empty()) return add_plain(first, end, to);
    if (const std::int64_t period = common_period(cadences, (end - first) / 2); period > 0) {
      Stretch repeated{(end - first) / period, first};
      cut(first, first + period, cadences, repeated.inner);
      first += repeated.count * period;
      to.push_back(std::move(repeated));
    }
    cut(first, end, cadences, to);
  }

  void add_plain(std::int64_t first, std::int64_t end, std::vector<Stretch>& to) {
    --room_;
    to.push_back({end - first, first});
  }

  [[nodiscard]] bool is_full() const { return room_ < 0; }

 private:
  // 0 if it is longer than `most`.
  static std::int64_t common_period(std::span<const Cadence> cadences, std::int64_t most) {
    std::int64_t period = 1;
    for (const Cadence& cadence : cadences) {
      const std::int64_t factor = cadence.period / std::gcd(period, cadence.period);
      if (factor > most / period) return 0;
      period *= factor;
    }
    return period;
  }

  void cut(std::int64_t first, std::int64_t end, std::span<const Cadence> cadences,
           std::vector<Stretch>& to) {
    const auto [period, phase] = cadences.front();
    for (std::int64_t struck = first + (phase - first % period + period) % period;
         struck < end && !is_full(); struck += period) {
      add(first, struck, cadences.subspan(1), to);
      add_plain(struck, struck + 1, to);
      first = struck + 1;
    }
    if (!is_full()) add(first, end, cadences.subspan(1), to);
  }

  int room_ = 20'000;
};

}  // namespace

std::optional<std::vector<Stretch>> stretches_of(std::int64_t count, std::vector<Cadence> cadences,
                                                 const std::vector<std::int64_t>& singled_out) {
  std::sort(cadences.begin(), cadences.end(),
            [](Cadence a, Cadence b) { return a.period > b.period; });
  Cutter cutter;
  std::vector<Stretch> stretches;
  std::int64_t first = 0;
  for (const std::int64_t single : singled_out) {
    cutter.add(first, single, cadences, stretches);
    cutter.add_plain(single, single + 1, stretches);
    first = single + 1;
  }
  cutter.add(first, count, cadences, stretches);
  if (cutter.is_full()) return std::nullopt;
  return stretches;
}

}  // namespace taskrun
