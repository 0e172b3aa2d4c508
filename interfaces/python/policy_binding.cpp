// Policies written in Python, and the scheduler's tools for them. Every index from Python is
// checked.
#include "interfaces/cpp/boundary.hpp"
#include "interfaces/python/binding.hpp"
#include "runtime/registry.hpp"
#include "scheduler/policies/list_scheduling.hpp"

namespace taskrun::python {
namespace {

using Choices = std::vector<std::pair<int, int>>;

nb::list edges_of(const Workload& workload, const std::vector<Workload::Edge>& edges) {
  nb::list rows;
  for (const Workload::Edge& edge : edges)
    rows.append(nb::make_tuple(edge.node == Workload::none ? nb::none() : nb::cast(edge.node),
                               edge.datum == Workload::none ? 0 : workload.data[edge.datum].bytes));
  return rows;
}

nb::list nodes_of(const Workload& workload) {
  nb::list rows;
  for (const Workload::Node& node : workload.nodes) {
    nb::list options;
    for (const Workload::Option& option : node.options)
      options.append(nb::make_tuple(workload.platform.devices[option.device].name, option.seconds,
                                    option.joules));
    rows.append(nb::make_tuple(node.task, node.tile, options, edges_of(workload, node.needs),
                               edges_of(workload, node.successors)));
  }
  return rows;
}

nb::tuple tuple_of(const Forecast& forecast) {
  return nb::make_tuple(forecast.ready, forecast.run.start, forecast.run.end, forecast.delivered,
                        forecast.joules, forecast.link_seconds, forecast.bytes, forecast.fits);
}

// Follows which nodes have had their turn.
class Turns {
 public:
  explicit Turns(const Workload& workload)
      : workload_(workload), is_taken_(workload.nodes.size()) {}

  void require_ready(Choice choice) const {
    const auto refuse = [choice](const char* cause) {
      throw Error(Error::Kind::bad_input, fmt::format("node {} {}", choice.node, cause));
    };
    if (choice.node < 0 || choice.node >= workload_.size()) refuse("does not exist");
    const Workload::Node& node = workload_.nodes[choice.node];
    if (choice.option < 0 || choice.option >= std::ssize(node.options))
      refuse("has no such option");
    if (is_taken_[choice.node]) refuse("comes twice");
    for (const Workload::Edge& need : node.needs)
      if (need.node != Workload::none && !is_taken_[need.node])
        refuse("comes before one that it needs");
  }

  void take(Choice choice) {
    require_ready(choice);
    is_taken_[choice.node] = true;
  }

 private:
  const Workload& workload_;
  std::vector<bool> is_taken_;
};

struct CheckedTimeline {
  explicit CheckedTimeline(const Workload& workload) : turns(workload), timeline(workload) {}

  Turns turns;
  Timeline timeline;
};

void require_one_each(const Workload& workload, size_t count) {
  if (count != workload.nodes.size())
    throw Error(Error::Kind::bad_input,
                fmt::format("there are {} nodes, not {}", workload.size(), count));
}

Choices schedule_by_list(const Workload& workload, const std::vector<int>& order, bool inserts,
                         const nb::callable& score) {
  require_one_each(workload, order.size());
  Turns turns(workload);
  for (const int node : order) turns.take({node, 0});
  Choices choices;
  for (const Choice choice :
       list_schedule(workload, order, inserts, [&](Choice next, const Forecast&forecast) {
         return nb::cast<double>(score(next.node, next.option, tuple_of(forecast)));
       }))
    choices.emplace_back(choice.node, choice.option);
  return choices;
}

std::vector<Schedule> ask(nb::handle propose, const Workload& workload, const Goal& goal) {
  const nb::gil_scoped_acquire gil;
  try {
    std::vector<Schedule> schedules;
    for (const Choices& choices : nb::cast<std::vector<Choices>>(propose(
             nb::cast(workload, nb::rv_policy::copy), name_of(goal.objective), goal.deadline))) {
      schedules.emplace_back();
      for (const auto& [node, option] : choices) schedules.back().push_back({node, option});
    }
    return schedules;
  } catch (const nb::python_error&) {
    throw ForeignFailure{std::current_exception()};
  }
}

void add_policy(const std::string& name, const std::string& description, nb::callable propose,
                const std::vector<int>& objectives, bool heeds_deadline) {
  Policy policy{.name = name,
                .description = description,
                .propose = {},
                .objectives = {},
                .heeds_deadline = heeds_deadline};
  for (const int objective : objectives) policy.objectives.push_back(all_objectives.at(objective));
  policy.propose = [kept = propose.release()](const Workload& workload, const Goal& goal) {
    return ask(kept, workload, goal);
  };
  const nb::gil_scoped_release unlocked;
  across_boundary([&] { register_policy(std::move(policy)); });
}

}  // namespace

void bind_policies(nb::module_& module) {
  nb::class_<Workload>(module, "Workload")
      .def("nodes", nodes_of)
      .def("upward_ranks", [](const Workload& workload) { return upward_ranks(workload); })
      .def("by_priority",
           [](const Workload& workload, const std::vector<double>& priority) {
             require_one_each(workload, priority.size());
             return by_priority(workload, priority);
           })
      .def("list_schedule", schedule_by_list);
  nb::class_<CheckedTimeline>(module, "Timeline")
      .def(nb::init<const Workload&>(), nb::keep_alive<1, 2>())
      .def("preview",
           [](const CheckedTimeline& self, int node, int option) {
             self.turns.require_ready({node, option});
             return tuple_of(self.timeline.preview({node, option}));
           })
      .def("place",
           [](CheckedTimeline& self, int node, int option) {
             self.turns.take({node, option});
             return tuple_of(self.timeline.place({node, option}));
           })
      .def("outcome", [](const CheckedTimeline& self) {
        return std::pair(self.timeline.outcome().seconds, self.timeline.outcome().joules);
      });
  module.def("add_policy", add_policy);
}

}  // namespace taskrun::python
