// As replay.c, with a job that lasts until the process ends.
#include <fstream>
#include <taskrun/taskrun.hpp>

std::vector<double> temperature(size_t{5} * 137 * 24);
std::optional<taskrun::Job> lasting;

int main(int, char** argv) try {
  taskrun::Job& job =
      lasting.emplace("physics", taskrun::Settings{{"plan", argv[1]}, {"input", argv[2]}});
  job.set("columns", 100);
  job.set("steps", 2);
  job.bind("PT", {temperature.data(), {5, 137, 24}});
  job.fill();
  job.run();
  std::ofstream("state.raw", std::ios::binary)
      .write(reinterpret_cast<const char*>(temperature.data()), 8 * std::ssize(temperature));
} catch (const taskrun::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
