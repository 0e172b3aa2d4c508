#pragma once

#include <strings.h>

#include <algorithm>
#include <filesystem>
#include <initializer_list>

namespace taskrun {

// In any letter case. "" stands for a name without one.
inline bool has_extension(const std::filesystem::path& path,
                          std::initializer_list<const char*> extensions) {
  return std::any_of(extensions.begin(), extensions.end(), [&](const char* wanted) {
    return strcasecmp(path.extension().c_str(), wanted) == 0;
  });
}

}  // namespace taskrun
