#include "scheduler/fusion.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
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
      : problem_(problem), fused_(fused), is_chosen_(is_chosen), lasts_(problem.buffers.size()) {
    find_lasting(problem.steps);
    for (const Loop& loop : problem.loops) {
      find_lasting(loop.steps);
      for (const int buffer : loop.watched_buffers()) lasts_[buffer] = true;
      for (const std::vector<int>& rotation : loop.rotations)
        for (const int buffer : rotation) lasts_[buffer] = true;
    }
  }

  void rewrite(std::vector<Step>& steps) {
    std::vector<Step> result;
    for (std::span<const Step> rest = steps; !rest.empty();) {
      const std::optional<Task> task =
          starts_with_run(rest) && is_chosen_(rest.front().index) ? join(rest) : std::nullopt;
      result.push_back(task ? problem_.add_task(*task) : rest.front());
      rest = rest.subspan(task ? fused_.replaces.size() : 1);
    }
    steps = std::move(result);
  }

 private:
  // What is read beyond a loop lasts anyway.
  [[nodiscard]] bool is_read_first(std::span<const Step> steps, int buffer) const {
    for (const Step step : steps) {
      if (step.is_loop()) break;
      const Task& task = problem_.tasks[step.index];
      bool writes = false;
      for (size_t port = 0; port < task.buffers.size(); ++port) {
        if (task.buffers[port] != buffer) continue;
        if (task.codelet->port(port).access != Access::write) return true;
        writes = true;
      }
      if (writes) break;
    }
    return false;
  }

  void find_lasting(std::span<const Step> steps) {
    std::set<int> written;
    for (const Step step : steps) {
      if (step.is_loop()) {
        written.clear();
        continue;
      }
      const Task& task = problem_.tasks[step.index];
      for (size_t port = 0; port < task.buffers.size(); ++port)
        if (task.codelet->port(port).access != Access::write &&
            !written.contains(task.buffers[port]))
          lasts_[task.buffers[port]] = true;
      written.insert(task.buffers.begin(), task.buffers.end());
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
    for (const auto& [name, dropped] : buffers)
      if (problem_.buffers[dropped].is_output || lasts_[dropped] || is_read_first(steps, dropped) ||
          is_read_first(steps.subspan(fused_.replaces.size()), dropped))
        return std::nullopt;
    for (const Parameter& parameter : fused_.parameters)
      joined.arguments.push_back(arguments.at(parameter.name));
    return joined;
  }

  Problem& problem_;
  const Codelet& fused_;
  const std::function<bool(int)>& is_chosen_;
  std::vector<bool> lasts_;  // its values pass into or out of a loop, or come from outside
};

std::optional<Problem> fuse(const Problem& problem, const Catalog& catalog, bool exactly,
                            const std::function<bool(int)>& is_chosen) {
  std::optional<Problem> fused;
  std::vector<const Codelet*> longest_first;
  for (const auto& entry : catalog)
    if (!entry.second.replaces.empty()) longest_first.push_back(&entry.second);
  std::ranges::stable_sort(longest_first, std::greater(),
                           [](const Codelet* one) { return one->replaces.size(); });
  for (const Codelet* const codelet : longest_first) {
    const std::vector<std::string>& run = codelet->replaces;
    const auto starts_run = [&](const Task& task) { return task.codelet->name == run.front(); };
    const std::vector<Implementation>& all = codelet->implementations;
    if (std::any_of(all.begin(), all.end(), std::mem_fn(&Implementation::is_exact)) != exactly ||
        std::none_of(problem.tasks.begin(), problem.tasks.end(), starts_run))
      continue;
    if (!fused) fused = problem;
    Fuser fuser(*fused, *codelet, is_chosen);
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

bool loses_a_gpu(const Problem& staged, const Problem& fused, const Platform& platform) {
  for (size_t index = staged.tasks.size(); index < fused.tasks.size(); ++index)
    if (platform.offers(DeviceKind::cuda) &&
        fused.tasks[index].codelet->implementation(DeviceKind::cuda) == nullptr)
      return true;
  return false;
}

std::optional<Problem> inexactly_fused(const Problem& problem, const Catalog& catalog,
                                       const std::function<bool(int)>& is_chosen) {
  return fuse(problem, catalog, false, is_chosen);
}

}  // namespace taskrun
