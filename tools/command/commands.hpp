// What the taskrun command can do. Each gives an exit status or throws.
#pragma once

#include <string>
#include <vector>

#include "runtime/loaded_graph.hpp"
#include "scheduler/generators.hpp"

namespace taskrun {

enum ExitStatus { success = 0, failed_while_running = 1, bad_input = 2 };

struct RunOptions : GraphOptions {
  std::vector<std::string> outputs;
  std::optional<std::int64_t> drawn_field;  // from 1
  std::string saved_plan;
  std::string reference;
  std::vector<std::string> reports;
  std::string trace;
  // For a simulation of several ranks.
  std::vector<int> nodes;
  std::optional<int> ranks_in_a_node;
  std::string grown;
};

struct ParetoOptions : SweepOptions {
  std::string table, plot;
};

struct ExportOptions : GraphOptions {
  std::string folder;
};

struct GenerateOptions {
  DagRecipe recipe;
  std::string output;
  std::string platform = "study-mixed";
};

// Parses the command line, and calls one of the others. Only a run is for all the ranks, if any.
// Only a run starts MPI, and sets `ranks`.
ExitStatus dispatch(int argc, char** argv, std::shared_ptr<Ranks>& ranks);

ExitStatus run_graph(const RunOptions& options);
ExitStatus plan_graph(const RunOptions& options);
ExitStatus simulate_graph(const RunOptions& options);
ExitStatus simulate_scaling(const RunOptions& options, const LoadedGraph& loaded,
                            const Platform& node);
ExitStatus sweep_graph(const ParetoOptions& options);
// Without a graph, every shipped one.
ExitStatus calibrate_graphs(const GraphOptions& options);
ExitStatus export_graph(const ExportOptions& options);
ExitStatus generate_graph(const GenerateOptions& options);
ExitStatus check_graph_file(const GraphOptions& options);
ExitStatus convert_graph(const std::string& from, const std::string& to);
// Everything that is shipped, or the details of one graph, codelet or platform.
ExitStatus list(const std::string& name);
ExitStatus show_devices(const DeviceChoice& choice, const std::string& output);

}  // namespace taskrun
