// Steps as a host model takes them, through each interface and with any nproma.
#include <unistd.h>

#include <cmath>
#include <sstream>

#include "runtime/loaded_graph.hpp"
#include "taskrun/taskrun.h"
#include "tools/bench/cases.hpp"
#include "tools/bench/child.hpp"
#include "tools/bench/model_arrays.hpp"

namespace taskrun {
namespace {

namespace fs = std::filesystem;

constexpr int model_columns = 16384;

// One step of a graph. On a GPU its arrays are resident.
struct Stepping {
  const Bench& bench;
  std::string graph;
  int columns;
  int repeats;
  ModelArrays::Shape shape{};
  Precision precision = Precision::float64;

  [[nodiscard]] bool is_on_gpu() const { return bench.device.own_memory; }
  [[nodiscard]] bool has_steps() const { return !fs::path(graph).has_extension(); }
  [[nodiscard]] int threads() const { return is_on_gpu() ? 1 : bench.device.threads; }
};

// What the command runs, without its files. It also gives the block width that it chose.
double through_command(Stepping& stepping) {
  GraphOptions options{stepping.graph, "", {}, stepping.bench.job_options()};
  options.job.uses_cost_cache = true;
  options.job.planning.resident = true;
  options.job.settings.assignments = {fmt::format("columns={}", stepping.columns)};
  if (stepping.has_steps()) options.job.settings.assignments.emplace_back("steps=1");
  const LoadedGraph loaded(options);
  const PlannedJob job = loaded.plan(loaded.job);
  StartedJob started(job);
  loaded.fill(started.execution);
  stepping.shape.nproma = job.plan.placement.tilings.front().block_width;
  return median_seconds(stepping.repeats, [&] { started.execution.run(); });
}

Job job_for(const Stepping& stepping) {
  Job job(stepping.graph, {{"devices", stepping.bench.device.name},
                           {"threads", stepping.threads()},
                           {"precision", std::string(name_of(stepping.precision))}});
  job.set("columns", stepping.columns);
  if (stepping.has_steps()) job.set("steps", 1);
  return job;
}

ModelArrays arrays_for(Job& job, const Stepping& stepping) {
  ModelArrays::Shape shape = stepping.shape;
  shape.residence = stepping.is_on_gpu() ? Residence::resident : Residence::shared;
  return {job, shape};
}

double through_cpp(const Stepping& stepping) {
  std::optional<ModelArrays> arrays;
  Job job = job_for(stepping);
  arrays.emplace(arrays_for(job, stepping));
  job.fill();
  const double seconds = median_seconds(stepping.repeats, [&] { job.run(); });
  if (const RunReport report = job.report(); report.bytes_copied + report.bytes_moved > 0)
    throw RunError("a step of {} has copied a host's array", stepping.graph);
  return seconds;
}

double through_c(const Stepping& stepping) {
  const auto check = [](int status) {
    if (status != TASKRUN_OK) throw RunError("{}", taskrun_error());
  };
  Job model = job_for(stepping);
  const ModelArrays arrays = arrays_for(model, stepping);
  taskrun_job* job = nullptr;
  check(taskrun_create(stepping.graph.c_str(), &job));
  const std::unique_ptr<taskrun_job, decltype(&taskrun_destroy)> owner(job, taskrun_destroy);
  check(taskrun_option(job, "devices", stepping.bench.device.name.c_str()));
  check(taskrun_option(job, "threads", std::to_string(stepping.threads()).c_str()));
  check(taskrun_set(job, "columns", stepping.columns));
  if (stepping.has_steps()) check(taskrun_set(job, "steps", 1));
  for (const auto& [name, array] : arrays.arrays) {
    const taskrun_array plain{array.data,
                              static_cast<int>(array.type) + TASKRUN_FLOAT32,
                              static_cast<int>(array.shape.size()),
                              array.shape.data(),
                              nullptr,
                              stepping.is_on_gpu() ? TASKRUN_RESIDENT : TASKRUN_SHARED};
    check(taskrun_bind(job, name.c_str(), &plain));
  }
  check(taskrun_fill(job));
  return median_seconds(stepping.repeats, [&] { check(taskrun_run(job)); });
}

double through_program(std::vector<std::string> command, const Stepping& stepping) {
  command.insert(command.end(), {stepping.graph, stepping.bench.device.name});
  for (const std::int64_t number : std::vector<std::int64_t>{
           stepping.threads(), stepping.columns, stepping.shape.nproma, stepping.repeats})
    command.push_back(std::to_string(number));
  std::istringstream printed(output_of(std::move(command)));
  std::vector<double> seconds(std::istream_iterator<double>(printed), {});
  if (std::ssize(seconds) != stepping.repeats) throw RunError("a timed host printed too little");
  std::sort(seconds.begin(), seconds.end());
  return seconds[seconds.size() / 2];
}

using Contender = std::pair<std::string, std::function<double()>>;

// They take turns, and each keeps its best, since a shared machine's speed drifts.
std::vector<double> best_of_rounds(const std::vector<Contender>& contenders) {
  constexpr int rounds = 3;
  std::vector<double> best(contenders.size(), INFINITY);
  for (int round = 0; round < rounds; ++round)
    for (size_t index = 0; index < best.size(); ++index)
      best[index] = std::min(best[index], contenders[index].second());
  return best;
}

void compare_interfaces(Stepping stepping, const std::string& name, std::optional<double> target) {
  std::vector<Contender> interfaces{{"the command", [&] { return through_command(stepping); }},
                                    {"C++", [&] { return through_cpp(stepping); }},
                                    {"C", [&] { return through_c(stepping); }}};
  for (const auto& [language, folder] : {std::pair("Fortran", "bin"), {"Python", "python"}}) {
    if (const fs::path program = build_tree() / folder / "bench-steps"; exists(program))
      interfaces.emplace_back(language,
                              [&, program] { return through_program({program}, stepping); });
    else
      fmt::print("  {}: skipped, since only a build tree has {}/bench-steps\n", language, folder);
  }
  const std::vector<double> seconds = best_of_rounds(interfaces);
  for (size_t index = 1; index < seconds.size(); ++index)
    print({.name = fmt::format("{} through {}", name, interfaces[index].first),
           .seconds = seconds[index],
           .peers = {{interfaces.front().first, seconds.front()}},
           .target_seconds = target.value_or(1.03 * seconds.front())});
}

void compare_layouts(Stepping stepping) {
  const std::int64_t element = element_bytes(ElementType::real, stepping.precision);
  std::vector<Contender> layouts;
  for (const ModelArrays::Shape& shape :
       std::vector<ModelArrays::Shape>{{8}, {24}, {32}, {100}, {128}, {32, element}}) {
    stepping.shape = shape;
    layouts.emplace_back(
        fmt::format("nproma {}{}", shape.nproma, shape.misalignment > 0 ? ", misaligned" : ""),
        [stepping] { return through_cpp(stepping); });
  }
  const std::vector<double> seconds = best_of_rounds(layouts);
  const double best = *std::min_element(seconds.begin(), seconds.end());
  for (size_t index = 0; index < seconds.size(); ++index)
    print({.name = fmt::format("{}, {} columns, {} precision, {}", stepping.graph, stepping.columns,
                               name_of(stepping.precision), layouts[index].first),
           .seconds = seconds[index],
           .target_seconds = 1.5 * best,
           .remark = fmt::format("{:.2f} times the best", seconds[index] / best)});
}

}  // namespace

void bench_interfaces(const Bench& bench) {
  const bool is_on_gpu = bench.device.own_memory;
  const fs::path file = fs::temp_directory_path() / fmt::format("taskrun-bench-{}.txtpb", getpid());
  GraphBuilder("trivial")
      .parameter("columns", 32, GraphBuilder::Type::integer)
      .dimension("column", "columns")
      .buffer("y", {"column"})
      .output("y")
      .task("fill")
      .save(file);
  compare_interfaces({bench, file, 32, 2001}, "a trivial step", is_on_gpu ? 50e-6 : 30e-6);
  fs::remove(file);
  compare_interfaces({bench, "physics", model_columns, is_on_gpu ? 21 : 1},
                     fmt::format("a step of physics on {} columns", model_columns), std::nullopt);
}

void bench_nproma(const Bench& bench) {
  const bool is_on_gpu = bench.device.own_memory;
  for (const Precision precision : {Precision::float64, Precision::float32}) {
    compare_layouts({bench,
                     "physics",
                     is_on_gpu ? model_columns : 1000 * bench.device.threads,
                     is_on_gpu ? 9 : 1,
                     {},
                     precision});
    compare_layouts({bench, "cloudsc", model_columns, 9, {}, precision});
  }
}

}  // namespace taskrun
