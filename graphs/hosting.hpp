// What a host program has bound to a graph's buffers, as far as planning needs to know.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace taskrun {

struct Problem;

// The lender of an array in host memory.
constexpr const char* host_lender = "host";

struct Hosting {
  struct Binding {
    // "host" or a device, if tasks work in the array itself. Empty: in a copy.
    std::string lender{};
    std::int64_t block_width = 0;  // 0: any will do
    bool is_resident = false;

    bool operator==(const Binding&) const = default;
  };

  std::map<std::string, Binding> bindings{};  // by buffer
  bool uses_standard_case = false;
  // Of a host with several ranks. The cuts are by dimension, in points.
  int rank = 0;
  std::vector<int> node_of_rank{0};
  std::map<int, std::vector<std::int64_t>> cuts{};

  bool operator==(const Hosting&) const = default;
};

// For a problem that is not yet pruned. A bound buffer that the steps change becomes an output, and
// the others stay on their devices between runs.
void apply_hosting(const Hosting& hosting, Problem& problem);

}  // namespace taskrun
