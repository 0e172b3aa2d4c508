#include "scheduler/ranks/exchanges.hpp"

#include <map>
#include <set>

#include "graphs/disjoint_sets.hpp"

namespace taskrun {
namespace {

// How much of a buffer a rank reads, or has up to date.
enum Span { own, ghosts, whole };

const Codelet* exchange_of(Span span) {
  const auto make = [](const char* name, Duty duty) {
    return Codelet{.name = name,
                   .ports = {{.name = "x",
                              .access = Access::read_write,
                              .reach = Reach::whole,
                              .repeated = true}},
                   .implementations = {{DeviceKind::cpu, nullptr}},
                   .duty = duty};
  };
  static const Codelet halo = make("halo exchange", Duty::halo);
  static const Codelet gather = make("gather on all ranks", Duty::gather);
  return span == whole ? &gather : &halo;
}

const Codelet* transposition(bool to_points) {
  const auto make = [](const char* name, Access of_fields, Access of_points) {
    const auto port = [](const char* name, Access access) {
      return Port{.name = name, .access = access, .reach = Reach::whole};
    };
    return Codelet{
        .name = name,
        .ports = {port("fields", of_fields), port("points", of_points), port("box", Access::write)},
        .implementations = {{DeviceKind::cpu, nullptr}},
        .duty = Duty::transpose};
  };
  static const Codelet forth = make("all-to-all, to points", Access::read, Access::write);
  static const Codelet back = make("all-to-all, to fields", Access::write, Access::read);
  return to_points ? &forth : &back;
}

int dimension_of(const Problem& problem, int buffer) {
  return problem.buffers[buffer].split_dimension();
}

Span reach_of(const Problem& problem, const Task& task, size_t binding) {
  const Port& port = task.codelet->port(binding);
  if (task.codelet->duty == Duty::record) return own;
  if (task.dimension < 0) return whole;
  if (port.is_aligned) return own;
  if (port.reach == Reach::whole || dimension_of(problem, task.buffers[binding]) != task.dimension)
    return whole;
  return task.halo(binding) > 0 ? ghosts : own;
}

template <class Visit>
void for_each_loop(const Problem& problem, const std::vector<Step>& steps, const Visit& visit) {
  for (const Step step : steps) {
    if (!step.is_loop()) continue;
    visit(problem.loops[step.index]);
    for_each_loop(problem, problem.loops[step.index].steps, visit);
  }
}

class Exchanger {
 public:
  explicit Exchanger(Problem& problem) : problem_(problem), valid_(problem.buffers.size(), own) {}

  void rewrite() && {
    problem_.steps = rewritten(problem_.steps);
    hold_standard_case();
    // Buffers that rotate take each other's storage.
    DisjointSets rotating(problem_.buffers.size());
    for (const Loop& loop : problem_.loops)
      for (const std::vector<int>& rotation : loop.rotations) rotating.join(rotation);
    for (int pass = 0; pass < 2; ++pass)
      for (int index = 0; index < std::ssize(problem_.buffers); ++index) {
        Buffer& one = problem_.buffers[index];
        Buffer& leader = problem_.buffers[rotating.leader(index)];
        one.ghosts = leader.ghosts = std::max(one.ghosts, leader.ghosts);
        one.ghosts_wrap = leader.ghosts_wrap = one.ghosts_wrap || leader.ghosts_wrap;
        one.is_gathered = leader.is_gathered = one.is_gathered || leader.is_gathered;
      }
  }

 private:
  using Needs = std::map<int, Span>;  // by buffer

  [[nodiscard]] bool is_divided(int buffer) const {
    return problem_.is_divided(dimension_of(problem_, buffer)) &&
           !problem_.buffers[buffer].is_absent;
  }
  [[nodiscard]] bool crosses_ranks(const Task& task) const {
    return task.codelet->transposes && is_divided(task.buffers[0]) && is_divided(task.buffers[1]);
  }

  void add_needs(const Task& task, Needs& needs) {
    for (size_t i = 0; i < task.buffers.size() && !crosses_ranks(task); ++i) {
      if (!is_divided(task.buffers[i])) continue;
      const Span span = reach_of(problem_, task, i);
      Buffer& buffer = problem_.buffers[task.buffers[i]];
      buffer.is_gathered |= span == whole;
      buffer.ghosts_wrap |= span == ghosts && task.codelet->port(i).wraps;
      if (span == ghosts) buffer.ghosts = std::max(buffer.ghosts, task.halo(i));
      if (task.codelet->port(i).access != Access::write)
        needs[task.buffers[i]] = std::max(needs[task.buffers[i]], span);
    }
  }

  void meet(const Needs& needs, const Place& place, std::vector<Step>& steps) {
    for (const Span span : {whole, ghosts}) {
      std::vector<int> stale;
      for (const auto& [buffer, needed] : needs)
        if (needed == span && valid_[buffer] < span) stale.push_back(buffer);
      for (const int buffer : stale) valid_[buffer] = span;
      if (!stale.empty())
        steps.push_back(
            problem_.add_task({.codelet = exchange_of(span), .buffers = stale, .place = place}));
    }
  }

  std::vector<Step> rewritten(const std::vector<Step>& given) {
    std::vector<Step> steps;
    for (const Step step : given) {
      step.is_loop() ? enter_loop(step, steps) : enter_task(step.index, steps);
      steps.push_back(step);
    }
    return steps;
  }

  void enter_task(int index, std::vector<Step>& steps) {
    Needs needs;
    add_needs(problem_.tasks[index], needs);
    meet(needs, Place(problem_.tasks[index].place), steps);
    Task& task = problem_.tasks[index];
    for (size_t i = 0; i < task.buffers.size(); ++i)
      if (task.codelet->port(i).access != Access::read)
        valid_[task.buffers[i]] = task.dimension < 0 ? whole : own;
    if (task.codelet->duty == Duty::record) task.dimension = -1;  // all ranks take part, and once
    if (!crosses_ranks(task)) return;
    task.codelet = transposition(task.codelet->ports[0].access == Access::read);
    task.buffers.push_back(box_like(task.buffers[1]));
    task.device.clear();
    problem_.weigh(task);
  }

  int box_like(int buffer) {
    const Buffer model = problem_.buffers[buffer];
    const auto [entry, is_new] = boxes_.emplace(model.dimensions, problem_.buffers.size());
    if (!is_new) return entry->second;
    problem_.buffers.push_back({.name = "the box of " + model.name,
                                .dimensions = model.dimensions,
                                .is_private = true,
                                .is_fields = model.is_fields,
                                .place = model.place});
    valid_.push_back(own);
    return entry->second;
  }

  // What the loop leaves as it is crosses once, before it.
  void enter_loop(Step step, std::vector<Step>& steps) {
    std::set<int> rotating;
    for_each_loop(problem_, {step}, [&](const Loop& loop) {
      for (const std::vector<int>& rotation : loop.rotations)
        rotating.insert(rotation.begin(), rotation.end());
    });
    if (problem_.loops[step.index].most_iterations() > 1) {
      std::set<int> changed = rotating;
      Needs needs;
      problem_.for_each_task({step}, [&](int index, double) {
        const Task& task = problem_.tasks[index];
        add_needs(task, needs);
        for (size_t i = 0; i < task.buffers.size(); ++i)
          if (task.codelet->port(i).access != Access::read) changed.insert(task.buffers[i]);
      });
      for (const int buffer : changed) {
        needs.erase(buffer);
        valid_[buffer] = own;
      }
      meet(needs, problem_.loops[step.index].place, steps);
    }
    Loop& loop = problem_.loops[step.index];
    loop.steps = rewritten(loop.steps);
    Needs shown;
    for (const int buffer : loop.watched_buffers())
      if (is_divided(buffer)) {
        problem_.buffers[buffer].is_gathered = true;
        shown[buffer] = whole;
      }
    meet(shown, loop.place, loop.steps);
    for (const int buffer : rotating) valid_[buffer] = own;
  }

  // It runs before any exchange can, so if it looks beyond its own points each rank makes it all.
  void hold_standard_case() {
    const auto for_each_divided = [&](const auto& visit) {
      for (const Step step : problem_.standard_case)
        for (size_t i = 0; i < problem_.tasks[step.index].buffers.size(); ++i)
          if (is_divided(problem_.tasks[step.index].buffers[i]))
            visit(problem_.tasks[step.index], i);
    };
    for_each_divided([&](const Task& task, size_t i) {
      problem_.makes_whole_case |=
          reach_of(problem_, task, i) != own || task.codelet->port(i).is_aligned;
    });
    for_each_divided([&](const Task& task, size_t i) {
      problem_.buffers[task.buffers[i]].is_gathered |= problem_.makes_whole_case;
    });
  }

  Problem& problem_;
  std::vector<Span> valid_;                // by buffer
  std::map<std::vector<int>, int> boxes_;  // by their dimensions
};

}  // namespace

std::vector<int> divisible_dimensions(const Problem& problem) {
  DisjointSets aligned(problem.dimensions.size());
  std::vector<bool> is_tiled(problem.buffers.size()), is_whole(problem.buffers.size());
  problem.for_each_task(problem.steps, [&](int index, double) {
    const Task& task = problem.tasks[index];
    for (size_t i = 0; i < task.buffers.size(); ++i) {
      const int buffer = task.buffers[i];
      if (problem.buffers[buffer].is_absent || task.codelet->duty == Duty::record) continue;
      if (task.codelet->port(i).is_aligned)
        aligned.join({task.dimension, dimension_of(problem, buffer)});
      const bool needs_all = reach_of(problem, task, i) == whole && !task.codelet->transposes;
      (needs_all ? is_whole : is_tiled)[buffer] = true;
    }
  });
  std::vector<bool> gains(problem.dimensions.size());
  for (int buffer = 0; buffer < std::ssize(problem.buffers); ++buffer)
    if (const int dimension = dimension_of(problem, buffer);
        dimension >= 0 && is_tiled[buffer] && !is_whole[buffer])
      gains[aligned.leader(dimension)] = true;
  std::vector<int> leaders(problem.dimensions.size());
  for (int dimension = 0; dimension < std::ssize(leaders); ++dimension)
    leaders[dimension] = gains[aligned.leader(dimension)] ? aligned.leader(dimension) : -1;
  return leaders;
}

void add_exchanges(Problem& problem) { Exchanger(problem).rewrite(); }

void drop_idle_tasks(Problem& problem) {
  const auto is_idle = [&](Step step) {
    return !step.is_loop() && problem.own_points(problem.tasks[step.index].dimension).size() == 0;
  };
  std::erase_if(problem.steps, is_idle);
  for (Loop& loop : problem.loops) std::erase_if(loop.steps, is_idle);
  if (!problem.makes_whole_case) std::erase_if(problem.standard_case, is_idle);
}

bool has_exchanges(const Problem& problem, const std::vector<Step>& steps) {
  bool found = false;
  problem.for_each_task(
      steps, [&](int task, double) { found |= problem.tasks[task].codelet->exchanges(); });
  return found;
}

}  // namespace taskrun
