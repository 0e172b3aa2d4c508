#include "runtime/convergence.hpp"

#include <fmt/format.h>

#include <cmath>
#include <cstring>

namespace taskrun {
namespace {

// A long list keeps its start, its end and some entries between them.
std::string values_text(const HostView& view, std::int64_t count) {
  constexpr std::int64_t most_entries = 24;
  std::vector<double> values;
  view.for_each_value({0, view.layout.blocks()}, [&](double value) { values.push_back(value); });
  if (count == 1) return fmt::format("{:.6g}", values.front());
  const std::int64_t stride = divide_up(count, most_entries);
  std::vector<std::string> entries;
  for (std::int64_t index = 0; index < count; ++index)
    if (index % stride == 0 || index == count - 1)
      entries.push_back(fmt::format("{}: {:.3g}", index, values[index]));
  return fmt::format("{}", fmt::join(entries, ", "));
}

}  // namespace

void Unconverged::complain(const Problem& problem, const std::function<HostView(int)>& read) const {
  std::string text;
  for (const Complaint::Part& part : loop->complaint.parts) {
    text += part.text;
    if (part.buffer >= 0)
      text +=
          values_text(read(part.buffer),
                      points_in_use(problem, problem.buffers[part.buffer].split_dimension(), read));
  }
  text =
      !text.empty()
          ? fmt::format("{}: {}", problem.name, text)
          : fmt::format(
                "{}: the loop did not converge: after {} iterations '{}' is {:.6g}, not within {}",
                loop->place.text(), iterations, problem.buffers[loop->until].name, value,
                loop->below);
  if (loop->complaint.blames_input) throw InputError("{}", text);
  throw RunError("{}", text);
}

double real_at(const void* address, Precision precision) {
  double value = 0;
  float single = 0;
  if (precision == Precision::float64)
    std::memcpy(&value, address, sizeof value);
  else
    std::memcpy(&single, address, sizeof single);
  return value + single;
}

bool has_converged(const Loop& loop, std::int64_t iteration, double value) {
  if (std::abs(value) <= loop.below) return true;
  if (iteration < loop.most_iterations() && std::isfinite(value)) return false;
  throw Unconverged(loop, iteration, value);
}

std::int64_t points_in_use(const Problem& problem, int dimension,
                           const std::function<HostView(int)>& read) {
  if (dimension < 0) return 1;
  const Dimension& whole = problem.dimensions[dimension];
  if (whole.ends_at < 0) return whole.size;
  const double last =
      read(whole.ends_at).visit([](const auto* at) { return static_cast<double>(*at); });
  return last >= 0 && last < static_cast<double>(whole.size) ? static_cast<std::int64_t>(last) + 1
                                                             : whole.size;
}

}  // namespace taskrun
