#include "graphs/problem.hpp"

#include <cmath>

#include "graphs/dataflow.hpp"

namespace taskrun {
namespace {

// Far past any memory, and small enough that sizes in bytes cannot overflow.
constexpr double most_elements = 0x1p50;

class Sizer {
 public:
  Sizer(const Graph& graph, const Catalog& catalog, const ProblemSettings& settings,
        Problem& problem)
      : graph_(graph),
        catalog_(catalog),
        parameters_(evaluate_parameters(graph, settings.assignments, settings.inputs)),
        problem_(problem) {}

  void size_dimensions() {
    for (size_t i = 0; i < graph_.parameters.size(); ++i) {
      const Graph::Parameter& parameter = graph_.parameters[i];
      const double found = parameters_.values[i];
      if (parameter.constant_of == nullptr ? parameter.settable
                                           : found != parameter.value.evaluate({}))
        problem_.parameters.emplace_back(parameter.name, found);
    }

    for (const Graph::Dimension& dimension : graph_.dimensions) {
      const double size = value(dimension.size, ValueType::integer, {.min = 1}, dimension.place,
                                "the size of " + dimension.name);
      problem_.dimensions.push_back({dimension.name, static_cast<std::int64_t>(size),
                                     dimension.repeats, dimension.dataset,
                                     parameters_.origin_of(dimension.size)});
    }
    for (const Graph::SizeRule& rule : graph_.size_rules) {
      const Dimension& dimension = problem_.dimensions[rule.dimension];
      const double wanted = rule.size.evaluate(parameters_.values);
      if (static_cast<double>(dimension.size) != wanted)
        refuse(rule.place, "dimension '{}' has size {}{}, but must have {} here", dimension.name,
               dimension.size, dimension.origin, wanted);
    }
    for (const Buffer& buffer : graph_.buffers) refuse_if_huge(buffer);
  }

  void add_steps(const std::vector<Step>& from, std::vector<Step>& steps) {
    for (const Step& step : from) {
      if (step.is_loop())
        add_loop(graph_.loops[step.index], steps);
      else
        add_task(graph_.tasks[step.index], steps);
    }
  }

 private:
  [[nodiscard]] double value(const Expression& expression, ValueType type, const Range& range,
                             const Place& place, std::string_view what) const {
    const double result = expression.evaluate(parameters_.values);
    std::string fault = violation(result, type, range);
    if (fault.empty() && problem_.precision == Precision::float32 && result != 0 &&
        (std::abs(result) > std::numeric_limits<float>::max() ||
         std::abs(result) < std::numeric_limits<float>::min()))
      fault = "single precision cannot hold that";
    if (!fault.empty())
      refuse(place, "{} is {}{}, but {}", what, result, parameters_.origin_of(expression), fault);
    return result;
  }

  void refuse_if_huge(const Buffer& buffer) const {
    double elements = 1;
    for (const int dimension : buffer.dimensions)
      elements *= static_cast<double>(problem_.dimensions[dimension].size);
    if (elements > most_elements)
      refuse(buffer.place, "buffer '{}' would have {:.3g} elements, which no memory holds",
             buffer.name, elements);
  }

  void add_task(const Graph::Task& from, std::vector<Step>& steps) {
    Task task{from.codelet, from.buffers, {}, from.device, from.tolerance, from.place};
    task.arguments.reserve(from.arguments.size());
    for (size_t i = 0; i < from.arguments.size(); ++i) {
      const Parameter& parameter = from.codelet->parameters[i];
      task.arguments.push_back(
          value(from.arguments[i], parameter.type, parameter.range, from.place, parameter.name));
    }
    if (const auto& reduction = from.codelet->reduction)
      add_reduction(*reduction, std::move(task), steps);
    else
      steps.push_back(problem_.add_task(std::move(task)));
  }

  // The result is the task's last port.
  void add_reduction(const Reduction& reduction, Task task, std::vector<Step>& steps) {
    const int result = task.buffers.back();
    const int sums = static_cast<int>(problem_.buffers.size());
    const int dimension = problem_.buffers[task.buffers.front()].split_dimension();
    Buffer buffer{.name = "partial sums of " + problem_.buffers[result].name,
                  .type = ElementType::float64,
                  .one_per_block = true,
                  .place = task.place};
    if (dimension >= 0) buffer.dimensions = {dimension};
    problem_.buffers.push_back(std::move(buffer));

    Task total = task;
    total.codelet = &catalog_.at(reduction.total);
    total.buffers = {sums, result};
    task.codelet = &catalog_.at(reduction.partial);
    task.buffers.back() = sums;
    steps.push_back(problem_.add_task(std::move(task)));
    steps.push_back(problem_.add_task(std::move(total)));
  }

  void add_loop(const Graph::Loop& from, std::vector<Step>& steps) {
    const bool converges = from.until >= 0;
    Loop loop{.until = from.until, .rotations = from.rotations, .place = from.place};
    loop.count = static_cast<std::int64_t>(value(
        from.count, ValueType::integer, {.min = converges ? 1.0 : 0.0}, from.place, "the count"));
    if (converges) loop.below = value(from.below, ValueType::real, {.min = 0}, from.place, "below");
    if (loop.count == 0) return;
    if (loop.count == 1 && !converges && loop.rotations.empty()) {
      add_steps(from.steps, steps);
      return;
    }
    add_steps(from.steps, loop.steps);
    if (loop.steps.empty() && !converges && loop.rotations.empty()) return;
    steps.push_back({Step::Kind::loop, static_cast<int>(problem_.loops.size())});
    problem_.loops.push_back(std::move(loop));
  }

  const Graph& graph_;
  const Catalog& catalog_;
  ParameterValues parameters_;
  Problem& problem_;
};

}  // namespace

Extent Problem::extent(int buffer) const {
  Extent extent;
  for (const int dimension : buffers[buffer].dimensions) {
    extent.rows *= extent.points;
    extent.points = dimensions[dimension].size;
  }
  return extent;
}

std::vector<Extent> Problem::extents(const Task& task) const {
  std::vector<Extent> all;
  all.reserve(task.buffers.size());
  for (const int buffer : task.buffers) all.push_back(extent(buffer));
  return all;
}

double Problem::bytes(int buffer) const {
  constexpr double usual_block = 1024;  // the plan chooses the real one
  const Extent size = extent(buffer);
  const auto plain = static_cast<double>(size.rows * size.points * element_bytes(buffer));
  return buffers[buffer].one_per_block ? plain / usual_block : plain;
}

Step Problem::add_task(Task task) {
  const std::vector<Extent> sizes = extents(task);
  task.dimension = -1;
  task.cost = {};
  bool divisible = true;
  for (size_t i = 0; i < task.buffers.size(); ++i) {
    const Port& port = task.codelet->port(i);
    const int buffer = task.buffers[i];
    task.cost.bytes += bytes(buffer) * (port.access == Access::read_write ? 2 : 1);
    if (port.reach == Reach::whole || buffers[buffer].dimensions.empty()) {
      divisible &= port.access == Access::read;
      continue;
    }
    task.dimension = buffers[buffer].split_dimension();
    task.cost.parallelism =
        std::max(task.cost.parallelism, static_cast<double>(sizes[i].rows * sizes[i].points));
  }
  if (!divisible) task.dimension = -1;
  const Call call{task.arguments, sizes, precision};
  if (task.codelet->validate != nullptr)
    if (const std::string fault = task.codelet->validate(call); !fault.empty())
      refuse(task.place, "{}", fault);
  if (task.codelet->cost != nullptr) task.codelet->cost(call, task.cost);
  tasks.push_back(std::move(task));
  return {Step::Kind::task, static_cast<int>(tasks.size()) - 1};
}

Problem make_problem(const Graph& graph, const Catalog& catalog, const ProblemSettings& settings) {
  Problem problem;
  problem.name = graph.name;
  problem.precision = settings.precision;
  problem.buffers = graph.buffers;
  problem.files = graph.files;
  Sizer sizer(graph, catalog, settings, problem);
  sizer.size_dimensions();
  if (settings.inputs == nullptr) sizer.add_steps(graph.standard_case, problem.standard_case);
  sizer.add_steps(graph.steps, problem.steps);
  check_dataflow(problem);
  return problem;
}

}  // namespace taskrun
