#include "graphs/dataflow.hpp"

#include <algorithm>
#include <map>

namespace taskrun {
namespace {

// Follows which buffers hold values.
class Contents {
 public:
  explicit Contents(const Problem& problem) : problem_(problem), filled_(problem.buffers.size()) {}

  void fill(int buffer) { filled_[buffer] = true; }
  [[nodiscard]] bool filled(int buffer) const { return filled_[buffer]; }

  void follow(const std::vector<Step>& steps) {
    for (const Step& step : steps) {
      if (step.is_loop())
        follow(problem_.loops[step.index]);
      else
        follow(problem_.tasks[step.index]);
    }
  }

 private:
  void follow(const Task& task) {
    for (size_t i = 0; i < task.buffers.size(); ++i) {
      const Port& port = task.codelet->port(i);
      const Buffer& buffer = problem_.buffers[task.buffers[i]];
      if (buffer.may_be_absent && buffer.is_absent && port.access != Access::read)
        refuse(task.place, "'{}' is absent, so no step can write it", buffer.name);
      if (buffer.is_absent && !port.is_optional)
        refuse(task.place, "{} cannot do without '{}', which is not given", task.codelet->name,
               buffer.name);
      if (!buffer.is_absent && port.access != Access::write && !filled(task.buffers[i]))
        refuse(task.place, "{} reads buffer '{}' before anything has written it{}",
               task.codelet->name, buffer.name,
               buffer.is_output ? "; if it is an input too, list it as one" : "");
    }
    for (size_t i = 0; i < task.buffers.size(); ++i)
      if (task.codelet->port(i).access != Access::read) fill(task.buffers[i]);
  }

  // Without rotation one pass shows everything. With it, the states come round after a few.
  void follow(const Loop& loop) {
    if (loop.until >= 0) refuse_if_never_written(loop);
    for (const std::vector<int>& rotation : loop.rotations)
      for (const int buffer : rotation)
        if (problem_.buffers[buffer].may_be_absent)
          refuse(loop.place, "'{}' may be absent, so it cannot rotate",
                 problem_.buffers[buffer].name);
    if (!rotates(loop)) {
      follow(loop.steps);
      return require_watched(loop);
    }
    const auto [known, is_new] = outcomes_.emplace(std::pair(&loop, filled_), filled_);
    if (is_new) {
      iterate(loop);
      known->second = filled_;
    }
    filled_ = known->second;
    require_watched(loop);
  }

  void require_watched(const Loop& loop) const {
    for (const Complaint::Part& part : loop.complaint.parts)
      if (part.buffer >= 0 && !filled(part.buffer))
        refuse(loop.place, "the message shows '{}' before anything has written it",
               problem_.buffers[part.buffer].name);
  }

  void iterate(const Loop& loop) {
    std::vector<std::vector<bool>> after;  // each iteration
    while (std::ssize(after) < loop.most_iterations()) {
      follow(loop.steps);
      for (const std::vector<int>& rotation : loop.rotations)
        for (size_t i = 1; i < rotation.size(); ++i)
          std::vector<bool>::swap(filled_[rotation[i - 1]], filled_[rotation[i]]);
      const auto first = std::find(after.begin(), after.end(), filled_) - after.begin();
      if (const auto period = std::ssize(after) - first; period > 0) {
        filled_ = after[first + (loop.most_iterations() - 1 - first) % period];
        break;
      }
      after.push_back(filled_);
    }
    if (loop.until < 0) return;
    for (const std::vector<bool>& state : after)  // the loop may end after any iteration
      for (size_t buffer = 0; buffer < state.size(); ++buffer)
        filled_[buffer] = filled_[buffer] && state[buffer];
  }

  [[nodiscard]] bool rotates(const Loop& loop) const {
    return !loop.rotations.empty() ||
           std::any_of(loop.steps.begin(), loop.steps.end(), [this](const Step& step) {
             return step.is_loop() && rotates(problem_.loops[step.index]);
           });
  }

  void refuse_if_never_written(const Loop& loop) const {
    bool written = false;
    problem_.for_each_task(loop.steps, [&](int index, double) {
      const Task& task = problem_.tasks[index];
      for (size_t i = 0; i < task.buffers.size(); ++i)
        written |= task.buffers[i] == loop.until && task.codelet->port(i).access != Access::read;
    });
    if (!written)
      refuse(loop.place, "the loop waits for '{}', which none of its tasks writes",
             problem_.buffers[loop.until].name);
  }

  const Problem& problem_;
  std::vector<bool> filled_;
  // Of each loop from each state; without it, nested loops would take exponential time.
  std::map<std::pair<const Loop*, std::vector<bool>>, std::vector<bool>> outcomes_;
};

}  // namespace

void check_dataflow(const Problem& problem) {
  Contents(problem).follow(problem.standard_case);
  Contents contents(problem);
  for (int buffer = 0; buffer < std::ssize(problem.buffers); ++buffer)
    if (problem.buffers[buffer].is_input) contents.fill(buffer);
  contents.follow(problem.steps);
  for (int buffer = 0; buffer < std::ssize(problem.buffers); ++buffer) {
    const Buffer& output = problem.buffers[buffer];
    if (!output.is_output || contents.filled(buffer)) continue;
    std::vector<std::string> written;
    for (int other = 0; other < std::ssize(problem.buffers); ++other)
      if (contents.filled(other)) written.push_back(problem.buffers[other].name);
    refuse(output.place, "nothing writes the output '{}'{}", output.name,
           suggestion(output.name, written));
  }
}

void check_standard_case(const Problem& problem) {
  Contents contents(problem);
  contents.follow(problem.standard_case);
  for (const Step& step : problem.standard_case)
    if (const Task& task = problem.tasks[step.index];
        !task.codelet->implementation(DeviceKind::cpu))
      refuse(task.place, "a standard case runs on the CPU, and {} cannot", task.codelet->name);
  for (int buffer = 0; buffer < std::ssize(problem.buffers); ++buffer)
    if (problem.buffers[buffer].is_input && !contents.filled(buffer))
      refuse(problem.buffers[buffer].place,
             "input '{}' needs --input FILE, since the graph's standard_case does not fill it",
             problem.buffers[buffer].name);
}

}  // namespace taskrun
