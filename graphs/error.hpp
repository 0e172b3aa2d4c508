#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace taskrun {

// The user's graph, files or options are wrong, and no work has started.
struct InputError : std::runtime_error {
  template <class... Args>
  explicit InputError(fmt::format_string<Args...> text, Args&&... args)
      : std::runtime_error(fmt::format(text, std::forward<Args>(args)...)) {}
};

// Something failed while running.
struct RunError : std::runtime_error {
  template <class... Args>
  explicit RunError(fmt::format_string<Args...> text, Args&&... args)
      : std::runtime_error(fmt::format(text, std::forward<Args>(args)...)) {}
};

// Null if none is within so many edits. Letter case costs none.
const std::string* nearest(std::string_view unknown, const std::vector<std::string>& known,
                           size_t most_edits);

// The end of a message about an unknown name: the nearest known one, else a short list of them.
std::string suggestion(std::string_view unknown, const std::vector<std::string>& known);

template <class Items>
std::vector<std::string> names_of(const Items& items) {
  std::vector<std::string> names;
  names.reserve(items.size());
  for (const auto& item : items) {
    if constexpr (requires { item.name; })
      names.emplace_back(item.name);
    else
      names.emplace_back(item.first);
  }
  return names;
}

}  // namespace taskrun
