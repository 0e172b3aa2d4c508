// simulate, on the nodes of a cluster.
#include "scheduler/ranks/scaling.hpp"

#include <cmath>
#include <nlohmann/json.hpp>

#include "graphs/extension.hpp"
#include "graphs/quantities.hpp"
#include "reports/table.hpp"
#include "runtime/files/atomic_file.hpp"
#include "runtime/loaded_graph.hpp"
#include "tools/command/commands.hpp"

namespace taskrun {
namespace {

std::vector<int> doubling_up_to(int most) {
  std::vector<int> counts;
  for (int nodes = 1; nodes < most; nodes *= 2) counts.push_back(nodes);
  counts.push_back(most);
  return counts;
}

// So that the problem has so many times its points.
std::string grown(const LoadedGraph& loaded, const std::string& name, double factor) {
  const ProblemSettings& settings = loaded.job.settings;
  const int index = parameters_named(loaded.graph, name, "--grow").front();
  const double value =
      evaluate_parameters(loaded.graph, settings.assignments, settings.inputs, settings.precision)
          .values[index];
  const ValueType type = loaded.graph.parameters[index].type;
  if (type == ValueType::integer) return fmt::format("{}={}", name, std::llround(value * factor));
  if (type != ValueType::grid)
    throw InputError("--grow {}: it is neither a whole number nor a grid", name);
  const Grid grid(value);
  return fmt::format("{}={}{}", name, grid.name().front(),
                     std::llround(grid.rows() * std::sqrt(factor)));
}

double bytes_of(const Problem& problem) {
  double bytes = 0;
  problem.for_each_task(problem.steps, [&](int task, double times) {
    bytes += times * problem.tasks[task].cost.bytes;
  });
  return bytes;
}

}  // namespace

ExitStatus simulate_scaling(const RunOptions& options, const LoadedGraph& loaded,
                            const Platform& node) {
  const Network& network = node.network;
  const std::vector<int> counts =
      options.nodes.empty() ? doubling_up_to(std::max(network.nodes, 1)) : options.nodes;
  const int in_a_node = options.ranks_in_a_node.value_or(network.ranks_in_a_node);
  const int most = std::ranges::max(counts);
  if (network.nodes > 0 && most > network.nodes)
    throw InputError("--nodes {}: {} has only {}", most, node.title(), network.nodes);
  if (std::int64_t{most} * in_a_node > most_ranks)
    throw InputError("{} nodes of {} ranks are more than the {} that can be simulated", most,
                     in_a_node, most_ranks);
  if (!options.trace.empty() || !options.job.plan.empty())
    throw InputError("{}: it is for one process", options.trace.empty() ? "--plan" : "--trace");
  std::vector<AtomicFile> files;
  for (const std::string& name : options.reports) {
    refuse_overwriting(name, loaded.paths());
    if (!files.emplace_back(name).is_stream() && !has_extension(name, {".json"}))
      throw InputError("{}: a report of scaling is a .json file", name);
  }

  Rows rows{{"nodes", "ranks", options.grown, "time", "efficiency", "in exchanges", "energy",
             "a rank's memory", ""}};
  nlohmann::ordered_json report{{"graph", loaded.graph.name},
                                {"platform", node.name.empty() ? local_platform : node.name},
                                {"seconds_source", "modelled"},
                                {"joules_source", "modelled"}};
  double first_pace = 0;  // of the first row that has a plan
  std::exception_ptr fault;
  for (const int nodes : counts) {
    ProblemSettings settings = loaded.job.settings;
    std::string size;
    if (!options.grown.empty())
      size = settings.assignments
                 .emplace_back(
                     grown(loaded, options.grown, static_cast<double>(nodes) / counts.front()))
                 .substr(options.grown.size() + 1);
    std::vector<std::string>& row = rows.emplace_back(
        std::vector{std::to_string(nodes), std::to_string(nodes * in_a_node), size});
    nlohmann::ordered_json point{{"nodes", nodes}, {"ranks", nodes * in_a_node}};
    if (!size.empty()) point["grown"] = size;
    try {
      const Problem problem = make_problem(loaded.graph, *loaded.catalog, settings);
      const ScaledRun run =
          simulate_ranks(problem, *loaded.catalog, node, loaded.job.planning, nodes, in_a_node);
      const double pace = bytes_of(problem) / (nodes * run.seconds);
      first_pace = first_pace > 0 ? first_pace : pace;
      row.insert(row.end(),
                 {seconds_text(run.seconds), fmt::format("{:.0f}%", 100 * pace / first_pace),
                  seconds_text(run.exchange_seconds), joules_text(run.joules),
                  bytes_text(run.rank_bytes), ""});
      point.update({{"seconds", run.seconds},
                    {"efficiency", pace / first_pace},
                    {"exchange_seconds", run.exchange_seconds},
                    {"joules", run.joules},
                    {"rank_bytes", run.rank_bytes}});
    } catch (const InputError& error) {
      fault = std::current_exception();
      row.insert(row.end(), {"", "", "", "", "", error.what()});
      point["fault"] = error.what();
    }
    report["scaling"].push_back(std::move(point));
  }
  if (first_pace == 0 && fault) std::rethrow_exception(fault);
  print_table(
      fmt::format("{} scaling of {} on {} (modelled{})", options.grown.empty() ? "Strong" : "Weak",
                  loaded.graph.name, node.title(),
                  network.nodes == 0 && most > 1 ? "; the network is assumed" : ""),
      rows);
  std::fflush(stdout);
  for (const AtomicFile& file : files)
    file.replace_with(report.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + "\n");
  return success;
}

}  // namespace taskrun
