#include "scheduler/fusion.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <span>

#include "scheduler/cost_model.hpp"

namespace taskrun {
namespace {

// False if the name already has another value.
template <class Value>
bool agree(std::map<std::string_view, Value>& known, std::string_view name, Value value) {
  return known.emplace(name, value).first->second == value;
}

class Fuser {
 public:
  Fuser(Problem& problem, const Codelet& fused, const std::function<bool(int)>& is_chosen)
      : problem_(problem),
        fused_(fused),
        is_chosen_(is_chosen),
        uses_(problem.buffers.size()),
        lasts_(problem.buffers.size()) {
    find_lasting(problem.steps);
    problem.for_each_task(problem.steps, [&](int task, double) {
      for (const int buffer : problem.tasks[task].buffers) ++uses_[buffer];
    });
    for (const Loop& loop : problem.loops) {
      find_lasting(loop.steps);
      if (loop.until >= 0) keep(loop.until);
      for (const std::vector<int>& rotation : loop.rotations)
        for (const int buffer : rotation) keep(buffer);
    }
  }

  void rewrite(std::vector<Step>& steps) {
    std::vector<Step> result;
    for (std::span<const Step> rest = steps; !rest.empty();) {
      std::optional<Task> task =
          starts_with_run(rest) && is_chosen_(rest.front().index) ? join(rest) : std::nullopt;
      result.push_back(task ? problem_.add_task(std::move(*task)) : rest.front());
      rest = rest.subspan(task ? fused_.replaces.size() : 1);
    }
    steps = std::move(result);
  }

 private:
  void keep(int buffer) {
    ++uses_[buffer];
    lasts_[buffer] = true;
  }

  [[nodiscard]] bool accesses(Step step, int buffer, Access access) const {
    if (step.is_loop()) return false;
    const Task& task = problem_.tasks[step.index];
    for (size_t port = 0; port < task.buffers.size(); ++port)
      if (task.buffers[port] == buffer && task.codelet->port(port).access == access) return true;
    return false;
  }

  void find_lasting(std::span<const Step> steps) {
    for (size_t index = 0; index < steps.size(); ++index) {
      if (steps[index].is_loop()) continue;
      for (const int buffer : problem_.tasks[steps[index].index].buffers)
        if (accesses(steps[index], buffer, Access::read_write) ||
            (accesses(steps[index], buffer, Access::read) &&
             (index == 0 || !accesses(steps[index - 1], buffer, Access::write))))
          lasts_[buffer] = true;
    }
  }

  [[nodiscard]] bool starts_with_run(std::span<const Step> steps) const {
    return steps.size() >= fused_.replaces.size() &&
           std::equal(fused_.replaces.begin(), fused_.replaces.end(), steps.begin(),
                      [this](const std::string& name, const Step& step) {
                        return !step.is_loop() && problem_.tasks[step.index].codelet->name == name;
                      });
  }

  [[nodiscard]] std::optional<Task> join(std::span<const Step> steps) const {
    const Task& first = problem_.tasks[steps.front().index];
    Task joined{&fused_, {}, {}, first.device, first.tolerance, first.place};
    joined.first_stage = steps.front().index;
    std::map<std::string_view, int> buffers;
    std::map<std::string_view, double> arguments;
    std::map<int, int> uses_here;
    std::vector<int> written;
    for (const Step& step : steps.first(fused_.replaces.size())) {
      const Task& task = problem_.tasks[step.index];
      // Where the fused variant is a stage's only way onto its device, its pin takes the others
      // along.
      const bool may_follow = fused_.implementation(DeviceKind::cpu) == nullptr;
      if (may_follow && joined.device.empty()) joined.device = task.device;
      if (task.device != joined.device && !(may_follow && task.device.empty())) return std::nullopt;
      if (task.tolerance > 0) joined.tolerance = allowed_error(joined, task.tolerance);
      for (size_t i = 0; i < task.buffers.size(); ++i) {
        if (!agree(buffers, task.codelet->port(i).name, task.buffers[i])) return std::nullopt;
        ++uses_here[task.buffers[i]];
        if (task.codelet->port(i).access != Access::read) written.push_back(task.buffers[i]);
      }
      for (size_t i = 0; i < task.arguments.size(); ++i)
        if (!agree(arguments, task.codelet->parameters[i].name, task.arguments[i]))
          return std::nullopt;
    }
    for (const int buffer : written) {  // in one sweep, a second name would see it half written
      const auto is_it = [buffer](const auto& entry) { return entry.second == buffer; };
      if (std::count_if(buffers.begin(), buffers.end(), is_it) > 1) return std::nullopt;
    }

    for (const Port& port : fused_.ports)
      joined.buffers.push_back(buffers.extract(port.name).mapped());
    for (const auto& dropped : buffers) {
      const Buffer& buffer = problem_.buffers[dropped.second];
      const bool only_passes =
          !lasts_[dropped.second] && !accesses(steps.front(), dropped.second, Access::read) &&
          !accesses(steps[fused_.replaces.size() - 1], dropped.second, Access::write);
      if (buffer.is_output || (uses_[dropped.second] != uses_here[dropped.second] && !only_passes))
        return std::nullopt;
    }
    for (const Parameter& parameter : fused_.parameters)
      joined.arguments.push_back(arguments.at(parameter.name));
    return joined;
  }

  Problem& problem_;
  const Codelet& fused_;
  const std::function<bool(int)>& is_chosen_;
  std::vector<int> uses_;
  std::vector<bool> lasts_;  // some step reads what the one just before it did not write
};

std::optional<Problem> fuse(const Problem& problem, const Catalog& catalog, bool exactly,
                            const std::function<bool(int)>& is_chosen) {
  std::optional<Problem> fused;
  for (const auto& entry : catalog) {
    const std::vector<std::string>& run = entry.second.replaces;
    const auto starts_run = [&](const Task& task) { return task.codelet->name == run.front(); };
    const std::vector<Implementation>& all = entry.second.implementations;
    if (run.empty() ||
        std::any_of(all.begin(), all.end(), std::mem_fn(&Implementation::is_exact)) != exactly ||
        std::none_of(problem.tasks.begin(), problem.tasks.end(), starts_run))
      continue;
    if (!fused) fused = problem;
    Fuser fuser(*fused, entry.second, is_chosen);
    fuser.rewrite(fused->steps);
    for (Loop& loop : fused->loops) fuser.rewrite(loop.steps);
  }
  if (fused && fused->tasks.size() == problem.tasks.size()) return std::nullopt;
  return fused;
}

}  // namespace

std::optional<Problem> fused_form(const Problem& problem, const Catalog& catalog) {
  return fuse(problem, catalog, true, [](int) { return true; });
}

std::optional<Problem> inexactly_fused(const Problem& problem, const Catalog& catalog,
                                       const std::function<bool(int)>& is_chosen) {
  return fuse(problem, catalog, false, is_chosen);
}

}  // namespace taskrun
