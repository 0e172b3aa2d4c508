// The command line.
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <cmath>

#include "graphs/shipped.hpp"
#include "tools/bench/bench.hpp"
#include "tools/command/commands.hpp"

namespace taskrun {
namespace {

constexpr const char* planning_group = "Planning";
constexpr const char* overriding_group = "Overriding the plan";

// CLI11 would take "nan" and "inf".
const CLI::Validator& finite_from_zero(bool may_be_zero) {
  const auto check = [](bool zero_is_fine) {
    return [zero_is_fine](const std::string& text) -> std::string {
      double value = 0;
      if (CLI::detail::lexical_cast(text, value) && std::isfinite(value) &&
          (value > 0 || (zero_is_fine && value == 0)))
        return "";
      return fmt::format("'{}' is not a number {}", text, zero_is_fine ? "from 0 up" : "above 0");
    };
  };
  static const std::array validators{CLI::Validator(check(false), ""),
                                     CLI::Validator(check(true), "")};
  return validators[may_be_zero ? 1 : 0];
}

std::map<std::string, double> byte_units() {
  std::map<std::string, double> units{{"b", 1}};
  int power = 0;
  for (const std::string prefix : {"k", "m", "g", "t"}) {
    units[prefix] = units[prefix + "b"] = std::pow(1000, ++power);
    units[prefix + "i"] = units[prefix + "ib"] = std::pow(1024, power);
  }
  return units;
}

// An option that may be repeated, or hold a list with commas.
CLI::Option* as_list(CLI::Option* option, const std::string& type) {
  return option->delimiter(',')->allow_extra_args(false)->type_name(type);
}

Objective objective_named(const std::string& given) {
  std::vector<std::string> known;
  for (const Objective objective : all_objectives) {
    if (CLI::detail::to_lower(given) == name_of(objective)) return objective;
    known.emplace_back(name_of(objective));
  }
  throw InputError("--objective: there is no objective '{}'{}", given, suggestion(given, known));
}

void add_device_options(CLI::App& app, DeviceChoice& choice) {
  as_list(app.add_option("--devices", choice.names,
                         "cpu, cuda, or single devices; default: all present"),
          "LIST");
  app.add_option("--threads", choice.threads, "at most this many CPU threads")
      ->check(CLI::Range(1, 1 << 20).description(""))
      ->type_name("N");
}

void add_graph_options(CLI::App& app, GraphOptions& options) {
  app.add_option("GRAPH", options.graph,
                 "a .pb, .txtpb, .json or .stg file, or a shipped graph's name")
      ->type_name("");
  app.add_option("--set", options.job.settings.assignments, "a parameter; repeatable")
      ->allow_extra_args(false)
      ->type_name("NAME=VALUE");
  app.add_option("--input", options.inputs, "HDF5 or NetCDF, read by name; repeatable")
      ->allow_extra_args(false)
      ->type_name("FILE[:/GROUP]");
  app.add_option_function<std::string>(
         "--precision",
         [&options](const std::string& given) {
           const std::string name = CLI::detail::to_lower(given);
           if (name != "single" && name != "double")
             throw InputError("--precision: there is no precision '{}'{}", given,
                              suggestion(name, {"single", "double"}));
           options.job.settings.precision =
               name == "single" ? Precision::float32 : Precision::float64;
         },
         "default: double")
      ->type_name("single|double");
  ProblemSettings& settings = options.job.settings;
  as_list(app.add_option("--outputs", settings.outputs,
                         "these buffers only, temporaries too; default: the graph's outputs"),
          "LIST");
  const CLI::Validator a_step = CLI::Range(std::int64_t{1}, std::int64_t{1} << 53).description("");
  as_list(app.add_option("--output-steps", settings.output_steps,
                         "also write the outputs after these steps"),
          "LIST")
      ->check(a_step);
  app.add_option("--output-every", settings.output_every, "also write them after every Nth step")
      ->check(a_step)
      ->type_name("N");
}

void add_platform_option(CLI::App& app, std::string& platform, const std::string& otherwise) {
  app.add_option("--platform", platform, "a shipped platform or a file; default: " + otherwise)
      ->type_name("NAME|FILE");
}

// What is not swept.
void add_setting_options(CLI::App& app, GraphOptions& options) {
  add_graph_options(app, options);
  add_device_options(app, options.job.devices);
  add_platform_option(app, options.job.platform, "this machine");
  app.add_option("--tolerance", options.job.planning.tolerance,
                 "the relative error allowed of an implementation")
      ->check(finite_from_zero(true))
      ->type_name("ERROR")
      ->group(planning_group);
  app.add_flag("--resident", options.job.planning.resident,
               "inputs start on their devices, and outputs stay there")
      ->group(planning_group);

  const std::string group = overriding_group;
  app.add_option_function<double>(
         "--gpu-memory",
         [&options](double bytes) {
           options.job.devices.gpu_bytes = std::llround(std::clamp(bytes, 1.0, 1e18));
         },
         "use at most this much of each GPU, such as 1.5GB")
      ->transform(CLI::AsNumberWithUnit(byte_units()).description(""))
      ->check(finite_from_zero(false))
      ->type_name("SIZE")
      ->group(group);
  app.add_option("--tiles", options.job.planning.tiles, "cut each dimension into this many")
      ->check(CLI::Range(1, 1 << 12).description(""))
      ->type_name("N")
      ->group(group);
  app.add_option_function<std::int64_t>(
         "--block",
         [&options](std::int64_t width) {
           if (width < 1 || width > widest_block || width % block_multiple != 0)
             throw InputError("--block {}: must be a multiple of {}, up to {}", width,
                              block_multiple, widest_block);
           options.job.planning.block_width = width;
         },
         "points in a block (nproma)")
      ->type_name("N")
      ->group(group);
  app.add_flag_callback(
         "--no-fusion", [&options] { options.job.planning.fuse = false; },
         "run every stage as its own task")
      ->group(group);
}

void add_planning_options(CLI::App& app, RunOptions& options, const std::vector<Policy>& policies) {
  add_setting_options(app, options);
  PlanningOptions& planning = options.job.planning;
  const auto add_number = [&app](const std::string& name, std::optional<double>& value,
                                 const std::string& type, const std::string& help) {
    app.add_option(name, value, help)
        ->check(finite_from_zero(name == "--gamma"))
        ->type_name(type)
        ->group(planning_group);
  };
  app.add_option_function<std::string>(
         "--objective",
         [&planning](const std::string& name) { planning.objective = objective_named(name); },
         "what to minimise; default: time")
      ->type_name("time|energy|edp")
      ->group(planning_group);
  add_number("--deadline", planning.deadline, "SECONDS", "the longest that the run may take");
  add_number("--power-cap", planning.power_cap, "WATTS", "the most that the platform may draw");
  app.add_option_function<std::string>(
         "--policy",
         [&planning, &policies](const std::string& name) {
           planning.policy = &find_policy(policies, name);
         },
         "see 'taskrun list'; default: " + policies.front().name)
      ->type_name("NAME")
      ->group(planning_group);
  add_number("--gamma", planning.gamma, "N",
             "for dmda and dmdas: the microseconds that a joule is worth");
  app.add_option("--plan", options.job.plan, "replay a saved plan")->type_name("FILE");
}

void add_report_options(CLI::App& app, RunOptions& options) {
  app.add_option("--report", options.reports, "write the summary as JSON, or as a page; repeatable")
      ->allow_extra_args(false)
      ->type_name("FILE.json|FILE.html");
  app.add_option("--trace", options.trace, "write the timeline for Perfetto")
      ->type_name("FILE.json");
}

void add_pareto_options(CLI::App& app, ParetoOptions& options,
                        const std::vector<Policy>& policies) {
  add_setting_options(app, options);
  const std::string group = "Swept, each a list with commas";
  const auto add_names = [&](const std::string& name, const auto& take, const std::string& help) {
    as_list(app.add_option_function<std::vector<std::string>>(
                name,
                [take](const std::vector<std::string>& names) {
                  std::for_each(names.begin(), names.end(), take);
                },
                help),
            "LIST")
        ->group(group);
  };
  const auto add_numbers = [&](const std::string& name, std::vector<double>& values,
                               const std::string& help) {
    as_list(app.add_option(name, values, help), "LIST")
        ->check(finite_from_zero(name == "--gamma"))
        ->group(group);
  };
  add_names(
      "--policy",
      [&](const std::string& name) { options.policies.push_back(&find_policy(policies, name)); },
      "default: all that can be simulated, but exact");
  add_names(
      "--objective",
      [&](const std::string& name) { options.objectives.push_back(objective_named(name)); },
      "default: all that each policy has");
  add_numbers("--deadline", options.deadlines,
              "default: eight, from the fastest plan to the thriftiest");
  add_numbers("--power-cap", options.power_caps, "default: none");
  add_numbers("--gamma", options.gammas, "for dmda and dmdas");
  app.add_option("--sweep", options.sweeps, "values of a parameter; repeatable")
      ->allow_extra_args(false)
      ->type_name("NAME=LIST")
      ->group(group);
  app.add_flag("--measure", options.measures, "also run each point on this machine");
  app.add_option("--output", options.table, "write the points")->type_name("FILE.csv");
  app.add_option("--plot", options.plot, "draw energy against time")->type_name("FILE.svg");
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

// A saved plan has decided all that these would.
void refuse_planning_a_replay(const CLI::App& app) {
  const CLI::Option* const plan = app.get_option_no_throw("--plan");
  if (plan == nullptr || plan->count() == 0) return;
  for (const CLI::Option* option : app.get_options())
    if (option->count() > 0 && option->get_name() != "--gpu-memory" &&
        (option->get_group() == planning_group || option->get_group() == overriding_group))
      throw InputError("{}: a replay of --plan would ignore it", option->get_name());
}

// An unset shell variable must not turn a comparison or an output off.
void refuse_empty_values(const CLI::App& app) {
  for (const CLI::Option* option : app.get_options())
    for (const std::string& value : option->results())
      if (value.empty() && option->get_expected_min() > 0)
        throw InputError("{}: the value is empty", option->get_name());
}

void refuse_extras(const CLI::App& app) {
  const std::vector<std::string> extras = app.remaining();
  if (extras.empty()) return;
  const std::string extra = extras.front().substr(0, extras.front().find('='));
  if (!extra.starts_with('-')) throw InputError("unexpected argument '{}'", extras.front());
  std::vector<std::string> known;
  for (const CLI::Option* option : app.get_options())
    for (const std::string& name : option->get_lnames()) known.push_back("--" + name);
  throw InputError("there is no option '{}'{}", extra, suggestion(extra, known));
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
  Action (*define)(CLI::App&, const std::vector<Policy>&);
};

template <class Options>
Action on_graph(const std::shared_ptr<Options>& options, ExitStatus (*act)(const Options&)) {
  options->job.uses_cost_cache = true;
  return [options, act] {
    if (options->graph.empty()) throw InputError("name a graph, such as cloudsc; see --help");
    return act(*options);
  };
}

Action define_run(CLI::App& app, const std::vector<Policy>& policies) {
  const auto options = std::make_shared<RunOptions>();
  add_planning_options(app, *options, policies);
  app.add_option("--output", options->output, "write the outputs as NetCDF-4")
      ->type_name("FILE.nc");
  app.add_option("--reference", options->reference, "compare the outputs; exit 1 if they differ")
      ->type_name("FILE");
  add_report_options(app, *options);
  return on_graph(options, run_graph);
}

Action define_plan(CLI::App& app, const std::vector<Policy>& policies) {
  const auto options = std::make_shared<RunOptions>();
  add_planning_options(app, *options, policies);
  app.add_option("--output", options->output, "save the plan, as .pb, .txtpb or .json")
      ->type_name("FILE");
  add_report_options(app, *options);
  return on_graph(options, plan_graph);
}

Action define_simulate(CLI::App& app, const std::vector<Policy>& policies) {
  const auto options = std::make_shared<RunOptions>();
  add_planning_options(app, *options, policies);
  add_report_options(app, *options);
  return on_graph(options, simulate_graph);
}

Action define_pareto(CLI::App& app, const std::vector<Policy>& policies) {
  const auto options = std::make_shared<ParetoOptions>();
  options->known_policies = &policies;
  add_pareto_options(app, *options, policies);
  return on_graph(options, sweep_graph);
}

Action define_calibrate(CLI::App& app, const std::vector<Policy>&) {
  const auto options = std::make_shared<GraphOptions>();
  add_graph_options(app, *options);
  add_device_options(app, options->job.devices);
  return [options] { return calibrate_graphs(*options); };
}

Action define_generate(CLI::App& app, const std::vector<Policy>&) {
  const auto options = std::make_shared<GenerateOptions>();
  add_generate_options(app, *options);
  return [options] {
    if (options->output.empty()) throw InputError("generate needs SHAPE and OUT");
    return generate_graph(*options);
  };
}

Action define_check(CLI::App& app, const std::vector<Policy>&) {
  const auto options = std::make_shared<GraphOptions>();
  add_graph_options(app, *options);
  return on_graph(options, check_graph_file);
}

Action define_convert(CLI::App& app, const std::vector<Policy>&) {
  const auto names = std::make_shared<std::pair<std::string, std::string>>();
  app.add_option("IN", names->first, "a graph file, or a shipped graph's name")->type_name("");
  app.add_option("OUT", names->second, "its extension gives the format")->type_name("");
  return [names] {
    if (names->second.empty()) throw InputError("convert needs IN and OUT");
    return convert_graph(names->first, names->second);
  };
}

Action define_list(CLI::App& app, const std::vector<Policy>& policies) {
  const auto name = std::make_shared<std::string>();
  app.add_option("NAME", *name, "a codelet, a shipped graph or platform, or a graph file")
      ->type_name("");
  return [name, &policies] { return list(*name, policies); };
}

Action define_devices(CLI::App& app, const std::vector<Policy>&) {
  const auto options = std::make_shared<std::pair<DeviceChoice, std::string>>();
  add_device_options(app, options->first);
  app.add_option("--output", options->second, "write this machine as a platform file")
      ->type_name("FILE");
  return [options] { return show_devices(options->first, options->second); };
}

Action define_bench(CLI::App& app, const std::vector<Policy>&) {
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
    {"generate", "Writes a seeded graph for scheduling studies.", define_generate},
    {"check", "Checks a graph, and its input files if any are given.", define_check},
    {"convert", "Writes a graph as .pb, .txtpb, .json or Graphviz .dot.", define_convert},
    {"list", "Lists graphs, codelets, platforms and policies, or describes one.", define_list},
    {"devices", "Shows the devices that a run would find.", define_devices},
    {"bench", "Times taskrun beside its peers and the hardware's limits.", define_bench}};

Action define_main(CLI::App& app, const std::vector<Policy>& policies) {
  app.set_version_flag("--version", "taskrun " TASKRUN_VERSION);
  std::string footer = "Commands, each with its own --help:";
  for (const Command& command : commands)
    footer += fmt::format("\n  {:<11}{}", command.name, command.description);
  app.footer(footer + "\n\nExit status: 0 done, 1 failed while running, 2 bad usage or input.");
  return define_run(app, policies);
}

}  // namespace

ExitStatus dispatch(int argc, char** argv, const std::vector<Policy>& policies) {
  const auto named = std::find_if(commands.begin(), commands.end(), [&](const Command& command) {
    return argc > 1 && command.name == argv[1];
  });
  const bool is_run = named == commands.end();
  CLI::App app(is_run ? "Runs a graph of numerical tasks on CPUs and GPUs." : named->description,
               is_run ? "taskrun" : "taskrun " + named->name);
  const Action action = is_run ? define_main(app, policies) : named->define(app, policies);
  app.allow_extras();
  try {
    app.parse(argc - (is_run ? 0 : 1), argv + (is_run ? 0 : 1));
  } catch (const CLI::Success& request) {
    app.exit(request);
    return success;
  } catch (const CLI::ParseError& error) {
    throw InputError("{}", error.what());
  }
  if (is_run && argc > 1 && app.get_option("GRAPH")->results() == std::vector<std::string>{argv[1]})
    refuse_unknown_word(argv[1], names_of(commands));
  refuse_extras(app);
  refuse_empty_values(app);
  refuse_planning_a_replay(app);
  return action();
}

}  // namespace taskrun
