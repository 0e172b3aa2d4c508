// What a user waits for before the work starts.
#include <unistd.h>

#include "codelets/catalog.hpp"
#include "scheduler/generators.hpp"
#include "scheduler/platform_file.hpp"
#include "tools/bench/cases.hpp"
#include "tools/bench/child.hpp"

namespace taskrun {
namespace {

double planning_seconds(const Graph& graph, const JobOptions& options, int repeats) {
  return median_seconds(repeats, [&] { const PlannedJob job(graph, builtin_codelets(), options); });
}

}  // namespace

void bench_startup(const Bench& bench) {
  namespace fs = std::filesystem;
  const fs::path output = fs::temp_directory_path() / fmt::format("taskrun-bench-{}.nc", getpid());
  std::vector<std::string> command{fs::read_symlink("/proc/self/exe"),
                                   "cloudsc",
                                   "--set=columns=100",
                                   "--devices=cpu",
                                   "--output",
                                   output};
  if (!bench.options.input.empty()) command.push_back("--input=" + bench.options.input);
  const double seconds = median_seconds(9, [&] { output_of(command); });
  fs::remove(output);
  print({.name = "the whole process for 100 columns, with its output file",
         .seconds = seconds,
         .target_seconds = 0.5});
}

void bench_planning(const Bench& bench) {
  const Graph cloudsc = check_graph(GraphFile::open("cloudsc"), builtin_codelets());
  for (const char* platform : {"h100", "study-wide"})
    print({.name = fmt::format("plan cloudsc, 163840 columns, for {}", platform),
           .seconds = planning_seconds(
               cloudsc,
               {.settings = {{"columns=163840"}}, .platform = platform, .is_simulated = true}, 9),
           .target_seconds = 0.02});
  for (const char* name : {"radiation", "physics"})
    print({.name = fmt::format("plan {}, 163840 columns, 48 steps, for h100", name),
           .seconds = planning_seconds(check_graph(GraphFile::open(name), builtin_codelets()),
                                       {.settings = {{"columns=163840", "steps=48"}},
                                        .platform = "h100",
                                        .is_simulated = true},
                                       9),
           .target_seconds = 0.02});
  const Platform mixed = open_platform("study-mixed", builtin_codelets());
  for (const int tasks : {100, 1000, 10'000, 100'000}) {
    const auto file = std::make_shared<GraphFile>(
        "layered", generate({"layered", tasks}, mixed).graph(FileFormat::binary),
        FileFormat::binary);
    print({.name = fmt::format("plan a layered graph of {} tasks for study-mixed", tasks),
           .seconds = planning_seconds(check_graph(file, builtin_codelets()),
                                       {.platform = mixed.name, .is_simulated = true}, 3),
           .target_seconds = 2});
  }

  const StencilDag dag{100, 1000};
  const GraphFile original("stencil", dag.text_graph(), FileFormat::text);
  for (const auto& form : {std::pair{FileFormat::binary, "binary"},
                           {FileFormat::text, "text"},
                           {FileFormat::json, "JSON"}}) {
    const std::string content = original.serialize(form.first);
    const double seconds = median_seconds(3, [&] {
      const auto file = std::make_shared<GraphFile>("stencil", content, form.first);
      const PlannedJob job(check_graph(file, builtin_codelets()), builtin_codelets(),
                           bench.job_options());
    });
    print({.name = fmt::format("parse, check and plan {} tasks from {}", dag.tasks(), form.second),
           .seconds = seconds,
           .target_seconds = 2});
  }
}

}  // namespace taskrun
