#include <unistd.h>

#include <CLI/CLI.hpp>
#include <csignal>
#include <cstdio>

#include "graphs/shipped.hpp"
#include "runtime/files/atomic_file.hpp"
#include "tools/bench/bench.hpp"
#include "tools/command/commands.hpp"

namespace taskrun {
namespace {

void add_device_options(CLI::App& app, DeviceChoice& choice) {
  app.add_option("--devices", choice.names, "cpu, cuda, or single devices; default: all present")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->type_name("LIST");
  app.add_option("--threads", choice.threads, "at most this many CPU threads")
      ->check(CLI::Range(1, 1 << 20).description(""))
      ->type_name("N");
}

void add_graph_options(CLI::App& app, GraphOptions& options) {
  app.add_option("GRAPH", options.graph, "a .pb, .txtpb or .json file, or a shipped graph's name")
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
}

void add_run_options(CLI::App& app, RunOptions& options) {
  add_graph_options(app, options);
  app.add_option("--output", options.output, "write the outputs as NetCDF-4")->type_name("FILE.nc");
  app.add_option("--reference", options.reference, "compare the outputs; exit 1 if they differ")
      ->type_name("FILE");
  app.add_option("--report", options.report, "write the summary as JSON")->type_name("FILE.json");
  add_device_options(app, options.job.devices);

  const std::string group = "Overriding the plan";
  app.add_option("--gpu-memory", options.job.devices.gpu_bytes,
                 "use at most this much of each GPU, such as 2GB")
      ->transform(CLI::AsSizeValue(true).description(""))
      ->check(CLI::PositiveNumber.description(""))
      ->type_name("SIZE")
      ->group(group);
  app.add_option("--tiles", options.job.placement.tiles, "cut each dimension into this many")
      ->check(CLI::Range(1, 1 << 12).description(""))
      ->type_name("N")
      ->group(group);
  app.add_option_function<std::int64_t>(
         "--block",
         [&options](std::int64_t width) {
           if (width < 1 || width > (1 << 16) || width % block_multiple != 0)
             throw InputError("--block {}: must be a multiple of {}, up to 65536", width,
                              block_multiple);
           options.job.placement.block_width = width;
         },
         "points in a block (nproma)")
      ->type_name("N")
      ->group(group);
  app.add_flag_callback(
         "--no-fusion", [&options] { options.job.fuse = false; }, "run every stage as its own task")
      ->group(group);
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

ExitStatus dispatch(int argc, char** argv) {
  RunOptions options;
  BenchOptions bench;
  std::string from;
  std::string to;

  CLI::App run("Runs a graph of numerical tasks on CPUs and GPUs.", "taskrun");
  CLI::App check("Checks a graph, and its input files if any are given.", "taskrun check");
  CLI::App convert("Writes a graph as .pb, .txtpb, .json or Graphviz .dot.", "taskrun convert");
  CLI::App lister("Lists the shipped graphs and codelets, or describes one.", "taskrun list");
  CLI::App devices("Shows the devices that a run would find.", "taskrun devices");
  CLI::App bencher("Times taskrun beside its peers and the hardware's limits.", "taskrun bench");
  const std::map<std::string, CLI::App*> commands{{"check", &check},
                                                  {"convert", &convert},
                                                  {"list", &lister},
                                                  {"devices", &devices},
                                                  {"bench", &bencher}};
  add_run_options(run, options);
  run.set_version_flag("--version", "taskrun " TASKRUN_VERSION);
  std::string footer = "Commands, each with its own --help:";
  for (const auto& [name, command] : commands)
    footer += fmt::format("\n  {:<9}{}", name, command->get_description());
  run.footer(footer + "\n\nExit status: 0 done, 1 failed while running, 2 bad usage or input.");
  add_graph_options(check, options);
  convert.add_option("IN", from, "a graph file, or a shipped graph's name")->type_name("");
  convert.add_option("OUT", to, "its extension gives the format")->type_name("");
  lister.add_option("NAME", from, "a codelet, a shipped graph or a graph file")->type_name("");
  add_device_options(devices, options.job.devices);
  bencher.add_option("CASE", bench.cases, "default: all of " + bench_case_names())->type_name("");
  bencher.add_option("--input", bench.input, "CLOUDSC's input; default: its standard case")
      ->type_name("FILE");
  add_device_options(bencher, bench.devices);

  const auto named = argc > 1 ? commands.find(argv[1]) : commands.end();
  const int skipped = named == commands.end() ? 0 : 1;
  CLI::App& app = named == commands.end() ? run : *named->second;
  app.allow_extras();
  try {
    app.parse(argc - skipped, argv + skipped);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return success;
  } catch (const CLI::ParseError& error) {
    throw InputError("{}", error.what());
  }
  if (&app == &run && argc > 1 && options.graph == argv[1])
    refuse_unknown_word(options.graph, names_of(commands));
  refuse_extras(app);
  refuse_empty_values(app);

  if (&app == &lister) return list(from);
  if (&app == &devices) return show_devices(options.job.devices);
  if (&app == &bencher) {
    run_bench(bench);
    return success;
  }
  if (&app == &convert) {
    if (to.empty()) throw InputError("convert needs IN and OUT");
    return convert_graph(from, to);
  }
  if (options.graph.empty()) throw InputError("name a graph, such as cloudsc; see --help");
  return &app == &check ? check_graph_file(options) : run_graph(options);
}

extern "C" void stop(int signal) {
  AtomicFile::abandon();
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

ExitStatus report_failure(const char* message, ExitStatus status) {
  std::fflush(stdout);
  std::fprintf(stderr, "taskrun: %s\n", message);
  return status;
}

ExitStatus guarded(int argc, char** argv) {
  try {
    const ExitStatus status = dispatch(argc, argv);
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0)
      throw RunError("cannot write to stdout");
    return status;
  } catch (const InputError& error) {
    return report_failure(error.what(), bad_input);
  } catch (const std::bad_alloc&) {
    return report_failure("out of host memory", failed_while_running);
  } catch (const std::exception& error) {
    return report_failure(error.what(), failed_while_running);
  }
}

}  // namespace
}  // namespace taskrun

int main(int argc, char** argv) {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP})
    if (std::signal(signal, taskrun::stop) == SIG_IGN) std::signal(signal, SIG_IGN);  // as by nohup
  std::signal(SIGXFSZ, SIG_IGN);  // a failed write is then reported like a full disk
  const int status = taskrun::guarded(argc, argv);
  // HDF5's exit handler crashes on a file that it could not finish.
  if (status != taskrun::success) _exit(status);
  return status;
}
