#include "runtime/ranks/agreement.hpp"

#include <fmt/format.h>

#include "devices/cpu/topology.hpp"
#include "scheduler/figures.hpp"
#include "scheduler/fingerprint.hpp"
#include "scheduler/ranks/sharing.hpp"

namespace taskrun {
namespace {

struct Seat {
  int index = 0;
  int count = 0;
};

// Among the ranks of this node that have the same.
Seat seat_among(Ranks& ranks, const std::string& own) {
  const std::vector<std::string> all = ranks.share(own);
  Seat seat;
  for (int rank = 0; rank < ranks.size(); ++rank) {
    if (ranks.node_of_rank()[rank] != ranks.node_of_rank()[ranks.own()] || all[rank] != own)
      continue;
    seat.index += rank < ranks.own() ? 1 : 0;
    ++seat.count;
  }
  return seat;
}

// A machine is calibrated with all its cores.
void borrow_calibration(const Platform& machine, Platform& own) {
  for (int index = 0; index < std::ssize(own.devices); ++index) {
    DeviceInfo& cpu = own.devices[index];
    const auto whole = std::ranges::find(machine.devices, cpu.ordinal, &DeviceInfo::ordinal);
    if (cpu.own_memory || !cpu.curves.empty() || whole == machine.devices.end() ||
        whole->curves.empty())
      continue;
    const double idle_watts = cpu.idle_watts;
    take_figures(machine, static_cast<int>(whole - machine.devices.begin()), own, index);
    cpu.busy_watts += idle_watts - std::exchange(cpu.idle_watts, idle_watts);
  }
}

double fingerprint_of(const Problem& problem, const PlanningOptions& options) {
  std::string text = fmt::format("{} {} {} {}", name_of(problem.precision), options.fuse,
                                 options.block_width, options.rebalance_every.value_or(-1));
  for (const Dimension& dimension : problem.dimensions) text += fmt::format(" {}", dimension.size);
  for (const Buffer& buffer : problem.buffers) text += buffer.is_output ? "1" : "0";
  problem.for_each_task(problem.steps, [&](int index, double times) {
    const Task& task = problem.tasks[index];
    text += fmt::format(" {} {} {} {}", times, task.codelet->name, fmt::join(task.buffers, " "),
                        fmt::join(task.arguments, " "));
  });
  return fingerprint(text);
}

}  // namespace

Platform detect_for_rank(Ranks& ranks, DeviceChoice choice,
                         const std::function<Platform(const DeviceChoice&)>& detect) {
  const std::string all = part_of_cpus(choice.cpus, 0, 1);
  const Seat on_cpus = seat_among(ranks, all);
  choice.cpus = part_of_cpus(all, on_cpus.index, on_cpus.count);
  const bool is_crowded = on_cpus.count > 1 && choice.cpus == all;
  if (is_crowded) choice.threads = 1;
  Platform platform = detect(choice);
  if (platform.name.empty())
    borrow_calibration(detect({.names = {"cpu"}, .cpus = "all"}), platform);
  if (DeviceInfo& cpu = platform.devices.front(); is_crowded) share_idle_power(cpu, on_cpus.count);

  std::string cards;
  for (const DeviceInfo& device : platform.devices)
    if (device.own_memory && device.takes_tasks) cards += device.name + device.uuid;
  const Seat on_cards = seat_among(ranks, cards);
  share_cards(platform, on_cards.index, on_cards.count);
  platform.host_bytes /=
      std::ranges::count(ranks.node_of_rank(), ranks.node_of_rank()[ranks.own()]);
  return platform;
}

Division agree_on_division(Ranks& ranks, const Problem& problem, const Catalog& catalog,
                           const Platform& platform, const PlanningOptions& options) {
  const std::vector<std::vector<double>> prints =
      ranks.share(std::vector{fingerprint_of(problem, options)});
  const auto other =
      std::ranges::find_if(prints, [&](const auto& one) { return one != prints.front(); });
  if (other != prints.end())
    throw InputError(
        "ranks 0 and {} differ in their graph, parameters, outputs or options; they must run one "
        "problem together",
        other - prints.begin());
  return {problem, catalog, options, ranks.node_of_rank(),
          ranks.share(wishes_of(problem, catalog, platform, options))};
}

}  // namespace taskrun
