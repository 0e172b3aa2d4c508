#include "scheduler/plan_file.hpp"

#include <fmt/format.h>

#include "scheduler/fingerprint.hpp"
#include "scheduler/fusion.hpp"
#include "scheduler/optical_model.hpp"
#include "taskrun/plan.pb.h"

namespace taskrun {
namespace {

// Stored plans depend on this text staying as it is.
void describe_steps(const Problem& problem, const std::vector<Step>& steps, std::string& text) {
  for (const Step& step : steps) {
    if (step.is_loop()) {
      const Loop& loop = problem.loops[step.index];
      text += loop.until < 0 ? "loop" : "until " + problem.buffers[loop.until].name;
      for (const std::vector<int>& rotation : loop.rotations)
        for (const int buffer : rotation)
          text += (buffer == rotation.front() ? ";" : ",") + problem.buffers[buffer].name;
      text += "{";
      describe_steps(problem, loop.steps, text);
      text += "}";
      continue;
    }
    const Task& task = problem.tasks[step.index];
    text += task.codelet->name + "@" + task.device;
    for (const int buffer : task.buffers) text += "," + problem.buffers[buffer].name;
    text += "\n";
  }
}

std::uint32_t fingerprint_of(const Problem& problem) {
  std::string text;
  describe_steps(problem, problem.steps, text);
  return fingerprint(text);
}

void write_task(const Decision& decision, int index, schema::PlannedTask& message) {
  const Placement& placement = decision.plan.placement;
  const Task& task = decision.problem.tasks[index];
  message.set_codelet(task.codelet->name);
  for (const int device : placement.devices_of(index))
    message.add_devices(decision.platform.devices[device].name);
  for (auto entry = placement.variants.lower_bound({index, 0});
       entry != placement.variants.end() && entry->first.first == index; ++entry)
    message.add_variants(fmt::format("{}={}", decision.platform.devices[entry->first.second].name,
                                     variant_name(task, entry->second)));
  if (!placement.ranks.empty()) message.set_rank(placement.ranks[index]);
  if (!placement.starts_stage.empty()) message.set_starts_segment(placement.starts_stage[index]);
}

class Reader {
 public:
  Reader(const MessageFile& file, const Platform& platform)
      : file_(file), message_(file.as<schema::Plan>()), platform_(platform) {}

  Decision read(Problem problem, const Catalog& catalog) && {
    if (message_.graph() != problem.name)
      fail(message_, "the plan is for the graph '{}', not '{}'", message_.graph(), problem.name);
    if (message_.precision() != name_of(problem.precision))
      fail(message_, "the plan is for {} precision, not {}", message_.precision(),
           name_of(problem.precision));
    const std::vector<int> sites(message_.inexact_sites().begin(), message_.inexact_sites().end());
    const auto is_site = [&](int task) { return std::count(sites.begin(), sites.end(), task) > 0; };
    if (std::optional<Problem> inexact =
            sites.empty() ? std::nullopt : inexactly_fused(problem, catalog, is_site))
      problem = std::move(*inexact);
    if (std::optional<Problem> fused =
            message_.fused() ? fused_form(problem, catalog) : std::nullopt)
      problem = std::move(*fused);
    problem.add_circuits(platform_);
    OpticalAssessor(platform_).add_options(problem);
    if (message_.fingerprint() != fingerprint_of(problem) ||
        message_.dimensions_size() != std::ssize(problem.dimensions))
      fail(message_, "the plan is for another graph: the tasks or loops of {} differ",
           problem.files.front()->name());

    read_goal();
    const PlacementOptions options{.resident = message_.resident()};
    const Roster everyone;
    placement_ = Brief{problem, platform_, goal_, options, everyone}.blank_placement();
    if (!schema::Plan::Manner_IsValid(message_.manner()))
      fail(message_, "there is no manner {}", static_cast<int>(message_.manner()));
    placement_.manner = static_cast<Manner>(message_.manner());
    read_devices();
    for (int index = 0; index < message_.dimensions_size(); ++index)
      read_dimension(message_.dimensions(index), problem.dimensions[index]);
    read_tasks(problem);
    check_order(problem, problem.steps);
    const double error = settle_errors(problem, platform_, placement_, goal_.tolerance);
    auto [plan, working] = realise(problem, platform_, std::move(placement_));
    return {std::move(problem),
            std::move(working),
            std::move(plan),
            goal_,
            message_.policy(),
            message_.fused(),
            {},
            sites,
            {},
            error};
  }

 private:
  template <class... Args>
  [[noreturn]] void fail(const google::protobuf::Message& part, fmt::format_string<Args...> cause,
                         Args&&... args) const {
    refuse({&file_, &part}, cause, std::forward<Args>(args)...);
  }

  void read_goal() {
    const auto* const objective =
        std::find_if(all_objectives.begin(), all_objectives.end(),
                     [this](Objective one) { return message_.objective() == name_of(one); });
    if (objective == all_objectives.end())
      fail(message_, "there is no objective '{}'", message_.objective());
    goal_.objective = *objective;
    for (const double limit : {message_.deadline(), message_.power_cap(), message_.tolerance()})
      if (!(limit >= 0)) fail(message_, "a deadline, power_cap or tolerance cannot be {}", limit);
    if (message_.has_deadline()) goal_.deadline = message_.deadline();
    if (message_.has_power_cap()) goal_.power_cap = message_.power_cap();
    if (message_.has_tolerance()) goal_.tolerance = message_.tolerance();
  }

  [[nodiscard]] int device_named(const google::protobuf::Message& part,
                                 const std::string& name) const {
    const auto found = devices_.find(name);
    if (found == devices_.end()) fail(part, "'{}' is not among the plan's devices", name);
    return found->second;
  }

  void read_devices() {
    const std::vector<std::string> present = names_of(platform_.devices);
    for (const schema::PlannedDevice& device : message_.devices()) {
      const auto index = static_cast<int>(std::find(present.begin(), present.end(), device.name()) -
                                          present.begin());
      if (index == std::ssize(present))
        fail(device, "the plan is for another machine: it uses {}, and {} has only {}",
             device.name(), platform_.title(), fmt::join(present, ", "));
      const DeviceInfo& info = platform_.devices[index];
      if (info.model != device.model())
        fail(device, "the plan is for another machine: its {} is '{}', and that of {} is '{}'",
             device.name(), device.model(), platform_.title(), info.model);
      devices_[device.name()] = index;
      placement_.streams[index] = device.streams() && info.own_memory;
    }
    Roster& roster = placement_.roster;
    for (const schema::PlannedDevice& device : message_.devices()) {
      if (device.lane().empty()) continue;
      for (int index = static_cast<int>(roster.lanes.size()); index < std::ssize(present); ++index)
        roster.lanes.push_back(index);
      roster.threads.resize(present.size());
      roster.lanes[devices_[device.name()]] = device_named(device, device.lane());
      roster.threads[devices_[device.name()]] =
          static_cast<int>(std::min(device.threads(), 1U << 20));
    }
  }

  void read_dimension(const schema::PlannedDimension& message, const Dimension& dimension) {
    if (message.name() != dimension.name || message.size() != dimension.size)
      fail(message, "the plan is for {} = {}, but this run has {} = {}{}", message.name(),
           message.size(), dimension.name, dimension.size, dimension.origin);
    const Tiling tiling{message.block_width(), {message.cuts().begin(), message.cuts().end()}};
    if (tiling.block_width < 1 || tiling.block_width > widest_block)
      fail(message, "block_width must be from 1 to {}", widest_block);
    if (dimension.counts_fields && tiling.block_width != 1)
      fail(message, "block_width must be 1, since '{}' counts fields", dimension.name);
    const std::int64_t blocks = divide_up(dimension.size, tiling.block_width);
    if (tiling.cuts.empty() || tiling.cuts.front() != 0 || tiling.cuts.back() != blocks ||
        std::adjacent_find(tiling.cuts.begin(), tiling.cuts.end(), std::greater_equal<>()) !=
            tiling.cuts.end())
      fail(message, "cuts must rise from 0 to {}", blocks);
    placement_.tilings.push_back(tiling);
  }

  void read_tasks(const Problem& problem) {
    placement_.ranks.resize(problem.tasks.size());
    placement_.starts_stage.resize(problem.tasks.size());
    messages_.resize(problem.tasks.size());
    int count = 0;
    problem.for_each_task(problem.steps, [&](int index, double) {
      if (count == message_.tasks_size()) fail(message_, "the plan has only {} tasks", count);
      read_task(*(messages_[index] = &message_.tasks(count++)), problem, index);
    });
    if (count < message_.tasks_size())
      fail(message_.tasks(count), "the graph has only {} tasks", count);
  }

  void read_task(const schema::PlannedTask& message, const Problem& problem, int index) {
    const Task& task = problem.tasks[index];
    if (message.codelet() != task.codelet->name)
      fail(message, "the graph has {} here, not {}", task.codelet->name, message.codelet());
    placement_.ranks[index] = message.rank();
    placement_.starts_stage[index] = message.starts_segment();
    for (const std::string& setting : message.variants()) {
      const int device = device_named(message, setting.substr(0, setting.find('=')));
      const std::vector<Implementation>& all = task.codelet->implementations;
      const auto found = std::find_if(all.begin(), all.end(), [&](const Implementation& one) {
        return one.kind == platform_.devices[device].kind &&
               setting == platform_.devices[device].name + "=" + one.variant;
      });
      if (found == all.end()) fail(message, "{} has no variant '{}'", task.codelet->name, setting);
      placement_.variants[{index, device}] = static_cast<int>(found - all.begin());
    }

    std::vector<int> devices;
    for (const std::string& name : message.devices()) {
      devices.push_back(device_named(message, name));
      const DeviceInfo& info = platform_.devices[devices.back()];
      if (!task.codelet->computes() && devices.back() == 0) continue;
      if (!info.takes_tasks) fail(message, "the plan uses {}, which this run may not", name);
      const int variant = placement_.variant(problem, index, devices.back(), info);
      if (!task.codelet->computes() ||
          !can_run(task, variant, info, problem.precision, goal_.tolerance))
        fail(message, "{} may not run this task{}", name,
             error_of(task, variant, info) > 0
                 ? fmt::format(", since its error is {}", error_of(task, variant, info))
                 : "");
    }
    const int tiles = placement_.tiling(task.dimension).tiles();
    if (devices.size() != 1 && std::ssize(devices) != tiles)
      fail(message, "there must be one device, or one for each of {} tiles", tiles);
    placement_.assign(index, devices);
  }

  // No task may overtake one that writes what it uses, or that uses what it writes.
  void check_order(const Problem& problem, const std::vector<Step>& steps) const {
    struct Ranks {
      int writer = std::numeric_limits<int>::min();
      int user = std::numeric_limits<int>::min();
    };
    std::map<int, Ranks> latest;
    for (const Step& step : steps) {
      if (step.is_loop()) {
        check_order(problem, problem.loops[step.index].steps);
        latest.clear();
        continue;
      }
      const Task& task = problem.tasks[step.index];
      const int rank = placement_.ranks[step.index];
      for (size_t port = 0; port < task.buffers.size(); ++port) {
        const bool writes = task.codelet->port(port).access != Access::read;
        Ranks& ranks = latest[task.buffers[port]];
        if (rank < (writes ? ranks.user : ranks.writer))
          fail(*messages_[step.index],
               "its rank puts it ahead of a task that it must follow, for buffer '{}'",
               problem.buffers[task.buffers[port]].name);
        ranks.user = std::max(ranks.user, rank);
        if (writes) ranks.writer = rank;
      }
    }
  }

  const MessageFile& file_;
  const schema::Plan& message_;
  const Platform& platform_;
  Goal goal_;
  Placement placement_;
  std::map<std::string, int> devices_;
  std::vector<const schema::PlannedTask*> messages_;  // by task
};

}  // namespace

std::string plan_text(const Decision& decision, FileFormat format) {
  const Problem& problem = decision.problem;
  const Placement& placement = decision.plan.placement;
  schema::Plan message;
  message.set_format_version(plan_format_version);
  message.set_graph(problem.name);
  message.set_precision(std::string(name_of(problem.precision)));
  message.set_fingerprint(fingerprint_of(problem));
  message.set_fused(decision.is_fused);
  message.mutable_inexact_sites()->Add(decision.inexact_sites.begin(),
                                       decision.inexact_sites.end());
  message.set_resident(placement.resident);
  message.set_manner(static_cast<schema::Plan::Manner>(placement.manner));
  message.set_policy(decision.policy);
  message.set_objective(std::string(name_of(decision.goal.objective)));
  if (decision.goal.deadline) message.set_deadline(*decision.goal.deadline);
  if (decision.goal.power_cap) message.set_power_cap(*decision.goal.power_cap);
  if (decision.goal.tolerance) message.set_tolerance(*decision.goal.tolerance);

  std::map<int, std::string> lane_names;  // each lane takes the name of its first device in use
  for (int index = 0; index < std::ssize(decision.platform.devices); ++index) {
    if (!decision.plan.uses_device(index)) continue;
    const DeviceInfo& device = decision.platform.devices[index];
    schema::PlannedDevice& added = *message.add_devices();
    added.set_name(device.name);
    added.set_model(device.model);
    added.set_streams(placement.streams[index]);
    if (placement.roster.lanes.empty()) continue;
    added.set_lane(lane_names.emplace(placement.roster.lane(index), device.name).first->second);
    if (!device.own_memory) added.set_threads(placement.roster.threads[index]);
  }
  for (size_t index = 0; index < problem.dimensions.size(); ++index) {
    const Tiling& tiling = placement.tilings[index];
    schema::PlannedDimension& added = *message.add_dimensions();
    added.set_name(problem.dimensions[index].name);
    added.set_size(problem.dimensions[index].size);
    added.set_block_width(tiling.block_width);
    added.mutable_cuts()->Add(tiling.cuts.begin(), tiling.cuts.end());
  }
  problem.for_each_task(
      problem.steps, [&](int task, double) { write_task(decision, task, *message.add_tasks()); });
  return serialize(message, format);
}

Decision open_plan(const std::string& path, Problem problem, const Catalog& catalog,
                   const Platform& platform) {
  const FileFormat format = format_of(path, "plan");
  const MessageFile file(path, read_whole(path, "plan"), format,
                         {schema::Plan::default_instance(), "plan", plan_format_version});
  return Reader(file, platform).read(std::move(problem), catalog);
}

}  // namespace taskrun
