#include "graphs/pruning.hpp"

#include <algorithm>

namespace taskrun {
namespace {

// Included graphs' cases fill what a later case fills again, and what the steps compute.
void prune_standard_case(Problem& problem) {
  std::vector<bool> is_wanted;
  is_wanted.reserve(problem.buffers.size());
  for (const Buffer& buffer : problem.buffers)
    is_wanted.push_back(buffer.is_input && buffer.is_made_up);
  std::vector<Step> kept;
  for (size_t index = problem.standard_case.size(); index-- > 0;) {
    Task& task = problem.tasks[problem.standard_case[index].index];
    bool is_needed = false;
    for (size_t i = 0; i < task.buffers.size(); ++i) {
      const Port& port = task.codelet->port(i);
      if (port.access == Access::read) continue;
      const int buffer = task.buffers[i];
      is_needed |= is_wanted[buffer];
      if (!is_wanted[buffer] && port.is_optional) {
        const Buffer& model = problem.buffers[buffer];
        task.buffers[i] = static_cast<int>(problem.buffers.size());
        problem.buffers.push_back({.name = model.name,
                                   .dimensions = model.dimensions,
                                   .type = model.type,
                                   .is_absent = true});
      }
      is_wanted[buffer] = false;
    }
    if (!is_needed) continue;
    for (size_t i = 0; i < task.buffers.size(); ++i)
      if (task.codelet->port(i).access != Access::write) is_wanted[task.buffers[i]] = true;
    kept.push_back(problem.standard_case[index]);
  }
  problem.standard_case.assign(kept.rbegin(), kept.rend());
}

class Pruner {
 public:
  explicit Pruner(Problem& problem)
      : problem_(problem),
        writers_(problem.buffers.size()),
        partners_(problem.buffers.size()),
        is_read_(problem.buffers.size()),
        is_kept_(problem.tasks.size()) {}

  void prune() {
    find_what_is_needed();
    drop_from(problem_.steps);
    for (int buffer = 0; buffer < std::ssize(is_read_); ++buffer)
      problem_.buffers[buffer].is_input &= is_read_[buffer];
    prune_standard_case(problem_);
    for (int buffer = 0; buffer < std::ssize(is_read_); ++buffer)
      if (!is_read_[buffer] && !writers_[buffer].empty()) mark_unread(buffer);
    const auto is_absent = [this](int buffer) { return problem_.buffers[buffer].is_absent; };
    for (Task& task : problem_.tasks)
      if (std::any_of(task.buffers.begin(), task.buffers.end(), is_absent)) problem_.weigh(task);
  }

 private:
  struct Writer {
    int task;
    bool can_skip;
  };

  void find_what_is_needed() {
    for (int buffer = 0; buffer < std::ssize(problem_.buffers); ++buffer)
      if (problem_.buffers[buffer].is_output) need(buffer);
    const bool has_outputs = !pending_.empty();
    problem_.for_each_task(problem_.steps, [&](int index, double) {
      const Task& task = problem_.tasks[index];
      for (size_t i = 0; i < task.buffers.size(); ++i)
        if (const Port& port = task.codelet->port(i); port.access != Access::read)
          writers_[task.buffers[i]].push_back({index, port.is_optional});
      if (!has_outputs || !task.codelet->computes()) keep(index);
    });
    for (const Loop& loop : problem_.loops) {
      for (const int buffer : loop.watched_buffers()) need(buffer);
      for (const std::vector<int>& rotation : loop.rotations)
        for (size_t i = 0; i < rotation.size(); ++i)
          partners_[rotation[i]].push_back(rotation[(i + 1) % rotation.size()]);
    }
    while (!pending_.empty()) {
      const int buffer = pending_.back();
      pending_.pop_back();
      for (const Writer& writer : writers_[buffer]) keep(writer.task);
      for (const int partner : partners_[buffer]) need(partner);
    }
  }

  void need(int buffer) {
    if (!is_read_[buffer]) pending_.push_back(buffer);
    is_read_[buffer] = true;
  }

  void keep(int index) {
    if (is_kept_[index]) return;
    is_kept_[index] = true;
    const Task& task = problem_.tasks[index];
    for (size_t i = 0; i < task.buffers.size(); ++i)
      if (task.codelet->port(i).access != Access::write) need(task.buffers[i]);
  }

  void drop_from(std::vector<Step>& steps) {
    std::erase_if(steps, [this](Step step) {
      if (!step.is_loop()) return !is_kept_[step.index];
      Loop& loop = problem_.loops[step.index];
      drop_from(loop.steps);
      std::erase_if(loop.rotations, [this](const auto& ring) { return !is_read_[ring.front()]; });
      return loop.steps.empty() && loop.rotations.empty() && loop.until < 0;
    });
  }

  void mark_unread(int index) {
    Buffer& buffer = problem_.buffers[index];
    const auto can_go = [this](Writer writer) { return writer.can_skip || !is_kept_[writer.task]; };
    buffer.is_unread = true;
    buffer.is_absent = !is_in_standard_case(index) &&
                       std::all_of(writers_[index].begin(), writers_[index].end(), can_go);
  }

  [[nodiscard]] bool is_in_standard_case(int buffer) const {
    return std::any_of(problem_.standard_case.begin(), problem_.standard_case.end(),
                       [&](Step step) {
                         const std::vector<int>& own = problem_.tasks[step.index].buffers;
                         return std::find(own.begin(), own.end(), buffer) != own.end();
                       });
  }

  Problem& problem_;
  std::vector<std::vector<Writer>> writers_;
  std::vector<std::vector<int>> partners_;  // in rotations
  std::vector<bool> is_read_, is_kept_;
  std::vector<int> pending_;
};

}  // namespace

void prune(Problem& problem) { Pruner(problem).prune(); }

}  // namespace taskrun
