#include "scheduler/fpga/banks.hpp"

#include "graphs/disjoint_sets.hpp"

namespace taskrun {
namespace {

class Banks {
 public:
  Banks(const Problem& problem, const Plan& plan, Design& design)
      : problem_(problem), plan_(plan), design_(design), classes_(problem.buffers.size() + 1) {}

  void choose(int bank_count) {
    join_classes();
    std::vector<double> traffic(rooms() + 1);
    problem_.for_each_task(problem_.steps, [&](int index, double) {
      const auto role = design_.roles.find(index);
      if (role == design_.roles.end()) return;
      const Task& task = problem_.tasks[index];
      const Design::Kernel& kernel = design_.kernels[role->second.kernel];
      const std::vector<double> bytes = port_bytes(*task.circuit, kernel.inputs, kernel.outputs);
      for (size_t port = 0; port < bytes.size(); ++port)
        traffic[classes_.leader(task.buffers[port])] += bytes[port];
    });
    const std::vector<int> banks = spread(traffic, bank_count);

    std::map<int, Design::Anchor> anchors;  // by class
    for_each_buffer_argument([&](int task, Design::Anchor anchor, int port) {
      const int leader = classes_.leader(problem_.tasks[task].buffers[port]);
      anchors.emplace(leader, anchor);
      Design::Kernel& kernel = design_.kernels[anchor.kernel];
      kernel.table_bank = kernel.banks[port] = banks[leader];
    });
    for (Design::Kernel& kernel : design_.kernels)
      for (std::vector<Tap>* taps : {&kernel.inputs, &kernel.outputs})
        for (Tap& tap : *taps)
          if (tap.bank != Tap::on_chip) tap.bank = kernel.banks[tap.port];
    for (int buffer = 0; buffer <= rooms(); ++buffer)
      if (const auto anchor = anchors.find(classes_.leader(buffer)); anchor != anchors.end())
        design_.anchors[buffer == rooms() ? rooms_anchor : buffer] = anchor->second;
  }

 private:
  [[nodiscard]] int rooms() const { return static_cast<int>(problem_.buffers.size()); }

  // Calls visit(the task, the anchor, its port) for each argument that is a port's buffer.
  template <class Visit>
  void for_each_buffer_argument(const Visit& visit) const {
    for (const auto& [task, role] : design_.roles) {
      const std::vector<Design::Argument>& arguments = design_.kernels[role.kernel].arguments;
      for (int index = 0; index < std::ssize(arguments); ++index)
        if (arguments[index].is_buffer() && arguments[index].kind != Design::Argument::Kind::table)
          visit(task, Design::Anchor{role.kernel, index}, arguments[index].index);
    }
  }

  // An argument has one bank for good, so all that is ever bound to it must lie there.
  void join_classes() {
    for (const Loop& loop : problem_.loops)
      for (const std::vector<int>& rotation : loop.rotations) classes_.join(rotation);
    std::map<std::pair<int, int>, int> first_bound;  // by kernel and port
    for_each_buffer_argument([&](int task, Design::Anchor anchor, int port) {
      const int buffer = problem_.tasks[task].buffers[port];
      classes_.join({first_bound.try_emplace({anchor.kernel, port}, buffer).first->second, buffer});
      if (const int chain = plan_.chain_of_task[task];
          chain >= 0 && plan_.chains[chain].rooms.contains(buffer))
        classes_.join({rooms(), buffer});
    });
  }

  const Problem& problem_;
  const Plan& plan_;
  Design& design_;
  DisjointSets classes_;  // of the buffers, and then the rooms
};

}  // namespace

void choose_banks(const Problem& problem, const Plan& plan, int bank_count, Design& design) {
  Banks(problem, plan, design).choose(bank_count);
}

}  // namespace taskrun
