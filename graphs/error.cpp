#include "graphs/error.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <numeric>

namespace taskrun {
namespace {

bool same_letter(unsigned char a, unsigned char b) { return std::tolower(a) == std::tolower(b); }

// Edits between two names, ignoring case. Swapping two neighbours is one edit.
size_t distance(std::string_view a, std::string_view b) {
  std::vector<size_t> older(b.size() + 1), previous(b.size() + 1), current(b.size() + 1);
  std::iota(previous.begin(), previous.end(), 0);
  for (size_t i = 1; i <= a.size(); ++i) {
    current[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      current[j] = std::min({previous[j] + 1, current[j - 1] + 1,
                             previous[j - 1] + (same_letter(a[i - 1], b[j - 1]) ? 0 : 1)});
      if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) && same_letter(a[i - 2], b[j - 1]))
        current[j] = std::min(current[j], older[j - 2] + 1);
    }
    older.swap(previous);
    previous.swap(current);
  }
  return previous.back();
}

}  // namespace

const std::string* nearest(std::string_view unknown, const std::vector<std::string>& known,
                           size_t most_edits) {
  constexpr size_t longest_name = 200;
  const std::string* best = nullptr;
  for (const std::string& name : known) {
    const size_t edits = distance(unknown.substr(0, longest_name), name);
    if (edits < most_edits || (edits == most_edits && (best == nullptr || name < *best))) {
      most_edits = edits;
      best = &name;
    }
  }
  return best;
}

std::string suggestion(std::string_view unknown, const std::vector<std::string>& known) {
  constexpr size_t longest_list = 12;
  for (const std::string& name : known)  // an included graph's names have a prefix
    if (name.ends_with(fmt::format(".{}", unknown)))
      return fmt::format("; did you mean '{}'?", name);
  if (const std::string* near =
          nearest(unknown, known, std::max<size_t>(1, (unknown.size() + 1) / 3)))
    return fmt::format("; did you mean '{}'?", *near);
  if (known.empty() || known.size() > longest_list) return "";
  std::vector<std::string> sorted = known;
  std::sort(sorted.begin(), sorted.end());
  return fmt::format("; the choices are {}", fmt::join(sorted, ", "));
}

}  // namespace taskrun
