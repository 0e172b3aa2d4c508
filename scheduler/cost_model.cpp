#include "scheduler/cost_model.hpp"

#include <algorithm>
#include <cmath>

#include "graphs/blocks.hpp"
#include "scheduler/fpga/pipeline_model.hpp"
#include "scheduler/optical_model.hpp"

namespace taskrun {
namespace {

double roofline(double flops, double bytes, const DeviceInfo& device) {
  return std::max(flops / device.flops, bytes / device.bandwidth);
}

double interpolate(double x, double x0, double y0, double x1, double y1) {
  return y0 + (y1 - y0) * (x - x0) / (x1 - x0);
}

// Straight lines between samples, from an empty launch up. Past the last, time grows at the best
// rate of the large samples, once the device is full.
double seconds_at(const Curve& curve, double items, const DeviceInfo& device) {
  Curve::Sample below{0, std::min(device.launch_seconds, curve.samples.front().seconds)};
  double least_per_item = INFINITY;
  for (const Curve::Sample& above : curve.samples) {
    if (items <= above.items)
      return interpolate(items, below.items, below.seconds, above.items, above.seconds);
    if (2 * above.items > curve.samples.back().items)
      least_per_item =
          std::min(least_per_item, above.seconds / std::max(above.items, device.saturation));
    below = above;
  }
  return std::max(below.seconds, items * least_per_item);
}

// Power follows the items that are done in a second, between the samples nearest in that.
double watts_at(const Curve& curve, double rate, double otherwise) {
  const auto rate_of = [](const Curve::Sample* sample) { return sample->items / sample->seconds; };
  const Curve::Sample* below = nullptr;
  const Curve::Sample* above = nullptr;
  for (const Curve::Sample& sample : curve.samples) {
    if (sample.watts == 0) continue;
    const Curve::Sample*& side = rate_of(&sample) <= rate ? below : above;
    if (side == nullptr || std::abs(rate_of(&sample) - rate) < std::abs(rate_of(side) - rate))
      side = &sample;
  }
  if (below != nullptr && above != nullptr)
    return interpolate(rate, rate_of(below), below->watts, rate_of(above), above->watts);
  return below != nullptr ? below->watts : above != nullptr ? above->watts : otherwise;
}

double width_slowdown(const Curve& curve, std::int64_t width) {
  if (width == 0 || curve.width_slowdown.empty()) return 1;
  const auto at_least = curve.width_slowdown.lower_bound(width);
  return (at_least == curve.width_slowdown.end() ? std::prev(at_least) : at_least)->second;
}

bool states_its_items(const Curve& curve) {
  return curve.flops_per_item + curve.bytes_per_item > 0;
}

// How unlike the measured task this one is, item for item.
double distance(const Curve& curve, const Cost& cost) {
  const auto apart = [&](double per_item, double total) {
    return std::abs(std::log1p(per_item) - std::log1p(total / cost.parallelism));
  };
  return apart(curve.flops_per_item, cost.flops) + apart(curve.bytes_per_item, cost.bytes);
}

const Curve* nearest_curve(const Task& task, std::string_view variant, const DeviceInfo& device,
                           Precision precision) {
  constexpr double farthest = 8;  // a factor of 50 in both flops and bytes
  const Curve* nearest = nullptr;
  double least = farthest;
  for (const Curve& curve : device.curves) {
    if (curve.precision != precision || curve.codelet != task.codelet->name ||
        curve.variant != variant)
      continue;
    const double apart = states_its_items(curve) ? distance(curve, task.cost) : 0;
    if (apart >= least) continue;
    least = apart;
    nearest = &curve;
  }
  return nearest;
}

bool is_open_to(const Task& task, const DeviceInfo& device) {
  return device.takes_tasks && device.matches(task.device) &&
         !(device.own_memory && device.memory_bytes == 0);
}

double cost_factor(const Task& task, int variant) {
  return variant == described_variant ? 1 : task.codelet->implementations[variant].cost_factor;
}

}  // namespace

int default_variant(const Task& task, const DeviceInfo& device) {
  const Implementation* const first = task.codelet->implementation(device.kind);
  return first == nullptr ? described_variant
                          : static_cast<int>(first - task.codelet->implementations.data());
}

std::string_view variant_name(const Task& task, int variant) {
  if (variant == described_variant) return {};
  return task.codelet->implementations[variant].variant;
}

std::string place_name(const Task& task, int variant, const DeviceInfo& device) {
  const std::string name(variant_name(task, variant));
  return name.empty() ? device.name : device.name + " (" + name + ")";
}

double error_of(const Task& task, int variant, const DeviceInfo& device) {
  if (variant == described_variant) return 0;
  const OpticalOption* const option = optical_option(task, variant, device);
  return option != nullptr ? option->error : task.codelet->implementations[variant].error;
}

double allowed_error(const Task& task, std::optional<double> tolerance) {
  const double allowed = tolerance.value_or(task.tolerance);
  return task.tolerance > 0 ? std::min(allowed, task.tolerance) : allowed;
}

bool is_possible(const Task& task, int variant, const DeviceInfo& device) {
  const Implementation& implementation = task.codelet->implementations[variant];
  if (implementation.kind != device.kind || !is_open_to(task, device)) return false;
  if (device.kind == DeviceKind::fpga) return task.circuit && task.circuit->obstacle.empty();
  const OpticalOption* const option = optical_option(task, variant, device);
  return !implementation.assess || (option != nullptr && option->obstacle.empty());
}

bool can_run(const Task& task, int variant, const DeviceInfo& device, Precision precision,
             std::optional<double> tolerance) {
  if (variant == described_variant)
    return is_open_to(task, device) && default_variant(task, device) == variant &&
           curve_for(task, variant, device, precision) != nullptr;
  return is_possible(task, variant, device) &&
         error_of(task, variant, device) <=
             std::min(allowed_error(task, tolerance), task.most_error);
}

const Curve* curve_for(const Task& task, int variant, const DeviceInfo& device,
                       Precision precision) {
  if (device.curves.empty()) return nullptr;
  const Curve* const own = nearest_curve(task, variant_name(task, variant), device, precision);
  // Beside a measured default, a first estimate would flatter the variant.
  return own != nullptr ? own
                        : nearest_curve(task, variant_name(task, default_variant(task, device)),
                                        device, precision);
}

double nominal_seconds(const Cost& cost, const DeviceInfo& device, double share) {
  // Each launch pays for filling and draining the device, so many small tiles lose.
  const double idle_share = (device.saturation - 1) / cost.parallelism;
  return device.launch_seconds + roofline(cost.flops, cost.bytes, device) * (share + idle_share);
}

Estimate estimate(const Task& task, int variant, const DeviceInfo& device, const Portion& portion) {
  const Cost& cost = task.cost;
  double watts = device.busy_watts - device.idle_watts;
  double seconds = 0;
  if (const Curve* const curve = curve_for(task, variant, device, portion.precision)) {
    double items = cost.parallelism * portion.share;
    // Threads take whole blocks, so the last round is as long as a full one.
    if (!curve->width_slowdown.empty() && portion.blocks > 0)
      items *= static_cast<double>(divide_up(portion.blocks, device.threads) * device.threads) /
               static_cast<double>(portion.blocks);
    seconds = seconds_at(*curve, items, device) * width_slowdown(*curve, portion.block_width);
    watts = watts_at(*curve, items / seconds, watts);
    if (const double working = seconds - device.launch_seconds;
        working > 0 && states_its_items(*curve))
      seconds += working * (roofline(cost.flops, cost.bytes, device) / cost.parallelism /
                                roofline(curve->flops_per_item, curve->bytes_per_item, device) -
                            1);
    if (curve->variant != variant_name(task, variant))
      seconds *= cost_factor(task, variant) / cost_factor(task, default_variant(task, device));
  } else if (device.kind == DeviceKind::fpga) {
    return lone_work(*task.circuit, device, portion).estimate;
  } else if (const OpticalOption* const option = optical_option(task, variant, device)) {
    seconds = OpticalLaunch(*option, portion.share).seconds;
  } else {
    seconds = nominal_seconds(cost, device, portion.share) * cost_factor(task, variant);
  }
  for (const Refinement& refined : device.refinements)
    if (refined.precision == portion.precision && refined.codelet == task.codelet->name)
      seconds *= refined.factor;
  return {seconds, seconds * watts, cost.bytes * portion.share};
}

double peak_watts(const Task& task, int variant, const DeviceInfo& device, Precision precision) {
  double watts = 0;
  if (const Curve* const curve = curve_for(task, variant, device, precision))
    for (const Curve::Sample& sample : curve->samples) watts = std::max(watts, sample.watts);
  return watts > 0 ? watts : device.busy_watts - device.idle_watts;
}

void set_threads(DeviceInfo& cpu, int threads) {
  const double ratio = static_cast<double>(threads) / cpu.threads;
  cpu.spare_cores = std::max(cpu.spare_cores + cpu.threads - threads, 0);
  cpu.threads = threads;
  cpu.flops *= ratio;
  cpu.bandwidth *= ratio;
  cpu.saturation = std::max(cpu.saturation * ratio, 1.0);
  cpu.busy_watts = cpu.idle_watts + (cpu.busy_watts - cpu.idle_watts) * ratio;
  for (Curve& curve : cpu.curves) {
    for (Curve::Sample& sample : curve.samples) {
      sample.items *= ratio;  // each thread gets as many
      sample.watts *= ratio;
    }
  }
}

double idle_watts(const Platform& platform) {
  double watts = 0;
  for (const DeviceInfo& device : platform.devices)
    if (draws_power(device)) watts += device.idle_watts;
  return watts;
}

}  // namespace taskrun
