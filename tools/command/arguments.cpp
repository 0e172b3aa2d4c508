// The command line.
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <cstdlib>

#include "graphs/shipped.hpp"
#include "tools/bench/bench.hpp"
#include "tools/command/commands.hpp"

namespace taskrun {
namespace {

// StarPU would start the CUDA driver to look at GPUs that the run may not use.
void hide_unwanted_gpus(const DeviceChoice& choice) {
  const auto is_gpu = [](const std::string& name) {
    return strncasecmp(name.c_str(), "cuda", 4) == 0;
  };
  if (!choice.names.empty() && std::none_of(choice.names.begin(), choice.names.end(), is_gpu))
    setenv("CUDA_VISIBLE_DEVICES", "", 1);
}

void add_graph_argument(CLI::App& app, GraphOptions& options) {
  app.add_option("GRAPH", options.graph,
                 "a .pb, .txtpb, .json or .stg file, or a shipped graph's name")
      ->type_name("");
}

void add_report_options(CLI::App& app, RunOptions& options) {
  app.add_option("--report", options.reports, "write the summary as JSON, or as a page; repeatable")
      ->allow_extra_args(false)
      ->type_name("FILE.json|FILE.html");
  app.add_option("--trace", options.trace, "write the timeline for Perfetto")
      ->type_name("FILE.json");
}

void add_generate_options(CLI::App& app, GenerateOptions& options) {
  app.add_option("SHAPE", options.recipe.shape, fmt::format("{}", fmt::join(dag_shapes(), ", ")))
      ->type_name("");
  app.add_option("OUT", options.output, "a .pb, .txtpb or .json file")->type_name("");
  app.add_option("--tasks", options.recipe.tasks, "default: 100")
      ->check(CLI::Range(1, 1'000'000).description(""))
      ->type_name("N");
  app.add_option("--ccr", options.recipe.ccr,
                 "mean time of a transfer over that of a task; default: 1")
      ->check(finite_from_zero(false))
      ->type_name("RATIO");
  app.add_option("--seed", options.recipe.seed, "default: 1")
      ->check(finite_from_zero(true))
      ->type_name("N");
  add_platform_option(app, options.platform, options.platform + "; the ratio holds there");
}

// A word that is neither a command, a file nor a graph may be a slip for any of them.
void refuse_unknown_word(const std::string& word, std::vector<std::string> known) {
  std::error_code ignored;
  const std::filesystem::path path(word);
  if (path.has_extension() || exists(path, ignored) || shipped_graphs().contains(word)) return;
  for (const auto& graph : shipped_graphs()) known.push_back(graph.first);
  throw InputError("'{}' is no file, shipped graph or command{}", word, suggestion(word, known));
}

// Each adds its options to the app, and gives what to do once they are parsed.
using Action = std::function<ExitStatus()>;
struct Command {
  std::string name;
  std::string description;
  Action (*define)(CLI::App&);
};

template <class Options>
Action on_graph(CLI::App& app, const std::shared_ptr<Options>& options,
                ExitStatus (*act)(const Options&)) {
  add_graph_argument(app, *options);
  options->job.uses_cost_cache = true;
  return [options, act] {
    if (options->graph.empty()) throw InputError("name a graph, such as cloudsc; see --help");
    hide_unwanted_gpus(options->job.devices);
    return act(*options);
  };
}

Action define_run(CLI::App& app, const std::shared_ptr<Ranks>& ranks) {
  const auto options = std::make_shared<RunOptions>();
  options->job.ranks = ranks;
  add_planning_options(app, *options);
  app.add_option("--output", options->outputs, "write the outputs, or draw the first; repeatable")
      ->allow_extra_args(false)
      ->type_name("FILE.nc|FILE.grib|FILE.png");
  app.add_option("--draw-field", options->drawn_field, "the field that a .png shows; default: 1")
      ->check(CLI::Range(1, 1'000'000'000).description(""))
      ->type_name("N");
  app.add_option("--reference", options->reference, "compare the outputs; exit 1 if they differ")
      ->type_name("FILE");
  add_report_options(app, *options);
  return on_graph(app, options, run_graph);
}

Action define_plan(CLI::App& app) {
  const auto options = std::make_shared<RunOptions>();
  add_planning_options(app, *options);
  app.add_option("--output", options->saved_plan, "save the plan, as .pb, .txtpb or .json")
      ->type_name("FILE");
  add_report_options(app, *options);
  return on_graph(app, options, plan_graph);
}

Action define_simulate(CLI::App& app) {
  const auto options = std::make_shared<RunOptions>();
  add_planning_options(app, *options);
  add_report_options(app, *options);
  const CLI::Validator a_count = CLI::Range(1, most_ranks).description("");
  app.add_option("--nodes", options->nodes,
                 "predict the scaling over these; default: up to all of a cluster")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(a_count)
      ->type_name("LIST");
  app.add_option("--ranks-per-node", options->ranks_in_a_node, "default: the cluster's, or 1")
      ->check(a_count)
      ->type_name("N");
  app.add_option("--grow", options->grown,
                 "a size or a grid that grows with the nodes: weak scaling")
      ->type_name("NAME");
  return on_graph(app, options, simulate_graph);
}

Action define_pareto(CLI::App& app) {
  const auto options = std::make_shared<ParetoOptions>();
  add_sweep_options(app, *options);
  app.add_option("--output", options->table, "write the points")->type_name("FILE.csv");
  app.add_option("--plot", options->plot, "draw energy against time")->type_name("FILE.svg");
  return on_graph(app, options, sweep_graph);
}

Action define_calibrate(CLI::App& app) {
  const auto options = std::make_shared<GraphOptions>();
  add_graph_options(app, *options);
  add_device_options(app, options->job.devices);
  add_graph_argument(app, *options);
  return [options] {
    hide_unwanted_gpus(options->job.devices);
    return calibrate_graphs(*options);
  };
}

Action define_export(CLI::App& app) {
  const auto options = std::make_shared<ExportOptions>();
  add_planning_options(app, *options);
  Action action = on_graph(app, options, export_graph);
  app.add_option("DIR", options->folder, "a new or empty folder")->type_name("");
  return action;
}

Action define_generate(CLI::App& app) {
  const auto options = std::make_shared<GenerateOptions>();
  add_generate_options(app, *options);
  return [options] {
    if (options->output.empty()) throw InputError("generate needs SHAPE and OUT");
    return generate_graph(*options);
  };
}

Action define_check(CLI::App& app) {
  const auto options = std::make_shared<GraphOptions>();
  add_graph_options(app, *options);
  return on_graph(app, options, check_graph_file);
}

Action define_convert(CLI::App& app) {
  const auto names = std::make_shared<std::pair<std::string, std::string>>();
  add_plugin_option(app);
  app.add_option("IN", names->first, "a graph file, or a shipped graph's name")->type_name("");
  app.add_option("OUT", names->second, "its extension gives the format")->type_name("");
  return [names] {
    if (names->second.empty()) throw InputError("convert needs IN and OUT");
    return convert_graph(names->first, names->second);
  };
}

Action define_list(CLI::App& app) {
  const auto name = std::make_shared<std::string>();
  add_plugin_option(app);
  app.add_option("NAME", *name, "a codelet, a shipped graph or platform, or a graph file")
      ->type_name("");
  return [name] { return list(*name); };
}

Action define_devices(CLI::App& app) {
  const auto options = std::make_shared<std::pair<DeviceChoice, std::string>>();
  add_device_options(app, options->first);
  app.add_option("--output", options->second, "write this machine as a platform file")
      ->type_name("FILE");
  return [options] { return show_devices(options->first, options->second); };
}

Action define_bench(CLI::App& app) {
  const auto options = std::make_shared<BenchOptions>();
  app.add_option("CASE", options->cases, "default: all of " + bench_case_names())->type_name("");
  app.add_option("--input", options->input, "CLOUDSC's input; default: its standard case")
      ->type_name("FILE");
  add_device_options(app, options->devices);
  return [options] {
    run_bench(*options);
    return success;
  };
}

const std::vector<Command> commands{
    {"plan", "Explains where each task would run, and saves the plan.", define_plan},
    {"simulate", "Predicts a run, on this machine or any platform.", define_simulate},
    {"pareto", "Sweeps policies, deadlines and parameters.", define_pareto},
    {"calibrate", "Measures the devices, and a graph's tasks on them.", define_calibrate},
    {"export", "Writes a graph's FPGA kernels as a project for Vitis.", define_export},
    {"generate", "Writes a seeded graph for scheduling studies.", define_generate},
    {"check", "Checks a graph, and its input files if any are given.", define_check},
    {"convert", "Writes a graph as .pb, .txtpb, .json or Graphviz .dot.", define_convert},
    {"list", "Lists graphs, codelets, platforms and policies, or describes one.", define_list},
    {"devices", "Shows the devices that a run would find.", define_devices},
    {"bench", "Times taskrun beside its peers and the hardware's limits.", define_bench}};

Action define_main(CLI::App& app, const std::shared_ptr<Ranks>& ranks) {
  app.set_version_flag("--version", "taskrun " TASKRUN_VERSION);
  std::string footer = "Commands, each with its own --help:";
  for (const Command& command : commands)
    footer += fmt::format("\n  {:<11}{}", command.name, command.description);
  app.footer(footer + "\n\nExit status: 0 done, 1 failed while running, 2 bad usage or input.");
  return define_run(app, ranks);
}

}  // namespace

ExitStatus dispatch(int argc, char** argv, std::shared_ptr<Ranks>& ranks) {
  const auto named = std::find_if(commands.begin(), commands.end(), [&](const Command& command) {
    return argc > 1 && command.name == argv[1];
  });
  const bool is_run = named == commands.end();
  if (is_run) ranks = Ranks::of_launcher();
  const bool speaks = (ranks ? ranks->own() : Launcher::of_environment().rank) == 0;
  if (!is_run && !speaks) return success;
  CLI::App app(
      is_run ? "Runs a graph of numerical tasks on CPUs, GPUs and FPGAs." : named->description,
      is_run ? "taskrun" : "taskrun " + named->name);
  const Action action = is_run ? define_main(app, ranks) : named->define(app);
  try {
    parse_options(app, {argv + (is_run ? 1 : 2), argv + argc});
  } catch (const CLI::Success& request) {
    if (speaks) app.exit(request);
    return success;
  }
  if (is_run && argc > 1 && app.get_option("GRAPH")->results() == std::vector<std::string>{argv[1]})
    refuse_unknown_word(argv[1], names_of(commands));
  refuse_idle_options(app);
  return action();
}

}  // namespace taskrun
