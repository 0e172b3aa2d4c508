#include "scheduler/figures.hpp"

#include <cmath>
#include <set>

namespace taskrun {
namespace {

constexpr double shortest_observed_seconds = 10e-3;
constexpr double least_observed_share = 0.1;
constexpr size_t runs_to_agree = 3;
constexpr double negligible_ratio = 1.04;
constexpr double agreeing_ratio = 1.5;
constexpr double plausible_ratio = 100;

bool within(double a, double b, double ratio) { return a <= b * ratio && b <= a * ratio; }

template <class A, class B>
bool same_codelet(const A& a, const B& b) {
  return a.codelet == b.codelet && a.precision == b.precision;
}

// No task beats the hardware by far, or gets much faster by growing.
bool is_plausible(const Curve& curve, const DeviceInfo& nominal) {
  double longest = 0;
  for (const Curve::Sample& sample : curve.samples) {
    const Cost cost{curve.flops_per_item * sample.items, curve.bytes_per_item * sample.items,
                    sample.items};
    const double roofline = std::max(cost.flops / nominal.flops, cost.bytes / nominal.bandwidth);
    if (std::max(roofline, longest) > plausible_ratio * sample.seconds ||
        sample.watts > plausible_ratio * nominal.busy_watts ||
        sample.seconds > 3 * plausible_ratio * (nominal_seconds(cost, nominal) + 1e-5))
      return false;
    longest = std::max(longest, sample.seconds);
  }
  return true;
}

}  // namespace

void take_figures(const Platform& from, int source, Platform& to, int target) {
  DeviceInfo given = from.devices[source];
  DeviceInfo& device = to.devices[target];
  if (!given.own_memory) set_threads(given, device.threads);
  for (const auto figure :
       {&DeviceInfo::flops, &DeviceInfo::bandwidth, &DeviceInfo::launch_seconds,
        &DeviceInfo::saturation, &DeviceInfo::busy_watts, &DeviceInfo::idle_watts,
        &DeviceInfo::driver_watts, &DeviceInfo::segment_seconds, &DeviceInfo::wake_seconds})
    device.*figure = given.*figure;
  device.fabric = std::move(given.fabric);
  device.curves = std::move(given.curves);
  device.refinements = std::move(given.refinements);
  if (device.link >= 0) to.links[device.link] = from.links[given.link];
}

void take_calibration(const Platform& measured, Platform& stored, int device) {
  DeviceInfo old = stored.devices[device];
  take_figures(measured, device, stored, device);
  DeviceInfo& now = stored.devices[device];
  const auto is_measured = [&now](const auto& known) {
    return std::any_of(now.curves.begin(), now.curves.end(),
                       [&](const Curve& curve) { return same_codelet(curve, known); });
  };
  std::erase_if(old.curves, is_measured);
  std::erase_if(old.refinements, is_measured);
  now.curves.insert(now.curves.end(), old.curves.begin(), old.curves.end());
  now.refinements = std::move(old.refinements);
}

std::string implausible_figure(const Platform& platform, int device, const Platform& nominal,
                               int nominal_device) {
  const DeviceInfo& info = platform.devices[device];
  const DeviceInfo& expected = nominal.devices[nominal_device];
  if (!within(info.flops, expected.flops, plausible_ratio)) return "rate of flops";
  if (!within(info.bandwidth, expected.bandwidth, plausible_ratio)) return "bandwidth";
  if (!within(info.busy_watts, expected.busy_watts, plausible_ratio)) return "power";
  if (std::max({info.launch_seconds, info.segment_seconds, info.wake_seconds}) > 0.05)
    return "overhead";
  if (info.link >= 0) {
    const Link& link = platform.links[info.link];
    const Link& usual = nominal.links[expected.link];
    if (!within(link.rate_in, usual.rate_in, plausible_ratio) ||
        !within(link.rate_out, usual.rate_out, plausible_ratio) ||
        link.latency > plausible_ratio * usual.latency)
      return "link";
  }
  for (const Curve& curve : info.curves)
    if (!is_plausible(curve, expected)) return "curve for " + curve.codelet;
  for (const Refinement& refined : info.refinements)
    if (!within(refined.factor, 1, plausible_ratio)) return "factor for " + refined.codelet;
  return "";
}

std::vector<Refinement> observe(const Decision& decision, int device, double busy_seconds) {
  const Problem& problem = decision.problem;
  const Placement& placement = decision.plan.placement;
  const DeviceInfo& info = decision.platform.devices[device];
  const double predicted = decision.plan.predicted.devices[device].busy_seconds;
  if (std::min(predicted * plausible_ratio, busy_seconds) < shortest_observed_seconds ||
      placement.manner == Manner::dynamic || info.kind == DeviceKind::fpga ||
      !problem.counts_are_exact() || !problem.recorded.empty())
    return {};

  std::map<const Codelet*, double> seconds;
  double total = 0;
  problem.for_each_task(problem.steps, [&](int index, double times) {
    const std::vector<int>& devices = placement.devices_of(index);
    const double share = static_cast<double>(std::count(devices.begin(), devices.end(), device)) /
                         static_cast<double>(devices.size());
    const double own =
        share > 0 ? times * nominal_seconds(problem.tasks[index].cost, info, share) : 0;
    seconds[problem.tasks[index].codelet] += own;
    total += own;
  });

  std::vector<Refinement> observed;
  for (const auto& [codelet, own] : seconds) {
    if (own < least_observed_share * total) continue;
    // Its stages do the same work, and would otherwise come to look faster than they are.
    std::vector<std::string> family = codelet->replaces;
    family.push_back(codelet->name);
    for (const std::string& name : family) {
      Refinement seen{name, problem.precision, busy_seconds / predicted};
      for (const Refinement& known : info.refinements)
        seen.factor *= same_codelet(known, seen) ? known.factor : 1;
      observed.push_back(seen);
    }
  }
  return observed;
}

bool refine(DeviceInfo& device, const std::vector<Refinement>& observed) {
  bool has_changed = false;
  for (const Refinement& seen : observed) {
    if (!within(seen.factor, 1, plausible_ratio)) continue;
    auto known = std::find_if(device.refinements.begin(), device.refinements.end(),
                              [&](const Refinement& one) { return same_codelet(one, seen); });
    if (known == device.refinements.end())
      known = device.refinements.insert(known, {seen.codelet, seen.precision});
    std::vector<double>& recent = known->recent;
    const bool confirms = within(seen.factor, known->factor, negligible_ratio);
    has_changed |= !confirms || !recent.empty();
    const auto agrees = [&](double earlier) {
      return within(earlier, seen.factor, agreeing_ratio) &&
             (earlier > known->factor) == (seen.factor > known->factor);
    };
    if (confirms || !std::all_of(recent.begin(), recent.end(), agrees)) recent.clear();
    if (!confirms) recent.push_back(seen.factor);
    if (recent.size() < runs_to_agree) continue;
    std::sort(recent.begin(), recent.end());
    known->factor = recent[recent.size() / 2];
    recent.clear();
  }
  return has_changed;
}

}  // namespace taskrun
