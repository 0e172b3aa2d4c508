// export. It starts neither StarPU nor a card.
#include <fmt/core.h>

#include "graphs/quantities.hpp"
#include "runtime/files/atomic_file.hpp"
#include "runtime/loaded_graph.hpp"
#include "tools/command/commands.hpp"
#include "tools/vitis/project.hpp"

namespace taskrun {

ExitStatus export_graph(const ExportOptions& options) {
  namespace fs = std::filesystem;
  if (options.folder.empty()) throw InputError("export needs GRAPH and DIR");
  const fs::path folder = options.folder;
  std::error_code error;
  if (fs::exists(folder, error) &&
      !(fs::is_directory(folder, error) && fs::is_empty(folder, error)))
    throw InputError("{}: is not an empty folder, and export replaces nothing", options.folder);

  require_static_policy(*options.job.planning.policy);
  LoadedGraph loaded(options);
  loaded.job.is_simulated = true;
  if (loaded.job.devices.names.empty()) loaded.job.devices.names = {"fpga0"};
  const PlannedJob job = loaded.plan(loaded.job);
  if (job.plan.designs.size() != 1)
    throw InputError("the plan uses {} FPGAs, and a project is for one; choose it with --devices",
                     job.plan.designs.size());
  const auto& [device, design] = *job.plan.designs.begin();
  const Project project = vitis_project(design, job.platform.devices[device].fabric);

  for (const auto& [name, text] : project) {
    const fs::path file = folder / name;
    fs::create_directories(file.parent_path(), error);
    if (error)
      throw InputError("{}: cannot be made: {}", file.parent_path().string(), error.message());
    AtomicFile(file).replace_with(text);
  }
  fs::permissions(folder / build_script, fs::perms::owner_exec, fs::perm_options::add);
  fmt::print("{} and {} are in {}. With Vitis, '{} PLATFORM' builds taskrun.xclbin there.\n",
             counted(std::ssize(design.kernels), "kernel"),
             counted(std::ssize(design.links), "stream"), options.folder,
             (folder / build_script).string());
  return success;
}

}  // namespace taskrun
