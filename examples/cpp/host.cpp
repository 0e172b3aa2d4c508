// Builds a graph of physics and a codelet of its own, and steps it with a growing time step.
#include <cstdio>
#include <numeric>
#include <taskrun/codelet.hpp>

namespace {

constexpr std::int64_t columns = 100, levels = 60, nproma = 24;
constexpr std::int64_t blocks = (columns + nproma - 1) / nproma;

// The surface warms the lowest layer.
void warm_from_below(const taskrun::Block& block) {
  double* const lowest = block.port<double>(0) + (block.rows[0] - 1) * block.nproma;
  for (std::int64_t column = 0; column < block.columns; ++column)
    lowest[column] += block.parameters[0] * block.parameters[1];
}

}  // namespace

int main() try {
  taskrun::add_codelet(
      {"surface-heating", {{"PT", taskrun::Intent::read_write}}, {{"dt"}, {"rate", 1e-4}}},
      {.cpu = warm_from_below, .real = taskrun::Array::Type::float64, .is_thread_safe = true});

  taskrun::GraphBuilder graph("heated-physics");
  graph.parameter("dt", 450).input("PT").output("PT").output("precipitation");
  graph.include("physics", {},
                {{"columns", columns}, {"levels", levels}, {"steps", 1}, {"dt", "dt"}});
  graph.task("surface-heating");

  std::vector<double> temperature(blocks * levels * nproma), precipitation(columns);
  taskrun::Job job(graph, {{"standard-case", true}});  // for the arrays that stay unbound
  job.bind("PT", {temperature.data(), {blocks, levels, nproma}});
  job.bind("precipitation", {precipitation.data(), {columns}});
  job.fill();

  for (const double dt : {150, 300, 450}) {
    job.set("dt", dt);
    job.start();
    std::printf("%3.0f s: ", dt);  // the host is free meanwhile
    job.wait();
    std::printf("%.5f mm of precipitation\n",
                std::reduce(precipitation.begin(), precipitation.end()) / columns);
  }
  const taskrun::RunReport report = job.report();
  std::printf("plans: %ld, bytes copied: %ld, last step: %.3f s\n", report.plans,
              report.bytes_copied, report.seconds);
} catch (const taskrun::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
