// The arrays that a host has bound, and what they say about the problem.
#pragma once

#include <map>
#include <set>

#include "interfaces/cpp/host_array.hpp"

namespace taskrun {

struct BoundArray {
  HostArray array;
  bool is_resident;
  int order;  // the earliest array decides what the options and parameters leave open
};

// By buffer.
using Bindings = std::map<int, BoundArray>;

// Throws InputError if the array shares memory with another buffer's.
void refuse_overlap(const Bindings& bindings, int buffer, const HostArray& array);

// The settings of a problem that suits the arrays.
struct Tailoring {
  // `parameters` are the host's own. Tasks cannot work in the arrays of `copied`, nor in those for
  // which this finds a reason.
  Tailoring(const Graph& graph, const Bindings& bindings,
            const std::map<std::string, double>& parameters, const InputFacts* files,
            std::map<int, std::string> copied, const Hosting& among_ranks);

  std::vector<std::string> assignments;
  std::optional<Precision> precision;
  Hosting hosting;
  std::map<int, std::string> copied;  // by buffer, with the reason
  std::vector<std::string> origins;   // by dimension, such as " (from 'PT')"

 private:
  void infer_sizes(const Graph& graph, const std::vector<std::pair<int, const BoundArray*>>& arrays,
                   const std::map<std::string, double>& parameters, const InputFacts* files);
  void infer_truncations(const Graph& graph,
                         const std::vector<std::pair<int, const BoundArray*>>& arrays,
                         const std::map<std::string, double>& parameters);
  void choose_widths(const Graph& graph,
                     const std::vector<std::pair<int, const BoundArray*>>& arrays);
};

// Throws InputError for an array of the wrong shape or precision, or read-only and an output.
void require_fit(const Problem& problem, const Bindings& bindings, const Tailoring& tailoring);

}  // namespace taskrun
