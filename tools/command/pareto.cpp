#include "graphs/extension.hpp"
#include "reports/sweep.hpp"
#include "runtime/files/atomic_file.hpp"
#include "runtime/loaded_graph.hpp"
#include "tools/command/commands.hpp"
#include "tools/command/progress.hpp"

namespace taskrun {
namespace {

std::optional<AtomicFile> file_for(const std::string& name, const char* extension,
                                   std::vector<std::string>& in_use) {
  if (name.empty()) return std::nullopt;
  refuse_overwriting(name, in_use);
  in_use.push_back(name);
  AtomicFile file(name);
  if (!file.is_stream() && !has_extension(name, {extension}))
    throw InputError("{}: this file's name ends in {}", name, extension);
  return file;
}

}  // namespace

ExitStatus sweep_graph(const ParetoOptions& options) {
  const LoadedGraph loaded(options);
  std::vector<std::string> in_use = loaded.paths();
  const std::optional<AtomicFile> table = file_for(options.table, ".csv", in_use);
  const std::optional<AtomicFile> plot = file_for(options.plot, ".svg", in_use);
  const ProgressLine progress;
  const Sweep points =
      sweep(options, loaded, [&](const std::string& next) { progress.show(next); });
  progress.show("");
  print_sweep(points);
  std::fflush(stdout);
  if (table) table->replace_with(sweep_csv(points));
  if (plot) plot->replace_with(sweep_svg(points));
  return success;
}

}  // namespace taskrun
