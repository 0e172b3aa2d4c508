#include "runtime/calibration/calibrate.hpp"

#include <set>

#include "graphs/dataflow.hpp"
#include "runtime/calibration/testbed.hpp"
#include "scheduler/figures.hpp"
#include "scheduler/fusion.hpp"

namespace taskrun {
namespace {

constexpr std::chrono::seconds all_optional_work(44);

// One pass over the stages, then over the fused variants that may replace them.
std::vector<int> tasks_of(Problem& problem, const Catalog& catalog) {
  std::vector<int> tasks;
  problem.for_each_task(problem.steps, [&](int task, double) { tasks.push_back(task); });
  if (std::optional<Problem> fused = fused_form(problem, catalog)) {
    for (size_t task = problem.tasks.size(); task < fused->tasks.size(); ++task)
      tasks.push_back(static_cast<int>(task));
    problem = std::move(*fused);
  }
  return tasks;
}

std::vector<int> distinct_devices(const Platform& platform, const CostCache& cache) {
  std::vector<int> devices;
  std::set<std::filesystem::path> files;
  for (int device = 0; device < std::ssize(platform.devices); ++device)
    if (platform.devices[device].takes_tasks && files.insert(cache.file_of(device)).second)
      devices.push_back(device);
  return devices;
}

}  // namespace

std::vector<Calibrated> calibrate(const Graph& graph, const Catalog& catalog,
                                  const JobOptions& options, const InputFiles* inputs,
                                  const std::function<void(const std::string&)>& starting) {
  Problem problem = make_problem(graph, catalog, options.settings);
  if (inputs == nullptr)
    check_standard_case(problem);
  else
    inputs->check(problem);
  const std::vector<int> tasks = tasks_of(problem, catalog);
  const auto fill = [inputs](Execution& execution) {
    execution.fill_standard_case();
    if (inputs != nullptr) inputs->load(execution);
  };
  const bool can_grow =
      inputs == nullptr ||
      std::all_of(problem.buffers.begin(), problem.buffers.end(), [&](const Buffer& buffer) {
        return !buffer.is_input || buffer.dimensions.empty() ||
               problem.dimensions[buffer.split_dimension()].repeats;
      });

  const Platform detected = detect_platform(options.devices);
  if (detected.offers(DeviceKind::fpga))
    throw InputError(
        "an FPGA is not calibrated: its times come from its model, which a platform file can "
        "change");
  if (detected.offers(DeviceKind::optical))
    throw InputError(
        "an optical device is not calibrated: its times come from its frames, whose rates a "
        "platform file can change");
  const CostCache cache(detected, catalog);
  const std::vector<int> devices = distinct_devices(detected, cache);
  std::vector<Calibrated> results;
  for (const int index : devices) {
    cache.update(index,
                 [](Platform&) { return true; });  // a cache that cannot be written shows now
    starting(detected.devices[index].name);
    Platform platform = detected;
    std::vector<std::unique_ptr<Device>> opened(platform.devices.size());
    for (int device = 0; device < std::ssize(opened); ++device) {
      platform.devices[device].takes_tasks = device == 0 || device == index;
      if (device == 0 || device == index) opened[device] = open_device(platform.devices[device]);
    }
    DeviceInfo& device = platform.devices[index];
    measure_free_memory(device);
    Engine engine(std::move(opened));
    const std::unique_ptr<Meter> meter = device.own_memory ? open_nvml(device.uuid) : open_rapl();
    Testbed testbed{platform, engine, index, meter.get(),
                    std::chrono::steady_clock::now() + all_optional_work / devices.size()};
    measure_overheads(testbed, catalog);
    device.curves = measure_curves(testbed, problem, tasks, can_grow, fill);

    if (const std::string doubt = implausible_figure(platform, index, detected, index);
        !doubt.empty())
      throw RunError("{} showed an implausible {}, which is not stored; is the machine busy?",
                     device.name, doubt);
    cache.update(index, [&](Platform& stored) {
      take_calibration(platform, stored, index);
      return true;
    });
    results.push_back({device,
                       device.link < 0 ? std::nullopt : std::optional(platform.links[device.link]),
                       testbed.meter != nullptr, cache.file_of(index)});
  }
  return results;
}

}  // namespace taskrun
