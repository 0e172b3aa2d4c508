// A graph with its numbers: sizes, arguments, loop counts and costs.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "graphs/blocks.hpp"
#include "graphs/graph.hpp"
#include "graphs/grid.hpp"
#include "graphs/hosting.hpp"
#include "graphs/parameters.hpp"

namespace taskrun {

struct Task {
  const Codelet* codelet = nullptr;
  std::vector<int> buffers{};
  std::vector<double> arguments{};
  std::string device{};
  double tolerance = 0;
  Place place{};
  int dimension = -1;  // along which it can be split, or -1
  Cost cost{};
  double gpu_table_bytes = 0;
  std::shared_ptr<const Circuit> circuit{};  // once the problem has added them
  std::vector<OpticalOption> optical{};      // once an assessor has added them
  int first_stage = -1;                      // of those that it replaces
  // Its share of the tolerance: as the planner may state it, and as a run may measure it.
  double most_error = std::numeric_limits<double>::infinity();
  double allowed_error = 0;
  std::vector<int> halos{};  // in points, by port; empty where the ports say it themselves

  [[nodiscard]] int halo(size_t binding) const {
    const Port& port = codelet->port(binding);
    return port.reach != Reach::halo ? 0 : halos.empty() ? port.halo : halos[binding];
  }
};

struct Loop {
  std::int64_t count = 1;  // at least 1; with `until`, the iterations that a plan counts on
  int until = -1;          // a scalar buffer
  double below = 0;
  std::vector<std::vector<int>> rotations{};
  std::vector<Step> steps{};
  Place place{};
  std::int64_t limit = 0;  // with `until`, where it is not the count
  Complaint complaint{};
  std::int64_t span = 1;  // iterations of the graph's loop in one of its own; more for a cadence

  [[nodiscard]] std::int64_t most_iterations() const { return std::max(count, limit); }
  // That the host reads, to end the loop or to say why it does not end.
  [[nodiscard]] std::vector<int> watched_buffers() const;
};

struct Dimension {
  std::string name;
  std::int64_t size = 1;
  bool repeats = false;
  std::string dataset{};
  std::string origin{};          // such as " (from input.h5: KLEV)"
  std::int64_t block_width = 0;  // of a host's arrays, or 1 for fields; 0: the planner chooses
  bool counts_fields = false;
  // If its size is points(grid), or coefficients(truncation).
  std::optional<Grid> grid{};
  std::optional<int> truncation{};
  int ends_at = -1;  // a scalar buffer
  // In points: rank r owns from cut r to the next. Without any, each rank does all of it.
  std::vector<std::int64_t> cuts{};
  std::int64_t edge_points =
      0;  // beside other ranks, that wait for their halos in tiles of their own
};

struct Problem {
  std::string name;
  Precision precision = Precision::float64;
  std::vector<std::pair<std::string, double>> parameters;  // constants only where changed
  std::map<std::string, std::string> value_names;          // of those that are grids or choices
  std::vector<Dimension> dimensions;
  std::vector<Buffer> buffers;
  std::vector<Task> tasks;  // some may no longer be among the steps
  std::vector<Loop> loops;
  std::vector<Step> steps;
  std::vector<Step> standard_case;  // for the inputs that no file fills
  std::vector<std::shared_ptr<const GraphFile>> files;
  // The outputs that are also written at these steps, which count from 1.
  std::vector<int> recorded;
  std::vector<std::int64_t> output_steps;
  bool is_hosted = false;  // a host program binds its arrays
  // Among ranks, a problem has the sizes of all and the steps of one.
  int rank = 0;
  std::vector<int> node_of_rank{0};
  std::vector<int> kept_at_pauses{};  // buffers, which go to their new owners
  bool makes_whole_case = false;      // each rank makes all of the standard case

  [[nodiscard]] int ranks() const { return static_cast<int>(node_of_rank.size()); }
  [[nodiscard]] bool is_divided(int dimension) const {
    return dimension >= 0 && !dimensions[dimension].cuts.empty();
  }
  // A scalar's dimension, -1, has one point.
  [[nodiscard]] BlockRange points_of(int owner, int dimension) const {
    if (!is_divided(dimension)) return {0, dimension < 0 ? 1 : dimensions[dimension].size};
    return {dimensions[dimension].cuts[owner], dimensions[dimension].cuts[owner + 1]};
  }
  [[nodiscard]] BlockRange own_points(int dimension) const { return points_of(rank, dimension); }
  [[nodiscard]] double own_share(int dimension) const {
    return !is_divided(dimension) ? 1
                                  : static_cast<double>(own_points(dimension).size()) /
                                        static_cast<double>(dimensions[dimension].size);
  }

  [[nodiscard]] Extent extent(int buffer) const;
  [[nodiscard]] Extent own_extent(int buffer) const {
    return {extent(buffer).rows, own_points(buffers[buffer].split_dimension()).size()};
  }
  [[nodiscard]] std::vector<Extent> extents(const Task& task) const;
  [[nodiscard]] std::int64_t element_bytes(int buffer) const {
    return taskrun::element_bytes(buffers[buffer].type, precision);
  }
  // Without padding.
  [[nodiscard]] double bytes(int buffer) const;

  [[nodiscard]] bool counts_fields(int dimension) const {
    return dimension >= 0 && dimensions[dimension].counts_fields;
  }
  // The grid or the spherical harmonics that a buffer's fields are on, or null.
  [[nodiscard]] const Dimension* horizontal(int buffer) const;
  // The grid whose points are the buffer's last dimension, or null.
  [[nodiscard]] const Dimension* nodes(int buffer) const;
  // In a file's order, without an omitted one.
  [[nodiscard]] std::vector<int> file_dimensions(int buffer) const;
  // Of the tables that the steps' kernels would keep on a GPU.
  [[nodiscard]] double gpu_table_bytes() const;

  // By buffer: a step writes it, or it rotates.
  [[nodiscard]] std::vector<bool> changed_buffers() const;

  // Otherwise a loop may end before its count.
  [[nodiscard]] bool counts_are_exact() const {
    return std::all_of(loops.begin(), loops.end(), [](const Loop& loop) { return loop.until < 0; });
  }

  // Both work out the task's dimension and cost, and refuse arguments that the codelet does not
  // take.
  Step add_task(Task task);
  void weigh(Task& task) const;

  // Describes the steps' FPGA kernels, if the platform has an FPGA to take them.
  void add_circuits(const Platform& platform);

  // Calls visit(task index, times that it runs at most) for each task among `among`.
  template <class Visit>
  void for_each_task(const std::vector<Step>& among, const Visit& visit, double times = 1) const {
    for (const Step& step : among) {
      if (step.is_loop())
        for_each_task(loops[step.index].steps, visit,
                      times * static_cast<double>(loops[step.index].count));
      else
        visit(step.index, times);
    }
  }
};

struct ProblemSettings {
  std::vector<std::string> assignments{};  // "name=value"
  Precision precision = Precision::float64;
  const InputFacts* inputs = nullptr;
  std::vector<std::string> outputs{};  // any buffers, in the place of the graph's outputs
  // Iterations of the loop over the parameter `steps`, after which its outputs are recorded.
  std::vector<std::int64_t> output_steps{};
  std::int64_t output_every = 0;
  const Hosting* hosting = nullptr;
};

// Throws InputError. Loops that never run and tasks that no output needs are dropped, steps with
// `every` become nested loops, and reductions become their two tasks.
Problem make_problem(const Graph& graph, const Catalog& catalog, const ProblemSettings& settings);

}  // namespace taskrun
