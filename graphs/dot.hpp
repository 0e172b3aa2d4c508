#pragma once

#include <string>

#include "graphs/graph.hpp"

namespace taskrun {

// Graphviz source: a node for each task, an edge for the buffers that one hands to another, and a
// box around each loop.
std::string to_dot(const Graph& graph);

}  // namespace taskrun
