#include "runtime/options.hpp"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <cmath>

#include "runtime/registry.hpp"

namespace taskrun {
namespace {

constexpr const char* planning_group = "Planning";
constexpr const char* overriding_group = "Overriding the plan";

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

// What is not swept.
void add_setting_options(CLI::App& app, GraphOptions& options) {
  add_graph_options(app, options);
  add_device_options(app, options.job.devices);
  add_platform_option(app, options.job.platform, "this machine");
  app.add_option("--tolerance", options.job.planning.tolerance,
                 "the relative error that inexact implementations may add up to")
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
           if (width < 1 || width > widest_block)
             throw InputError("--block {}: must be from 1 to {}", width, widest_block);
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

}  // namespace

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

// It comes first, since CLI11 acts in the order of definition, and a plug-in may add a policy.
void add_plugin_option(CLI::App& app) {
  app.add_option_function<std::vector<std::string>>(
         "--plugin",
         [](const std::vector<std::string>& paths) {
           std::for_each(paths.begin(), paths.end(), load_plugin);
         },
         "a shared library with codelets; repeatable")
      ->allow_extra_args(false)
      ->type_name("FILE");
}

void add_device_options(CLI::App& app, DeviceChoice& choice) {
  as_list(app.add_option("--devices", choice.names,
                         "cpu, cuda, fpga, optical, or single devices; default: all CPUs and GPUs"),
          "LIST");
  app.add_option("--threads", choice.threads, "at most this many CPU threads")
      ->check(CLI::Range(1, 1 << 20).description(""))
      ->type_name("N");
  app.add_option("--cpus", choice.cpus, "such as 0-7,16 or all; default: the affinity mask")
      ->type_name("LIST");
  app.add_option("--xclbin", choice.card.xclbin,
                 "the FPGA's kernels, as Vitis built them from an export")
      ->type_name("FILE");
  app.add_option("--fpga-timeout", choice.card.timeout_seconds,
                 "the longest that an FPGA's kernel may run")
      ->check(finite_from_zero(false))
      ->check(CLI::Range(0.0, 1e6).description(""))
      ->type_name("SECONDS");
}

void add_graph_options(CLI::App& app, GraphOptions& options) {
  add_plugin_option(app);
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

void add_planning_options(CLI::App& app, GraphOptions& options) {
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
         [&planning](const std::string& name) {
           planning.policy = &find_policy(current_policies(), name);
         },
         "see 'taskrun list'; default: " + builtin_policies().front().name)
      ->type_name("NAME")
      ->group(planning_group);
  add_number("--gamma", planning.gamma, "N",
             "for dmda and dmdas: the microseconds that a joule is worth");
  app.add_option("--rebalance", planning.rebalance_every,
                 "ranks time themselves every N iterations; 0: never; default: about each 0.1 s")
      ->check(CLI::Range(std::int64_t{0}, std::int64_t{1} << 53).description(""))
      ->type_name("N")
      ->group(planning_group);
  app.add_option("--plan", options.job.plan, "replay a saved plan")->type_name("FILE");
}

void add_sweep_options(CLI::App& app, SweepOptions& options) {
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
      [&](const std::string& name) {
        options.policies.push_back(&find_policy(current_policies(), name));
      },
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
}

void parse_options(CLI::App& app, std::vector<std::string> words) {
  app.allow_extras();
  std::reverse(words.begin(), words.end());  // as CLI11 takes them
  try {
    app.parse(words);
  } catch (const CLI::Success&) {
    throw;
  } catch (const CLI::ParseError& error) {
    throw InputError("{}", error.what());
  }
}

void refuse_idle_options(const CLI::App& app) {
  refuse_extras(app);
  refuse_empty_values(app);
  refuse_planning_a_replay(app);
}

}  // namespace taskrun
