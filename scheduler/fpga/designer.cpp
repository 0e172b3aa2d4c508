#include "scheduler/fpga/designer.hpp"

#include <fmt/core.h>

#include <set>

#include "scheduler/chains.hpp"
#include "scheduler/fingerprint.hpp"
#include "scheduler/fpga/banks.hpp"
#include "scheduler/fpga/group.hpp"

namespace taskrun {
namespace {

using Kind = Design::Argument::Kind;

// An xclbin has 63 letters for a kernel's name and its instance's together.
std::string identifier(std::string_view name) {
  constexpr size_t longest = 18;
  std::string text(name.substr(0, longest));
  const auto is_letter = [](char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); };
  for (char& c : text)
    if (!is_letter(c) && (c < '0' || c > '9')) c = '_';
  text.erase(
      std::unique(text.begin(), text.end(), [](char a, char b) { return a == '_' && b == '_'; }),
      text.end());
  while (text.ends_with('_')) text.pop_back();
  return !text.empty() && is_letter(text.front()) ? text : "k" + text;
}

bool moves_port(const std::vector<Tap>& taps, int port) {
  return std::any_of(taps.begin(), taps.end(), [port](const Tap& tap) {
    return tap.port == port && tap.bank != Tap::on_chip;
  });
}

class Designer {
 public:
  Designer(const Problem& problem, const Platform& platform, const Plan& plan, int device)
      : problem_(problem), plan_(plan), device_(device), info_(platform.devices[device]) {}

  Design make() && {
    for (const Stage& stage : plan_.stages)
      if (std::any_of(stage.segments.begin(), stage.segments.end(),
                      [this](const Segment& segment) { return segment.device == device_; }))
        add_steps(stage.steps);
    for (const std::unique_ptr<Group>& group : groups_) add_group(*group);
    choose_banks(problem_, plan_, static_cast<int>(info_.fabric.banks.size()), design_);
    return std::move(design_);
  }

 private:
  void add_steps(const std::vector<Step>& steps) {
    std::unique_ptr<Group> open;
    const auto close = [&] {
      if (open) finish(std::move(open));
      open.reset();
    };
    for (const Step& step : steps) {
      if (step.is_loop() ||
          plan_.placement.variant(problem_, step.index, device_, info_) == described_variant) {
        close();
        step.is_loop() ? add_steps(problem_.loops[step.index].steps) : note_all_loaded(step.index);
        continue;
      }
      require_whole_words(problem_.tasks[step.index]);
      const int chain = plan_.chain_of_task[step.index];
      if (open && chain >= 0 && chain == plan_.chain_of_task[open->members().front().task] &&
          open->admit(step.index))
        continue;
      close();
      open = std::make_unique<Group>(problem_, info_.fabric);
      open->admit(step.index);
    }
    close();
  }

  void require_whole_words(const Task& task) const {
    const std::int64_t width = plan_.placement.tiling(task.dimension).block_width;
    if (task.circuit->streams() && width % bunch != 0)
      refuse(task.place, "{} on {} needs blocks of a multiple of {} points (nproma), not {}",
             task.codelet->name, info_.name, bunch, width);
  }

  void finish(std::unique_ptr<Group> group) {
    const std::vector<Group::Member>& members = group->members();
    if (members.size() > 1 && group->links().empty()) {  // alone, they may share kernels
      for (const Group::Member& member : members) add_steps({{Step::Kind::task, member.task}});
      return;
    }
    for (const Group::Member& member : members) {
      const Task& task = problem_.tasks[member.task];
      if (!task.circuit->streams()) note_all_loaded(member.task);
      for (const Tap& input : member.inputs)
        if (input.bank != Tap::on_chip)
          loaded_.emplace(plan_.chain_of_task[member.task], task.buffers[input.port]);
    }
    groups_.push_back(std::move(group));
  }

  void note_all_loaded(int task) {
    for (const int buffer : problem_.tasks[task].buffers)
      loaded_.emplace(plan_.chain_of_task[task], buffer);
  }

  void add_group(Group& group) {
    keep_temporaries_on_chip(group);
    const std::string wiring = wiring_of(group);
    const auto [first, is_new] = kernels_.emplace(wiring, design_.kernels.size());
    if (is_new) add_kernels(group, wiring);
    std::vector<int> tasks;
    for (const Group::Member& member : group.members()) {
      design_.roles[member.task] = {first->second + static_cast<int>(tasks.size()),
                                    static_cast<int>(design_.groups.size())};
      tasks.push_back(member.task);
    }
    design_.groups.push_back(std::move(tasks));
  }

  void keep_temporaries_on_chip(Group& group) const {
    const int chain = plan_.chain_of_task[group.members().front().task];
    if (chain < 0) return;
    for (const Group::Member& member : group.members())
      for (const int buffer : problem_.tasks[member.task].buffers)
        if (plan_.chains[chain].rooms.contains(buffer) && !loaded_.contains({chain, buffer}))
          group.keep_on_chip(buffer);
  }

  // All that the host must know of the kernels. Banks, spans and depths are the xclbin's own
  // affair.
  [[nodiscard]] std::string wiring_of(const Group& group) const {
    std::string text = TASKRUN_VERSION;
    for (const Group::Member& member : group.members()) {
      const Task& task = problem_.tasks[member.task];
      text += fmt::format("\n{} {} ", task.codelet->name, task.circuit->wiring());
      for (const Tap& output : member.outputs) text += output.bank == Tap::on_chip ? '-' : '+';
    }
    for (const Design::Link& link : group.links())
      text += fmt::format("\n{}.{} {}.{}", link.from, link.output, link.to, link.input);
    return text;
  }

  void add_kernels(const Group& group, const std::string& wiring) {
    const auto first = static_cast<int>(design_.kernels.size());
    const auto first_link = static_cast<int>(design_.links.size());
    for (const Design::Link& link : group.links())
      design_.links.push_back(
          {first + link.from, link.output, first + link.to, link.input, link.depth});
    for (const Group::Member& member : group.members()) {
      const Task& task = problem_.tasks[member.task];
      const auto own = static_cast<int>(design_.kernels.size());
      Design::Kernel& kernel = design_.kernels.emplace_back(
          Design::Kernel{fmt::format("{}_{:08x}", identifier(task.codelet->name),
                                     fingerprint(fmt::format("{}\n{}", wiring, own - first))),
                         task.circuit, group.build_of(member), member.inputs, member.outputs});
      add_memory_arguments(task, kernel);
      for (int link = first_link; link < std::ssize(design_.links); ++link) {
        if (design_.links[link].to == own)
          kernel.arguments.push_back(
              {Kind::stream_in, link, fmt::format("from_{}", link - first_link)});
        if (design_.links[link].from == own)
          kernel.arguments.push_back(
              {Kind::stream_out, link, fmt::format("to_{}", link - first_link)});
      }
    }
  }

  static void add_memory_arguments(const Task& task, Design::Kernel& kernel) {
    std::vector<Design::Argument>& arguments = kernel.arguments;
    for (int table = 0; table < std::ssize(task.circuit->table_types); ++table)
      arguments.push_back({Kind::table, table, fmt::format("table_{}", table)});
    kernel.banks.assign(task.buffers.size(), Tap::on_chip);
    for (int port = 0; port < std::ssize(task.buffers); ++port) {
      const std::string name =
          fmt::format("{}_{}", identifier(task.codelet->port(port).name), port);
      const size_t before = arguments.size();
      if (!task.circuit->streams()) arguments.push_back({Kind::addressed, port, name});
      if (moves_port(kernel.inputs, port)) arguments.push_back({Kind::loaded, port, name + "_in"});
      if (moves_port(kernel.outputs, port))
        arguments.push_back({Kind::stored, port, name + "_out"});
      if (arguments.size() > before) arguments.push_back({Kind::offset, port, name + "_at"});
    }
    int index = 0;
    for (const char* const name : {"first_block", "end_block", "width", "points"})
      arguments.push_back({Kind::launch, index++, name});
  }

  const Problem& problem_;
  const Plan& plan_;
  int device_;
  const DeviceInfo& info_;
  Design design_;
  std::map<std::string, int> kernels_;  // the first of a group, by its wiring
  std::vector<std::unique_ptr<Group>> groups_;
  std::set<std::pair<int, int>> loaded_;  // the buffers that a chain takes from memory
};

// Of a chain that only FPGAs run.
void give_up_idle_rooms(const Problem& problem, const Platform& platform, const Plan& plan,
                        Chain& chain) {
  std::set<int> in_memory;
  for (const Segment& segment : plan.stages[chain.stage].segments) {
    if (platform.devices[segment.device].kind != DeviceKind::fpga) return;
    const Design& design = plan.designs.at(segment.device);
    problem.for_each_task(chain.steps, [&](int index, double) {
      const std::vector<int>& buffers = problem.tasks[index].buffers;
      const auto role = design.roles.find(index);
      for (size_t port = 0; port < buffers.size(); ++port)
        if (role == design.roles.end() ||
            design.kernels[role->second.kernel].banks[port] != Tap::on_chip)
          in_memory.insert(buffers[port]);
    });
  }
  chain.block_bytes = 0;
  for (auto& [buffer, room] : chain.rooms) {
    room = chain.block_bytes;
    if (in_memory.contains(buffer))
      chain.block_bytes += room_bytes(problem, plan.placement, buffer);
  }
}

}  // namespace

void design_fpgas(const Problem& problem, const Platform& platform, Plan& plan) {
  for (int device = 0; device < std::ssize(platform.devices); ++device)
    if (platform.devices[device].kind == DeviceKind::fpga && plan.uses_device(device))
      plan.designs.emplace(device, Designer(problem, platform, plan, device).make());
  if (plan.designs.empty()) return;
  for (Stage& stage : plan.stages)
    for (Segment& segment : stage.segments)
      if (plan.designs.contains(segment.device))
        segment.estimate = segment_work(problem, platform, plan, stage, segment).estimate;
  for (Chain& chain : plan.chains) give_up_idle_rooms(problem, platform, plan, chain);
}

PipelineWork segment_work(const Problem& problem, const Platform& platform, const Plan& plan,
                          const Stage& stage, const Segment& segment) {
  const DeviceInfo& device = platform.devices[segment.device];
  const Design& design = plan.designs.at(segment.device);
  const auto variant_of = [&](int task) {
    return plan.placement.variant(problem, task, segment.device, device);
  };
  const auto has_curve = [&](int task) {
    return curve_for(problem.tasks[task], variant_of(task), device, problem.precision) != nullptr;
  };
  PipelineWork work;
  problem.for_each_task(stage.steps, [&](int index, double times) {
    const Task& task = problem.tasks[index];
    const Portion portion =
        plan.placement.tiling(task.dimension).portion(problem.precision, segment.tile);
    const auto role = design.roles.find(index);
    const std::vector<int>* const group =
        role == design.roles.end() ? nullptr : &design.groups[role->second.group];
    if (group == nullptr || std::any_of(group->begin(), group->end(), has_curve))
      work.estimate.add(estimate(task, variant_of(index), device, portion), times);
    else if (index == group->back())
      work.add(group_work(problem, design, role->second.group, device, portion), times);
  });
  return work;
}

}  // namespace taskrun
