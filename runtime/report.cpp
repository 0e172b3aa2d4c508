#include "runtime/report.hpp"

#include <cmath>
#include <set>

#include "scheduler/fpga/designer.hpp"

namespace taskrun {
namespace {

FpgaStage account_of(const Problem& problem, const Platform& platform, const Plan& plan, int index,
                     int device, const StageTotals& totals) {
  const Stage& stage = plan.stages[index];
  const Design& design = plan.designs.at(device);
  FpgaStage account{index, platform.devices[device].name, {}, totals.link_seconds, {}};
  for (const Segment& segment : stage.segments)
    if (segment.device == device)
      account.work.add(segment_work(problem, platform, plan, stage, segment), totals.passes);
  std::set<int> kernels;
  problem.for_each_task(stage.steps, [&](int task, double) {
    if (const auto role = design.roles.find(task);
        role != design.roles.end() && kernels.insert(role->second.kernel).second)
      account.kernels.push_back(design.kernels[role->second.kernel].name);
  });
  return account;
}

}  // namespace

void Report::take_from_model(Report predicted, double done) {
  for (const FpgaStage& stage : predicted.fpga_stages) {
    fpga_stages.push_back({stage.stage, stage.device, stage.kernels, done * stage.dma_seconds, {}});
    fpga_stages.back().work.add(stage.work, done);
  }
  is_modelled = has_emulated_device();
  if (!is_modelled) return;
  optical = std::move(predicted.optical);
  for (OpticalAccount& account : optical) account.frames *= done;
  emulation_seconds = seconds;
  seconds = done * predicted.seconds;
  energy = std::move(predicted.energy);
  for (Energy& part : energy) part.joules *= done;
  events = std::move(predicted.events);
  for (Event& event : events)
    for (double* figure : {&event.start, &event.end, &event.joules}) *figure *= done;
  for (DeviceReport& used : devices)
    for (const DeviceReport& modelled : predicted.devices)
      if (modelled.device.name == used.device.name)
        used.busy_seconds = done * modelled.busy_seconds;
}

Report predicted_report(const Problem& problem, const Platform& platform, const Plan& plan) {
  Report report{.seconds = 0,
                .energy = {{"host", 0, false}},
                .devices = {},
                .transfers = {},
                .is_simulated = true,
                .is_modelled = true};
  const Prediction predicted = simulate(problem, platform, plan, &report.events);
  report.seconds = predicted.seconds;
  report.exchanges = {predicted.exchanged.seconds, predicted.exchanged.bytes};
  report.energy.front().joules = predicted.exchanged.joules;
  report.optical = optical_accounts(problem, platform, plan);
  for (const auto& [key, totals] : predicted.fpga_stages)
    report.fpga_stages.push_back(
        account_of(problem, platform, plan, key.first, key.second, totals));
  std::vector<double> tasks(platform.devices.size());
  problem.for_each_task(problem.steps, [&](int task, double times) {
    if (problem.tasks[task].codelet->duty > Duty::record) return;
    const std::vector<int>& devices = plan.placement.devices_of(task);
    for (const int device : std::set(devices.begin(), devices.end())) tasks[device] += times;
  });

  const auto whole = [](double count) {
    return static_cast<std::int64_t>(std::round(std::min(count, 0x1p62)));
  };
  for (size_t index = 0; index < platform.devices.size(); ++index) {
    const DeviceInfo& device = platform.devices[index];
    const DeviceTotals& totals = predicted.devices[index];
    if (!draws_power(device)) continue;
    report.energy.front().joules += totals.busy_seconds * device.driver_watts;
    if (device.own_memory) report.energy.push_back({device.name, 0, false});
    (device.own_memory ? report.energy.back() : report.energy.front()).joules +=
        device.idle_watts * predicted.seconds + totals.joules;
    if (tasks[index] > 0)
      report.devices.push_back({device, whole(tasks[index]), totals.busy_seconds});
    for (const Direction direction : {inward, outward})
      if (const DeviceTotals::Traffic& traffic = totals.traffic[direction]; traffic.copies > 0)
        report.transfers.push_back({direction == inward ? "host" : device.name,
                                    direction == inward ? device.name : "host",
                                    whole(traffic.bytes), whole(traffic.copies)});
  }
  return report;
}

}  // namespace taskrun
