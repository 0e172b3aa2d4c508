#include "interfaces/cpp/settings.hpp"

#include <CLI/CLI.hpp>

#include "devices/cpu/topology.hpp"

namespace taskrun {
namespace {

void parse(CLI::App& app, const GraphSource& graph, const Settings& given, GraphOptions& options) {
  if (graph.name.empty()) throw InputError("name a graph, such as physics");
  options.graph = graph.name;
  options.graph_text = graph.text;
  options.job.uses_cost_cache = true;
  app.set_help_flag();
  std::vector<std::string> words;
  for (const Setting& setting : given) {
    const std::string name = "--" + option_name(setting.name);
    if (!setting.value.text().empty()) words.push_back(name + "=" + setting.value.text());
  }
  parse_options(app, std::move(words));
  refuse_idle_options(app);
}

template <class Options, class AddOptions>
Options parsed_with(const AddOptions& add_options, const GraphSource& graph,
                    const Settings& parameters, const Settings& options) {
  Options parsed;
  CLI::App app;
  add_options(app, parsed);
  parse(app, graph, options, parsed);
  for (const Setting& setting : parameters)
    parsed.job.settings.assignments.push_back(setting.name + "=" + setting.value.text());
  return parsed;
}

}  // namespace

Value::Value(double number) : text_(fmt::format("{}", number)) {}

std::string option_name(std::string name) {
  std::replace(name.begin(), name.end(), '_', '-');
  return CLI::detail::to_lower(name.erase(0, name.find_first_not_of('-')));
}

HostOptions host_options(const GraphSource& graph, const Settings& options) {
  HostOptions parsed;
  CLI::App app;
  add_planning_options(app, parsed);
  app.add_flag("--standard-case", parsed.uses_standard_case);
  app.add_flag("--quiet", parsed.is_quiet);
  parse(app, graph, options, parsed);
  for (const auto& [name, remedy] :
       {std::pair("--resident", "bind each array as resident"),
        {"--rebalance", "a host's ranks keep the points that they own"},
        {"--set", "set the job's parameter"},
        {"--output-steps", "run fewer steps at a time"},
        {"--output-every", "run fewer steps at a time"}})
    if (app.count(name) > 0) throw InputError("{} is only for the command; {}", name, remedy);
  if (parsed.uses_standard_case && !parsed.inputs.empty())
    throw InputError("--standard-case: the input files would take its place");
  detect_cpus(0, parsed.job.devices.cpus);  // a wrong list shows now
  parsed.has_precision = app.count("--precision") > 0;
  return parsed;
}

GraphOptions simulation_options(const GraphSource& graph, const Settings& parameters,
                                const Settings& options) {
  auto parsed = parsed_with<GraphOptions>(add_planning_options, graph, parameters, options);
  parsed.job.is_simulated = true;
  return parsed;
}

SweepOptions sweep_options(const GraphSource& graph, const Settings& parameters,
                           const Settings& options) {
  return parsed_with<SweepOptions>(add_sweep_options, graph, parameters, options);
}

}  // namespace taskrun
