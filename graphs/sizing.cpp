// Turns a Graph into a Problem.
#include <cmath>
#include <set>

#include "graphs/cadence.hpp"
#include "graphs/dataflow.hpp"
#include "graphs/pruning.hpp"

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
        settings_(settings),
        parameters_(
            evaluate_parameters(graph, settings.assignments, settings.inputs, settings.precision)),
        problem_(problem) {}

  void size_dimensions() {
    for (size_t i = 0; i < graph_.parameters.size(); ++i) {
      const Graph::Parameter& parameter = graph_.parameters[i];
      const double found = parameters_.values[i];
      const bool is_own =
          parameter.constant_of == nullptr && parameter.name.find('.') == std::string::npos;
      if (parameter.settable &&
          (is_own ||
           found != parameter.default_in(problem_.precision).evaluate(parameters_.values)))
        problem_.parameters.emplace_back(parameter.name, found);
      if (!problem_.parameters.empty() && problem_.parameters.back().first == parameter.name &&
          (parameter.type == ValueType::grid || !parameter.choices.empty()))
        problem_.value_names[parameter.name] = value_text(parameter, found);
    }

    for (const Graph::Dimension& dimension : graph_.dimensions) {
      const double size = value(dimension.size, ValueType::integer, {.min = 1}, dimension.place,
                                "the size of " + dimension.name);
      problem_.dimensions.push_back({dimension.name, static_cast<std::int64_t>(size),
                                     dimension.repeats, dimension.dataset,
                                     parameters_.origin_of(dimension.size)});
      note_meaning(dimension, problem_.dimensions.back());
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
    for (const Step& step : from) add_step(step, steps);
  }

  void add_program() {
    if (!settings_.output_steps.empty() || settings_.output_every > 0) plan_records();
    add_steps(graph_.steps, problem_.steps);
  }

 private:
  void add_step(const Step& step, std::vector<Step>& steps) {
    if (step.is_loop())
      add_loop(graph_.loops[step.index], steps);
    else
      add_task(graph_.tasks[step.index], steps);
  }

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

  void note_meaning(const Graph::Dimension& from, Dimension& dimension) const {
    dimension.counts_fields = from.counts_fields;
    dimension.ends_at = from.ends_at;
    dimension.block_width = from.counts_fields ? 1 : 0;
    if (const auto grid = from.size.argument_of("points"))
      dimension.origin = fmt::format(
          ", the grid {}{}", dimension.grid.emplace(grid->evaluate(parameters_.values)).name(),
          parameters_.origin_of(*grid));
    if (const auto truncation = from.size.argument_of("coefficients")) {
      dimension.truncation = static_cast<int>(truncation->evaluate(parameters_.values));
      dimension.origin =
          fmt::format(", for T{}{}", *dimension.truncation, parameters_.origin_of(*truncation));
    }
  }

  // Such as "; levels is from input.h5: KLEV".
  [[nodiscard]] std::string origins_of(const Graph::Task& task) const {
    std::string text;
    for (const Expression& argument : task.arguments)
      if (const auto index = argument.bare_parameter();
          index && !parameters_.origins[*index].empty())
        text += fmt::format("; {} is from {}", graph_.parameters[*index].name,
                            parameters_.origins[*index]);
    return text;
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
      return add_reduction(*reduction, std::move(task), steps);
    try {
      steps.push_back(problem_.add_task(std::move(task)));
    } catch (const InputError& error) {
      throw InputError("{}{}", error.what(), origins_of(from));
    }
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

  [[nodiscard]] std::int64_t count_of(const Graph::Loop& loop) const {
    return static_cast<std::int64_t>(value(loop.count, ValueType::integer,
                                           {.min = loop.until >= 0 ? 1.0 : 0.0}, loop.place,
                                           "the count"));
  }

  [[nodiscard]] Cadence cadence_of(const std::pair<Expression, Place>& every) const {
    return {static_cast<std::int64_t>(
        value(every.first, ValueType::integer, {.min = 1}, every.second, "'every'"))};
  }

  void add_loop(const Graph::Loop& from, std::vector<Step>& steps) {
    if (from.is_condition) {
      if (value(from.count, ValueType::real, {}, from.place, "'when'") != 0)
        add_steps(from.steps, steps);
      return;
    }
    std::vector<Cadence> cadences;
    cadences.reserve(from.every.size() + 1);
    std::vector<std::int64_t> singled_out;
    for (const auto& entry : from.every) cadences.push_back(cadence_of(entry.second));
    if (&from == time_loop_) {
      if (const std::int64_t every = settings_.output_every; every > 0)
        cadences.push_back({every, every - 1});
      for (const std::int64_t step :
           std::set(settings_.output_steps.begin(), settings_.output_steps.end()))
        singled_out.push_back(step - 1);
    }
    const auto stretches = stretches_of(count_of(from), cadences, singled_out);
    if (!stretches)
      refuse(from.place, "the loop's steps and outputs come in too irregular a pattern");
    for (const Stretch& stretch : *stretches) add_stretch(from, stretch, steps);
  }

  void add_test(const Graph::Loop& from, Loop& loop) const {
    loop.below = value(from.below, ValueType::real, {.min = 0}, from.place, "below");
    loop.limit = loop.count;
    if (from.expected)
      loop.count = std::min<std::int64_t>(
          loop.limit,
          std::llround(value(*from.expected, ValueType::real, {1, 1e15}, from.place, "expected")));
    loop.complaint = from.complaint;
    for (Complaint::Part& part : loop.complaint.parts)
      if (const int index = std::exchange(part.parameter, -1); index >= 0)
        part.text += value_text(graph_.parameters[index], parameters_.values[index]);
    for (const Complaint::Part& part : from.complaint.parts)  // a list needs its end
      if (const int last = part.buffer < 0 ? -1 : graph_.buffers[part.buffer].split_dimension();
          last >= 0 && graph_.dimensions[last].ends_at >= 0)
        loop.complaint.unshown.push_back(graph_.dimensions[last].ends_at);
  }

  void add_stretch(const Graph::Loop& from, const Stretch& stretch, std::vector<Step>& steps) {
    Loop loop{.count = stretch.count, .place = from.place};
    for (const Stretch& inner : stretch.inner) add_stretch(from, inner, loop.steps);
    loop.span = stretch.span();
    if (stretch.inner.empty()) {
      loop.until = from.until;
      loop.rotations = from.rotations;
      if (loop.until >= 0) add_test(from, loop);
      for (size_t index = 0; index < from.steps.size(); ++index)
        if (const auto every = from.every.find(index);
            every == from.every.end() || cadence_of(every->second).strikes(stretch.first))
          add_step(from.steps[index], loop.steps);
    }
    if (loop.until < 0 && loop.rotations.empty() && (loop.count == 1 || loop.steps.empty())) {
      steps.insert(steps.end(), loop.steps.begin(), loop.steps.end());
    } else {
      steps.push_back({Step::Kind::loop, static_cast<int>(problem_.loops.size())});
      problem_.loops.push_back(std::move(loop));
    }
    const std::vector<std::int64_t>& chosen = problem_.output_steps;
    if (&from == time_loop_ && stretch.inner.empty() &&
        std::binary_search(chosen.begin(), chosen.end(), stretch.first + 1))
      add_records(steps);
  }

  void plan_records() {
    constexpr std::int64_t most_records = 1'000'000;
    const char* const option = settings_.output_every > 0 ? "--output-every" : "--output-steps";
    for (const Step& step : graph_.steps) {
      const auto count =
          step.is_loop() ? graph_.loops[step.index].count.bare_parameter() : std::nullopt;
      if (!count || graph_.loops[step.index].until >= 0 || graph_.loops[step.index].is_condition)
        continue;
      const std::string& name = graph_.parameters[*count].name;  // an included graph's has a prefix
      if (name == "steps" || (name.ends_with(".steps") && time_loop_ == nullptr))
        time_loop_ = &graph_.loops[step.index];
    }
    if (time_loop_ == nullptr)
      throw InputError("{}: {} has no outer loop whose count is the parameter 'steps'", option,
                       graph_.name);
    const std::int64_t count = count_of(*time_loop_);
    const std::int64_t every = settings_.output_every;
    if (every > count || (every > 0 && count / every > most_records))
      throw InputError("--output-every {}: {} steps would give {} outputs", every, count,
                       count / every);
    std::set<std::int64_t> chosen;
    for (std::int64_t step = every; every > 0 && step <= count; step += every) chosen.insert(step);
    for (const std::int64_t step : settings_.output_steps) {
      if (step < 1 || step > count)
        throw InputError("--output-steps {}: the steps run from 1 to {}", step, count);
      chosen.insert(step);
    }
    problem_.output_steps.assign(chosen.begin(), chosen.end());

    std::set<int> changed;
    note_changes(*time_loop_, changed);
    std::copy_if(changed.begin(), changed.end(), std::back_inserter(problem_.recorded),
                 [this](int buffer) { return problem_.buffers[buffer].is_output; });
    if (problem_.recorded.empty()) throw InputError("{}: the steps change no output", option);
  }

  void note_changes(const Graph::Loop& loop, std::set<int>& changed) const {
    for (const std::vector<int>& rotation : loop.rotations)
      changed.insert(rotation.begin(), rotation.end());
    for (const Step& step : loop.steps) {
      if (step.is_loop()) {
        note_changes(graph_.loops[step.index], changed);
        continue;
      }
      const Graph::Task& task = graph_.tasks[step.index];
      for (size_t i = 0; i < task.buffers.size(); ++i)
        if (task.codelet->port(i).access != Access::read) changed.insert(task.buffers[i]);
    }
  }

  // One task for each dimension, so that a tile's outputs leave together.
  void add_records(std::vector<Step>& steps) {
    std::map<int, std::vector<int>> by_dimension;
    for (const int buffer : problem_.recorded)
      by_dimension[problem_.buffers[buffer].split_dimension()].push_back(buffer);
    for (const auto& entry : by_dimension)
      steps.push_back(problem_.add_task({.codelet = &catalog_.at(recording_codelet),
                                         .buffers = entry.second,
                                         .place = time_loop_->place}));
  }

  const Graph& graph_;
  const Catalog& catalog_;
  const ProblemSettings& settings_;
  ParameterValues parameters_;
  Problem& problem_;
  const Graph::Loop* time_loop_ = nullptr;  // if outputs are recorded
};

void choose_outputs(const Graph& graph, const std::vector<std::string>& names, Problem& problem) {
  if (names.empty()) return;
  for (Buffer& buffer : problem.buffers) buffer.is_output = false;
  std::set<std::string_view> datasets;
  for (const std::string& name : names) {
    Buffer& chosen = problem.buffers[graph.buffer_named(name, "--outputs: ")];
    chosen.output_rank = static_cast<int>(&name - names.data());
    if (!std::exchange(chosen.is_output, true) && !datasets.insert(chosen.dataset).second)
      throw InputError("--outputs: a file would have two datasets named '{}'", chosen.dataset);
  }
}

// A file needs the scalar that tells how long an output is.
void add_ends_of_outputs(const Graph& graph, Problem& problem) {
  for (const Buffer& buffer : problem.buffers)
    if (const int last = buffer.split_dimension();
        buffer.is_output && last >= 0 && graph.dimensions[last].ends_at >= 0)
      problem.buffers[graph.dimensions[last].ends_at].is_output = true;
}

void find_sources_of_inputs(const Graph& graph, const ProblemSettings& settings, Problem& problem) {
  const InputFacts* const files = settings.inputs;
  const Hosting* const host = settings.hosting;
  const bool has_case = files == nullptr || graph.standard_case_fills_gaps;
  const bool wants_case = files != nullptr || host == nullptr || host->uses_standard_case;
  std::set<int> filled;
  for (const Step step : graph.standard_case) {
    const Graph::Task& task = graph.tasks[step.index];
    for (size_t i = 0; has_case && i < task.buffers.size(); ++i)
      if (task.codelet->port(i).access == Access::write) filled.insert(task.buffers[i]);
  }
  for (int index = 0; index < std::ssize(problem.buffers); ++index) {
    Buffer& buffer = problem.buffers[index];
    if (!buffer.is_input) continue;
    const bool is_in_files = files != nullptr && files->shape(buffer.dataset).has_value();
    buffer.is_made_up = !is_in_files && filled.contains(index);
    if (!buffer.may_be_absent) continue;
    buffer.is_input = is_in_files || (buffer.is_made_up && wants_case) ||
                      (host != nullptr && host->bindings.contains(buffer.name));
    buffer.is_absent = !buffer.is_input;
  }
}

}  // namespace

Problem make_problem(const Graph& graph, const Catalog& catalog, const ProblemSettings& settings) {
  Problem problem;
  problem.name = graph.name;
  problem.precision = settings.precision;
  problem.buffers = graph.buffers;
  problem.files = graph.files;
  choose_outputs(graph, settings.outputs, problem);
  add_ends_of_outputs(graph, problem);
  find_sources_of_inputs(graph, settings, problem);
  const bool fills_gaps = settings.inputs != nullptr && graph.standard_case_fills_gaps;
  if (fills_gaps) require_some_dataset(graph, *settings.inputs);
  Sizer sizer(graph, catalog, settings, problem);
  sizer.size_dimensions();
  if (settings.inputs == nullptr || fills_gaps)
    sizer.add_steps(graph.standard_case, problem.standard_case);
  sizer.add_program();
  if (settings.hosting != nullptr) apply_hosting(*settings.hosting, problem);
  check_dataflow(problem);
  prune(problem);
  if (settings.inputs != nullptr && settings.hosting == nullptr)
    require_datasets(graph, problem.buffers, *settings.inputs);
  return problem;
}

}  // namespace taskrun
